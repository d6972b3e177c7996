-- Returns how many of a process's writes are stored, and to a new process the server's id. A missing count is made.
local stored = writes_stored(args, args.confirmed)
if redis.call('EXISTS', args.key) == 0 then
  write_even_if_full()
  redis.call('SET', args.key, stored, 'EX', 86400)
end
return {stored, args.new and server_id()}
