-- Remove the keys of one epoch of a collection, even damaged ones. Sent again, it leaves a newer epoch alone.
-- ARGV is the epoch, then the slots whose keys are declared. If a refit has added another, it returns false.
local slots, declared = KEYS[6], {}
for at = 2, #ARGV do declared[ARGV[at]] = true end
write_nothing()
local current = redis.pcall('HGET', head, 'epoch')
if type(current) == 'string' and current ~= ARGV[1] then return true end
for _, slot in ipairs(redis.pcall('HKEYS', slots)) do
  if not declared[slot] then return false end
end
unlink_keys_from(1)
return true
