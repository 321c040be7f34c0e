"""Timing shared by the benchmarks. Run one with `python -m tests.benchmarks.NAME`."""

import statistics
import time


def race(contenders, rounds=9, clock=time.perf_counter):
    """Median seconds for each `name: function(round)`. They take turns, so a busy machine slows them alike."""
    samples = {name: [] for name in contenders}
    for index in range(rounds + 1):
        for name, function in contenders.items():
            began = clock()
            function(index)
            samples[name].append(clock() - began)
    return {name: statistics.median(seconds[1:]) for name, seconds in samples.items()}  # round 0 compiles


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
