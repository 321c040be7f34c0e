"""Each writer beside a plain write of as many bytes, in processor time, and the most memory that it takes."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import tore_core as tc
from tests.benchmarks.camera import camera_evt3
from tests.benchmarks.timing import print_row
from tore_core.formats.writers import LAYOUT, WRITERS
from tore_core.formats.writing import write

COPIES = 45  # of 220,000 events
BLOCK = bytes(1 << 20)


def seconds(work, path):
    times = []
    for _ in range(3):
        path.unlink(missing_ok=True)
        began = time.process_time()
        work(path)
        times.append(time.process_time() - began)
    return min(times)


def measure(recording, writer, path):
    def ours(path):
        write(recording, path, layout=writer.layout or LAYOUT.default, force=True)

    def plain(path):
        with path.open("wb") as file:
            file.writelines([BLOCK] * round(size / len(BLOCK)))

    taken, size = seconds(ours, path), path.stat().st_size
    tracemalloc.start()
    ours(path)
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = len(recording) / taken / 1e6, size / taken / 1e6, size / seconds(plain, path) / 1e6, memory / 1e6
    print_row(writer.title, *(f"{each:,.0f}" for each in figures))
    path.unlink()


def main():
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "in.raw").open("wb") as file:
            file.writelines(camera_evt3(COPIES))
        recording = tc.from_arrays(**vars(tc.read_events(Path(folder, "in.raw"))), width=1280, height=720)
        print_row("output", "M events/s", "MB/s", "plain writing, MB/s", "memory, MB")
        print_row(*["---"] * 5)
        for writer in WRITERS:
            measure(recording, writer, Path(folder, f"out{writer.extensions[0]}"))


if __name__ == "__main__":
    main()
