"""Writes AEDAT 4 as DV does: LZ4 packets of all the streams in time order, then a table of them."""

import struct
from pathlib import Path
from typing import BinaryIO
from xml.etree import ElementTree

import lz4.frame
import numpy as np

from tore_core.formats import flatbuffer
from tore_core.formats.aedat4 import EVENT, MAGIC
from tore_core.formats.export import Export

_LZ4 = 1
_STREAMS = {"EVTS": "events", "FRME": "frames", "IMUS": "imu", "TRIG": "triggers"}
_PACKET_EVENTS = 1 << 15
_TRIGGER_TYPES = np.array([[2, 1], [5, 4]])  # by channel and edge


def write(export: Export, path: Path) -> None:
    export.cannot_hold("AEDAT 4", "labels")
    if unknown := np.count_nonzero(export.triggers.channel >= len(_TRIGGER_TYPES)):
        export.notes.append(f"AEDAT 4 has two trigger channels; triggers on others, written to the first: {unknown:,}.")
    with path.open("wb") as file:
        writer = _Writer(export, file)
        for run in export.runs():
            events = np.zeros(len(run["t"]), EVENT)
            for name in "txyp":
                events[name] = run[name]
            for first in range(0, len(events), _PACKET_EVENTS):
                packet = events[first : first + _PACKET_EVENTS]
                writer.packet("EVTS", packet["t"], flatbuffer.build(b"EVTS", {}, 0, packet))
                writer.extras_until(int(packet["t"][-1]))
        writer.extras_until(np.iinfo(np.int64).max)
        writer.close()


class _Writer:
    def __init__(self, export: Export, file: BinaryIO) -> None:
        self.export, self.file = export, file
        self._times = {"FRME": export.frame_t, "IMUS": export.imu.t, "TRIG": export.triggers.t}
        self._done = dict.fromkeys(self._times, 0)
        self._kinds = ["EVTS", *(kind for kind, t in self._times.items() if len(t))]
        self._table: list[tuple[int, ...]] = []
        self._write_header(-1)

    def _write_header(self, table_position: int) -> None:
        root = ElementTree.Element("dv", version="2.0")
        streams = ElementTree.SubElement(root, "node", name="outInfo", path="/outInfo/")
        for number, kind in enumerate(self._kinds):
            stream = ElementTree.SubElement(streams, "node", name=str(number), path=f"/outInfo/{number}/")
            names = {"originalModuleName": "tore", "originalOutputName": _STREAMS[kind]}
            _attributes(stream, compression="LZ4", **names, typeDescription=_STREAMS[kind], typeIdentifier=kind)
            facts = ElementTree.SubElement(stream, "node", name="info", path=f"/outInfo/{number}/info/")
            _attributes(facts, sizeX=self.export.width, sizeY=self.export.height, source="TORE_Studio")
        description = np.frombuffer(ElementTree.tostring(root), np.uint8)
        self.file.write(
            MAGIC + flatbuffer.build(b"IOHE", {0: ("<i4", _LZ4), 1: ("<i8", table_position)}, 2, description)
        )

    def packet(self, kind: str, t: np.ndarray | list[int], data: bytes) -> None:
        data = lz4.frame.compress(data)
        head = struct.pack("<ii", self._kinds.index(kind), len(data))
        self._table.append((self.file.tell() + len(head), int.from_bytes(head, "little"), len(t), t[0], t[-1]))
        self.file.write(head + data)

    def extras_until(self, time: int) -> None:
        for kind, t in self._times.items():
            first, self._done[kind] = self._done[kind], int(t.searchsorted(time, side="right"))
            if kind == "FRME":
                for index in range(first, self._done[kind]):
                    self._frame(index)
            elif first < self._done[kind]:
                part = slice(first, self._done[kind])
                fields = {0: ("<i8", t[part])} | (self._imu(part) if kind == "IMUS" else self._triggers(part))
                self.packet(kind, t[part], flatbuffer.build(kind.encode(), {}, 0, fields, len(t[part])))

    def _imu(self, part: slice) -> flatbuffer.Fields:
        axes = (*self.export.imu.acceleration[part].T, *self.export.imu.rotation[part].T)
        return {slot: ("<f4", axis) for slot, axis in enumerate(axes, 2)}

    def _triggers(self, part: slice) -> flatbuffer.Fields:
        channel, rising = self.export.triggers.channel[part], self.export.triggers.rising[part]
        return {1: ("i1", _TRIGGER_TYPES[channel * (channel < len(_TRIGGER_TYPES)), rising.astype(int)])}

    def _frame(self, index: int) -> None:
        export = self.export
        image = np.atleast_3d(export.image(index))[..., ::-1]  # to BGR
        exposure = 0 if export.exposure is None else int(export.exposure[index])
        opened = int(export.frame_t[index]) - exposure // 2
        times = {0: opened, 1: opened, 2: opened + exposure, 3: opened, 4: opened + exposure, 11: exposure}
        fields: flatbuffer.Fields = {slot: ("<i8", time) for slot, time in times.items()}
        opencv_type = 2 * (image.itemsize - 1) + 8 * (image.shape[2] - 1)
        fields |= {5: ("i1", opencv_type), 6: ("<i2", export.width), 7: ("<i2", export.height)}
        self.packet("FRME", [opened], flatbuffer.build(b"FRME", fields, 10, np.frombuffer(image.tobytes(), np.uint8)))

    def close(self) -> None:
        position = self.file.tell()
        columns = np.array(self._table, np.int64).reshape(-1, 5).T
        table = flatbuffer.build(
            b"FTAB", {}, 0, {slot: ("<i8", one) for slot, one in enumerate(columns)}, len(self._table)
        )
        self.file.write(lz4.frame.compress(table))
        self.file.seek(0)
        self._write_header(position)


def _attributes(node: ElementTree.Element, **values: str | int) -> None:
    for key, value in values.items():
        ElementTree.SubElement(node, "attr", key=key, type="int" if isinstance(value, int) else "string").text = str(
            value
        )
