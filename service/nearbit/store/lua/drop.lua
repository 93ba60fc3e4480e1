-- Remove a collection's keys, and return its epoch.
local epoch = redis.call('HGET', KEYS[1], 'epoch')
if not epoch then return false end
local base = ARGV[1] .. epoch .. ':'
for _, slot in ipairs(redis.call('HKEYS', base .. 'slots')) do drop_slot(base, slot) end
redis.call('UNLINK', KEYS[1], KEYS[2], base .. 'log', base .. 'documents')
return epoch
