-- The newest entry of a collection's log, or nothing if the collection no longer has this epoch.
if redis.call('HGET', head, 'epoch') ~= ARGV[1] then return false end
return redis.call('XREVRANGE', log, '+', '-', 'COUNT', 1)
