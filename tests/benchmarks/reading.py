"""Reading into arrays, beside other readers: `python -m tests.benchmarks.reading [FORMAT ...]`.

Small files are the real ones in ../shared. Large ones are their events repeated; the large EVT3 file repeats the
camera's own words, vectors and all. Files are read from the page cache.
"""

import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import aedat
import dv_processing
import evlib
import evt3
import faery
import h5py
import hdf5plugin
import numpy as np
import polars
import scipy.io

import tore_core as tc
from tests.benchmarks.camera import camera_evt3
from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED
from tests.formats import samples
from tore_core.formats.writing import write
from tore_core.recording.events import Events

RECORDINGS = SHARED / "recordings"
HD, SMALL, LARGE = (1280, 720), 1, 60


def repeated(name, times):
    run = tc.read_events(RECORDINGS / name)
    span = run.t[-1] - run.t[0] + 1
    return Events.join(Events(run.t - run.t[0] + 1 + lap * span, run.x, run.y, run.p) for lap in range(times))


def driving(times):
    return repeated("evt3/expelliarmus_evt3_sample.raw", times)


def write_dsec(path, times):
    """Blosc with Zstandard and shuffled bits."""
    with h5py.File(path, "w") as file:
        for name, column in vars(driving(times)).items():
            column = column.astype(np.uint32) if name == "t" else column
            file.create_dataset(f"events/{name}", data=column, chunks=(40_000,), **hdf5plugin.Blosc("zstd", 1, 2))
        file["t_offset"] = 0


def write_faery_evt3(path, times):
    """With no vectors, and a row for nearly every event."""
    samples.faery_stream(repeated("aedat4/aestream_davis.aedat4", times), (346, 260)).to_file(path, version="evt3")


def write_text(path, times):
    t, x, y, p = driving(times).columns
    table = polars.DataFrame({"t": t / 1e6, "x": x, "y": y, "p": p})
    table.write_csv(path, include_header=False, separator=" ", float_precision=9)


def write_aedat2(path, times):
    run = repeated("aedat2/davis240c_IMU_translBoxes.aedat", times)
    path.write_bytes(samples.aedat2(samples.davis_addresses(run), run.t))


def numpy_aedat2(path):
    """No library reads these files rightly; this is what people write instead."""
    data = path.read_bytes()
    address, t = np.frombuffer(data, ">u4", offset=data.index(b"DAVIS240C\r\n") + 11).reshape(-1, 2).T
    keep = address & 0x80000400 == 0
    address = address[keep]
    return t[keep].astype(np.int64), 239 - (address >> 12 & 1023), 179 - (address >> 22 & 511), address >> 11 & 1


def dv(path):
    file = dv_processing.io.MonoCameraRecording(str(path))
    return np.concatenate([batch.numpy() for batch in iter(file.getNextEventBatch, None)])


def h5py_columns(path):
    with h5py.File(path) as file:
        t, x, y, p = (file[f"events/{name}"][:] for name in "txyp")
        return t.astype(np.int64) + file["t_offset"][()], x, y, p


def rosbags(path):
    from rosbags.highlevel import AnyReader

    with AnyReader([path]) as bag:
        wanted = [one for one in bag.connections if one.topic == "/dvs/events"]
        messages = (bag.deserialize(data, connection.msgtype) for connection, _, data in bag.messages(wanted))
        return np.array(
            [(one.ts.sec, one.ts.nanosec, one.x, one.y, one.polarity) for m in messages for one in m.events]
        )


PEERS = {
    "faery": lambda path: faery.events_stream_from_file(path).to_array(),
    "evt3": lambda path: evt3.decode_file(str(path)),
    "evlib": lambda path: evlib.load_events(str(path)).collect(),
    "aedat": lambda path: np.concatenate([one["events"] for one in aedat.Decoder(path) if "events" in one]),
    "dv-processing": dv,
    "h5py": h5py_columns,
    "numpy.load": lambda path: dict(loaded) if hasattr(loaded := np.load(path), "files") else loaded,
    "numpy columns": lambda path: [np.ascontiguousarray(table[name]) for table in [np.load(path)] for name in "txyp"],
    "NumPy by hand": numpy_aedat2,
    "scipy": scipy.io.loadmat,
    "polars": lambda path: polars.read_csv(
        path, **({"has_header": False, "separator": " "} if ".txt" in path.name else {})
    ),
    "rosbags": rosbags,
}


