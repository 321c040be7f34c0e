"""Opens whatever one of the manual's examples has written, and holds it to what the example asked for."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import av
import h5py
import numpy as np
import onnxruntime
import yaml
from PIL import Image, ImageSequence

import tore_core as tc
from tests import oracles
from tests.formats.samples import assert_same, wide


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def check_written(folder, before):
    """Gives the files that are new or changed."""
    written = [path for path, date in files_in(folder).items() if before.get(path) != date and path.name[0] != "."]
    for path in written:
        CHECKS[path.suffix](path)
    return written


def _pictures(frames):
    assert frames and max(np.ptp(each) for each in frames) > 8, "blank"
    assert len(frames) == 1 or any(not np.array_equal(frames[0], each) for each in frames[1:]), "it does not move"


def _image(path):
    with Image.open(path) as image:
        frames = [np.array(each.convert("RGB")) for each in ImageSequence.Iterator(image)]
    assert len(frames) > (path.suffix == ".gif")
    if len(list(path.parent.glob("*.png"))) < 4 or path.parent == Path.cwd():  # one of a series may well be empty
        _pictures(frames)


def _video(path):
    with av.open(str(path)) as video:
        frames = [frame.to_ndarray(format="gray") for frame in video.decode(video=0)]
    assert len(frames) > 1
    _pictures(frames)
    if (times := Path(f"{path}.times.csv")).exists():
        assert len(_table(times)) == len(frames)


def _pdf(path):
    data = path.read_bytes()
    assert data.startswith(b"%PDF") and b"/Subtype /Image" in data and b"/FontFile" in data


def _svg(path):
    assert ElementTree.parse(path).findall(".//{*}image")


def _table(path):
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    header = [name for name in header if not name.startswith("using=")]  # a video's times name their source
    assert rows or path.name == "joints.csv", f"{path.name} has no rows"  # that one's cameras see nobody
    return [dict(zip(header, row, strict=True)) for row in rows]


def _json(path):
    assert json.loads(path.read_text("utf-8"))


def _text(path):
    """Pixels, YOLO's boxes, or classes."""
    assert len({len(line.split()) for line in path.read_text("utf-8").splitlines() if line[0] != "#"}) <= 1


def _array(path):
    assert len(array := np.load(path)) and (array.dtype.names or np.ptp(array) > 0)


def _arrays(path):
    with np.load(path) if path.suffix == ".npz" else h5py.File(path) as file:
        if "data" not in file and "images" not in file:
            return _recording(path)
        t, data = np.array(file["t"]), np.array(file["data" if "data" in file else "images"])
    assert len(t) == len(data) > 0 and (np.diff(t) > 0).all() and np.nanmax(data) > np.nanmin(data)
    return t, data


def _recording(path):
    recording = tc.open(path)
    assert len(recording) and not [note for note in recording.notes if "cut off" in note or "damage" in note]
    return recording


CHECKS = {
    **dict.fromkeys((".png", ".gif"), _image),
    **dict.fromkeys((".json", ".tore"), _json),
    ".txt": _text,
    ".yaml": lambda path: yaml.safe_load(path.read_text("utf-8"))["names"],
    **dict.fromkeys((".npz", ".h5"), _arrays),
    **dict.fromkeys((".aedat4", ".raw", ".bag"), _recording),
    ".mp4": _video,
    ".pdf": _pdf,
    ".svg": _svg,
    ".csv": _table,
    ".npy": _array,
    ".onnx": lambda path: onnxruntime.InferenceSession(path),
}


def _drive():
    recording = tc.open("drive.raw")
    return recording, *wide(recording.events())


def _flipped_part():
    recording, t, x, y, p = _drive()
    kept = (t - recording.start >= 1_500_000) & (t - recording.start < 2_000_000)
    assert_same(tc.open("part.h5"), tc.Events(t[kept], x[kept], 31 - y[kept], p[kept]))


def _corner():
    _, t, x, y, p = _drive()
    kept = (x < 32) & (y < 24) & (p == 1)
    assert_same(tc.open("corner.h5"), tc.Events(t[kept], x[kept], y[kept], p[kept]))


def _masked():
    _, t, x, y, p = _drive()
    areas = (4, 2, 20, 10), (0, 0, 8, 8), (3, 14, 1, 1), (10, 12, 1, 1)
    kept = ~np.any([(x >= a) & (x < a + w) & (y >= b) & (y < b + h) for a, b, w, h in areas], axis=0)
    assert_same(tc.open("masked.h5"), tc.Events(t[kept], x[kept], y[kept], p[kept]))


def _from_zero():
    _, t, x, y, p = _drive()
    assert_same(tc.open("drive.bag"), tc.Events(t - t[0], x, y, p))


def _volumes():
    (t, data), recording = _arrays(Path("drive.h5")), tc.open("drive.raw")
    assert set(np.diff(t)) == {33_000}
    np.testing.assert_allclose(data[40], oracles.tore(recording, t[40], k=8, tau=500_000), atol=1e-5)


def _counted():
    (times, _), (_, t, *_) = _arrays(Path("counted.npz")), _drive()
    assert times.tolist() == np.unique(t[499::500] + 1).tolist()


def _rate():
    (_, _, x, y, p), rows = _drive(), _table(Path("rate.csv"))
    inside = (x >= 4) & (x < 24) & (y >= 4) & (y < 20)
    assert [sum(int(row[name]) for row in rows) for name in ("off", "on")] == np.bincount(p[inside]).tolist()
    assert int(rows[1]["start"]) - int(rows[0]["start"]) == 10_000


def _eightfold():
    times = [int(row["t_us"]) for row in _table(Path("video.mp4.times.csv"))]
    np.testing.assert_allclose(np.diff(times), np.diff(tc.open("davis.aedat4").frames.t).mean() / 8, atol=2)


# By the words of a command: its result, worked out without the code that made it.
EXACT = {
    "-o part.h5 --start 1.5s --end 2s --flip-y": _flipped_part,
    "-o corner.h5": _corner,
    "-o masked.h5": _masked,
    "-o drive.bag --zero": _from_zero,
    "-o dsec.h5": lambda: assert_same(tc.open("dsec.h5"), tc.open("drive.raw").events()),
    "-p k=8 -p tau=500ms --every 33ms -o drive.h5": _volumes,
    "--every 500events -o counted.npz": _counted,
    "--region 4,4,20,16 -o rate.csv": _rate,
    "reconstruct davis.aedat4 -o video.mp4": _eightfold,
}
