"""Bags, DSEC's HDF5, E2VID's text and AEDAT 2, read as the programs that they are for read them."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same
from tests.formats.test_writing import full, short_runs  # noqa: F401
from tore_core.formats.ros import ros1_writer, topics
from tore_core.formats.tables import dsec
from tore_core.formats.writing import write, write_several

EPOCH = 1_700_000_000_000_000


def bag_messages(path):
    """By topic, each with its time in the bag. The types come from the bag's own definitions."""
    found = {}
    with pytest.importorskip("rosbags.highlevel").AnyReader([path]) as bag:
        for connection, time, data in bag.messages():
            message = bag.deserialize(data, connection.msgtype)
            serialise = bag.typestore.serialize_cdr if bag.is2 else bag.typestore.serialize_ros1
            assert bytes(serialise(message, connection.msgtype)) == data
            found.setdefault(connection.topic, []).append((time, message))
        assert bag.message_count == sum(map(len, found.values()))
    return found


def microseconds(stamp):
    return stamp.sec * 10**6 + stamp.nanosec // 1000


def bag_events(messages):
    rows = [(microseconds(each.ts), each.x, each.y, each.polarity) for _, one in messages for each in one.events]
    return tc.Events(*np.array(rows).T)


@pytest.mark.parametrize("extension", [".bag", ".mcap"])
@pytest.mark.parametrize("shape, dtype, encoding", [((), "u1", "mono8"), ((3,), "u1", "rgb8"), ((), "u2", "mono16")])
def test_rosbags_reads_events_images_and_imu(tmp_path, monkeypatch, extension, shape, dtype, encoding):
    monkeypatch.setattr(ros1_writer, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(topics, "MESSAGE_EVENTS", 30)
    write(original := full(EPOCH, 700, shape, dtype), tmp_path / f"a{extension}")
    found = bag_messages(tmp_path / f"a{extension}")
    assert_same(bag_events(found["/dvs/events"]), original.events())
    for time, message in found["/dvs/events"]:
        first, last = microseconds(message.events[0].ts), microseconds(message.events[-1].ts)
        assert (message.width, message.height, microseconds(message.header.stamp)) == (240, 180, last)
        assert time == last * 1000 and last - first < 10_000 and len(message.events) <= 30
    for (time, image), t, pixels in zip(found["/dvs/image_raw"], original.frames.t, original.frames, strict=True):
        assert (time, image.encoding, image.step, image.height) == (t * 1000, encoding, pixels[0].nbytes, 180)
        np.testing.assert_array_equal(np.frombuffer(image.data, dtype).reshape(pixels.shape), pixels)
    imu = [message for _, message in found["/dvs/imu"]]
    assert [microseconds(each.header.stamp) for each in imu] == original.imu.t.tolist()
    assert [each.linear_acceleration.z for each in imu] == pytest.approx(original.imu.acceleration[:, 2] * 9.80665)
    assert [each.angular_velocity.x for each in imu] == pytest.approx(original.imu.rotation[:, 0] * np.pi / 180)
    assert imu[0].orientation_covariance[0] == -1


def test_a_ros_1_bag_has_the_md5_sums_of_its_definitions_and_no_message_at_time_0(tmp_path):
    rosbag1, types = pytest.importorskip("rosbags.rosbag1"), pytest.importorskip("rosbags.typesys")
    write(full(), tmp_path / "a.bag", zero=True)
    with rosbag1.Reader(tmp_path / "a.bag") as bag:
        for each in bag.connections:
            store = types.get_typestore(types.Stores.EMPTY)
            store.register(types.get_types_from_msg(each.msgdef.data, each.msgtype))
            assert store.generate_msgdef(each.msgtype)[1] == each.digest
        assert bag.connections[0].digest == "5e8beee5a6c107e504c2e78903c224b8"  # as rpg_dvs_ros's bags have
        assert len(bag.connections) == 3 and bag.start_time == 1


@pytest.mark.parametrize("extension", [".bag", ".mcap"])
def test_two_cameras_share_a_bag_and_its_clock(tmp_path, extension):
    pair, path = [full(EPOCH, 700), full(EPOCH - 5000, 500)], tmp_path / f"a{extension}"
    write_several(pair, path, [0, 0], zero=True)
    found = bag_messages(path)
    for number, (original, back) in enumerate(zip(pair, tc.open_streams(path).values(), strict=True)):
        run = replace(original.events(), t=original.events().t - pair[1].start)
        assert_same(bag_events(found[f"/dvs/camera_{number}/events"]), run)
        assert_same(back, run)
        assert back.frames.t.tolist() == (original.frames.t - pair[1].start).tolist()


def test_times_past_the_end_of_ros_2s_clock_are_refused(tmp_path):
    with pytest.raises(tc.ToreError, match="--zero"):
        write(full(2**31 * 10**6), tmp_path / "a.mcap")
    assert not list(tmp_path.iterdir())


def test_dsecs_index_is_that_of_its_documented_example(tmp_path):
    t = np.array([0, 500, 2100, 5000, 5000, 7100, 7200, 7200, 8100, 9000])
    write(samples.recording(replace(samples.events(10), t=t + EPOCH)), tmp_path / "a.h5", layout="dsec")
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["ms_to_idx"][:].tolist() == [0, 2, 2, 3, 3, 3, 5, 5, 8, 9]
        assert (file["t_offset"][()], file["events/t"][:].tolist()) == (EPOCH, t.tolist())
        names = "events/t", "events/x", "events/y", "events/p", "ms_to_idx", "t_offset"
        assert [file[name].dtype for name in names] == ["u4", "u2", "u2", "u1", "u8", "i8"]


@pytest.mark.parametrize("span, dtype", [(10**8, "u4"), (2**32 - 1, "u4"), (2**32, "i8")])
def test_dsecs_layout_across_runs_pauses_and_71_minutes(tmp_path, monkeypatch, span, dtype):
    monkeypatch.setattr(dsec, "_INDEX_BLOCK", 100_000)
    run = samples.events(start=EPOCH, step=900)
    run.t[-1] = run.t[0] + span
    notes = write(samples.recording(run), tmp_path / "a.h5", layout="dsec")
    assert any("71 minutes" in note for note in notes) == (dtype == "i8")
    with h5py.File(tmp_path / "a.h5") as file:
        t, index = file["events/t"][:], file["ms_to_idx"][:].astype(int)
    edges = np.arange(span // 1000 + 1) * 1000
    assert t.dtype == dtype and (t[index] >= edges).all() and (t[index[1:] - 1] < edges[1:]).all() and index[0] == 0
    back = tc.open(tmp_path / "a.h5")
    assert_same(back, run)
    assert (back.width, back.height, back.notes) == (240, 180, [])


def test_dsecs_layout_with_no_events(tmp_path):
    write(full(), tmp_path / "a.h5", end=5, layout="dsec")
    assert (len(back := tc.open(tmp_path / "a.h5")), back.width) == (0, 240)


@pytest.mark.parametrize("start, step", [(0, 2), (-9000, 20), (EPOCH, 20), (0, 50_000_000)])
def test_e2vids_text_is_exact_at_any_rate(tmp_path, start, step):
    run = samples.events(size=(30, 10), start=start, step=step)
    run = replace(run, x=run.x + 1, y=run.y + 1)  # pixels that could be counted from 1
    write(samples.recording(run, (400, 20)), tmp_path / "a.txt")
    size, *lines = (tmp_path / "a.txt").read_text().splitlines()
    t, *others = zip(*(line.split(" ") for line in lines), strict=True)
    assert size == "400 20"
    assert_same(tc.Events(np.array([round(float(each) * 1e6) for each in t]), *np.array(others, int)), run)
    assert_same(back := tc.open(tmp_path / "a.txt"), run)
    assert (back.width, back.height, back.notes) == (400, 20, [])


def as_jaer_extracts(path):
    """The chip, and the events as its extractor gives them: y counts from the bottom, and times are signed."""
    header, _, data = path.read_bytes().partition(b"\r\n#End Of ASCII Header\r\n")
    assert header.startswith(b"#!AER-DAT2.0\r\n") and all(line[:1] == b"#" for line in header.split(b"\r\n"))
    chip = header.split(b"AEChip: ")[1].split()[0].decode().rpartition(".")[2]
    a, t = np.frombuffer(data, ">i4").reshape(-1, 2).T
    x, y, on = {
        "DVS128": (127 - ((a & 0xFE) >> 1), (a & 0x7F00) >> 8, 1 - (a & 1)),
        "DAVIS240C": (239 - (a >> 12 & 1023), a >> 22, a >> 11 & 1),
        "Davis346red": (345 - (a >> 12 & 1023), a >> 22, a >> 11 & 1),
        "DVS640": (639 - (a >> 1 & 1023), a >> 11 & 1023, a & 1),
        "DVS1280x720SD": (1279 - (a >> 1 & 2047), a >> 12 & 1023, a & 1),
    }[chip]
    return chip, tc.Events(t, x, y, on)


@pytest.mark.parametrize(
    "size, chip, rows",
    [
        ((34, 34), "DVS128", 128),
        ((128, 128), "DVS128", 128),
        ((240, 180), "DAVIS240C", 180),
        ((304, 240), "Davis346red", 260),
        ((346, 260), "Davis346red", 260),
        ((640, 480), "DVS640", 480),
        ((1280, 720), "DVS1280x720SD", 720),
    ],
)
def test_jaer_sees_aedat_2_upright(tmp_path, size, chip, rows):
    run, path = samples.events(size=size), tmp_path / "cifar10_cat_7.aedat"  # a name that would exchange x and y
    notes = write(samples.recording(run, size), path)
    name, found = as_jaer_extracts(path)
    assert name == chip and any("top left" in note for note in notes) == (rows != size[1])
    assert_same(found, replace(run, y=rows - 1 - run.y))
    assert_same(back := tc.open(path), run)
    assert (back.width, back.height, back.notes) == (*size, [])


def test_tonic_reads_aedat_2_as_it_reads_a_davis(tmp_path):
    run = samples.events(size=(346, 260))
    write(samples.recording(run, (346, 260)), tmp_path / "a.aedat")
    *_, found = pytest.importorskip("tonic").io.read_davis_346(str(tmp_path / "a.aedat"))
    assert_same(tc.Events(found["t"], found["x"], found["y"], found["p"]), run)


@pytest.mark.parametrize("step", [2_000_000, 9_000_000, 1_500_000_000])
def test_aedat_2s_clock_starts_at_zero_and_wraps_where_it_must(tmp_path, step):
    run = samples.events(start=EPOCH, step=step)
    notes = " ".join(write(samples.recording(run), tmp_path / "a.aedat"))
    assert str(run.t[0]) in notes and "wraps" in notes
    np.testing.assert_array_equal(as_jaer_extracts(tmp_path / "a.aedat")[1].t, (run.t - run.t[0]).astype(np.int32))
    assert_same(tc.open(tmp_path / "a.aedat"), run)


def test_a_first_address_that_looks_like_a_comment(tmp_path):
    run = samples.events()
    run.y[0] = 179 - 4 * ord("#")
    assert "begins with #" in write(samples.recording(run), tmp_path / "a.aedat")[0]
    assert_same(tc.open(tmp_path / "a.aedat"), run)


@pytest.mark.parametrize("size, pause, words", [((1280, 800), 0, "1280×720"), ((240, 180), 2**32, "pause")])
def test_what_aedat_2_cannot_hold_is_refused(tmp_path, size, pause, words):
    run = samples.events()
    run.t[700:] += pause
    with pytest.raises(tc.ToreError, match=words):
        write(samples.recording(run, size), tmp_path / "a.aedat")
    assert not list(tmp_path.iterdir())
