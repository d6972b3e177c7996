"""Keep runs, results and files.

Values in Redis are JSON, and transcripts are compressed with Zstandard. Every key but arq's own begins with
`gq:`. These are the main ones:

    format                      the store's format (see migration.py)
    run:RUN:meta                settings, spending, the reason for a pause
    run:RUN:tasks, briefs       the tasks with and without their truths
    run:RUN:queue:POOL          arq's queue
    run:RUN:journal:POOL:JOB    the replies and steps of unfinished work, kept after a failure for `retry`
    run:RUN:statuses, summaries what lists of episodes read
    run:RUN:episodes, verdicts, explanations, figures
                                results, or pointers into the storage; `figures` holds outputs too
    run:RUN:labels, audits      append-only lists
    deadlines, lease:TOKEN, workers, lock:RUN
                                who holds what
    writes:ID                   the number of each process's last write
    bucket:MODEL, calls:MODEL   rates, and calls in flight
    blob:SHA256                 a data file of a run that has no storage
    verdict:HASH                a judge's reply, for 30 days
"""
