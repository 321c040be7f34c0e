"""Denoising speed: the networks against each other and a release, `baf` against dv-processing, and the window's needs.

Run it on one core (`taskset -c 0`) to compare like with like; the networks use every core otherwise.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from time import process_time

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.filters.denoise.methods import METHOD
from tore_core.formats.writing import write

WINDOW = 2_000  # dv-processing's default
SCORER = """
import sys, time, numpy as np, tore_core as tc
given = {name: value if value.ndim else int(value) for name, value in np.load(sys.argv[1]).items()}
for line in sys.stdin:
    denoiser = tc.Denoiser(tc.from_arrays(**given))
    began = time.process_time()
    denoiser.scores()
    print(time.process_time() - began, flush=True)
"""


def moving_edges(width, height, count, rate):
    """Four slanted edges that cross the sensor once a second, and as many events again of noise."""
    random = np.random.default_rng(0)
    t = (np.arange(count) * (1e6 / rate)).astype(np.int64)
    y, edge = random.integers(0, height, count), random.integers(0, 4, count)
    x = ((t * 1e-6 + edge / 4) * width + y / 3 + random.random(count)).astype(np.int64) % width
    noise = random.random(count) < 0.5
    x[noise] = random.integers(0, width, noise.sum())
    return tc.from_arrays(
        t=t, x=x, y=y, p=(edge + noise * random.integers(0, 2, count)) % 2, width=width, height=height
    )


def head(recording, count):
    return tc.Recording(recording.stored[:count], recording.width, recording.height)


def fresh(recording, method="fast", **values):
    """Denoisers of one recording share their scores."""
    return tc.Denoiser(head(recording, len(recording)), method, **values)


def rate(count, seconds):
    return f"{count / seconds / 1e6:.3g} M events/s"


def networks(recording, size):
    many, few = head(recording, 1 << 20), head(recording, 1 << 16)
    parts = {"fast": many, "ahead": many, "cnn": few}
    seconds = race({name: lambda _, name=name: fresh(parts[name], name).scores() for name in parts}, 3, process_time)
    for name in "fast", "ahead":
        ratio = seconds["cnn"] / len(few) / (seconds[name] / len(many))
        rates = rate(len(many), seconds[name]), rate(len(few), seconds["cnn"])
        print_row(f"{name} / cnn", size, *rates, f"{ratio:.1f}×")


def beside_release(recording, size, python, rounds=5):
    """Median processor time of `fast`. Each contender has a process, and they take turns."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        columns, file = dict(zip("txyp", recording.stored.columns, strict=True)), Path(folder) / "events.npz"
        np.savez(file, **columns, width=recording.width, height=recording.height)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
        programs = sys.executable, python
        samples = {stack.enter_context(subprocess.Popen([each, "-c", SCORER, file], **pipes)): [] for each in programs}
        for _ in range(rounds + 1):
            for scorer, seconds in samples.items():
                print(file=scorer.stdin, flush=True)
                seconds.append(float(scorer.stdout.readline()))
    ours, theirs = (statistics.median(seconds[1:]) for seconds in samples.values())
    print_row("fast / release", size, rate(len(recording), ours), rate(len(recording), theirs), f"{theirs / ours:.1f}×")


def dv_store(recording):
    import dv_processing as dv

    with tempfile.TemporaryDirectory() as folder:
        write(recording, path := Path(folder) / "events.aedat4")
        reader, store = dv.io.MonoCameraRecording(str(path)), dv.EventStore()
        while (batch := reader.getNextEventBatch()) is not None:
            store.add(batch)
        del reader
    return store


def against_dv(recording, size):
    """Both start from events in memory and end with the kept events in memory."""
    import dv_processing as dv

    store = dv_store(recording)

    def theirs(_):
        baf = dv.noise.BackgroundActivityNoiseFilter(
            (recording.width, recording.height), timedelta(microseconds=WINDOW)
        )
        baf.accept(store)
        return len(baf.generateEvents())

    def ours(_):
        return sum(map(len, list(fresh(recording, "baf", window=WINDOW).apply().chunks())))

    assert abs(ours(0) - theirs(0)) <= len(recording) // 100, (ours(0), theirs(0))
    seconds = race({"ours": ours, "theirs": theirs})
    rates = (rate(len(recording), each) for each in seconds.values())
    print_row("baf / dv-processing", size, *rates, f"{seconds['theirs'] / seconds['ours']:.1f}×")


def others(recording, size):
    names = [name for name in METHOD.choices if name not in ("fast", "ahead", "cnn")]
    jobs = {name: lambda _, name=name: fresh(recording, name).scores() for name in names}
    for name, seconds in race(jobs, 3).items():
        print_row(f"{name} scores", size, rate(len(recording), seconds), "", "")


def for_the_window():
    recording = moving_edges(1280, 720, 10_000_000, 20e6)
    stored = recording.stored
    columns = (np.tile(column, 10) for column in stored.columns[1:])
    recording = tc.Recording(tc.Events(np.arange(10 * len(stored)) // 20, *columns), 1280, 720)
    denoiser = tc.Denoiser(recording, "baf")
    denoiser.complete(0, len(recording))
    edges = np.linspace(recording.start, recording.end, 2001)
    jobs = {
        "kept counts in 2,000 bins": lambda n: denoiser.kept_counts(edges, n / 10),
        "histogram": lambda _: denoiser.histogram(),
        "preview at a new threshold": lambda n: denoiser.apply(n / 10).preview(),
        "hot-pixel mask": lambda _: hot_pixels(recording),
    }
    for name, seconds in race(jobs, 5).items():
        print_row(name, "1280×720, 100 M events", f"{seconds * 1e3:.2g} ms", "", "")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--release", metavar="PYTHON", help="only race the networks, and the release that this has")
    release = parser.parse_args().release
    print_row("work", "input", "ours", "against", "ratio")
    print_row(*["---"] * 5)
    for width, height, events_per_second in ((346, 260, 2e6), (1280, 720, 20e6)):
        edges, size = moving_edges(width, height, 5_000_000, events_per_second), f"{width}×{height}"
        networks(edges, size)
        if release:
            beside_release(head(edges, 1 << 20), size, release)
        else:
            against_dv(edges, size)
            others(edges, size)
    if not release:
        for_the_window()


if __name__ == "__main__":
    main()
