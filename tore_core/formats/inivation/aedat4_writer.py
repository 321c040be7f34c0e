"""Writes AEDAT 4 as DV does: LZ4 packets of all the streams in time order, then a table of them."""

from pathlib import Path

import numpy as np

from tore_core.formats.inivation.aedat4_packets import PACKET_EVENTS, TRIGGER_TYPES, PacketFile
from tore_core.formats.selection import Export


def write(export: Export, path: Path) -> None:
    export.cannot_hold("AEDAT 4", "labels")
    if unknown := np.count_nonzero(export.triggers.channel >= len(TRIGGER_TYPES)):
        export.notes.append(f"AEDAT 4 has two trigger channels; triggers on others, written to the first: {unknown:,}.")
    extras = _Extras(export)
    with path.open("wb") as opened:
        file = PacketFile(opened, ["EVTS", *extras.kinds], (export.width, export.height))
        for run in export.runs():
            for first in range(0, len(run["t"]), PACKET_EVENTS):
                t, x, y, p = (run[name][first : first + PACKET_EVENTS] for name in "txyp")
                file.events(t, x, y, p)
                extras.write_until(int(t[-1]), file)
        extras.write_until(np.iinfo(np.int64).max, file)
        file.finish()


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
