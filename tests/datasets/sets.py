"""Small data sets, with faults at known places."""

import shutil
from pathlib import Path

import numpy as np

from tests.formats import samples

FAULTS = {
    "Train/0/empty.bin": "empty",
    "Train/0/page.bin": "unreadable",
    "Train/1/cut.bin": "cut off",
    "Train/1/large.bin": "size",
    "Train/1/short.bin": "short",
    "Train/10/sparse.bin": "few events",
    "Test/0/leaked.bin": "duplicate",
    "Train/0/1.bin": "duplicate",
}


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data.encode() if isinstance(data, str) else data)


def digit(seed, count=600, step=400, size=(34, 34)):
    return samples.nmnist(samples.events(count, size, step=step, seed=seed))


def digits(folder, faults=True):
    """Three classes, each with four samples for training and two for testing. Sample n has 600 + n events."""
    places = [(split, label) for split, count in (("Train", 4), ("Test", 2)) for label in (0, 1, 10) * count]
    for seed, (split, label) in enumerate(places):
        put(folder / f"{split}/{label}/{seed + 1}.bin", digit(seed, 601 + seed))
    put(folder / "README.txt", "Digits, 1 to a file.")
    if faults:
        data = b"", b"<html>", digit(50)[:-2], digit(51, size=(128, 128)), digit(52, step=100), digit(53, 60, 4000)
        for name, each in zip(FAULTS, (*data, digit(0, 601)), strict=False):
            put(folder / name, each)
    return folder


def gestures(folder):
    """Two recordings with an event each 100 µs for 0.3 s, and tables that cut them into samples."""
    for number, name in enumerate(("user01_led", "user02_led")):
        run = samples.events(3000, (128, 128), seed=number)
        folder.mkdir(exist_ok=True)
        np.savez(folder / name, t=np.arange(3000) * 100, x=run.x, y=run.y, p=run.p, width=128, height=128)
        put(folder / f"{name}_labels.csv", "class,startTime_usec,endTime_usec\n1,10000,90000\n2,150000,250000\n")
    put(folder / "trials_to_train.txt", "user01_led.aedat\n")
    put(folder / "trials_to_test.txt", "user02_led.aedat\n")
    put(folder / "gesture_mapping.csv", "action,label\nclap,1\nwave,2\n")
    return folder


def zipped(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder))


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}
