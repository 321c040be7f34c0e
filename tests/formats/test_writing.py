from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same
from tore_core.formats import selection as export
from tore_core.formats.writing import write
from tore_core.recording.frames import Frames
from tore_core.recording.source import Imu, Triggers

EXTENSIONS = [".npz", ".h5", ".csv", ".aedat4", ".raw", ".bag", ".mcap", ".txt", ".aedat"]
LOST = dict.fromkeys((".csv", ".txt", ".aedat"), "frames triggers imu labels")
LOST |= dict.fromkeys((".bag", ".mcap"), "triggers exposures labels")
LOST |= {".raw": "frames imu labels", ".aedat4": "labels"}


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(export, "RUN_EVENTS", 700)


def full(start=40_000_000, step=30_000, shape=(), dtype="u1"):
    """45 s, so that EVT3's clock wraps, with something of every kind."""
    run, random = samples.events(start=start, step=step), np.random.default_rng(2)
    times = run.t[[10, 1500, 2990]] + 1
    return replace(
        samples.recording(run, label=run.x % 2),
        frames=Frames(random.integers(0, 255, (3, 180, 240, *shape), dtype), times, np.array([100, 201, 300])),
        triggers=Triggers(times, np.array([0, 1, 0], np.uint8), np.array([True, False, False])),
        imu=Imu(times, *random.random((2, 3, 3), np.float32)),
    )


def assert_same_fields(found, expected):
    for name, values in vars(expected).items():
        own = getattr(found, name)
        np.testing.assert_array_equal(own if own is None else list(own), values, err_msg=name)


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("start", [-90_000, 40_000_000, 1_700_000_000_000_000])
def test_all_that_a_format_can_hold_reads_back_and_the_rest_is_named(tmp_path, extension, start):
    original = full(start)
    notes = " ".join(write(original, tmp_path / f"a{extension}"))
    back = tc.open(tmp_path / f"a{extension}")
    lost = LOST.get(extension, "")
    if "exposures" in lost:  # ROS, which has no negative times either
        assert "exposures" in notes and ("later" in notes) == (start < 0)
        original = full(start - min(original.start, 0))
        original = replace(original, frames=replace(original.frames, exposure=None))
    assert_same(back, original.events())
    assert (back.width, back.height) == (240, 180) and all("Wraps" in note for note in back.notes)
    for kind in ("frames", "triggers", "imu", "labels"):
        assert (kind in notes.lower()) == (kind in lost)
        if kind == "labels" and not lost:
            np.testing.assert_array_equal(back.labels, original.labels)
        elif kind not in lost:
            assert_same_fields(getattr(back, kind), getattr(original, kind))


@pytest.mark.parametrize("extension", [".aedat4", ".raw", ".csv"])
def test_faery_reads_the_same_events(tmp_path, extension):
    faery = pytest.importorskip("faery")
    write(original := full(), tmp_path / f"a{extension}")
    found = faery.events_stream_from_file(tmp_path / f"a{extension}").to_array()
    assert_same(tc.Events(found["t"], found["x"], found["y"], found["on"]), original.events())


@pytest.mark.parametrize("start, step", [(0, 20), (913_000_000, 30_000), (5, 60_000_000)])
def test_evt3_reads_the_same_events_across_wraps_and_gaps(tmp_path, start, step):
    evt3 = pytest.importorskip("evt3")
    write(original := full(start, step), tmp_path / "a.raw")
    found, triggers = evt3.decode_file_with_triggers(str(tmp_path / "a.raw"))
    run, t0 = original.events(), original.start // 2**24 * 2**24  # whole laps of the clock are in the header
    assert_same(found, tc.Events(run.t - t0, run.x, run.y, run.p))
    assert (found.sensor_size, triggers.timestamp.tolist()) == ((240, 180), (original.triggers.t - t0).tolist())


