local function drop_slot(base, slot)
  for shard = 0, (redis.call('HGET', base .. 'slots', slot) or 0) - 1 do
    redis.call('UNLINK', base .. 'buckets:' .. slot .. ':' .. shard)
  end
  redis.call('UNLINK', base .. 'model:' .. slot)
  redis.call('HDEL', base .. 'slots', slot)
end
