"""Each representation beside every peer that computes the same thing, on real events repeated to a steady rate.

A call makes one new array from the 50 ms before a time. Peers get those events ready sliced, in their own containers.
Arguments choose representations by name.
"""

import sys
import warnings

import dv_processing as dv
import evlib.representations as evlib
import evutils.dense as evutils
import numpy as np
import polars as pl
from evutils.types import EventArray
from numba import njit
from scipy import ndimage
from tonic import functional as tonic

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED

WINDOW = 50_000
ROUNDS = 11
SCENES = (("aedat4/aestream_davis.aedat4", 2), ("evt3/expelliarmus_evt3_sample.raw", 20))  # M events/s
HATS_EVENTS = 5_000  # tonic takes minutes over a whole window


def repeated(name, rate):
    source = tc.open(SHARED / "recordings" / name)
    count = rate * WINDOW * (ROUNDS + 2)
    x, y, p = (np.resize(column, count) for column in source.events().columns[1:])
    return tc.from_arrays(t=np.arange(count) // rate, x=x, y=y, p=p, width=source.width, height=source.height)


def numpy_iets(events, width, height, gap=12_000):
    cell = (events.p.astype(np.int64) * height + events.y) * width + events.x
    order = np.argsort(cell, kind="stable")
    cell, t = cell[order], events.t[order] - events.t[0]
    close = (np.diff(cell) == 0) & (np.diff(t) <= gap)
    inceptive = np.append(close, False) & ~np.append(False, close)
    count, total, chosen, chosen_total = (
        np.bincount(cell, weights, 2 * height * width).reshape(2, height, width)
        for weights in (None, t, inceptive, t * inceptive)
    )
    means = np.where(chosen, chosen_total / np.maximum(chosen, 1), total / np.maximum(count, 1)) / t.max()
    return np.stack([means[0], count.sum(0) / count.sum(0).max(), means[1]]).astype(np.float32)


@njit
def add_at(cells, places):
    for place in places:
        cells[place] += 1


def floor(name, events, w, h):
    """Only the scattered additions, on one thread: the addresses are ready made, and the array is not even cleared."""
    pixels = events.y.astype(np.uint32) * w + events.x
    earlier = pixels + (events.t * 4 // WINDOW * w * h).astype(np.uint32)
    places, dtype = {
        "event_frame": (pixels, np.uint8),
        "event_count": (pixels + events.p.astype(np.uint32) * (w * h), np.uint8),
        "voxel_grid": (np.r_[earlier, earlier + w * h], np.float32),
    }.get(name, (None, None))
    if places is None:
        return {}
    cells = np.ones(5 * w * h, dtype)
    return {"floor": lambda _: add_at(cells, places)}


def peers(events, w, h):
    """For each representation, the ways that others make it."""
    array = np.empty(len(events), [("x", np.int16), ("y", np.int16), ("t", np.int64), ("p", np.int8)])
    for name in "xytp":
        array[name] = getattr(events, name)
    signed, columns, size = array.copy(), EventArray(*events.columns), (w, h, 2)
    table = pl.DataFrame(
        {"x": array["x"], "y": array["y"], "t": events.t.astype("m8[us]"), "polarity": 2 * array["p"] - 1}
    )
    store, halves = dv.EventStore(), (dv.EventStore(), dv.EventStore())
    for t, x, y, p in zip(*(column.tolist() for column in events.columns), strict=True):
        store.push_back(t, x, y, p)
        halves[p].push_back(t, x, y, p)
    surfaces = [dv.TimeSurface((w, h)) for _ in halves]

    def dv_surfaces():
        for surface, half in zip(surfaces, halves, strict=True):
            surface.reset()
            surface.accept(half)
            surface.generateFrame()

    def accumulated(decay):
        accumulator = dv.Accumulator((w, h), decay, 30_000, True, 1, 1e6, 0, -1e6, False)
        accumulator.accept(store)
        return accumulator.generateFrame()

    def scipy_distances():
        quiet = np.ones((h, w), bool)
        quiet[events.y, events.x] = False
        return ndimage.distance_transform_edt(quiet)

    def evutils_ways(function, **options):
        return {
            "evutils": lambda: function(columns, w, h, **options),
            "evutils, structured": lambda: function(array, w, h, **options),
        }

    bins = {"n_bins": 5, "dt": WINDOW}
    return {
        "event_frame": evutils_ways(evutils.frame_diff, dtype=np.float32)
        | {"dv-processing": lambda: accumulated(dv.Accumulator.Decay.NONE)},
        "event_frame (peer in int8)": evutils_ways(evutils.frame_diff),
        "event_count": evutils_ways(evutils.histogram, dtype=np.float32)
        | {
            "tonic": lambda: tonic.to_frame_numpy(array, size, event_count=len(array)),
            "evlib": lambda: evlib.densify_event_frame(evlib.create_event_frame(table, h, w, 1), 1, 2, h, w),
        },
        "event_count (peer in uint8)": evutils_ways(evutils.histogram),
        "sae": {"dv-processing": dv_surfaces},
        "time_surface": {
            "tonic": lambda: tonic.to_timesurface_numpy(array, size, WINDOW, 30_000, include_incomplete=True),
            "evlib": lambda: evlib.create_time_surface(table, h, w, WINDOW - 1, 30_000),
        },
        "time_surface (peer has one plane, no history)": evutils_ways(evutils.timesurface, tau=30_000),
        "averaged_surface": {"evlib": lambda: evlib.event_histogram(table, h, w)},
        "fsae": {},
        "hats": {},
        f"hats ({HATS_EVENTS:,} events)": {
            "tonic": lambda: tonic.to_averaged_timesurface_numpy(array[-HATS_EVENTS:], size, 10, 7, WINDOW, 3e4, "exp")
        },
        "distance_surface": {"SciPy": scipy_distances},
        "voxel_grid": {
            "tonic": lambda: tonic.to_voxel_grid_numpy(signed, size, 5),
            "evlib": lambda: evlib.densify_voxel_grid(evlib.create_voxel_grid(table, h, w, 5), 5, h, w),
        },
        "voxel_grid (peer only counts in bins)": evutils_ways(evutils.voxel_histogram, dtype=np.float32, **bins),
        "voxel_grid (peer only counts in bins, in uint8)": evutils_ways(evutils.voxel_histogram, **bins),
        "est": {},
        "graph": {},
        "lif": {"dv-processing": lambda: accumulated(dv.Accumulator.Decay.EXPONENTIAL)},
        "iets": {"NumPy": lambda: numpy_iets(events, w, h)},
    }


def main(wanted):
    from tore_core.representations.table import find

    warnings.simplefilter("ignore")
    print_row("representation", "sensor", "events", "ours, ms", "fastest peer", "its ms", "ratio", "a bare loop, ms")
    print_row(*["---"] * 8)
    for scene, rate in SCENES:
        recording = repeated(scene, rate)
        w, h, events = recording.width, recording.height, recording.events(0, WINDOW)
        np.testing.assert_allclose(tc.Iets(recording, WINDOW).at(WINDOW), numpy_iets(events, w, h), atol=1e-5)
        for row, others in peers(events, w, h).items():
            if wanted and row.split()[0] not in wanted:
                continue
            kind, few = find(row.split()[0]), row.startswith("hats (")
            values = {"count": HATS_EVENTS} if few else {"window": WINDOW} if kind is tc.Iets else {}
            ours, step = kind(recording, **values), WINDOW * (kind is tc.TimeSurface)  # it remembers, so time moves on
            contenders = {name: lambda _, call=call: call() for name, call in others.items()}
            contenders["ours"] = lambda index, ours=ours, step=step: ours.at(WINDOW + index * step)
            contenders |= floor(kind.name, events, w, h)
            seconds = race(contenders, 1 if few else 5 if "evlib" in others else ROUNDS)
            bare = f"{seconds.pop('floor') * 1e3:.2f}" if "floor" in seconds else ""
            own, best = seconds.pop("ours"), min(seconds, key=seconds.get, default=None)
            peer = (best, f"{seconds[best] * 1e3:.2f}", f"{seconds[best] / own:.1f}×") if best else ("none", "", "")
            print_row(row, f"{w}×{h}", f"{HATS_EVENTS if few else len(events):,}", f"{own * 1e3:.2f}", *peer, bare)


if __name__ == "__main__":
    main(sys.argv[1:])
