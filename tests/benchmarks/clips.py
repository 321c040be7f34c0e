"""`tore render --preset overview` to a 1280×720 MP4, on real 1280×720 events looped and retimed to 10 M a second.

`python -m tests.benchmarks.clips [PYTHON]` also runs the command with that interpreter, such as an earlier release's.
Times are the CPU time of the whole command. That of a frame leaves out the start, which a clip of one frame measures.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED

SOURCES = "evt3/expelliarmus_evt3_sample.raw", "hdf5/derived_ecf_driving.hdf5"
RATE, FPS, FRAMES, START = 10, 25, 50, 400_000  # events a microsecond; the cloud is full from the start


def write_looped(name, path):
    source = tc.open(SHARED / "recordings" / name)
    events, count = source.events(), RATE * (START + (FRAMES + 1) * 10**6 // FPS)
    x, y, p = (np.resize(each, count) for each in (events.x, events.y, events.p))
    np.savez(path, t=np.arange(count) // RATE, x=x, y=y, p=p, width=1280, height=720, tore_version=1)


def render(python, folder, frames, round):
    """Round 0 only compiles."""
    end = START + (frames if round else 1) * 10**6 // FPS
    words = f"render in.npz --preset overview --resolution 1280x720 --speed 1 --start {START}us --end {end}us"
    line = [python, "-m", "tore_studio", *words.split(), "--force", "-o", "out.mp4"]
    subprocess.run(line, cwd=folder, env=os.environ | {"TORE_CACHE_DIR": folder}, check=True, capture_output=True)


def main():
    pythons = dict(zip(("this", "other"), (sys.executable, *sys.argv[1:]), strict=False))
    print_row("events", "program", f"{FRAMES} frames", "a frame", "frames in a second of CPU time")
    for name in SOURCES:
        with tempfile.TemporaryDirectory() as folder:
            write_looped(name, Path(folder, "in.npz"))

            runs = {
                (key, n): partial(render, python, folder, n) for key, python in pythons.items() for n in (1, FRAMES)
            }
            seconds = race(runs, rounds=1, clock=lambda: sum(os.times()[2:4]))
        each = {key: (seconds[key, FRAMES] - seconds[key, 1]) / (FRAMES - 1) for key in pythons}
        for key in pythons:
            print_row(name, key, f"{seconds[key, FRAMES]:.1f} s", f"{each[key] * 1e3:.0f} ms", f"{1 / each[key]:.1f}")
        if "other" in pythons:
            whole = seconds["other", FRAMES] / seconds["this", FRAMES]
            print_row(name, "ratio", f"{whole:.1f}×", f"{each['other'] / each['this']:.1f}×", "")


if __name__ == "__main__":
    main()
