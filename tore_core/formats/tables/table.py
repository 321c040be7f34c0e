"""Turns the rows of any table (text, NumPy, MATLAB, HDF5) into events."""

from collections.abc import Sequence

import numpy as np

from tore_core.formats import guesses
from tore_core.formats.options import POLARITY_RULES, microseconds_in
from tore_core.formats.reading import Reading, Reread
from tore_core.formats.tables import openmv
from tore_core.formats.tables.conventions import polarities
from tore_core.formats.tables.conventions.columns import ask, find_roles, named_unit
from tore_core.formats.tables.conventions.pixel_origin import Coverage
from tore_core.formats.tables.conventions.pixel_scale import find_scales
from tore_core.formats.tables.conventions.polarities import Coding, Polarities
from tore_core.formats.tables.conventions.strays import usual_range
from tore_core.formats.tables.conventions.time_unit import find_unit, note_coarse_times, refuse_lost_times
from tore_core.recording.intake.intake import MAX_TIME
from tore_core.recording.sensors import Size


class Table:
    """The first rows settle how to read the rest. If later ones prove that wrong, the file is read again.

    `unit` and `origin` are given where the format fixes them, and `usual_unit` where it only suggests one.
    With `usually_from_zero`, only events just past the stated size show that pixels count from 1.
    `sizes` are what the file may be stating as the sensor's; the first that holds the events counts.
    """

    def __init__(
        self,
        reading: Reading,
        names: Sequence[str],
        unit: str | None = None,
        origin: int | None = None,
        usual_unit: str = "",
        sizes: Sequence[Size] = (),
        usually_from_zero: bool = False,
    ) -> None:
        self.reading = reading
        self.names = names
        self.unit = reading.options["time_unit"] or unit
        self._origin = origin if reading.options["origin"] is None else int(reading.options["origin"])
        self._usual_unit = usual_unit
        self._sizes = sizes
        self._roles: dict[str, int] = {}
        self._scales: tuple[float, float] | None = None
        self._from_openmv = False
        self._coverage, self._polarities = Coverage(usually_from_zero), Polarities()
        self._assumed: tuple[int, Coding] | None = reading.learnt.get("conventions")
        reading.is_table = True

    def add(self, columns: Sequence[np.ndarray]) -> None:
        reading = self.reading
        if len(columns[0]) and not self._roles and self._is_openmv(columns):
            self._from_openmv, self.names, self._origin = True, openmv.NAMES, self._origin or 0
            self.unit = self.unit or "us"
            reading.state_size(openmv.SIZE, told_by="the columns of an OpenMV camera")
        if self._from_openmv:
            columns = openmv.events(reading, columns)
        if not len(columns[0]):
            return
        if not self._roles:
            self._understand(columns)
        fields = {name: columns[index] for name, index in self._roles.items()}
        fields |= {name: self._pixels(name, fields[name]) for name in "xy"}
        if self._origin is None:
            self._coverage.add(fields["x"], fields["y"])
        p, rule = np.ascontiguousarray(fields.get("p", np.True_)), reading.options["polarity"]
        plain = "p" not in fields or bool(rule) or self._polarities.add(p)
        self._found = self._conventions(columns)
        origin, (off, on) = self._assumed = self._assumed or self._found
        if self._origin is None:
            reading.guess = guesses.with_rows(reading.guess, fields["x"], fields["y"], origin)
        fields["p"] = polarities.by_rule(p, rule) if plain and on == 1 else polarities.holds(p, on)
        if not plain and not (usable := fields["p"] | polarities.holds(p, off)).all():
            reading.notes.count("Events with a stray polarity, dropped: {}.", np.count_nonzero(~usable))
            fields = {name: column[usable] for name, column in fields.items()}
        x, y = (fields[name].astype(np.float32) - 1 if origin else fields[name] for name in "xy")
        reading.add(self.microseconds(fields["t"]), x, y, fields["p"], fields.get("label"))

    def _is_openmv(self, columns: Sequence[np.ndarray]) -> bool:
        return not self.reading.options["columns"] and openmv.matches(columns)

    def _understand(self, columns: Sequence[np.ndarray]) -> None:
        reading = self.reading
        roles = self._roles = find_roles(reading, columns, self.names)
        if self._sizes and reading.size_guessed:
            right, bottom = (
                usual_range(columns[roles[axis]])[1] / (reading.options["pixel_steps"] or 1) for axis in "xy"
            )
            if size := next(((w, h) for w, h in self._sizes if right <= w and bottom <= h), None):
                reading.state_size(size)
            else:
                reading.notes.add(
                    "The events do not fit the file's {}×{}, so that is not taken for the sensor's size.".format(
                        *self._sizes[0]
                    )
                )
        self._scales = find_scales(reading, columns, roles, self.names)
        if self._scales:
            self._origin = self._origin or 0
        if not reading.options["time_unit"]:
            refuse_lost_times(reading, columns[roles["t"]])
        name = self.names[roles["t"]] if roles["t"] < len(self.names) else ""
        reading.guess = guesses.of_first_rows(self.names, columns[roles["t"]], bool(self.unit or named_unit(name)))
        self.unit = self.unit or find_unit(reading, columns, roles, name, self._usual_unit)
        reading.guess = reading.guess._replace(unit=self.unit)
        note_coarse_times(reading, columns[roles["t"]], self.unit)

    def _pixels(self, name: str, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values)  # they are gone through several times
        if self._scales:
            values = values / self._scales["xy".index(name)]
        if values.dtype.kind != "f":
            return values
        rounded = np.rint(values, dtype=np.promote_types(values.dtype, np.float32))
        moved = np.abs(rounded - values) > 1e-3 if self._scales else rounded != values
        self.reading.notes.count(f"Fractional {name} values, rounded: {{}}.", np.count_nonzero(moved))
        return rounded

    def microseconds(self, t: np.ndarray) -> np.ndarray:
        scale = microseconds_in(self.unit or "us")
        if t.dtype.kind != "f" and scale <= 1 and (ticks := 1 / scale).is_integer():  # exact, even for dates
            return t if ticks == 1 else (t.astype(np.int64) + int(ticks) // 2) // int(ticks)
        scaled = np.multiply(t, scale, dtype=np.float64)
        if len(t) and not -MAX_TIME < scaled.min() <= scaled.max() < MAX_TIME:
            scaled[~(np.abs(scaled) < MAX_TIME)] = MAX_TIME  # which the intake drops
        return np.rint(scaled, out=scaled).astype(np.int64)

    def finish(self) -> None:
        if not self._roles:
            return
        origin, (off, on) = self._found
        if self._found != self._assumed:
            raise Reread(conventions=self._found)
        if origin and self._origin is None:
            self.reading.notes.add("Pixels are counted from 1 in the file, so 1 was taken off x and y.")
        if off:
            self.reading.notes.add(f"Polarity is stored as {off} and {on}, read as OFF and ON.")
        if "p" not in self._roles:
            self.reading.notes.add("The table has no polarity, so every event is ON.")

    def _conventions(self, columns: Sequence[np.ndarray]) -> tuple[int, Coding]:
        """The first pixel's number, and the values of OFF and ON. A question shows the `columns`."""
        if (coding := self._polarities.coding()) is None:
            doubt = "the polarity column has other values than 0/1, ±1, 1/2 or 0/255, unless --columns finds another"
            coding = ask(self.reading, columns, doubt, "polarity", POLARITY_RULES)
        if self._origin is not None:
            return self._origin, coding
        return self._coverage.origin(self.reading.size, from_matlab=coding == (1, 2)), coding
