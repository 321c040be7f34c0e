import struct

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import es


def test_event_stream_as_faery_writes_it_across_blocks(tmp_path, monkeypatch):
    pytest.importorskip("faery")
    monkeypatch.setattr(es, "BLOCK_BYTES", 1001)
    run = samples.events(step=900)
    samples.faery_stream(run).to_file(tmp_path / "a.es", zero_t0=False)
    assert_same(tc.open(tmp_path / "a.es"), run)


def test_an_atis_streams_exposure_measurements_keep_time_but_are_no_events(tmp_path):
    def record(step, polarity, exposure, x, y):
        return struct.pack("<BHH", step << 2 | polarity << 1 | exposure, x, y)

    data = record(5, 1, 0, 300, 0) + record(10, 0, 1, 7, 7) + b"\xfe" + record(1, 0, 0, 2, 239)
    (tmp_path / "a.es").write_bytes(b"Event Stream\2\0\0\2" + struct.pack("<HH", 304, 240) + data)
    recording = tc.open(tmp_path / "a.es")
    assert_same(recording, tc.Events([5, 5 + 10 + 2 * 63 + 1], [300, 2], [239, 0], [1, 0]))
    assert noted(recording, "Exposure").endswith("1.")


def test_nmnists_overflow_row_moves_later_times_on(tmp_path):
    run = samples.events(size=(34, 34))
    stored = tc.Events(run.t, run.x, np.where(np.arange(len(run)) == 100, 240, run.y), run.p)
    (tmp_path / "a.bin").write_bytes(samples.nmnist(stored))
    run.t[100:] += 2**13
    assert_same(tc.open(tmp_path / "a.bin"), run[stored.y != 240])
