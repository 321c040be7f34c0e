import struct

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted

pytest.importorskip("rosbags")
RUN = samples.events(start=1_468_939_993_000_000)
BAGS = [{}, {"compression": "BZ2"}, {"compression": "LZ4"}, {"ros2": True}, {"ros2": True, "storage": "MCAP"}]


@pytest.mark.parametrize("kind", BAGS, ids=str)
def test_event_arrays_with_images_and_imu_as_rosbags_writes_them(tmp_path, kind):
    image = np.random.default_rng(0).integers(0, 255, (180, 240, 3), np.uint8)
    path = tmp_path / ("bag" if kind.get("ros2") else "a.bag")
    samples.event_array_bag(path, RUN, images=[(RUN.t[700], image)], **kind)
    recording = tc.open(path)
    assert_same(recording, RUN)
    assert (recording.width, recording.height, recording.notes) == (240, 180, [])
    assert (recording.frames.t.tolist(), recording.imu.t.tolist()) == ([RUN.t[700]], [RUN.t[0]])
    np.testing.assert_array_equal(recording.frames[0], image[..., ::-1])
    np.testing.assert_allclose([recording.imu.acceleration[0], recording.imu.rotation[0]], [[0, 0, 1], [0, 180, 0]])


def test_a_bag_that_lost_its_index_opens_as_far_as_it_goes(tmp_path):
    samples.event_array_bag(tmp_path / "a.bag", RUN, compression="LZ4")
    data = (tmp_path / "a.bag").read_bytes()
    (tmp_path / "a.bag").write_bytes(data[: len(data) * 2 // 3])
    recording = tc.open(tmp_path / "a.bag")
    assert 1000 <= len(recording) < len(RUN)
    assert_same(recording, RUN[: len(recording)])
    assert noted(recording, "cut off")


def test_the_parts_of_a_split_bag_follow_one_another(tmp_path):
    for number, run in ((9, RUN[:1000]), (10, RUN[1000:])):
        samples.event_array_bag(tmp_path / f"part{number}", run, ros2=True)
        next((tmp_path / f"part{number}").glob("*.db3")).rename(tmp_path / f"bag_{number}.db3")
    (tmp_path / "part9/metadata.yaml").rename(tmp_path / "metadata.yaml")
    assert_same(tc.open(tmp_path), RUN)


def test_images_are_moved_onto_the_clock_of_evt3_packets(tmp_path):
    from rosbags.rosbag1 import Writer

    def message(microseconds, body):
        return struct.pack("<4I2I", 0, 1_700_000_000, microseconds * 1000, 0, 4, 6) + body

    def text(data):
        return struct.pack("<I", len(data)) + data

    words = np.array([0x8002, 0x6001, 3, 0x2805], "<u2").tobytes()
    topics = {
        "/camera/image_raw": ("sensor_msgs/msg/Image", message(900, text(b"mono8") + b"\0\6\0\0\0" + text(bytes(24)))),
        "/camera/events": (
            "event_camera_msgs/msg/EventPacket",
            message(0, bytes(16) + text(b"evt3") + b"\0" + text(words)),
        ),
    }
    with Writer(tmp_path / "a.bag") as bag:
        for topic, (kind, data) in topics.items():
            bag.write(bag.add_connection(topic, kind, msgdef="uint8 unused", md5sum="0"), 1, data)
    recording = tc.open(tmp_path / "a.bag")
    assert_same(recording, tc.Events([8193], [5], [3], [1]))
    assert recording.frames.t.tolist() == [8192 + 900]
    assert noted(recording, "sensor's clock")


@pytest.mark.parametrize("kind", [{}, {"ros2": True}], ids=str)
def test_a_copy_of_dvs_msgs_under_another_name(tmp_path, kind):
    path = tmp_path / ("bag" if kind else "a.bag")
    samples.event_array_bag(path, RUN, package="samsung_event_msgs", **kind)
    assert_same(tc.open(path), RUN)


def test_an_event_array_of_another_layout_is_refused(tmp_path):
    from rosbags.rosbag1 import Writer

    with Writer(tmp_path / "a.bag") as bag:
        connection = bag.add_connection("/alarms", "robot_msgs/msg/EventArray", msgdef="uint8 unused", md5sum="0")
        bag.write(connection, 1, struct.pack("<7I", 0, 0, 0, 0, 4, 6, 2) + bytes(40))
    with pytest.raises(tc.ToreError, match="unlike those of dvs_msgs"):
        tc.open(tmp_path / "a.bag")
