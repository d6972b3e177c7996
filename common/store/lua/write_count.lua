-- How many of a process's numbered writes Redis holds.
local function server_id()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%w+)') or ''
end

-- A new process names the server that had its count. Another that lacks the count has lost it with all the writes.
-- Otherwise a missing count has expired or been evicted, and the writes are `assumed` to stand, so that none is made twice.
local function writes_stored(writer, assumed)
  local count = tonumber(redis.call('GET', writer.key))
  return count or writer.server and writer.server ~= server_id() and 0 or assumed
end

