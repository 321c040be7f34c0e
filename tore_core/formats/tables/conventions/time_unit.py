"""Works out the unit of a table's times, from its names, its layout, the files beside it and the events themselves."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tore_core.formats.options import MICROSECONDS, microseconds_in
from tore_core.formats.reading import Reading
from tore_core.formats.registry import frame_lists
from tore_core.formats.tables.conventions.columns import ask, named_unit
from tore_core.formats.tables.conventions.strays import SAMPLE, most_strays, sample, usual_range
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import smallest_fit
from tore_core.units import format_duration

_THOUSANDS = {"us": "ms", "ns": "us"}
_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
_PIXEL_ROWS = 1 << 15
_FEWEST_PIXELS = 20
_VID2E_ROW_BYTES = 32


class _Timing:
    """What a table's first rows show of its times, in the file's unit. Stray rows are left out of it."""

    def __init__(self, t: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        self._columns = t, x, y
        times = np.sort(sample(t)).astype(np.float64, copy=False)
        times = times[np.isfinite(times)]
        skipped = most_strays(len(times))
        self.times = times[skipped : len(times) - skipped] if len(times) else np.zeros(1)
        self.count = len(t)
        self.middle = float(self.times[len(self.times) // 2])
        self.span = float(self.times[-1] - self.times[0]) * max(len(times) / len(self.times), 1)
        self.whole = np.count_nonzero(self.times != np.rint(self.times)) <= skipped

    def busy_span(self) -> float:
        """Without pauses and wraps of the clock."""
        steps = np.sort(np.diff(self.times, prepend=self.times[0]))
        return min(self.span, steps[len(steps) * 9 // 10] * len(steps)) or self.span

    def pixels(self) -> int:
        sides = (usual_range(side[:: len(side) // 512 + 1])[1] for side in self._columns[1:])
        return math.prod(smallest_fit(*(int(min(side, MAX_SIDE)) + 1 if side > 0 else 1 for side in sides)))

    def interval(self) -> float:
        """The usual time between events at one pixel, or NaN if few fire twice. A hot pixel counts only once."""
        t, x, y = (column[:_PIXEL_ROWS] for column in self._columns)
        with np.errstate(invalid="ignore"):
            x, y = x.astype(np.uint16), y.astype(np.uint16)
        rows = np.flatnonzero((x ^ y) & (7 if len(t) > 2 * SAMPLE else 0) == 0)  # of many rows, an eighth of the pixels
        keys = np.sort(y[rows].astype(np.int64) << 32 | x[rows].astype(np.int64) << 16 | rows)
        pixels, t = keys >> 16, t[keys & 0xFFFF].astype(np.float64)
        if not len(lasts := np.flatnonzero(pixels[1:] != pixels[:-1])):
            return math.nan
        firsts = np.concatenate([[0], lasts[:-1] + 1])
        spans = np.abs(t[lasts] - t[firsts])
        intervals = np.sort(spans[spans > 0] / (lasts - firsts)[spans > 0])
        return float(intervals[len(intervals) // 2]) if len(intervals) >= _FEWEST_PIXELS else math.nan

    def ties(self) -> float:
        """The share of rows that have the time of the row before."""
        t = self._columns[0][:SAMPLE]
        return np.count_nonzero(t[1:] == t[:-1]) / len(t)


def find_unit(reading: Reading, columns: Sequence[np.ndarray], roles: dict[str, int], name: str, usual: str) -> str:
    """`usual` is the unit that the file's layout suggests, if it suggests one."""
    t = columns[roles["t"]]
    if (unit := named_unit(name)) and ("float" not in name or (sample(t) % 1).any()):  # or the header is another's
        if unit in _THOUSANDS and _may_be_grouped(t):
            readings = {_THOUSANDS[unit]: "The mark separates thousands", unit: "The mark is a decimal point"}
            ask(reading, columns, "the times may have thousands separators, as in 12,345", "time_unit", readings)
        return unit
    timing = _Timing(t, columns[roles["x"]], columns[roles["y"]])
    if not (units := _date_units(timing)):
        units = _whole_units(timing, reading.expected) if timing.whole else _fractional_units(timing)
        if t.dtype.itemsize <= 4 and units == ["us", "ns"]:  # 32 bits hold only seconds of nanoseconds
            units = ["us"]
        if usual == "ns":
            units = _with_nanoseconds(timing, units, max(reading.expected, reading.bytes // _VID2E_ROW_BYTES))
    units = _agreeing_with_frames(timing, units, reading.path)
    if len(units) > 1:
        lengths = {unit: format_duration(timing.span * MICROSECONDS[unit], 3) for unit in units}
        readings = {unit: f"Times in {_NAMES[unit]}: {timing.count:,} events take {lengths[unit]}" for unit in units}
        ask(
            reading,
            columns,
            f"the times may be in {' or '.join(map(_NAMES.__getitem__, units))}",
            "time_unit",
            readings,
        )
    if not units[0] == usual == "us":
        reading.notes.add(f"The unit of time is not stated: it was read as {_NAMES[units[0]]}.")
    return units[0]


def refuse_lost_times(reading: Reading, t: np.ndarray) -> None:
    """A date in a 32-bit float is true only to minutes, even once it has been saved again in another type."""
    if t.dtype.kind != "f" or len(t) < 16 or not 1e9 < abs(t[len(t) // 2]) < 4e18:
        return
    times = sample(t)
    distinct = np.unique(times)
    dated = any(1e15 < float(t[len(t) // 2]) * scale < 4e15 for scale in MICROSECONDS.values())
    if dated and len(distinct) <= min(64, len(times) // 8) and (distinct == distinct.astype(np.float32)).all():
        raise reading.refusal(
            "has dates that were stored as float32, which has lost the times: save them as int64 or float64"
        )


def note_coarse_times(reading: Reading, t: np.ndarray, unit: str) -> None:
    step = float(np.spacing(np.abs(t[-1]))) * microseconds_in(unit) if t.dtype == np.float32 else 0
    if step > 100:
        reading.notes.loss(f"The times are stored as float32, which holds them only to {format_duration(step, 2)}.")


def _may_be_grouped(t: np.ndarray) -> bool:
    """Three decimals and no value of 1,000 or more: with a separator, 12.345 is 12,345."""
    if t.dtype.kind != "f" or not np.abs(t).max(initial=0) < 1000:
        return False
    thousandths = np.rint(t * 1e3)
    return bool((np.abs(t * 1e3 - thousandths) < 1e-6).all() and (thousandths % 10).any())


def _date_units(timing: _Timing) -> list[str]:
    for unit, scale in MICROSECONDS.items():
        if 1e15 < timing.middle * scale < 4e15 and (unit != "s" or not timing.whole):  # from 2001 to 2096
            return [unit] if unit != "ms" or not timing.whole else ["ms", "us", "ns"]
    return []


def _whole_units(timing: _Timing, rows: int) -> list[str]:
    """By custom these are microseconds, unless the events would then come absurdly fast or slowly."""
    if not timing.span:
        return ["us"]
    if timing.count > timing.span:  # over a million a second
        pixels = timing.pixels()
        too_many = timing.count >= 1000 and timing.count / timing.span * 1e6 > max(3e6, 200 * pixels)
        shortest = 100 if pixels > 200_000 else 300  # µs; sparks before a VGA sensor give about 150
        if too_many or (timing.ties() > 0.5 and timing.interval() < shortest):
            return ["ms", "us"]
    if timing.count < 1000 or timing.span < 1e7:
        return ["us"]
    seconds = timing.busy_span() / 1e6
    rate = timing.count / seconds
    in_thousands = seconds > 10 and not (timing.times % 1000).any()
    sparse = (rate < 2000 and seconds > 60) or (in_thousands and (rate < 5000 or timing.interval() > 2e6))
    lasts_hours = rate < 100_000 and rows / rate > 3600 and timing.interval() > 1e6  # dense nanoseconds do
    return ["us", "ns"] if sparse or lasts_hours else ["us"]


def _fractional_units(timing: _Timing) -> list[str]:
    """By custom these are seconds, unless the events would then come absurdly slowly."""
    if timing.count < 1000 or not timing.span:
        return ["s"] if timing.span < 100 else ["s", "ms", "us"]
    seconds = timing.busy_span()
    rate = timing.count / seconds
    if (np.abs(timing.times * 1e3 - np.rint(timing.times * 1e3)) < 1e-3).all():
        sparse = seconds > 10 and (rate < 2000 or timing.interval() > 2)
    else:
        sparse = rate < 20 and seconds > 60
    return ["s", "ms", "us"] if sparse else ["s"]


def _with_nanoseconds(timing: _Timing, units: list[str], rows: int) -> list[str]:
    """For a layout that has nanoseconds, but that anyone's microseconds may happen to have too."""
    seconds = timing.busy_span() * max(rows / timing.count, 1) / 1e9  # of the whole recording
    if "ns" in units:
        return ["ns"] if seconds > 0.06 else ["ns", "us"]
    interval = timing.interval()
    possible = (timing.span / 4 if math.isnan(interval) else interval) >= 50_000
    if not possible or units != ["us"]:
        return units
    return ["ns"] if seconds > 0.2 and timing.count >= 1000 else ["ns", "us"]


def _agreeing_with_frames(timing: _Timing, units: list[str], path: Path) -> list[str]:
    """A list of frames can show a unit to be too long, but not too short: these may be only the first events."""
    if not timing.span or units == ["ns"] or not (listed := _listed_range(path)):
        return units
    first, last = listed
    margin = (last - first) / 4
    fitting = [
        unit
        for unit, scale in MICROSECONDS.items()
        if first - margin <= timing.times[0] * scale and timing.times[-1] * scale <= last + margin
    ]
    if not fitting:
        return units
    if fitting[0] in units and (len(fitting) == 1 or timing.span * MICROSECONDS[fitting[0]] > margin):
        return fitting[:1]
    if agreed := [unit for unit in units if unit in fitting]:
        return agreed
    return [fitting[0], *units] if timing.span * MICROSECONDS[units[0]] > 10 * (last - first) else units


def _listed_range(recording: Path) -> tuple[float, float] | None:
    """The first and the last time, in µs, of a list of frames beside it."""
    for path in frame_lists(recording):
        try:
            with path.open("rb") as file:
                lines = [line for line in file.read(1 << 22).splitlines() if line.strip() and line[:1] != b"#"]
                cut = bool(file.read(1))
            times = [float(line.split()[0]) for line in (*lines[:2], *lines[-1:])]
        except (OSError, ValueError):
            continue
        if not cut and any(time % 1 for time in times) and times[0] < times[-1]:
            return times[0] * 1e6, times[-1] * 1e6
    return None
