"""Whole data sets and long files to tensors. The data set runs are whole processes, so start-up counts."""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from zlib_ng import zlib_ng

import tore_core as tc
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED
from tore_core.datasets.batch_workers import all_cores
from tore_core.export.npz_writer import LEVEL
from tore_core.threads import CORES, split

FILES = 10_000
TONIC = """
import multiprocessing, os, sys
from glob import glob
import numpy as np, tonic

source, folder, workers = sys.argv[1:]
grid = tonic.transforms.ToVoxelGrid((34, 34, 2), n_time_bins=5)

def convert(path):
    events = tonic.io.read_mnist_file(path, dtype=tonic.datasets.NMNIST.dtype)
    np.savez(folder + path[len(source):-4], t=events["t"][-1:], data=grid(events).astype(np.float32))

for label in os.listdir(source):
    os.makedirs(f"{folder}/{label}")
with multiprocessing.get_context("fork").Pool(int(workers)) as pool:
    pool.map(convert, glob(f"{source}/*/*.bin"), 100)
"""


def small_files(scratch):
    with zipfile.ZipFile(SHARED / "train/n-mnist.zip") as archive:
        samples = [archive.read(name) for name in archive.namelist() if name.endswith(".bin")]
    for index in range(FILES):
        (scratch / f"in/{index % 10}").mkdir(parents=True, exist_ok=True)
        (scratch / f"in/{index % 10}/{index}.bin").write_bytes(samples[index % len(samples)])

    processor = {}  # seconds, of each contender's last run

    def run(name, *words):
        before = sum(os.times()[2:4])
        subprocess.run([sys.executable, *map(str, words)], cwd=scratch, check=True, capture_output=True)
        processor[name] = sum(os.times()[2:4]) - before

    def ours(workers):
        command = "-m", "tore_studio", "tensor", "in", "-r", "voxel_grid", "--whole", "--size", "34x34", "-j", workers
        return lambda index: run(workers, *command, "-o", f"ours-{workers}-{index}")

    cores = all_cores()
    contenders = {workers: ours(workers) for workers in {1, 2, cores}}
    seconds = race(contenders | {"tonic": lambda index: run("tonic", "-c", TONIC, "in", f"tonic-{index}", cores)}, 1)
    report(f"{FILES:,} N-MNIST files to voxel grids, {cores} cores", seconds[cores], "tonic", seconds["tonic"])
    report("the same, in processor time", processor[cores], "tonic", processor["tonic"])
    report("the same, two workers", seconds[2], "one worker", seconds[1])


def long_file(scratch):
    recording = tc.open(SHARED / "recordings/evt2/faery_evt2.raw")
    volume = tc.Tore(recording)
    times = range(recording.start, recording.end, (recording.end - recording.start) // 48)[1:]
    ready = [volume.at(t) for t in times]
    size = f"{sum(each.nbytes for each in ready) / 1e6:,.0f} MB of TORE volumes"

    def synced(path):
        with path.open("r+b") as file:
            os.fsync(file.fileno())
        path.unlink()

    def plain(_):
        with (scratch / "plain").open("wb") as file:
            file.writelines(ready)
        synced(scratch / "plain")

    def deflate(_):
        split(lambda first, last: [zlib_ng.compress(each, LEVEL) for each in ready[first:last]], len(ready))

    def ours(name, compress):
        return lambda _: (tc.write_tensors(volume, times, scratch / name, compress=compress), synced(scratch / name))

    for compress, name, limit in (
        (False, "writing them, ready made", plain),
        (True, f"deflate, {CORES} cores", deflate),
    ):
        seconds = race({file: ours(file, compress) for file in ("a.npz", "a.h5")} | {name: limit}, 3)
        for file in ("a.npz", "a.h5"):
            report(f"{size} to {file[1:]}{', compressed' * compress}", seconds[file], name, seconds[name])


def report(job, ours, other, theirs):
    print_row(job, f"{ours:.2f}", other, f"{theirs:.2f}", f"{theirs / ours:.2f}×")


def main():
    print_row("job", "ours, s", "beside", "its s", "ratio")
    print_row(*["---"] * 5)
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None  # a disk can take minutes to delete so many files
    for part, where in ((small_files, memory), (long_file, None)):
        scratch = Path(tempfile.mkdtemp(dir=where))
        try:
            part(scratch)
        finally:
            shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
