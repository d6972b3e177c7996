-- Take their grades from episodes of a format-1 store, unless someone else has finished the migration meanwhile.
write_even_if_full()
if tonumber(redis.call('GET', 'gq:format') or 1) > 1 then return end
for episode, message in pairs(args.errors) do
  local summary = redis.call('HGET', key(args.run, 'summaries'), episode)
  local status = redis.call('HGET', key(args.run, 'statuses'), episode)
  if summary then
    local cost = cjson.decode(summary).cost or 0
    if cost ~= 0 then redis.call('HINCRBYFLOAT', key(args.run, 'meta'), 'graded_cost', -cost) end
    redis.call('HDEL', key(args.run, 'summaries'), episode)
  end
  -- One that waits for its grading goes on waiting, with no old grade to go back to.
  if status == 'graded' or status == 'ungraded' then
    set_status(args.run, episode, 'cancelled')
    redis.call('HSET', key(args.run, 'errors'), episode, message)
  end
end
