-- One step of a scan of document numbers. HSCAN's own NOVALUES needs Redis 7.4.
local cursor, found = unpack(redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', 256))
local numbers = {}
for i = 1, #found, 2 do numbers[#numbers + 1] = found[i] end
return {cursor, table.concat(numbers, ' ')}
