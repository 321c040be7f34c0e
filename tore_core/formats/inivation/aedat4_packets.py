"""Builds AEDAT 4's header and packets, which files and DV's network streams share."""

import struct
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

import lz4.frame
import numpy as np

from tore_core.formats.inivation import flatbuffer
from tore_core.formats.inivation.aedat4 import EVENT, MAGIC
from tore_core.recording.sensors import Size

STREAMS = {"EVTS": "events", "FRME": "frames", "IMUS": "imu", "TRIG": "triggers"}
CAMERA = "TORE_Studio"
PACKET_EVENTS = 1 << 15
TRIGGER_TYPES = np.array([[2, 1], [5, 4]])  # by channel and edge
_COMPRESSIONS = {"NONE": 0, "LZ4": 1}


class Stream(NamedTuple):
    kind: str
    size: Size
    camera: str = CAMERA  # DV tells a file's cameras apart by this name


def header(kinds: Sequence[str], size: Size, compression: str) -> bytes:
    """Of one camera's streams."""
    return _header([Stream(kind, size) for kind in kinds], compression)


def _header(listed: Sequence[Stream], compression: str, table_position: int = -1) -> bytes:
    """Its length does not depend on `table_position`."""
    root = ElementTree.Element("dv", version="2.0")
    streams = ElementTree.SubElement(root, "node", name="outInfo", path="/outInfo/")
    for number, (kind, size, camera) in enumerate(listed):
        stream = ElementTree.SubElement(streams, "node", name=str(number), path=f"/outInfo/{number}/")
        names = {"originalModuleName": "tore", "originalOutputName": STREAMS[kind]}
        _attributes(stream, compression=compression, **names, typeDescription=STREAMS[kind], typeIdentifier=kind)
        facts = ElementTree.SubElement(stream, "node", name="info", path=f"/outInfo/{number}/info/")
        _attributes(facts, sizeX=size[0], sizeY=size[1], source=camera)
    description = np.frombuffer(ElementTree.tostring(root), np.uint8)
    fields: flatbuffer.Fields = {0: ("<i4", _COMPRESSIONS[compression]), 1: ("<i8", table_position)}
    return flatbuffer.build(b"IOHE", fields, 2, description)


def event_packet(t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bytes:
    events = np.zeros(len(t), EVENT)
    events["t"], events["x"], events["y"], events["p"] = t, x, y, p
    return flatbuffer.build(b"EVTS", {}, 0, events.view("V16"))  # as plain bytes, which copy at once


def frame_packet(t: int, image: np.ndarray, exposure: int) -> bytes:
    """`t` is the middle of the exposure."""
    image = np.atleast_3d(image)[..., ::-1]  # to BGR
    opened = t - exposure // 2
    times = {0: opened, 1: opened, 2: opened + exposure, 3: opened, 4: opened + exposure, 11: exposure}
    fields: flatbuffer.Fields = {slot: ("<i8", time) for slot, time in times.items()}
    opencv_type = 2 * (image.itemsize - 1) + 8 * (image.shape[2] - 1)
    fields |= {5: ("i1", opencv_type), 6: ("<i2", image.shape[1]), 7: ("<i2", image.shape[0])}
    return flatbuffer.build(b"FRME", fields, 10, np.frombuffer(image.tobytes(), np.uint8))


def imu_packet(t: np.ndarray, acceleration: np.ndarray, rotation: np.ndarray) -> bytes:
    axes = {slot: ("<f4", axis) for slot, axis in enumerate((*acceleration.T, *rotation.T), 2)}
    return flatbuffer.build(b"IMUS", {}, 0, {0: ("<i8", t)} | axes, len(t))


def trigger_packet(t: np.ndarray, channel: np.ndarray, rising: np.ndarray) -> bytes:
    """A channel that the format lacks becomes the first."""
    types = TRIGGER_TYPES[channel * (channel < len(TRIGGER_TYPES)), rising.astype(int)]
    return flatbuffer.build(b"TRIG", {}, 0, {0: ("<i8", t), 1: ("i1", types)}, len(t))


class PacketFile:
    """Compresses packets into a file. It can be read up to its last whole packet even if it is never finished."""

    def __init__(self, file: BinaryIO, streams: Sequence[Stream]) -> None:
        self.file, self.streams = file, streams
        self.camera = streams[0].camera  # whose packets come next
        self._numbers = {(each.camera, each.kind): number for number, each in enumerate(streams)}
        self.level = 0  # LZ4's: below 0 it is faster and saves less
        self._table: list[tuple[int, ...]] = []
        file.write(MAGIC + _header(streams, "LZ4"))

    def events(self, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> None:
        self._write("EVTS", t, event_packet(t, x, y, p))

    def frame(self, t: int, image: np.ndarray, exposure: int) -> None:
        self._write("FRME", [t - exposure // 2], frame_packet(t, image, exposure))

    def imu(self, t: np.ndarray, acceleration: np.ndarray, rotation: np.ndarray) -> None:
        self._write("IMUS", t, imu_packet(t, acceleration, rotation))

    def triggers(self, t: np.ndarray, channel: np.ndarray, rising: np.ndarray) -> None:
        self._write("TRIG", t, trigger_packet(t, channel, rising))

    def _write(self, kind: str, t: np.ndarray | list[int], data: bytes) -> None:
        data = lz4.frame.compress(data, self.level)
        head = struct.pack("<ii", self._numbers[self.camera, kind], len(data))
        self._table.append((self.file.tell() + len(head), int.from_bytes(head, "little"), len(t), t[0], t[-1]))
        self.file.write(head)
        self.file.write(data)

    def finish(self) -> None:
        """Add the table of packets, and point the header at it."""
        position = self.file.tell()
        columns = np.array(self._table, np.int64).reshape(-1, 5).T
        fields = {slot: ("<i8", one) for slot, one in enumerate(columns)}
        self.file.write(lz4.frame.compress(flatbuffer.build(b"FTAB", {}, 0, fields, len(self._table))))
        self.file.seek(0)
        self.file.write(MAGIC + _header(self.streams, "LZ4", position))


def _attributes(node: ElementTree.Element, **values: str | int) -> None:
    for key, value in values.items():
        attribute = ElementTree.SubElement(node, "attr", key=key, type="int" if isinstance(value, int) else "string")
        attribute.text = str(value)
