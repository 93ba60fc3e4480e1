-- A collection's layout, epoch, header and newest log entry, as of one moment. Only a known layout is read further.
local prefix, known_layout = unpack(ARGV)
local layout, epoch, header = unpack(redis.call('HMGET', head, 'layout', 'epoch', 'header'))
if not epoch or (tonumber(layout) or 0) > tonumber(known_layout) then return {layout, false, false, false} end
return {layout, epoch, header, redis.call('XREVRANGE', prefix .. epoch .. ':log', '+', '-', 'COUNT', 1)}
