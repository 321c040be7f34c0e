"""The flicker filter's accuracy on simulated scenes, and its speed. It counts processor time."""

import time

import numpy as np

import tore_core as tc
from tests.filters.flicker.scenes import bar, in_lamp, kept, lamp, mixed, noise
from tore_core.analysis.health import check_health

LIGHTS = {
    "100 Hz": (100, {}),
    "120 Hz, with 5% jitter and 0.5% drift": (120, {"jitter": 0.05, "drift": 0.005}),
    "100 Hz, ten events an edge": (100, {"burst": 10}),
    "100 Hz, firing a pixel in one cycle of five": (100, {"chance": 0.2, "burst": 1}),
    "5 Hz": (5, {}),
    "1 kHz": (1000, {}),
}


def tiled(parts):
    """The scene over and over, on a 640×480 sensor."""
    rows = np.concatenate(
        [part + np.array([0, 64 * (n % 10), 48 * (n // 10), 0]) for n in range(100) for part in parts]
    )
    t, x, y, p = rows[rows[:, 0].argsort()].T
    return tc.from_arrays(t=t, x=x, y=y, p=p, width=640, height=480)


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def main():
    for name, (hz, light) in LIGHTS.items():
        recording, source = mixed(lamp(hz, 2, **light), bar(200, 2), noise(1, 2))
        mask, lit = kept(recording, tc.filter(recording, "flicker")), in_lamp(recording.stored.x, recording.stored.y)
        shares = 1 - mask[source == 0].mean(), mask[(source == 1) & lit].mean(), mask[(source == 1) & ~lit].mean()
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    tc.Frequency(recording).at(recording.end), check_health(recording)  # to load their kernels
    others = bar(30, 4), noise(1, 4)
    for name, parts in (("with lamps", (lamp(100, 4, (20, 14, 6, 6)), *others)), ("with none", others)):
        big = tiled(parts)
        rate = len(big) / seconds(lambda big=big: len(tc.filter(big, "flicker"))) / 1e6
        map = seconds(lambda big=big: tc.Frequency(big).at(big.end))
        health = seconds(lambda big=big: check_health(big))
        print(f"{name}, {len(big):,} events: filter {rate:.1f} M/s, frequency map {map:.3f} s, health {health:.2f} s")


if __name__ == "__main__":
    main()
