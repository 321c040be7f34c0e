"""The few ROS messages that matter here. They are read field by field, as bags often hold no definitions."""

import struct
from typing import Any

import numpy as np
import zstandard

from tore_core.formats.reading import MAX_PACKET_BYTES, Reading
from tore_core.recording.source import STANDARD_GRAVITY

OWN_FRAME = "tore_camera"  # how the frame_id begins in the bags that we write
EVENT = np.dtype([("x", "<u2"), ("y", "<u2"), ("seconds", "<u4"), ("nanoseconds", "<u4"), ("p", "u1")])
_PIXELS = {"mono8": ("u1", 1), "8uc1": ("u1", 1), "mono16": ("u2", 1), "16uc1": ("u2", 1), "8uc3": ("u1", 3)}
_PIXELS |= {"rgb8": ("u1", 3), "bgr8": ("u1", 3), "rgba8": ("u1", 4), "bgra8": ("u1", 4)}
_PIXELS |= {"rgb16": ("u2", 3), "bgr16": ("u2", 3)} | {
    f"bayer_{one}8": ("u1", 1) for one in ("rggb", "bggr", "gbrg", "grbg")
}


class Cursor:
    """Goes through a message that begins with a std_msgs/Header. ROS 2's CDR pads each field to its size."""

    def __init__(self, data: bytes, cdr: bool) -> None:
        if cdr and data.startswith(zstandard.FRAME_HEADER):  # recorded with --compression-mode message
            data = zstandard.ZstdDecompressor().stream_reader(data).read(MAX_PACKET_BYTES)
        if cdr and data[:2] != b"\0\1":
            raise ValueError("not little-endian CDR")
        self.data, self.cdr, self.at = data, cdr, 4  # past CDR's encoding, or ROS 1's sequence number
        self.stamp = self.number("I") * 1_000_000 + self.number("I") // 1000
        self.frame = self.array()

    def number(self, code: str) -> Any:
        size = struct.calcsize(code)
        self.at += size + (-(self.at - 4) % size if self.cdr else 0)
        return struct.unpack_from("<" + code, self.data, self.at - size)[0]

    def array(self) -> np.ndarray:
        count = self.number("I")
        self.at += count
        return np.frombuffer(self.data, np.uint8, count, self.at - count)

    def text(self) -> str:
        return self.array().tobytes().rstrip(b"\0").decode(errors="replace")

    def size(self) -> tuple[int, int]:
        height = self.number("I")
        return self.number("I"), height


def is_event_array(message: Cursor) -> bool:
    """Whether it is as long as the events that it counts. CDR may pad its end."""
    if len(message.data) < message.at + 12:
        return False
    message.size()
    count = message.number("I")
    length = 16 * count - 3 if message.cdr and count else EVENT.itemsize * count
    return bool(0 <= len(message.data) - message.at - length <= 7 * message.cdr)


def add_event_array(reading: Reading, message: Cursor) -> None:
    """dvs_msgs/EventArray and its copies, after the size."""
    count = message.number("I")
    if not message.cdr or not count:
        events = np.frombuffer(message.data, EVENT, count, message.at)
        x, y = events["x"], events["y"]
    else:
        # Times are aligned to four bytes but x only to two, so from the second event on, x and y come two bytes early.
        events = np.ndarray(count, EVENT, message.data, message.at, (16,))
        early = np.ndarray(count, EVENT, message.data, message.at - 2, (16,))
        x, y = early["x"].copy(), early["y"].copy()
        x[0], y[0] = events["x"][0], events["y"][0]
    reading.add(events["seconds"] * np.int64(1_000_000) + events["nanoseconds"] // 1000, x, y, events["p"] != 0)


def add_image(reading: Reading, message: Cursor, offset: int) -> None:
    (width, height), encoding = message.size(), message.text().lower()
    order, step = "<>"[bool(message.number("B"))], message.number("I")
    if encoding not in _PIXELS or (reading.size and not reading.options["size"] and (width, height) != reading.size):
        reading.notes.count("Images of another size than the event sensor or of an unknown encoding, left out: {}.")
        return
    kind, channels = _PIXELS[encoding]
    rows = message.array()[: height * step].reshape(height, step)[:, : width * channels * int(kind[1])]
    image = rows.copy().view(order + kind).astype(kind).reshape(height, width, channels)
    reading.extras.add_frame(
        message.stamp + offset, image[..., 2::-1] if encoding.startswith(("bgr", "8uc")) else image
    )


def camera_info(topic: str, data: bytes, cdr: bool) -> dict[str, Any] | None:
    """sensor_msgs/CameraInfo by its fields' names; None from a camera that is not calibrated, or if it is damaged."""
    try:
        message = Cursor(data, cdr)
        info: dict[str, Any] = dict(zip(("width", "height"), message.size(), strict=True))
        info |= {"topic": topic, "distortion_model": message.text()}
        for key, count in ("d", message.number("I")), ("k", 9), ("r", 9), ("p", 12):
            info[key] = [message.number("d") for _ in range(count)]
        info |= {key: message.number("I") for key in ("binning_x", "binning_y")}
        info["roi"] = {key: message.number("I") for key in ("x_offset", "y_offset", "height", "width")}
    except (struct.error, ValueError):
        return None
    return info if any(info["k"]) else None


def imu_sample(message: Cursor) -> tuple[int, list[float], list[float]]:
    """Its time, acceleration in g and rotation in degrees per second."""
    message.number("d")
    values = struct.unpack_from("<28d", message.data, message.at - 8)
    return message.stamp, [one / STANDARD_GRAVITY for one in values[25:]], [one * 180 / np.pi for one in values[13:16]]
