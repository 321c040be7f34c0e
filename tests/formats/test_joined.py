"""Files joined end to end are read as one, and whatever stays unread is counted in a note."""

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tests.formats.test_aedat import written_by_dv
from tore_core.formats import es, reading
from tore_core.formats.writing import write

RUN = samples.events(start=40_000_000, step=30_000)
KINDS = ["aedat4", "raw", "evt2.raw", "dat", "aedat", "aedat3", "es"]


def encoded(tmp_path, kind, run, size=(240, 180)):
    path = tmp_path / f"part.{kind}"
    path.unlink(missing_ok=True)
    if kind in ("aedat4", "raw"):
        write(samples.recording(run, size), path)
    elif kind == "es":
        pytest.importorskip("faery")
        samples.faery_stream(run, size).to_file(path, zero_t0=False)
    chip = "DAVIS240C" if size == (240, 180) else "DAVIS346"
    return {
        "evt2.raw": samples.raw_header("2.0", size) + samples.evt2_words(run).tobytes(),
        "dat": samples.dat(run, size),
        "aedat": samples.aedat2(samples.davis_addresses(run, size), run.t, chip),
        "aedat3": samples.aedat3(samples.aedat3_packet(1, 8, samples.libcaer_events(run)), chip=chip),
    }.get(kind) or path.read_bytes()


def opened(tmp_path, kind, data):
    (tmp_path / f"a.{kind}").write_bytes(data)
    return tc.open(tmp_path / f"a.{kind}")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("block", [40, 1 << 21])
def test_joined_files_are_one_recording(tmp_path, monkeypatch, kind, block):
    monkeypatch.setattr(reading, "BLOCK_BYTES", block)
    monkeypatch.setattr(es, "BLOCK_BYTES", max(block, 4001))
    data = b"".join(encoded(tmp_path, kind, RUN[first : first + 1000]) for first in (0, 1000, 2000))
    recording = opened(tmp_path, kind, data)
    assert_same(recording, RUN)
    assert noted(recording, "joined").endswith(" 2.") and not [note for note in recording.notes if "unread" in note]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_joined_to_itself_follows_on(tmp_path, kind):
    events = opened(tmp_path, kind, 2 * encoded(tmp_path, kind, RUN)).events()
    assert events.t.tolist() == [*RUN.t, *(RUN.t - RUN.t[0] + RUN.t[-1] + 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_another_sensors_file_at_the_end_is_left_with_a_note(tmp_path, kind):
    other = encoded(tmp_path, kind, samples.events(size=(346, 260)), (346, 260))
    recording = opened(tmp_path, kind, encoded(tmp_path, kind, RUN) + other)
    assert_same(recording, RUN)
    assert recording.width == 240 and noted(recording, "unread").endswith(f" {len(other):,}.")


@pytest.mark.parametrize("compression", ["NONE", "LZ4", "ZSTD"])
def test_bytes_after_an_aedat4_file_are_counted(tmp_path, compression):
    written_by_dv(tmp_path / "dv.aedat4", RUN, np.zeros((180, 240), np.uint8), compression)
    assert tc.open(tmp_path / "dv.aedat4").notes == []
    recording = opened(tmp_path, "aedat4", (tmp_path / "dv.aedat4").read_bytes() + bytes(777))
    assert noted(recording, "unread").endswith(" 777.")


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_bytes_after_a_ros2_bag_are_counted(tmp_path, storage):
    pytest.importorskip("rosbags")
    samples.event_array_bag(tmp_path / "bag", RUN, ros2=True, storage=storage)
    path = next((tmp_path / "bag").glob("bag*"))
    recording = opened(tmp_path, path.suffix[1:], 2 * path.read_bytes())
    assert_same(recording, RUN)
    assert noted(recording, "unread").endswith(f" {path.stat().st_size:,}.")
