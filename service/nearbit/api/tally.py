"""Count requests and their latencies, in plain lists: prometheus-client's own counters lock on every request."""

from bisect import bisect_left

import msgspec

BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)


class Series(msgspec.Struct):
    """`counts` has a place for each of `BOUNDS`, and a last one for slower requests."""

    method: str
    route: str
    status: int
    counts: list[int]
    seconds: float = 0.0


class Tally:
    def __init__(self) -> None:
        self.series: dict[tuple[str, str, int], Series] = {}

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        series = self.series.get((method, route, status))
        if series is None:
            series = self.series[method, route, status] = Series(method, route, status, [0] * (len(BOUNDS) + 1))
        series.counts[bisect_left(BOUNDS, seconds)] += 1
        series.seconds += seconds
