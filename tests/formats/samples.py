"""Files made from each format's specification, by code that shares nothing with the readers."""

import struct

import numpy as np

import tore_core as tc
from tore_core.recording.events import Events


def events(count=3000, size=(240, 180), start=1000, step=20, seed=0):
    """Random events that touch every edge of the sensor."""
    random = np.random.default_rng(seed)
    t = start + random.integers(0, step, count).cumsum()
    x, y = (random.integers(0, side, count).astype(np.uint16) for side in size)
    x[:2], y[:2] = (0, size[0] - 1), (0, size[1] - 1)
    return Events(t, x, y, random.integers(0, 2, count).astype(np.uint8))


def recording(run, size=(240, 180), **more):
    return tc.from_arrays(**vars(run), width=size[0], height=size[1], **more)


def assert_same(found, expected):
    found = found.events() if isinstance(found, tc.Recording) else found
    for name in "txyp":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), err_msg=name)


def noted(recording, words):
    """The one note that holds these words."""
    (note,) = [note for note in recording.notes if words in note]
    return note


def wide(run):
    return tuple(column.astype(np.int64) for column in run.columns)


def raw_header(version, size=(240, 180), extra=""):
    return f"% evt {version}\n% geometry {size[0]}x{size[1]}\n{extra}% end\n".encode()


def evt2_words(run):
    t, x, y, p = wide(run)
    words = np.stack([8 << 28 | t >> 6 & 0xFFFFFFF, p << 28 | (t & 63) << 22 | x << 11 | y], axis=1)
    needed = np.stack([np.diff(t >> 6, prepend=-1) != 0, np.ones(len(t), bool)], axis=1)
    return words[needed].astype("<u4")


def dat(run, size=(240, 180)):
    t, x, y, p = wide(run)
    header = f"% Data file containing CD events.\n% Version 2\n% Width {size[0]}\n% Height {size[1]}\n"
    return header.encode() + b"\x0c\x08" + np.stack([t, x | y << 14 | p << 28], axis=1).astype("<u4").tobytes()


def davis_addresses(run, size=(240, 180)):
    _, x, y, p = wide(run)
    return (size[1] - 1 - y) << 22 | (size[0] - 1 - x) << 12 | p << 11


def dvs128_addresses(run):
    _, x, y, p = wide(run)
    return (127 - y) << 8 | (127 - x) << 1 | 1 - p


def aedat2(addresses, t, chip="eu.seebetter.ini.chips.davis.DAVIS240C"):
    header = "#!AER-DAT2.0\r\n" + (f"# AEChip: {chip}\r\n" if chip else "")
    return header.encode() + np.stack([addresses, t], axis=1).astype(">u4").tobytes()


def libcaer_events(run):
    t, x, y, p = wide(run)
    return np.stack([x << 17 | y << 2 | p << 1 | 1, t & 0x7FFFFFFF], axis=1).astype("<u4").tobytes()


def aedat3_packet(kind, size, data, wraps=0):
    count = len(data) // size
    return struct.pack("<hhiiiiii", kind, 1, size, 4, wraps, count, count, count) + data


def aedat3(*packets, chip="DVS128"):
    return f"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: {chip}\r\n#!END-HEADER\r\n".encode() + b"".join(packets)


def nmnist(run):
    t, x, y, p = wide(run)
    return np.stack([x, y, p << 7 | t >> 16, t >> 8, t], axis=1).astype(np.uint8).tobytes()


def faery_stream(run, size=(240, 180)):
    import faery

    array = np.zeros(len(run), faery.EVENTS_DTYPE)
    array["t"], array["x"], array["y"], array["on"] = run.columns
    return faery.events_stream_from_array(array, dimensions=size)


def event_array_bag(
    path,
    run,
    size=(240, 180),
    ros2=False,
    images=(),
    each=500,
    storage=None,
    compression=None,
    package="dvs_msgs",
    camera_infos=(),
):
    """dvs_msgs/EventArray, images and one IMU sample, serialised and stored by rosbags."""
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE if ros2 else Stores.ROS1_NOETIC)
    time = "builtin_interfaces/Time" if ros2 else "time"
    store.register(get_types_from_msg(f"uint16 x\nuint16 y\n{time} ts\nbool polarity", f"{package}/msg/Event"))
    definition = f"std_msgs/Header header\nuint32 height\nuint32 width\n{package}/Event[] events"
    store.register(get_types_from_msg(definition, f"{package}/msg/EventArray"))
    types = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}

    def stamp(t):
        return store.types["builtin_interfaces/msg/Time"](int(t) // 10**6, int(t) % 10**6 * 1000)

    def header(t):
        return store.types["std_msgs/msg/Header"](*(() if ros2 else (0,)), stamp(t), "dvs")

    messages = []
    for first in range(0, len(run), each):
        part = run[first : first + each]
        rows = zip(*(column.tolist() for column in part.columns), strict=True)
        held = [types["Event"](x, y, stamp(t), bool(p)) for t, x, y, p in rows]
        messages.append((part.t[-1], "/dvs/events", types["EventArray"](header(part.t[-1]), *size[::-1], held)))
    for t, image in images:
        encoding = "mono8" if image.ndim == 2 else "bgr8"
        picture = types["Image"](header(t), *image.shape[:2], encoding, 0, image[0].nbytes, image.reshape(-1))
        messages.append((t, "/dvs/image_raw", picture))
    messages += [(run.t[0] + n, "/dvs/camera_info", make(store, header(0))) for n, make in enumerate(camera_infos)]
    spin, fall, nine = types["Vector3"](0, np.pi, 0), types["Vector3"](0, 0, 9.80665), np.zeros(9)
    imu = types["Imu"](header(run.t[0]), types["Quaternion"](0, 0, 0, 1), nine, spin, nine, fall, nine)
    messages.append((run.t[0], "/dvs/imu", imu))
    if ros2:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage or "SQLITE3"])
    else:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 10_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        kinds = {topic: message.__msgtype__ for _, topic, message in messages}
        connections = {topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        serialise = store.serialize_cdr if ros2 else store.serialize_ros1
        for t, topic, message in sorted(messages, key=lambda one: one[0]):
            writer.write(connections[topic], int(t) * 1000, serialise(message, kinds[topic]))
