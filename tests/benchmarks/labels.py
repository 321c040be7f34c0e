"""Labels on a simulated recording with as many boxes as a minute of Prophesee's 1Mpx data set: 30 at 60 Hz."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

import tore_core as tc
from tore_core.labels.published.box_arrays import DTYPE


def write_drive(folder: Path) -> Path:
    """Each object stays for three seconds."""
    random = np.random.default_rng(0)
    x, y, p = (random.integers(most, size=200_000) for most in (1280, 720, 2))
    np.savez(folder / "drive_td.npz", t=np.arange(200_000) * 300, x=x, y=y, p=p, width=1280, height=720, tore_version=1)
    step, slot = (each.ravel() for each in np.indices((3600, 30)))
    rows, age = np.zeros(len(step), DTYPE), (step + 6 * slot) % 180
    rows["t"], rows["track_id"], rows["class_id"] = step * 16_667, (step + 6 * slot) // 180 * 30 + slot, slot % 7
    rows["x"], rows["y"], rows["w"], rows["h"] = slot % 6 * 190 + age / 2, slot // 6 * 135 + 30, 80, 70
    np.save(folder / "drive_bbox.npy", rows)
    return folder / "drive_td.npz"


def milliseconds(work: Callable[[int], object], runs: int) -> str:
    spent = []
    for run in range(runs):
        began = time.perf_counter(), time.process_time()
        work(run)
        spent.append((time.perf_counter() - began[0], time.process_time() - began[1]))
    wall, processor = (1000 * median(each) for each in zip(*spent, strict=True))
    return f"{wall:.2f} ms, of which the processor worked {processor:.2f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["TORE_CONFIG_DIR"] = name
        recording = tc.open(write_drive(Path(name)))
        labels = tc.Labels(recording)
        print("reading 108,000 boxes:", milliseconds(lambda _: tc.Labels(recording), 3))
        print("the boxes at a time:", milliseconds(lambda run: labels.boxes(run * 123_457), 200))
        first = next(iter(labels.all.tracks))
        print("saving an edit:", milliseconds(lambda run: labels.key_box(first, 5, (run, 0, 9, 9)), 20))
        Path(name, "drive_bbox.npy").unlink()
        labels.path.unlink()
        print("finding that there are none:", milliseconds(lambda _: tc.Labels(recording), 50))


if __name__ == "__main__":
    main()
