-- Remove the keys of one epoch of a collection, even damaged ones. Sent again, it leaves a newer epoch alone.
local base, epoch = unpack(ARGV)
write_nothing()
local current = redis.pcall('HGET', head, 'epoch')
if type(current) == 'string' and current ~= epoch then return end
for _, slot in ipairs(redis.pcall('HKEYS', base .. 'slots')) do drop_slot(base, slot) end
redis.call('UNLINK', head, base .. 'turn', base .. 'log', base .. 'documents', base .. 'slots')
