-- Add an epoch to the list of those that were dropped on purpose, and keep only the newest.
redis.call('LPUSH', KEYS[1], ARGV[1])
redis.call('LTRIM', KEYS[1], 0, ARGV[2] - 1)
