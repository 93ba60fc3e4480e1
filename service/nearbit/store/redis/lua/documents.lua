-- Records by number, until a budget of bytes is spent.
local budget, records = tonumber(ARGV[1]), {}
for number in string.gmatch(ARGV[2], '%d+') do
  local record = redis.call('HGET', KEYS[1], number)
  records[#records + 1] = record
  budget = budget - (record and #record or 0)
  if budget <= 0 then break end
end
return records
