-- Apply a batch if the log's head is as expected. A script cannot roll back, so every check precedes the first change.
local COMMITTED, CONFLICT, WAIT = 0, 1, 2
local epoch, sequence, token, expected, writer, turn_ms, layout, header, entry, log_limit = unpack(ARGV, 1, 10)
local slot, shards, dropped_slot, first_dropped_key = unpack(ARGV, 11, 14)
-- After these come the shards of buckets that the batch changes, and then all the keys of the dropped slot.
local turn, documents, slots, model = unpack(KEYS, 4, 7)
local entry_id = sequence .. '-1'

local current = redis.call('HGET', head, 'token') or ''
if current ~= expected then
  if is_committed(epoch, sequence, token) then
    write_nothing()
    return COMMITTED
  end
  if redis.call('HGET', head, 'epoch') ~= epoch then return CONFLICT end
end
local holder = redis.call('GET', turn)
if holder and holder ~= writer then return WAIT end
if current ~= expected then
  redis.call('SET', turn, writer, 'PX', turn_ms)
  return CONFLICT
end
-- This is the one write that a damaged log would refuse, so it goes first.
redis.call('XADD', log, entry_id, 'token', token, 'entry', entry)

-- The other arguments are five lists, each after its length. A member follows its shard's place in KEYS.
local at = 15
local function each_run(length, apply)
  local last = at + ARGV[at]
  for first = at + 1, last, length do apply(first, math.min(first + length - 1, last)) end
  at = last + 1
end
each_run(1000, function(first, last) redis.call('HDEL', documents, unpack(ARGV, first, last)) end)
each_run(1000, function(first, last) redis.call('HSET', documents, unpack(ARGV, first, last)) end)
each_run(2, function(part, bytes) redis.call('HSET', model, ARGV[part], ARGV[bytes]) end)
each_run(2, function(shard, member) redis.call('ZREM', KEYS[tonumber(ARGV[shard])], ARGV[member]) end)
each_run(2, function(shard, member) redis.call('ZADD', KEYS[tonumber(ARGV[shard])], '0', ARGV[member]) end)
redis.call('HSETNX', slots, slot, shards)
if dropped_slot ~= '' then
  unlink_keys_from(tonumber(first_dropped_key))
  redis.call('HDEL', slots, dropped_slot)
end

if holder then redis.call('DEL', turn) end
if expected == '' then redis.call('HSET', head, 'layout', layout, 'epoch', epoch, 'header', header) end
redis.call('HSET', head, 'sequence', sequence, 'token', token)
local log_bytes = redis.call('HINCRBY', head, 'log_bytes', #entry)
while log_bytes > tonumber(log_limit) do
  local oldest = redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
  if oldest[1] == entry_id then break end
  redis.call('XDEL', log, oldest[1])
  log_bytes = redis.call('HINCRBY', head, 'log_bytes', 0 - #oldest[2][4])
end
return COMMITTED
