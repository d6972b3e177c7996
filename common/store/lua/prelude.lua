-- Stands before every script. Arguments arrive as one JSON object; what JSON cannot hold follows it.
local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local POOLS, WAITING = {'agent', 'grading', 'verifier'}, {agent = 'queued', grading = 'grading'}

local function key(run, part) return 'gq:run:' .. run .. ':' .. part end
local function journal(run, pool, episode) return key(run, 'journal:' .. pool .. ':' .. episode) end

-- The verifier pool also explains misses. Such a job is named EPISODE:explain, and has its own lease and journal.
local function explained_by(job) return string.match(job, '^([^:]*:[^:]*:[^:]*):explain$') end
local function due_set(run, job) return key(run, explained_by(job) and 'explaining' or 'verifying') end
local function verifier_jobs(run)
  return redis.call('SCARD', key(run, 'verifying')) + redis.call('SCARD', key(run, 'explaining'))
end

-- A full Redis refuses a script at its first write only, and never refuses DEL. Work that is
-- already paid for must be stored; new work is turned away before it gets here.
local function write_even_if_full() redis.call('DEL', 'gq:nothing') end

-- An earlier time stands. ZADD's option LT would do this, but needs Redis 6.2.
local function schedule_cleanup(task, seconds)
  local due = tonumber(redis.call('ZSCORE', 'gq:cleanup', task) or math.huge)
  if now + seconds < due then redis.call('ZADD', 'gq:cleanup', now + seconds, task) end
end

local function note(run, job, message)
  local episode = explained_by(job) or job
  redis.call('XADD', 'gq:notes', 'MAXLEN', '~', 200, '*', 'run', run, 'episode', episode, 'message', message)
end

local function set_status(run, episode, status)
  local old = redis.call('HGET', key(run, 'statuses'), episode)
  if old == status then return end
  if old then redis.call('HINCRBY', key(run, 'counts'), old, -1) end
  redis.call('HINCRBY', key(run, 'counts'), status, 1)
  redis.call('HSET', key(run, 'statuses'), episode, status)
  if old then redis.call('RPUSH', key(run, 'changes'), episode) end
end

-- The cost of the run's graded episodes is kept as a sum, from which `status` projects the rest.
local function set_summary(run, episode, summary)
  local old = redis.call('HGET', key(run, 'summaries'), episode)
  local change = (cjson.decode(summary).cost or 0) - (old and cjson.decode(old).cost or 0)
  if change ~= 0 then redis.call('HINCRBYFLOAT', key(run, 'meta'), 'graded_cost', change) end
  redis.call('HSET', key(run, 'summaries'), episode, summary)
end

-- Each run has an arq queue for each pool. arq starts the jobs whose score is a time in the past, lowest first.
-- Waiting jobs lie below zero, in the run's order. A running job lies at the end of its lease, out of arq's sight.
local FRONT, now_ms = -2 ^ 53, math.floor(now * 1000)
local function queue(run, pool) return key(run, 'queue:' .. pool) end

-- This writes what arq's `enqueue_job` does, but with no expiry. Each job has a new id, because arq lets
-- a worker that has stalled remove a later job of the same id.
local function push(run, pool, episodes, order)
  local id = string.format('%s/%s/%s/%d%06d', run, pool, episodes[1], clock[1], clock[2])
  local job = string.format('{"t":null,"f":"%s","a":%s,"k":{},"et":%.0f}', pool, cjson.encode(episodes), now_ms)
  redis.call('SET', 'arq:job:' .. id, job)
  redis.call('ZADD', queue(run, pool), FRONT + (order + 1), id)
  redis.call('SADD', 'gq:queues:' .. pool, run)
end

