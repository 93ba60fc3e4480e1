-- Redis requires a script to declare every key that it touches, so no script builds a key's name.
-- KEYS[2] never exists. A cluster refuses a script whose declared keys are not all present while their hash slot
-- migrates, so none starts with half of a collection on another node.
local head, absent, log = KEYS[1], KEYS[2], KEYS[3]

-- WAIT covers only what its own connection wrote. After this, it also covers all that came before.
local function write_nothing()
  redis.call('SET', absent, '')
  redis.call('DEL', absent)
end

local function is_committed(epoch, sequence, token)
  if sequence == '1' then return redis.call('HGET', head, 'epoch') == epoch end
  local logged = redis.call('XRANGE', log, sequence .. '-1', sequence .. '-1')[1]
  return logged ~= nil and logged[2][2] == token
end

-- Lua can unpack only a few thousand values at once.
local function unlink_keys_from(start)
  for first = start, #KEYS, 1000 do redis.call('UNLINK', unpack(KEYS, first, math.min(first + 999, #KEYS))) end
end
