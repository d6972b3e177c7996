-- Stands before the scripts that ask what Redis has lost of a run, as it does when it evicts keys.
-- The parts of a run are written together, so their sizes agree unless one has gone.
local function lost_part(run)
  local function size(part) return redis.call('HLEN', key(run, part)) end
  local meta = redis.call('HMGET', key(run, 'meta'), 'revision', 'episodes')
  local tasks, briefs, order = size('tasks'), size('briefs'), redis.call('LLEN', key(run, 'task_order'))
  local episodes = size('statuses')
  if not meta[1] then
    local results = size('episodes') + size('counts') + size('summaries') + redis.call('EXISTS', key(run, 'labels'))
    return tasks + briefs + order + episodes + results > 0 and 'settings'
  end

  local counts, counted = setmetatable({}, {__index = function() return 0 end}), 0
  local fields = redis.call('HGETALL', key(run, 'counts'))
  for i = 1, #fields, 2 do
    counts[fields[i]], counted = tonumber(fields[i + 1]), counted + math.abs(fields[i + 1])
  end
  local with_grades = counts.graded + counts.ungraded
  if size('episodes') < with_grades + counts.grading then return 'transcripts' end
  if tasks < math.max(briefs, order, math.min(episodes, 1)) then return 'tasks' end
  if briefs < tasks or order < tasks then return 'index of tasks' end
  if counted ~= episodes or episodes < tonumber(meta[2] or 0) then return 'list of episodes' end
  if size('summaries') < with_grades then return 'summaries' end
  if not redis.call('ZSCORE', 'gq:runs', run) then return 'place in the list of runs' end
  local due = {
    agent = counts.queued + counts.running, grading = counts.grading,
    verifier = verifier_jobs(run),
  }
  for pool, count in pairs(due) do
    if count > 0 and redis.call('SISMEMBER', 'gq:queues:' .. pool, run) == 0 then return pool .. ' queue' end
  end
  return false
end

