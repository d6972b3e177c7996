-- Stands before the scripts whose writes a process numbers, so that none is skipped and none counts twice.
write_even_if_full()
local write = args.write
local last_stored = writes_stored(write, write.number - 1)
local first_time = last_stored < write.number
if last_stored < write.number - 1 and not write.oldest then return redis.error_reply('GAP ' .. last_stored) end
if write.again and not first_time then return 0 end
if first_time then redis.call('SET', write.key, write.number, 'EX', 86400) end

