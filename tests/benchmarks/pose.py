"""Pose against reconstruction, per frame, on the same recordings and times."""

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED
from tests.tasks.people import filmed
from tore_core.simulate.demo import demo

ROUNDS, FRAMES = 5, 12


def recordings():
    yield "demo", demo()
    yield "simulated person", filmed(0.0, 500, (800, 380), (1280, 720))
    if SHARED.is_dir():
        yield "real walker", tc.open(SHARED / "test/pose/events/walk.npz")
        yield "real, nobody", tc.open(SHARED / "test/reconstruct/camerashake.npz")


def milliseconds(recording, times):
    """Each round starts with nothing remembered, so look-backs are paid for."""

    def contender(kind):
        def run(round):
            source = kind(recording)
            for t in times[round]:
                source.at(t)

        return run

    seconds = race({kind: contender(kind) for kind in (tc.Pose, tc.Reconstruction)}, ROUNDS)
    return [1000 * each / FRAMES for each in seconds.values()]


if __name__ == "__main__":
    print_row("recording", "sensor", "order", "pose, ms", "reconstruction, ms", "pose / reconstruction")
    for name, recording in recordings():
        random = np.random.default_rng(0)
        starts = random.integers(recording.start + 200_000, recording.end - 33_333 * FRAMES, (ROUNDS + 1, 1))
        orders = {
            "playing": starts + 33_333 * np.arange(FRAMES),
            "seeking": random.integers(recording.start, recording.end, (ROUNDS + 1, FRAMES)),
        }
        for order, times in orders.items():
            pose, image = milliseconds(recording, times)
            size = f"{recording.width}×{recording.height}"
            print_row(name, size, order, f"{pose:.1f}", f"{image:.1f}", f"{pose / image:.2f}")
