"""The latest frames, IMU samples and triggers of a stream."""

from typing import Any

import numpy as np

from tore_core.formats.extras import Extras, unpack
from tore_core.recording.frames import Frames
from tore_core.recording.intake.clock import Clock
from tore_core.recording.intake.intake import MAX_TIME
from tore_core.recording.intake.orientation import Orientation
from tore_core.recording.notes import Notes
from tore_core.recording.sensors import Size
from tore_core.recording.source import Imu, Triggers

Rows = tuple[np.ndarray, ...]  # columns, of which the first is time
_SHARES = {"FRME": 0.8, "IMUS": 0.1, "TRIG": 0.1}
_SPARE = 1.25  # room to grow, in which dropped rows also stay until the columns are next moved


class Trail:
    """Rows in time order. Views that were handed out never change."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._columns: Rows = ()
        self._first = self._last = self._row_bytes = 0

    @property
    def rows(self) -> Rows:
        return tuple(column[self._first : self._last] for column in self._columns)

    @property
    def bytes(self) -> int:
        return self._last * self._row_bytes

    def append(self, rows: Rows, oldest: int) -> bool:
        """Drop the rows before `oldest`, and say whether the limit made later ones go too."""
        count = len(rows[0])
        if not self._columns or self._last + count > len(self._columns[0]):
            kept, held = self.rows or [column[:0] for column in rows], self._last - self._first
            length = int((held + count) * _SPARE)
            self._columns = tuple(np.empty((length, *column.shape[1:]), column.dtype) for column in rows)
            for column, old in zip(self._columns, kept, strict=True):
                column[:held] = old
            self._first, self._last = 0, held
        for column, new in zip(self._columns, rows, strict=True):
            column[self._last : self._last + count] = new
        self._last += count
        self._row_bytes = sum(column[0].nbytes for column in rows)
        self._first += int(self.rows[0].searchsorted(oldest))
        excess = self._last - self._first - int(self.limit / _SPARE / self._row_bytes)
        self._first += max(excess, 0)
        return excess > 0


class Trails:
    def __init__(self, notes: Notes, limit: float) -> None:
        self.notes = notes
        self.fields: dict[str, Any] = {}  # of a Recording
        self._trails = {kind: Trail(limit * share) for kind, share in _SHARES.items()}
        self._latest = dict.fromkeys(_SHARES, -MAX_TIME)
        self._image_type: Any = None

    @property
    def bytes(self) -> int:
        return sum(trail.bytes for trail in self._trails.values())

    def add(self, extras: Extras, size: Size, offset: int, oldest: int, newest: int) -> dict[str, Rows]:
        """Keep those whose time, moved by `offset`, is in order and up to `newest`. Returns them by kind."""
        self._image_type = self._image_type or extras.image_type
        if extras.image_type not in (None, self._image_type):
            extras.drop_frames("Frames unlike the first, dropped: {}.")
        added = {}
        for kind, (t, *others) in _rows(extras, size).items():
            fits = (t >= self._latest[kind] - offset) & (t <= newest - offset)
            self.notes.count("Frames, IMU samples or triggers out of time order, dropped: {}.", len(t) - fits.sum())
            if fits.any():
                added[kind] = rows = t[fits] + offset, *(column[fits] for column in others)
                self._latest[kind] = int(rows[0][-1])
                self._keep(kind, rows, oldest)
        return added

    def _keep(self, kind: str, rows: Rows, oldest: int) -> None:
        trail = self._trails[kind]
        if not trail.limit:
            return
        if trail.append(rows, oldest):
            self.notes.add("To stay within the memory limit, frames or samples reach less far back than events do.")
        if kind == "FRME":
            t, images, exposure = trail.rows
            self.fields["frames"] = Frames(images, t, exposure)
        elif kind == "IMUS":
            self.fields["imu"] = Imu(*trail.rows)
        else:
            self.fields["triggers"] = Triggers(*trail.rows)


def _rows(extras: Extras, size: Size) -> dict[str, Rows]:
    found = unpack(extras.arrays(Clock(Notes())), extras.images, size, Orientation())
    frames, imu, triggers = found["frames"], found["imu"], found["triggers"]
    images = np.fromiter(frames.images, object, len(frames))
    return {
        "FRME": (frames.t, images, np.zeros_like(frames.t) if frames.exposure is None else frames.exposure),
        "IMUS": (imu.t, imu.acceleration, imu.rotation),
        "TRIG": (triggers.t, triggers.channel, triggers.rising),
    }
