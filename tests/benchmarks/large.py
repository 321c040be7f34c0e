"""A recording larger than memory: `python -m tests.benchmarks.large [MILLIONS_OF_EVENTS]`.

It needs about 25 bytes of temporary disk for each event. Memory is Linux's RssAnon: the process's own, without the
file pages that the system may drop at any time.
"""

import os
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import tore_core as tc
from tests.benchmarks.camera import camera_evt3
from tests.benchmarks.timing import print_row, race
from tore_core.formats.cache import entries as cache
from tore_core.pipeline.opening import load
from tore_core.representations.history.checkpoints import prepare


def watch_memory(peak):
    while True:
        peak[0] = max(peak[0], int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]))
        time.sleep(0.02)


def timed(function):
    began = time.perf_counter()
    return function(), time.perf_counter() - began


def seeker(recording, first, last):
    """Seeks between two positions, each to a time before the last, so that no cursor can run on."""
    tore, out = tc.Tore(recording), np.empty((2, 4, 720, 1280), np.float32)
    times = recording.stored.t[np.linspace(last - 1, first, 16).astype(int)]
    return lambda index: tore.at(times[index], out=out)


def main(millions):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORE_CACHE_DIR"] = folder
        small, large = Path(folder, "small.raw"), Path(folder, "large.raw")
        for path, count in ((small, 20), (large, millions)):
            with path.open("wb") as file:
                file.writelines(camera_evt3(-(-count * 10**6 // 219_596)))
        tc.Tore(warm := tc.open(small)).at(warm.start + 1000)  # loads the kernels
        del warm
        threading.Thread(target=watch_memory, args=(peak := [0],), daemon=True).start()
        snapshots = load(large)
        _, to_picture = timed(lambda: tc.Tore(first := next(snapshots)[0]).at(first.end))
        recording, to_read = timed(lambda: next(one for one, _ in snapshots if one.complete))
        _, to_index = timed(lambda: prepare(recording))
        recording, to_reopen = timed(lambda: tc.open(large))
        count, span = len(recording), 20 * 10**6
        seeks = {"start": seeker(recording, 0, span), "end": seeker(recording, count - span, count)}
        race(seeks, rounds=15)
        memory = peak[0]
        seconds = race(seeks | {"memory": seeker(tc.open(small), 0, span)}, rounds=15)
        print_row(f"{count:,} events, EVT3, 1280×720, K = 4", "measured")
        print_row("---", "---")
        print_row("first picture", f"{to_picture * 1e3:.0f} ms")
        print_row("reading, then indexing", f"{to_read:.1f} s, {to_index:.1f} s")
        print_row("second opening", f"{to_reopen * 1e3:.0f} ms")
        print_row("the process's own memory, at most", f"{memory / 1024:.0f} MiB")
        print_row("cache", f"{cache.size() / 1e9:.1f} GB")
        print_row(
            "a seek at the start, at the end, in memory", ", ".join(f"{s * 1e3:.1f} ms" for s in seconds.values())
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
