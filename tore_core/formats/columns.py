"""Works out what a table's columns mean: which is which, and the unit of time."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np

from tore_core.formats.options import MICROSECONDS, AmbiguousError
from tore_core.formats.reading import Reading
from tore_core.recording.intake import polarity_threshold
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import SIZES, smallest_fit
from tore_core.units import format_duration

_ROLES = {
    "t": r"t|ts|tt|times?|time ?stamps?|stamps?",
    "x": r"xs?|cols?|columns?|x ?(addr|pos|coord)\w*",
    "y": r"ys?|rows?|y ?(addr|pos|coord)\w*",
    "p": r"ps?|pols?|polarit(y|ies)|on|sign|is ?increase",
    "label": r"labels?",
}
_UNITS = {"s": r"s|secs?|seconds?", "ms": r"ms|msec|milli\w*", "us": r"us|usec|micro\w*", "ns": r"ns|nsec|nano\w*"}
_FILLER = r"\b(events?|evs?|pixels?|px|position|in|float|int)\b"
_THOUSANDS = {"us": "ms", "ns": "us"}
_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def _words(name: str) -> str:
    name = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()  # timeUs
    name = re.sub(r"^(t|time|timestamp)([mun]s)$", r"\1 \2", name)
    words = re.sub(r"[\W_]+", " ", re.sub("[µμ]|[?\ufffd]+(?=s)", "u", name))  # a µ that was lost is not seconds
    return " ".join(re.sub(_FILLER, "", words).split())


@lru_cache
def role(name: str) -> str | None:
    """`t`, `x`, `y`, `p` or `label`, for names such as `Timestamp (µs)` and `events_x`."""
    words = _words(name)
    rest = "|".join((*_UNITS.values(), r"\d+|on|off"))
    return next((key for key, form in _ROLES.items() if re.fullmatch(rf"({form})( ({rest}))*", words)), None)


def named_unit(name: str) -> str | None:
    words = _words(name).split()
    words = words[1:] or words
    return next((unit for unit, form in _UNITS.items() if any(re.fullmatch(form, word) for word in words)), None)


def by_name(names: Sequence[str]) -> dict[str, int] | None:
    """Each role's position among the names, if the four are there."""
    roles = named_roles(names)
    return roles if roles.keys() >= set("txyp") else None


