-- wrk -s wrk.lua URL -- METHOD FILE: send the lines of FILE as JSON bodies, in turn, and print one line of JSON.
local requests, sent = {}, 0

function init(arguments)
  for body in io.lines(arguments[2]) do
    requests[#requests + 1] = wrk.format(arguments[1], nil, {["Content-Type"] = "application/json"}, body)
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "median_ms": %f, "p99_ms": %f, "failed": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1000, latency:percentile(99) / 1000,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
