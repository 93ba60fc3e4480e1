-- Remove the keys of one epoch of a collection. Sent again, it leaves a newer collection of that name alone.
local base, epoch = unpack(ARGV)
write_nothing()
if redis.call('HGET', head, 'epoch') ~= epoch then return end
for _, slot in ipairs(redis.call('HKEYS', base .. 'slots')) do drop_slot(base, slot) end
redis.call('UNLINK', head, base .. 'turn', base .. 'log', base .. 'documents')
