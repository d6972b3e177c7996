-- Give a run that is in Redis a storage. The new revision makes every worker check that it can reach it.
write_even_if_full()
local meta = key(args.run, 'meta')
if redis.call('HEXISTS', meta, 'run') == 1 and redis.call('HSETNX', meta, 'storage', args.storage) == 1 then
  redis.call('HSET', meta, 'revision', redis.sha1hex(args.storage))
  -- This takes up what a killed command leaves, and what workers were about to store.
  schedule_cleanup('run ' .. args.run, 60)
end
