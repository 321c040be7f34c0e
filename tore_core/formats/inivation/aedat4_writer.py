"""Writes AEDAT 4 as DV does: LZ4 packets of all the streams in time order, then a table of them."""

import heapq
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tore_core.formats.inivation.aedat4_packets import CAMERA, PACKET_EVENTS, TRIGGER_TYPES, PacketFile, Stream
from tore_core.formats.selection import Export


def write(export: Export, path: Path) -> None:
    write_several({CAMERA: export}, path)


def write_several(exports: Mapping[str, Export], path: Path) -> None:
    """Each camera keeps the name that DV gave it, if those differ."""
    own = [each.recording.source.details.get("source", "") for each in exports.values()]
    if len(exports) > 1 and all(map(str.isidentifier, own)) and len(set(own)) == len(own):
        exports = dict(zip(own, exports.values(), strict=True))
    extras, streams = {camera: _Extras(export) for camera, export in exports.items()}, []
    for camera, export in exports.items():
        export.cannot_hold("AEDAT 4", "labels")
        if unknown := np.count_nonzero(export.triggers.channel >= len(TRIGGER_TYPES)):
            note = f"AEDAT 4 has two trigger channels; triggers on others, written to the first: {unknown:,}."
            export.notes.append(note)
        streams += [Stream(kind, (export.width, export.height), camera) for kind in ("EVTS", *extras[camera].kinds)]
    with path.open("wb") as opened:
        file = PacketFile(opened, streams)
        for end, camera, columns in heapq.merge(*map(_packets, exports, exports.values()), key=lambda each: each[0]):
            file.camera = camera
            file.events(*columns)
            extras[camera].write_until(end, file)
        for camera, rest in extras.items():
            file.camera = camera
            rest.write_until(np.iinfo(np.int64).max, file)
        file.finish()


def _packets(camera: str, export: Export) -> Iterator[tuple[int, str, list[np.ndarray]]]:
    """Each with the time of its last event."""
    for run in export.runs():
        for first in range(0, len(run["t"]), PACKET_EVENTS):
            columns = [run[name][first : first + PACKET_EVENTS] for name in "txyp"]
            yield int(columns[0][-1]), camera, columns


class _Extras:
    def __init__(self, export: Export) -> None:
        self.export = export
        self._times = {"FRME": export.frame_t, "IMUS": export.imu.t, "TRIG": export.triggers.t}
        self._done = dict.fromkeys(self._times, 0)
        self.kinds = [kind for kind, t in self._times.items() if len(t)]

    def write_until(self, time: int, file: PacketFile) -> None:
        export = self.export
        for kind, t in self._times.items():
            first, self._done[kind] = self._done[kind], int(t.searchsorted(time, side="right"))
            part = slice(first, self._done[kind])
            if kind == "FRME":
                for index in range(first, part.stop):
                    exposure = 0 if export.exposure is None else int(export.exposure[index])
                    file.frame(int(t[index]), export.image(index), exposure)
            elif kind == "IMUS" and first < part.stop:
                file.imu(t[part], export.imu.acceleration[part], export.imu.rotation[part])
            elif first < part.stop:
                file.triggers(t[part], export.triggers.channel[part], export.triggers.rising[part])
