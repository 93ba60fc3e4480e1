-- A collection's epoch, header and newest log entry, as of one moment.
local epoch, header = unpack(redis.call('HMGET', KEYS[1], 'epoch', 'header'))
if not epoch then return false end
return {epoch, header, redis.call('XREVRANGE', ARGV[1] .. epoch .. ':log', '+', '-', 'COUNT', 1)}
