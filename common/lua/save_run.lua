-- A new revision makes every worker read the run again.
local meta = key(args.run, 'meta')
redis.call('ZADD', 'gq:runs', 'NX', now, args.run)
for field, value in pairs(args.fields) do redis.call('HSET', meta, field, value) end
for field, value in pairs(args.initial) do redis.call('HSETNX', meta, field, value) end
for _, blob in ipairs(args.blobs) do redis.call('SADD', key(args.run, 'blobs'), blob) end