-- A job costs about as much as grading an episode does, so episodes that come together share one.
local function enqueue(run, pool, episodes, order)
  local size = pool == 'grading' and 25 or 1
  for i, episode in ipairs(episodes) do
    if WAITING[pool] then
      set_status(run, episode, WAITING[pool])
    else
      redis.call('SADD', due_set(run, episode), episode)
    end
    if (i - 1) % size == 0 then push(run, pool, {unpack(episodes, i, math.min(i + size - 1, #episodes))}, order) end
  end
end

-- arq may deliver a job again after its result was stored.
local function is_due(run, pool, episode)
  if not WAITING[pool] then return redis.call('SISMEMBER', due_set(run, episode), episode) == 1 end
  local status = redis.call('HGET', key(run, 'statuses'), episode)
  return status == WAITING[pool] or pool == 'agent' and status == 'running'
end

-- A failover can keep arq's removal of a job and lose the result that came before it.
-- So once a queue is empty, the episodes that are still due are queued again. Returns whether there were any.
local function refill(run, pool)
  local episodes = {}
  if not WAITING[pool] then
    episodes = redis.call('SUNION', key(run, 'verifying'), key(run, 'explaining'))
  else
    local counts = redis.call('HMGET', key(run, 'counts'), WAITING[pool], 'running')
    if (counts[1] or 0) + (pool == 'agent' and counts[2] or 0) > 0 then
      for _, episode in ipairs(redis.call('HKEYS', key(run, 'statuses'))) do
        if is_due(run, pool, episode) then table.insert(episodes, episode) end
      end
    end
  end
  for _, episode in ipairs(episodes) do push(run, pool, {episode}, -1) end
  if #episodes == 0 then redis.call('SREM', 'gq:queues:' .. pool, run) end
  return #episodes > 0
end

-- The most episodes that the run has had, by which a loss of some shows.
local function remember_size(run)
  local size = redis.call('HLEN', key(run, 'statuses'))
  if size > tonumber(redis.call('HGET', key(run, 'meta'), 'episodes') or 0) then
    redis.call('HSET', key(run, 'meta'), 'episodes', size)
  end
end

local function pause(run, reason)
  if redis.call('HSETNX', key(run, 'meta'), 'paused', reason) == 1 then note(run, '', 'Paused: ' .. reason) end
end

local function get_lease(token)
  local lease = redis.call('HGET', 'gq:lease:' .. token, 'job')
  return lease and cjson.decode(lease)
end

-- Spending is kept in three accounts: `spent`, `held` for calls in flight, and `unconfirmed` for
-- calls whose outcome never came back. The caps count all three.
-- A scratch run spends from the accounts of its payer.
local function payer(run) return redis.call('HGET', key(run, 'meta'), 'payer') or run end

local function book(run, account, tokens, cost)
  local meta = key(payer(run), 'meta')
  redis.call('HINCRBYFLOAT', meta, account .. '_tokens', tokens)
  redis.call('HINCRBYFLOAT', meta, account .. '_cost', cost)
  -- What the preflight spent is kept for a day, in case its run is stored after all.
  if redis.call('HEXISTS', meta, 'revision') == 0 then redis.call('EXPIRE', meta, 86400) end
end

-- A call's lease has a copy of its hold, so that the loss of either key leaves no amount held for ever.
local function get_hold(run, token, call)
  local stored = redis.call('HGET', key(run, 'holds'), call) or redis.call('HGET', 'gq:lease:' .. token, call)
  return stored and stored ~= '' and cjson.decode(stored)
end

local function drop_lease(token, lease)
  local run = lease.run
  for _, call in ipairs(redis.call('HKEYS', 'gq:lease:' .. token)) do
    local hold = call ~= 'job' and get_hold(run, token, call)
    if hold then
      book(run, 'held', -hold.tokens, -hold.cost)
      book(run, 'unconfirmed', hold.tokens, hold.cost)
      hold.account = 'unconfirmed'
      redis.call('HSET', key(run, 'holds'), call, cjson.encode(hold))
      redis.call('SREM', 'gq:calls:' .. hold.bucket, call)
    end
  end
  redis.call('ZREM', 'gq:deadlines', token)
  redis.call('HDEL', key(run, 'holders:' .. lease.pool), lease.episode)
  redis.call('DEL', 'gq:lease:' .. token)
end

-- arq's claim on the job lasts as long as the lease does.
local function renew(token, lease, seconds)
  local ms = math.ceil(seconds * 1000)
  redis.call('ZADD', 'gq:deadlines', now + seconds, token)
  if lease.pool == 'command' then return end
  redis.call('SET', 'arq:in-progress:' .. lease.job, 1, 'PX', ms)
  redis.call('ZADD', queue(lease.run, lease.pool), 'XX', now_ms + ms, lease.job)
end

local function put_back(lease)
  local run, pool = lease.run, lease.pool
  if not redis.call('ZSCORE', queue(run, pool), lease.job) then return enqueue(run, pool, {lease.episode}, -1) end
  if pool == 'agent' then set_status(run, lease.episode, 'queued') end
  redis.call('ZADD', queue(run, pool), FRONT, lease.job)
end

-- The journal stays, so that `retry` does not pay again for the replies in it.
local function fail(lease, message)
  local run, episode = lease.run, lease.episode
  if WAITING[lease.pool] then
    set_status(run, episode, 'error')
    redis.call('HSET', key(run, 'errors'), episode, message)
  else
    local explained = explained_by(episode)
    redis.call('SREM', due_set(run, episode), episode)
    redis.call('HSET', key(run, explained and 'explainer_errors' or 'verifier_errors'), explained or episode, message)
  end
  redis.call('HDEL', key(run, 'strikes:' .. lease.pool), episode)
  note(run, episode, message)
end

