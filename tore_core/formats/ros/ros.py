"""ROS 1 and ROS 2 bags: one topic of events, with the images, IMU samples and calibration of the same camera."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from tore_core.formats.reading import BLOCK_BYTES, Reading
from tore_core.formats.ros import messages as ros_messages
from tore_core.formats.ros import packets as ros_packets
from tore_core.formats.ros.bags import Bag, open_bags
from tore_core.formats.ros.messages import Cursor

_FORMER_PACKETS = "event_array_msgs/EventArray"
_EVENTS = re.compile(r".*/\w*(EventArray|EventPacket)")  # drivers copy these messages into packages of their own


def read(reading: Reading) -> Iterator[float]:
    bags = open_bags(reading.path)
    if not bags:
        raise reading.refusal("has no .db3 or .mcap file beside it: if they end in .zstd, decompress them first")
    types = {topic: kind.replace("/msg/", "/") for bag in bags for topic, kind in bag.topics().items()}
    reading.details |= types
    cameras = [topic for topic in types if _EVENTS.fullmatch(types[topic])]
    cameras.sort(key=lambda topic: (not re.search("dv|prophesee|event_", types[topic]), "trigger" in topic))
    if not cameras:
        raise reading.refusal(f"has no topic of events, only {', '.join(list(types)[:8]) or 'none at all'}")
    events = cameras[reading.choose_stream(cameras)]
    packed = types[events].endswith("Packet") or types[events] == _FORMER_PACKETS
    packets = ros_packets.Packets(reading) if packed else None
    kinds = ("Image", "Imu", "CameraInfo")
    images, imu, info = (_companion(reading, types, events, f"sensor_msgs/{kind}") for kind in kinds)
    if not packed:
        _check_layout(reading, bags[0], events, types[events])
    offset = _begin(reading, bags[0], events, bool(packets and (images or imu)))
    samples: list[tuple] = []
    waiting = 0
    try:
        for index, bag in enumerate(bags):
            for topic, data, fraction in bag.messages({events, images, imu, info}):
                if topic == info:
                    reading.camera_info = reading.camera_info or ros_messages.camera_info(topic, data, bag.cdr)
                    continue
                message = Cursor(data, bag.cdr)
                if topic == events:
                    size = message.size()
                    if reading.size is None and all(size):
                        reading.state_size(size)
                    packets.add(message) if packets else ros_messages.add_event_array(reading, message)
                elif topic == images:
                    ros_messages.add_image(reading, message, offset)
                else:
                    samples.append(ros_messages.imu_sample(message))
                if (waiting := waiting + len(data)) > BLOCK_BYTES:
                    _flush(reading, packets, samples, offset)
                    waiting = 0
                    yield (index + fraction) / len(bags)
            reading.notes.count("Bytes after the recording's end, left unread: {}.", bag.unread)
    finally:  # also when the bag is cut off
        _flush(reading, packets, samples, offset)


def _companion(reading: Reading, types: dict[str, str], events: str, kind: str) -> str:
    """The topic of this type in the events' own namespace, or nothing. Pictures drawn from the events do not count."""
    near = [topic for topic in types if types[topic] == kind and "render" not in topic and not reading.events_only]
    near = [topic for topic in near if topic.startswith(posixpath.dirname(events).rstrip("/") + "/")]
    return min(near, key=lambda topic: (not topic.endswith("/image_raw"), len(topic)), default="")


def _check_layout(reading: Reading, bag: Bag, events: str, kind: str) -> None:
    """A name does not make a message a copy of dvs_msgs/EventArray, so the first must show it."""
    with closing(bag.messages({events})) as messages:
        for _, data, _ in () if kind.startswith("dvs_msgs/") else islice(messages, 1):
            if not ros_messages.is_event_array(Cursor(data, bag.cdr)):
                raise reading.refusal(f"has {kind[:80]} messages unlike those of dvs_msgs: try another --stream")


def _begin(reading: Reading, bag: Bag, events: str, align: bool) -> int:
    """State the size from the first message, and return what moves a stamp onto the events' clock."""
    with closing(bag.messages({events})) as messages:
        for _, data, _ in messages:
            message = Cursor(data, bag.cdr)
            reading.clock.trusted = message.frame.tobytes().startswith(ros_messages.OWN_FRAME.encode())
            if all(size := message.size()):
                reading.state_size(size)
            if not align or (time := ros_packets.sensor_time(message)) is None:
                break
            reading.notes.loss(
                "Images and IMU samples were moved onto the sensor's clock, to within some milliseconds."
            )
            return time - message.stamp
    return 0


def _flush(reading: Reading, packets: ros_packets.Packets | None, samples: list[tuple], offset: int) -> None:
    if packets:
        packets.flush()
    if samples:
        t, acceleration, rotation = zip(*samples, strict=True)
        reading.extras.add_imu([one + offset for one in t], acceleration, rotation)
        samples.clear()
