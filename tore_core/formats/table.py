"""Turns the rows of any table (text, NumPy, MATLAB, HDF5) into events."""

from collections.abc import Sequence

import numpy as np

from tore_core.formats.columns import find_roles, find_unit
from tore_core.formats.options import MICROSECONDS
from tore_core.formats.reading import Reading, Reread
from tore_core.recording.intake import MAX_TIME, polarity_threshold
from tore_core.recording.sensors import SIZES

_MANY_ROWS = 1000


class Table:
    """The first rows settle how to read the rest. If later ones prove that wrong, the file is read again.

    `unit` and `origin` are given where the format fixes them.
    """

    def __init__(
        self, reading: Reading, names: Sequence[str], unit: str | None = None, origin: int | None = None
    ) -> None:
        self.reading = reading
        self.names = names
        self.unit = reading.options["time_unit"] or unit
        self._origin = origin if reading.options["origin"] is None else int(reading.options["origin"])
        self._rows = 0
        self._roles: dict[str, int] = {}
        self._ranges = dict.fromkeys("xyp", (np.inf, -np.inf))
        self._assumed: tuple[int, int] | None = reading.learnt.get("conventions")
        reading.clock.fewest_witnesses = 16
        reading.is_table = True

    def add(self, columns: Sequence[np.ndarray]) -> None:
        reading = self.reading
        if not len(columns[0]):
            return
        if not self._roles:
            self._roles = find_roles(reading, columns, self.names)
            name = self.names[self._roles["t"]] if self._roles["t"] < len(self.names) else ""
            self.unit = self.unit or find_unit(reading, columns, self._roles, name)
        fields = {name: columns[index] for name, index in self._roles.items()}
        fields |= {name: np.ascontiguousarray(fields[name]) for name in "xyp"}  # these are gone through several times
        for name in "xy":
            if fields[name].dtype.kind == "f":
                rounded = np.rint(fields[name], dtype=np.promote_types(fields[name].dtype, np.float32))
                reading.notes.count(
                    f"Fractional {name} values, rounded: {{}}.", np.count_nonzero(rounded != fields[name])
                )
                fields[name] = rounded
        for name, (low, high) in self._ranges.items():
            if name == "p" or self._origin is None:
                self._ranges[name] = min(low, fields[name].min().item()), max(high, fields[name].max().item())
        self._rows += len(fields["t"])
        found = self._conventions()
        origin, threshold = self._assumed = self._assumed or found
        x, y = (fields[name].astype(np.float32) - 1 if origin else fields[name] for name in "xy")
        reading.add(self.microseconds(fields["t"]), x, y, fields["p"] > threshold, fields.get("label"))

    def microseconds(self, t: np.ndarray) -> np.ndarray:
        scale = MICROSECONDS[self.unit or "us"]
        if t.dtype.kind == "f" or scale > 1:
            scaled = np.multiply(t, scale, dtype=np.float64)
            if len(t) and not -MAX_TIME < scaled.min() <= scaled.max() < MAX_TIME:
                scaled[~(np.abs(scaled) < MAX_TIME)] = MAX_TIME  # which the intake drops
            t = np.rint(scaled, out=scaled).astype(np.int64)
        elif scale < 1:
            t = (t.astype(np.int64) + 500) // 1000
        return t

    def finish(self) -> None:
        if not self._roles:
            return
        origin, threshold = self._conventions()
        if (origin, threshold) != self._assumed:
            raise Reread(conventions=(origin, threshold))
        if origin and self._origin is None:
            self.reading.notes.add("Pixels are counted from 1 in the file, so 1 was taken off x and y.")
        if threshold:
            self.reading.notes.add("Polarity is stored as 1 and 2, read as OFF and ON.")

    def _conventions(self) -> tuple[int, int]:
        """The first pixel's number, and the value above which a polarity is ON."""
        (left, right), (top, bottom), (low, high) = self._ranges.values()
        threshold = polarity_threshold(low, high)
        if threshold is None:
            raise self.reading.refusal(f"has polarities from {low:g} to {high:g}, not 0/1, ±1 or 1/2: check --columns")
        if self._origin is not None:
            return self._origin, threshold
        sizes = [self.reading.size] if self.reading.size else SIZES
        past_edge = any(right <= w and bottom <= h and (right == w or bottom == h) for w, h in sizes)
        from_one = left == top == 1 and self._rows >= _MANY_ROWS  # both edges are reached, yet never a 0
        telling = from_one or threshold == 1 or (past_edge and (self.reading.size is not None or 1 in (left, top)))
        return int(min(left, top) >= 1 and telling), threshold
