-- Note since when nothing has pointed to each of these objects. Returns those whose grace is over.
if redis.call('HGET', key(args.run, 'meta'), 'storage') ~= args.storage then return {} end
write_even_if_full()
local unused, over = key(args.run, 'unused'), {}
for _, name in ipairs(args.names) do
  redis.call('ZADD', unused, 'NX', now, name)
  if redis.call('ZSCORE', unused, name) + args.grace <= now then table.insert(over, name) end
end
if #over < #args.names then schedule_cleanup('run ' .. args.run, args.grace) end
return over