def ours(path, times):
    write(samples.recording(driving(times), HD), path)


def compressed(path, times):
    np.savez_compressed(path, **vars(driving(times)), width=1280, height=720)


# By file name: how to make the file, its peers, and how many times over the large one holds the events.
CASES = {
    "evt3.raw": (lambda path, n: path.write_bytes(b"".join(camera_evt3(n))), ("evt3", "faery", "evlib"), LARGE),
    "faery-evt3.raw": (write_faery_evt3, ("evt3",), 85),
    "evt2.raw": (
        lambda path, n: path.write_bytes(
            samples.raw_header("2.0", (640, 480)) + samples.evt2_words(repeated("evt2/faery_evt2.raw", n)).tobytes()
        ),
        ("faery", "evlib"),
        20,
    ),
    "events.dat": (lambda path, n: path.write_bytes(samples.dat(driving(n), HD)), ("faery",), 30),
    "events.aedat4": (ours, ("dv-processing", "aedat", "faery"), 30),
    "events.aedat": (write_aedat2, ("NumPy by hand",), 30),
    "events.es": (lambda path, n: samples.faery_stream(driving(n), HD).to_file(path), ("faery",), 30),
    "events.npz": (ours, ("numpy.load",), 30),
    "compressed.npz": (compressed, ("numpy.load",), 10),
    "events.npy": (
        lambda path, n: np.save(path, np.rec.fromarrays(driving(n).columns, names="t,x,y,p")),
        ("numpy columns",),
        30,
    ),
    "dsec.h5": (write_dsec, ("h5py",), 30),
    "events.mat": (lambda path, n: scipy.io.savemat(path, vars(driving(n)), do_compression=True), ("scipy",), 10),
    "events.txt": (write_text, ("polars", "evlib"), 10),
    "events.csv": (ours, ("polars", "faery"), 10),
    "events.bag": (
        lambda path, n: samples.event_array_bag(path, driving(1)[: n * 20_000], HD, each=5000),
        ("rosbags",),
        10,
    ),
}
WITHOUT_PEERS = ("hdf5/derived_ecf_sparklers.hdf5", "ros1/ecpy_test_events_1.bag", "bin/ncaltech_faces_easy_0001.bin")
WITHOUT_PEERS += ("ros2/codecs_libcaer_rollover", "mcap/ecpy_test_events_2")


def floor(path, count):
    """On one thread, only reading the bytes and filling new arrays."""
    block = bytearray(1 << 21)
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as opened:
            while opened.readinto(block):
                pass
    for column in Events.empty(count).columns:
        column.fill(1)


def measure(name, path, peers):
    count = len(tc.read_events(path))
    contenders = {"ours": lambda _: tc.read_events(path), "opened": lambda _: tc.open(path).events()}
    contenders["floor"] = lambda _: floor(path, count)
    for peer in peers:
        with suppress(Exception):  # a peer that cannot read the file is left out of its row
            PEERS[peer](path)
            contenders[peer] = lambda _, read=PEERS[peer]: read(path)
    seconds = race(contenders, rounds=3 if count > 10**6 or name.endswith("bag") else 15)
    ours, opened, bare = map(seconds.pop, ("ours", "opened", "floor"))
    others = ", ".join(f"{peer} {count / took / 1e6:.3g}" for peer, took in seconds.items())
    ratios = (f"{min(seconds.values()) / took:.2f}×" if seconds else "" for took in (ours, opened, bare))
    print_row(name, f"{count:,}", f"{count / ours / 1e6:.0f}", others, *ratios)


def main(wanted):
    logging.disable()
    ratios = "against the fastest", "`open().events()`", "only reading bytes and filling arrays"
    print_row("file", "events", "ours, M events/s", "others, M events/s", *ratios)
    print_row(*["---"] * 7)
    for name, (make, peers, large) in CASES.items():
        for times in (SMALL, large) if not wanted or any(word in name for word in wanted) else ():
            with tempfile.TemporaryDirectory() as folder:
                make(Path(folder, name), times)
                measure(name, Path(folder, name), peers)
    for name in () if wanted else WITHOUT_PEERS:
        measure(name, RECORDINGS / name, ())


if __name__ == "__main__":
    main(sys.argv[1:])
