"""TORE volumes beside `evutils.dense.tore`, K = 4, on real events repeated to a steady rate.

Arguments such as `1280@2`, a width and M events/s, choose rows.
"""

import sys

import numpy as np
from evutils.dense import tore as evutils_tore
from evutils.types import EventArray

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED
from tore_core.threads import split

SOURCES = {"346×260": "aedat4/aestream_davis.aedat4", "1280×720": "evt3/expelliarmus_evt3_sample.raw"}
TAU, STEP, SECONDS = 5_000_000, 33_000, 7


def repeated(name, rate, seconds=SECONDS):
    """A real recording, looped and retimed to `rate` events per microsecond."""
    source = tc.open(SHARED / "recordings" / name)
    events, period = source.events(), len(source) / rate
    loops = int(np.ceil(seconds * 1e6 / period))
    within = ((events.t - source.start) * (period / (source.end - source.start))).astype(np.int64)
    t = ((np.arange(loops) * period).astype(np.int64)[:, None] + np.minimum(within, int(period) - 1)).ravel()
    return tc.Recording(tc.Events(t, *(np.tile(c, loops) for c in events.columns[1:])), source.width, source.height)


def measure(recording):
    def peer(start, end):
        events = recording.stored[slice(*recording.positions(start, end))]
        return evutils_tore(EventArray(*events.columns), recording.width, recording.height, 4, TAU, np.float32)

    tore = tc.Tore(recording)
    times = np.random.default_rng(0).integers(TAU, recording.end, 32).tolist()
    seek = race({"ours": lambda i: tore.at(times[i]), "peer": lambda i: peer(times[i] - TAU, times[i])}, rounds=25)
    steps = range(TAU, recording.end, STEP)
    play = race({"ours": lambda i: tore.at(steps[i]), "peer": lambda i: peer(steps[i] - STEP, steps[i])}, rounds=50)
    volume = tore.at(TAU)
    # A step reads the slots and writes as many bytes, which is one copy. A seek copies a checkpoint first.
    spare = volume.copy()

    def copy(_):
        split(lambda first, last: np.copyto(spare[first:last], volume[first:last]), 2)

    floor = race({"write": lambda i: volume.view(np.uint8).fill(i), "copy": lambda i: volume.copy(), "two": copy}, 50)
    turn = race({"ours": lambda i: tc.Tore(recording, tau=TAU - 1000 * i).at(TAU), "peer": lambda i: volume.copy()}, 50)
    return (seek, play, turn), floor


def main(wanted):
    races = "seek: ours, evutils", "33 ms step: ours, evutils", "new τ: ours, a copy"
    print_row("sensor", "M events/s", *races, "the volume: a plain write, a plain copy, a copy on two threads")
    for sensor, name in SOURCES.items():
        for rate in (2, 20):
            if wanted and f"{sensor.partition('×')[0]}@{rate}" not in wanted:
                continue
            results, floor = measure(repeated(name, rate))
            cells = (f"{r['ours'] * 1e3:.2f}, {r['peer'] * 1e3:.2f} ms ({r['peer'] / r['ours']:.2f}×)" for r in results)
            print_row(sensor, rate, *cells, ", ".join(f"{each * 1e3:.2f}" for each in floor.values()) + " ms")


if __name__ == "__main__":
    main(sys.argv[1:])
