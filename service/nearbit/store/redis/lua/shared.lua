-- KEYS[2] never exists. A cluster refuses a script whose declared keys are not all present while their hash slot
-- migrates, so none starts with half of a collection on another node.
local head, absent = KEYS[1], KEYS[2]

-- WAIT covers only what its own connection wrote. After this, it also covers all that came before.
local function write_nothing()
  redis.call('SET', absent, '')
  redis.call('DEL', absent)
end

local function is_committed(base, epoch, sequence, token)
  if sequence == '1' then return redis.call('HGET', head, 'epoch') == epoch end
  local logged = redis.call('XRANGE', base .. 'log', sequence .. '-1', sequence .. '-1')[1]
  return logged ~= nil and logged[2][2] == token
end

local function drop_slot(base, slot)
  local prefix, last = base .. 'buckets:' .. slot .. ':', (redis.call('HGET', base .. 'slots', slot) or 0) - 1
  for first = 0, last, 1000 do
    local keys = {}
    for shard = first, math.min(first + 999, last) do keys[#keys + 1] = prefix .. shard end
    redis.call('UNLINK', unpack(keys))
  end
  redis.call('UNLINK', base .. 'model:' .. slot)
  redis.call('HDEL', base .. 'slots', slot)
end
