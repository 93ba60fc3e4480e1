-- Add a collection to the list of all. Removing it first makes this a write for WAIT, even when it is sent again.
redis.call('SREM', KEYS[1], ARGV[1])
redis.call('SADD', KEYS[1], ARGV[1])
