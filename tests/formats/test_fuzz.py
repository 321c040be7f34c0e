"""Damaged files end in a sound recording or one sentence. To catch stray writes, run with NUMBA_BOUNDSCHECK=1 and a
NUMBA_CACHE_DIR of its own; TORE_FUZZ_ROUNDS makes it longer.
"""

import os
import struct
from contextlib import suppress

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.test_writing import full
from tore_core.formats.options import check_options
from tore_core.formats.prophesee import ecf, evt
from tore_core.formats.reading import Reading
from tore_core.formats.registry import identify
from tore_core.formats.ros import packets as ros_packets
from tore_core.formats.writing import write

ROUNDS = int(os.environ.get("TORE_FUZZ_ROUNDS", 40))
RUN = samples.events(400)
NOISE = np.random.default_rng(0).bytes(4000)
SEEDS = {
    "2.raw": samples.raw_header("2.0") + samples.evt2_words(RUN).tobytes(),
    "21.raw": samples.raw_header("2.1") + NOISE,
    "3.raw": samples.raw_header("3.0") + NOISE,
    "a.dat": samples.dat(RUN),
    "2.aedat": samples.aedat2(samples.davis_addresses(RUN), RUN.t) + NOISE,
    "3.aedat": samples.aedat3(
        samples.aedat3_packet(1, 8, samples.libcaer_events(RUN)),
        *[samples.aedat3_packet(kind, size, NOISE[:720]) for kind, size in enumerate((8, 8, 72, 36))],
    ),
    "dvs.es": b"Event Stream\2\0\0\1" + struct.pack("<HH", 4000, 4000) + samples.nmnist(RUN),
    "atis.es": b"Event Stream\2\0\0\2" + struct.pack("<HH", 4000, 4000) + NOISE,
    "a.bin": samples.nmnist(RUN),
    "a.txt": b"t,x,y,p\n" + b"0.5,1e1,+3,true # so\r\n0.625,4,5,0\n" * 5,
    "a.aedat4": lambda path: write(full(), path, crop=(0, 0, 16, 16)),
    "a.npz": lambda path: write(full(), path, crop=(0, 0, 16, 16)),
    "a.npy": lambda path: np.save(path, np.stack(RUN.columns, axis=1)),
    "a.bag": lambda path: samples.event_array_bag(path, RUN, each=50) if pytest.importorskip("rosbags") else None,
}


def damaged(data, random):
    data = bytearray(data)
    for _ in range(random.integers(1, 6)):
        at = int(random.integers(0, min(len(data), random.choice([100, 10**9])) + 1))
        length = int(random.choice([1, 1, 4, 64]))
        patch = (random.bytes(length), b"\xff" * length, bytes(length), b"9" * length, b"")[random.integers(5)]
        data[at : at + length] = patch
    return data[: random.integers(len(data) + 1)] if random.random() < 0.3 else data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_is_refused_or_gives_a_sound_recording(tmp_path, name):
    path, random = tmp_path / name, np.random.default_rng(len(name))
    SEEDS[name](path) if callable(SEEDS[name]) else path.write_bytes(SEEDS[name])
    seed, opened = path.read_bytes(), 0
    for _ in range(ROUNDS):
        path.write_bytes(damaged(seed, random))
        try:  # directly too, as opening turns whatever a reader raises into a sentence
            list(identify(path).module.read(Reading(path, check_options({}), {})))
        except Exception as error:
            assert not isinstance(error, RuntimeWarning) and str(error) != "index is out of bounds"
        with suppress(tc.ToreError):
            recording = tc.open(path)
            events = recording.events()
            assert (events.t[1:] >= events.t[:-1]).all() and events.p.max() <= 1
            assert events.x.max() < recording.width and events.y.max() < recording.height
            assert all(frame.shape[:2] == (recording.height, recording.width) for frame in recording.frames)
            opened += 1
    assert opened


def guarded(count):
    """Columns with room for `count` events, and a check that nothing was written past them."""
    events = tc.Events(*(np.full(count + 64, 77, column.dtype) for column in tc.Events.empty().columns))
    return events[:count].columns, lambda: all((column == 77).all() for column in events[count:].columns)


def test_kernels_stay_inside_their_arrays_on_random_bytes():
    random = np.random.default_rng(0)
    for _ in range(ROUNDS * 5):
        data = random.integers(0, 256, 8 * random.integers(0, 200), np.uint8) | random.choice([0, 0, 0x4F]).astype("u1")
        columns, intact = guarded(random.integers(0, 500))
        ecf.decode(np.frombuffer(data.tobytes(), np.uint8), *columns)
        assert intact()
        words = np.frombuffer(data.tobytes(), "<u2")
        columns, intact = guarded(ros_packets.room_for(words))
        ros_packets._decode_compressed(words, 0, *columns)
        assert intact()
        for dtype, _, _, count, _, decode in evt._VERSIONS.values():
            events, triggers = count(data.view(dtype))
            columns, intact = guarded(events)
            decode(data.view(dtype), np.zeros(7, np.int64), *columns, np.empty((triggers, 3), np.int64))
            assert intact()