def named_roles(names: Sequence[str]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for index, name in enumerate(names):
        found = role(name)
        if found and (found not in roles or re.match("row|col", _words(names[roles[found]]))):  # it numbers the rows
            roles[found] = index
    return roles


def ask(reading: Reading, columns: Sequence[np.ndarray], doubt: str, option: str, readings: dict[str, str]) -> Any:
    """`readings` are the option's plausible values, each with a description."""
    preview = "\n".join("\t".join(f"{column[row]:.16g}" for column in columns) for row in range(len(columns[0][:12])))
    flags = " or ".join(f"--{option.replace('_', '-')} {value}" for value in readings)
    candidates = tuple((description, {option: value}) for value, description in readings.items())
    raise AmbiguousError(f"In {reading.path.name}, {doubt}: choose with {flags}.", preview, candidates)


def find_roles(reading: Reading, columns: Sequence[np.ndarray], names: Sequence[str]) -> dict[str, int]:
    if order := reading.options["columns"]:
        if len(order) > len(columns):
            raise reading.refusal(f"has {len(columns)} columns, fewer than --columns {order} names")
        return {name: order.index(name) for name in "txyp"}
    if roles := by_name(names):
        return roles
    orders = []
    if 4 <= len(columns) <= 8:
        named = named_roles(names)
        orders = _plausible_orders(reading, columns, named) or (
            _plausible_orders(reading, columns, {}) if named else []
        )
    if not orders:
        raise reading.refusal("has no columns that look like t, x, y and polarity: if it has, name them with --columns")
    if len(orders) > 1:
        readings = {order: "Columns " + ", ".join(order).replace("_", "skipped") for order in orders[:6]}
        ask(reading, columns, "the columns can be read in more than one order", "columns", readings)
    reading.notes.add(f"The columns are not named: they were read as {', '.join(orders[0])}.")
    return {name: orders[0].index(name) for name in "txyp"}


def _plausible_orders(reading: Reading, columns: Sequence[np.ndarray], named: dict[str, int]) -> list[str]:
    """Those that agree with the roles that a header has `named`."""
    placed = named.keys() >= set("xy")
    ranges = [(np.fmin.reduce(column).item(), np.fmax.reduce(column).item()) for column in columns]
    polarities = [index for index, span in enumerate(ranges) if polarity_threshold(*span) is not None]
    polarities = [index for index in polarities if not (columns[index][:4096] % 1 > 0).any()]
    places = [index for index, (low, high) in enumerate(ranges) if low > -MAX_SIDE / 8 and high < MAX_SIDE]
    rising = [np.mean(column[1:4096] >= column[:-1][:4095]) if len(column) > 1 else 1 for column in columns]
    counters = [index for index, one in enumerate(columns) if len(columns) > 4 and (np.diff(one[:4096]) == 1).all()]
    scored = {}
    for t, x, y, p in permutations((index for index in range(len(columns)) if index not in counters[:1]), 4):
        if any(named.get(name, index) != index for name, index in zip("txyp", (t, x, y, p), strict=True)):
            continue
        if x in places and y in places and (x < y or placed) and p in polarities:
            order = "".join({t: "t", x: "x", y: "y", p: "p"}.get(index, "_") for index in range(len(columns)))
            # Time rises, and is often too large or too fine for a pixel; a polarity changes; x and y are neighbours.
            timelike = t not in polarities and (rising[t] > 0.9, t not in places or (columns[t][:4096] % 1 > 0).any())
            varied = sum(ranges[index][0] < ranges[index][1] for index in (t, x, y, p))
            scored[order.rstrip("_")] = (timelike or (False, False), varied, x not in polarities, y == x + 1)
    best = [order for order, score in scored.items() if score == max(scored.values())]
    if len(best) != 1 or placed:
        return best
    swapped = best[0].translate(str.maketrans("xy", "yx"))
    width, height = (int(ranges[best[0].index(name)][1]) + 1 for name in "xy")
    if size := reading.size:
        fits, fits_swapped = (a <= size[0] + 1 and b <= size[1] + 1 for a, b in ((width, height), (height, width)))
        return [swapped] if fits_swapped and not fits else best
    upright = width < height and any(0 <= height - a <= 1 and 0 <= width - b <= 1 for a, b in SIZES)
    return [*best, swapped] if upright else best


def find_unit(reading: Reading, columns: Sequence[np.ndarray], roles: dict[str, int], name: str) -> str:
    if unit := reading.options["time_unit"] or named_unit(name):
        if unit in _THOUSANDS and not reading.options["time_unit"] and _may_be_grouped(columns[roles["t"]]):
            readings = {_THOUSANDS[unit]: "The mark separates thousands", unit: "The mark is a decimal point"}
            ask(reading, columns, "the times may have thousands separators, as in 12,345", "time_unit", readings)
        return unit
    t, x, y = (columns[roles[axis]] for axis in "txy")
    count, stride = len(t), len(t) // 4096 + 1
    t, x, y = (column[::stride].astype(np.float64) for column in (t, x, y))
    t = t[np.isfinite(t)]
    span = float(np.ptp(t)) if len(t) else 0
    width, height = (int(np.fmax.reduce(side, initial=0).clip(0, MAX_SIDE)) + 1 for side in (x, y))
    units = _plausible_units(t, count, span, math.prod(smallest_fit(width, height))) if len(t) else ["us"]
    if columns[roles["t"]].dtype.itemsize <= 4 and units == ["us", "ns"]:  # 32 bits hold only seconds of nanoseconds
        units = ["us"]
    if len(units) > 1:
        lengths = {unit: format_duration(span * MICROSECONDS[unit], 3) for unit in units}
        readings = {unit: f"Times in {_NAMES[unit]}: {count:,} events take {lengths[unit]}" for unit in units}
        ask(
            reading,
            columns,
            f"the times may be in {' or '.join(map(_NAMES.__getitem__, units))}",
            "time_unit",
            readings,
        )
    reading.notes.add(f"The unit of time is not stated: it was read as {_NAMES[units[0]]}.")
    return units[0]


def _may_be_grouped(t: np.ndarray) -> bool:
    """Three decimals and no value of 1,000 or more: with a separator, 12.345 is 12,345."""
    if t.dtype.kind != "f" or not np.abs(t).max(initial=0) < 1000:
        return False
    thousandths = np.rint(t * 1e3)
    return bool((np.abs(t * 1e3 - thousandths) < 1e-6).all() and (thousandths % 10).any())


def _plausible_units(t: np.ndarray, count: int, span: float, pixels: int) -> list[str]:
    """By custom, whole numbers are microseconds and fractions seconds, unless the date or the event rate is absurd."""
    whole = (t == np.rint(t)).all()
    for unit, scale in MICROSECONDS.items():
        if 1e15 < t[0] * scale < 4e15 and (unit != "s" or not whole):  # a date from 2001 to 2096
            return [unit] if unit != "ms" or not whole else ["ms", "us", "ns"]
    usual, finer = ("us", ["ns"]) if whole else ("s", ["ms", "us"])
    seconds = span * MICROSECONDS[usual] / 1e6
    if count < 1000 or not span:
        return [usual] if whole or seconds < 100 else [usual, *finer]
    if whole and count / seconds > max(2e7, 500 * pixels):
        return ["ms", "us"]
    steps = np.sort(np.abs(np.diff(t)))
    seconds *= min(1, steps[len(steps) * 9 // 10] * len(steps) / span) or 1  # leaves out pauses and wraps of the clock
    rate = count / seconds
    in_thousandths = (np.abs(t * 1e3 - np.rint(t * 1e3)) < 1e-3).all()
    if whole:
        sparse = (rate < 2000 and seconds > 60) or (rate < 5000 and seconds > 10 and not (t % 1000).any())
    else:
        sparse = rate < 2000 and seconds > 10 if in_thousandths else rate < 20 and seconds > 60
    return [usual, *finer] if sparse else [usual]
