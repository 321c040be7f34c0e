"""How each measurement grows with a recording: `python -m tests.benchmarks.analyses [MILLIONS_OF_EVENTS…]`.

It gives processor time, and the most memory that NumPy and Numba hold at once beyond what they held before.
"""

import os
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import tore_core as tc
from tests.benchmarks.camera import camera_evt3
from tests.benchmarks.timing import print_row
from tore_core.analysis.health import check_health
from tore_core.analysis.spectra import spectrogram, spectrum

MEASURES = {
    "suggestion": tc.suggest,
    "ages": lambda rec: tc.measure_ages(rec, rec.end, tau=100_000),
    "flow": lambda rec: tc.Flow(rec).at(rec.end),
    "compensation, 20 ms": lambda rec: tc.Compensated(rec, window=20_000).at(rec.end),
    "frequency map": lambda rec: tc.Frequency(rec).at(rec.end),
    "activity map": lambda rec: tc.Activity(rec).at(rec.end),
    "spectrum": spectrum,
    "spectrogram": spectrogram,
    "health": check_health,
}


def cost(measure, recording):
    began = time.process_time()
    tracemalloc.start()
    measure(recording)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{time.process_time() - began:.2f} s, {peak / 1e6:.0f} MB"


def main(sizes):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORE_CACHE_DIR"] = folder
        recordings = []
        for millions in (1, *sizes):
            with (path := Path(folder, f"{millions}.raw")).open("wb") as file:
                file.writelines(camera_evt3(-(-millions * 10**6 // 219_596)))
            recordings.append(tc.open(path))
        print_row("1280×720, 25 M events/s", *(f"{millions} M events" for millions in sizes))
        for name, measure in MEASURES.items():
            print_row(name, *[cost(measure, each) for each in recordings][1:])  # the first loads the kernels


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [50, 150])
