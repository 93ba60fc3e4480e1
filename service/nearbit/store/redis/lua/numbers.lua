-- One step of a scan of document numbers. Before Redis 7.4 HSCAN copies the records too, so it is used only where a
-- step is a small share of them, and listing all at once would hold up the server.
if redis.call('HLEN', KEYS[1]) <= 20000 then return {'0', table.concat(redis.call('HKEYS', KEYS[1]), ' ')} end
local cursor, found = unpack(redis.call('HSCAN', KEYS[1], ARGV[1], 'COUNT', 256))
local numbers = {}
for i = 1, #found, 2 do numbers[#numbers + 1] = found[i] end
return {cursor, table.concat(numbers, ' ')}
