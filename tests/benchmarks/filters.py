"""Chains of filters: against dv-processing's, geometry against no filter, and changing a late filter.

Run it on one core (`taskset -c 0`). It counts processor time, so other programs disturb it less.
"""

import time
from dataclasses import replace
from datetime import timedelta

import numpy as np

import tore_core as tc
from tests.benchmarks.denoising import dv_store, moving_edges, rate
from tests.benchmarks.timing import print_row, race
from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.recording.cache import Cache

PERIOD, WINDOW = 1_000, 2_000


def with_hot_pixels(recording):
    """One event in fifty goes to one of twenty pixels."""
    t, x, y, p = recording.events().columns
    random = np.random.default_rng(1)
    which = random.integers(0, 20, len(t[::50]))
    x[::50], y[::50] = (random.integers(0, side, 20)[which] for side in (recording.width, recording.height))
    return tc.from_arrays(t=t, x=x, y=y, p=p, width=recording.width, height=recording.height)


def middle(recording):
    """Three quarters of each side."""
    width, height = recording.width, recording.height
    return {"left": width // 8, "top": height // 8, "width": width * 3 // 4, "height": height * 3 // 4}


def filtered(recording, *chain):
    for name, values in chain:
        recording = tc.filter(recording, name, **values)
    return recording


def denoising(recording, window=WINDOW):
    chain = ("hot", {}), ("refractory", {"period": PERIOD}), ("baf", {"window": window}), ("crop", middle(recording))
    return filtered(recording, *chain)


def read(recording):
    return sum(len(columns[0]) for columns in [events.columns for events in recording.chunks()])


def against_dv(recording, size):
    """Both go from events in memory to the kept events in memory. Only ours has to find the hot pixels."""
    import dv_processing as dv

    store = dv_store(recording)
    sensor, sound = (recording.width, recording.height), np.uint8(255) * ~hot_pixels(recording)

    def theirs(_):
        mask, chain = dv.EventMaskFilter(sound), dv.EventFilterChain()  # which does not take a mask from Python
        mask.accept(store)
        chain.addFilter(dv.noise.LowPassFilter(sensor, 1e6 / PERIOD))  # its refractory period
        chain.addFilter(dv.noise.BackgroundActivityNoiseFilter(sensor, timedelta(microseconds=WINDOW)))
        chain.addFilter(dv.EventRegionFilter(tuple(middle(recording).values())))
        chain.accept(mask.generateEvents())
        return len(chain.generateEvents())

    def ours(_):
        return read(denoising(replace(recording, cache=Cache())))

    assert abs(ours(0) - theirs(0)) <= len(recording) // 100, (ours(0), theirs(0))
    seconds = race({"ours": ours, "theirs": theirs}, clock=time.process_time)
    rates = (rate(len(recording), each) for each in seconds.values())
    print_row("hot, refractory, baf, crop / dv-processing", size, *rates, f"{seconds['theirs'] / seconds['ours']:.1f}×")


def late_change(recording, size):
    read(denoising(recording))
    jobs = {
        "changed": lambda n: read(denoising(recording, WINDOW + 1 + n)),
        "anew": lambda _: read(denoising(replace(recording, cache=Cache()))),
    }
    compare("a new baf window / the chain anew", size, *race(jobs, 5, time.process_time).values())


def geometry(recording, size):
    crop, turns = ("crop", middle(recording)), (("flip", {}), ("rotate", {}))
    chains = {
        "flip, rotate": turns,
        "crop": (crop,),
        "crop, flip, rotate, downsample": (crop, *turns, ("downsample", {})),
        "mask": (("mask", {"pixels": np.argwhere(hot_pixels(recording))[:, ::-1]}),),
    }
    recordings = {"none": recording} | {name: filtered(recording, *chain) for name, chain in chains.items()}
    times = np.random.default_rng(0).integers(recording.start + 50_000, recording.end, (16, 8)).tolist()
    for work, kind in (("event count", tc.EventCount), ("voxel grid", tc.VoxelGrid), ("TORE seek", tc.Tore)):
        views = {name: kind(each) for name, each in recordings.items()}
        for view in views.values():
            while view.prepare():
                pass
        jobs = {name: lambda n, view=view: [view.at(t).size for t in times[n]] for name, view in views.items()}
        seconds = race(jobs, len(times) - 1, time.process_time)
        for name in chains:
            compare(f"{work} after {name} / none", size, *(seconds[each] / len(times[0]) for each in (name, "none")))


def compare(work, size, ours, other):
    print_row(work, size, f"{ours * 1e3:.3g} ms", f"{other * 1e3:.3g} ms", f"{ours / other:.2f}×")


if __name__ == "__main__":
    print_row("work", "input", "ours", "against", "ratio")
    print_row(*["---"] * 5)
    for width, height, events_per_second in ((346, 260, 2e6), (1280, 720, 20e6)):
        edges = with_hot_pixels(moving_edges(width, height, 5_000_000, events_per_second))
        for benchmark in (against_dv, late_change, geometry):
            benchmark(edges, f"{width}×{height}")