@pytest.mark.parametrize("shape, dtype", [((), "u1"), ((3,), "u1"), ((), "u2")])
def test_dv_processing_reads_the_same_recording(tmp_path, shape, dtype):
    dv = pytest.importorskip("dv_processing")
    write(original := full(shape=shape, dtype=dtype), tmp_path / "a.aedat4")
    peer, run = dv.io.MonoCameraRecording(str(tmp_path / "a.aedat4")), original.events()
    found = peer.getEventsTimeRange(original.start, original.end).numpy()
    assert_same(tc.Events(*(found[name] for name in found.dtype.names)), run)
    frames = list(iter(peer.getNextFrame, None))
    assert [frame.timestamp for frame in frames] == (original.frames.t - original.frames.exposure // 2).tolist()
    np.testing.assert_array_equal(
        [one.image[..., ::-1] if shape else one.image for one in frames], original.frames.images
    )
    imu = [sample for batch in iter(peer.getNextImuBatch, None) for sample in batch]
    assert [sample.gyroscopeX for sample in imu] == original.imu.rotation[:, 0].tolist()
    triggers = [one.type.name for batch in iter(peer.getNextTriggerBatch, None) for one in batch]
    assert triggers == [
        "EXTERNAL_SIGNAL_RISING_EDGE",
        "EXTERNAL_GENERATOR_FALLING_EDGE",
        "EXTERNAL_SIGNAL_FALLING_EDGE",
    ]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_range_and_a_crop(tmp_path, extension):
    original = full()
    run = original.events()
    start, end = run.t[1000], run.t[2500]
    write(original, tmp_path / f"a{extension}", start=start, end=end, crop=(20, 30, 100, 50))
    back = tc.open(tmp_path / f"a{extension}")
    run = run[(run.t >= start) & (run.t < end) & (run.x >= 20) & (run.x < 120) & (run.y >= 30) & (run.y < 80)]
    assert_same(back, tc.Events(run.t, run.x - 20, run.y - 30, run.p))
    assert (back.width, back.height) == (100, 50)
    if "frames" not in LOST.get(extension, ""):
        np.testing.assert_array_equal(list(back.frames), [original.frames[1][30:80, 20:120]])


@pytest.mark.parametrize("extension", [".npz", ".h5"])
def test_a_filtered_recording_keeps_the_labels_of_its_events(tmp_path, extension):
    run = samples.events()
    recording = tc.Recording(run, 240, 180, labels=(run.x % 2).astype(np.uint8))
    write(tc.filter(recording, "polarity", keep="on"), tmp_path / f"a{extension}")
    back = tc.open(tmp_path / f"a{extension}")
    assert_same(back, run[run.p == 1])
    np.testing.assert_array_equal(back.labels, run.x[run.p == 1] % 2)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_cancelling_leaves_no_file(tmp_path, extension):
    def cancel(fraction):
        if fraction > 0.5:
            raise InterruptedJob

    with pytest.raises(InterruptedJob):
        write(full(), tmp_path / f"a{extension}", progress=cancel)
    assert list(tmp_path.iterdir()) == []


class InterruptedJob(Exception):
    pass


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_an_empty_range_is_noted(tmp_path, extension):
    assert "holds none" in write(full(), tmp_path / f"a{extension}", end=5)[-1]
    back = tc.open(tmp_path / f"a{extension}")
    assert (len(back), back.width, back.height) == (0, 240, 180)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_times_count_from_the_first_event_that_is_written(tmp_path, extension):
    original = full(1_700_000_000_000_000)
    run = original.events()
    crop = int(run.x[11] < 120) * 120, 0, 120, 180  # without the event that follows the first frame
    notes = write(original, tmp_path / f"a{extension}", start=run.t[10] + 1, crop=crop, zero=True)
    back, run = tc.open(tmp_path / f"a{extension}"), run[11:]
    run = run[run.x // 120 == crop[0] // 120]
    assert_same(back, tc.Events(run.t - run.t[0], run.x % 120, run.y, run.p))
    if "frames" not in LOST.get(extension, ""):
        dropped = extension in (".aedat4", ".bag", ".mcap")
        assert any("frames from before that, left out: 1" in note for note in notes) == dropped
        assert back.frames.t.tolist() == back.imu.t.tolist() == (original.imu.t[int(dropped) :] - run.t[0]).tolist()


@pytest.mark.parametrize("extension", [".bag", ".mcap", ".aedat"])
def test_a_lone_early_event_keeps_its_time(tmp_path, extension):
    run = samples.events(start=500_000_000)
    run.t[0] = 0
    write(samples.recording(run), tmp_path / f"a{extension}")
    assert_same(tc.open(tmp_path / f"a{extension}"), run)
