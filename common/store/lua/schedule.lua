-- Have some cleanup done in `seconds`, unless it is due sooner.
write_even_if_full()
schedule_cleanup(args.task, args.seconds)
