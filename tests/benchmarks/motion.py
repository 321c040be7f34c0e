"""Optical flow's error on real clips and simulated scenes, and its speed. It counts processor time."""

import time
from pathlib import Path

import numpy as np

import tore_core as tc
from tests.representations.motion.scenes import clip_error, cover, error, scene

CLIPS = Path(__file__).resolve().parents[3] / "shared/test/flow"
T = 200_000


def milliseconds(representation, times):
    representation.at(times[0])
    began = time.process_time()
    for t in times:
        representation.at(t)
    return (time.process_time() - began) / len(times) * 1e3


def main():
    errors = {path.stem: clip_error(path) for path in sorted(CLIPS.glob("*.npz"))}
    for name, value in (errors | {"mean": np.mean(list(errors.values()))}).items():
        print(f"{name}: {value:.3f}")
    for background, square in ((60, 0), (-80, 60)), ((0, 80), (160, 0)), ((30, 10), (0, 150)):
        recording = scene(background, square)
        flow, events = tc.Flow(recording).at(T), recording.events()[-3000:]
        inside, near = (cover(0, 0, (160, 120), margin)[events.y, events.x] > 0 for margin in (-6, 10))
        found = error(flow, square, events.x[inside], events.y[inside])
        behind = error(flow, background, events.x[~near], events.y[~near])
        print(f"a square at {square} over {background}: {found:.2f} and {behind:.2f}")
    recording, times = scene((100, 40), size=(346, 260)), range(150_000, T, 5_000)
    for kind in tc.Flow, tc.Compensated:
        print(f"{kind.name} at 346×260: {milliseconds(kind(recording), times):.0f} ms")


if __name__ == "__main__":
    main()
