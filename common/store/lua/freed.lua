-- Those of these data files that no run uses any more.
local freed = {}
for _, file in ipairs(args.files) do
  if redis.call('SISMEMBER', 'gq:freed', file) == 1 then table.insert(freed, file) end
end
return freed
