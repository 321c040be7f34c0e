"""Encodings for which no other project has a writer on PyPI, from bytes that are set out here field by field."""

import struct

import h5py
import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same
from tore_core.formats.writing import write

BASE = 1_700_000_000_000_000
RUN = samples.events(500)


def packet_bag(path, encoding, payload):
    def text(data):
        return struct.pack("<I", len(data)) + data

    head = struct.pack("<4I2I2Q", 0, BASE // 10**6, 0, 0, 180, 240, 0, BASE * 1000)
    with pytest.importorskip("rosbags.rosbag1").Writer(path) as bag:
        topic = bag.add_connection("/events", "event_camera_msgs/msg/EventPacket", msgdef="uint8 unused", md5sum="0")
        bag.write(topic, 1, head + text(encoding.encode()) + b"\0" + text(payload))
    return tc.open(path)


def test_ros_packets_of_mono_and_libcaer_events(tmp_path):
    t, x, y, p = samples.wide(RUN)
    mono = (p << 63 | y << 48 | x << 32 | t * 1000).astype("<u8").tobytes()
    for encoding, payload in ("mono", mono), ("libcaer", samples.libcaer_events(RUN)):
        assert_same(packet_bag(tmp_path / f"{encoding}.bag", encoding, payload), tc.Events(BASE + t, x, y, p))


def test_ros_packets_of_compressed_libcaer_events(tmp_path):
    time, column, on_at_row_3, off_from_row_10, masks = [0x0001, 0x1002], 0x2007, 0x3803, 0x400A, [0x5081, 0x5002]
    words = np.array([*time, column, on_at_row_3, 0x1005, off_from_row_10, *masks], "<u2")
    expected = tc.Events(BASE + 4096 + np.array([2, 5, 5, 5]), [7] * 4, [3, 10, 17, 19], [1, 0, 0, 0])
    assert_same(packet_bag(tmp_path / "a.bag", "libcaer_cmp", words.tobytes()), expected)


def four_in_three(values, quarter):
    """Each value has three quarters of a word: the first is the first word's top, and the last the last word's foot."""
    a, b, c, d = values
    low, high = [each % (1 << n * quarter) for n, each in ((1, b), (2, c))], [b >> quarter, c >> 2 * quarter]
    words = a << quarter | low[0], high[0] << 2 * quarter | low[1], high[1] << 3 * quarter | d
    return struct.pack("<3I" if quarter == 8 else "<3H", *words)


X, Y, P = [1200, 1202, 1205, 3], [700, 700, 700, 9], [1, 1, 1, 0]
ROWS = struct.pack("<2H", 700 << 5 | 3, 9 << 5 | 1)
ADDRESSES = {  # by the chunk's flags
    0: ROWS + struct.pack("<2H2B", 1200 << 5 | 0b01001, 3 << 5, 1 << 7 | 3, 1),
    1: ROWS + four_in_three([x << 1 | p for x, p in zip(X, P, strict=True)], 4),
    2: four_in_three([y << 12 | x << 1 | p for x, y, p in zip(X, Y, P, strict=True)], 8),
}


@pytest.mark.parametrize("flags", ADDRESSES)
def test_ecf_chunks_in_each_of_their_three_forms(tmp_path, flags):
    times = struct.pack("<Q4B", 5000, 0x03, 0xF4, 0xF6, 0x01)  # three at once, then one after 0x64 µs
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file.attrs["geometry"] = "1280x720"
        kind = np.dtype({"names": list("xypt"), "formats": ["u2", "u2", "i2", "i8"]}, align=True)
        events = file.create_dataset("CD/events", (4,), kind, chunks=(4,), compression=36559, allow_unknown_filter=True)
        events.id.write_direct_chunk((0,), struct.pack("<I", 4 << 2 | flags) + times + ADDRESSES[flags])
    assert_same(tc.open(tmp_path / "a.hdf5"), tc.Events([5000, 5000, 5000, 5100], X, Y, P))


def test_jaers_biases_are_among_the_details(tmp_path):
    data = samples.aedat2(samples.davis_addresses(RUN), RUN.t)
    bias = b'#<entry key="DAVIS240C.AddressedIPotCF.DiffBn.BitValueFine" value="39"/>\r\n'
    (tmp_path / "a.aedat").write_bytes(data.replace(b"# AEChip", bias + b"# AEChip"))
    assert tc.open(tmp_path / "a.aedat").source.details["DAVIS240C.AddressedIPotCF.DiffBn.BitValueFine"] == "39"


@pytest.mark.parametrize("name", ["a.aedat", "a.aedat4", "a.es", "a.dat", "a.raw", "a.npy", "a.bin", "a.mcap"])
def test_a_cut_off_file_opens_as_far_as_it_goes(tmp_path, name):
    path, run = tmp_path / name, samples.events(100_000, (34, 34))
    if name in ("a.dat", "a.bin"):
        path.write_bytes(samples.dat(run) if name == "a.dat" else samples.nmnist(run))
    elif name == "a.es":
        samples.faery_stream(run, (34, 34)).to_file(path)
    elif name == "a.npy":
        np.save(path, np.stack(samples.wide(run), 1))
    else:
        write(samples.recording(run, (34, 34)), path)
    data, whole, notes = path.read_bytes(), tc.read_events(path), []
    for length in (len(data) * 3 // 4, len(data) * 3 // 4 + 1):  # a cut between two records cannot be told from the end
        path.write_bytes(data[:length])
        part = tc.open(path)
        assert len(run) * 0.4 < len(part) < len(run)
        assert_same(part, whole[: len(part)])
        notes += [note for note in part.notes if "cut off" in note]
    assert notes
