"""Time rivals in turns, so that a noisy machine slows them alike."""

import time


def best_times(contenders, rounds=5):
    """The shortest time in seconds of each named callable, after one call to warm it."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: min(taken[1:]) for name, taken in times.items()}
