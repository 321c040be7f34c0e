"""The reading options, declared once for Python, the command and the window's dialog."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from tore_core.errors import ReadError
from tore_core.formats.registry import FORMATS
from tore_core.parameters import Choice, Integer, Parameter, Switch, find
from tore_core.recording.intake.clock import RULES
from tore_core.recording.sensors import Size, check_size

MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
POLARITY_RULES = {"positive": "ON is above 0", "odd": "ON is an odd value", "high": "ON is 128 or more"}
TABLE_OPTIONS = ("time_unit", "columns", "origin", "polarity", "pixel_steps")
_WHOLE = (int, Integral)  # the first is quicker to test for
_LENGTH = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)?([mun]?s)")


def microseconds_in(unit: str) -> float:
    """For a value of the `time_unit` option, such as `ms` or `10ms`; 0 for anything else."""
    match = _LENGTH.fullmatch(unit)
    return float(f"{float(match[1] or 1) * MICROSECONDS[match[2]]:.15g}") if match else 0


@dataclass(frozen=True)
class TimeUnit(Parameter):
    def check(self, value: Any) -> str:
        unit = re.sub("[µμ]", "u", "".join(str(value).lower().split()))
        if not 1e-6 <= microseconds_in(unit) <= 1e10:
            raise self._refusal("one of s, ms, us and ns, or a length such as 10ms", repr(value))
        return unit


@dataclass(frozen=True)
class Count(Integer):
    """A whole number that may be given as text, as the answer to a question is."""

    def check(self, value: Any) -> int:
        return super().check(int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value) else value)


@dataclass(frozen=True)
class SensorSize(Parameter):
    def check(self, value: Any) -> Size:
        if isinstance(value, str) and (match := re.fullmatch(r"\s*(\d{1,9})\s*[xX×,]\s*(\d{1,9})\s*", value)):
            return check_size(int(match[1]), int(match[2]))
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, (tuple, list)) and len(value) == 2 and all(map(isinstance, value, (_WHOLE, _WHOLE))):
            return check_size(*value)
        raise self._refusal("a width and a height, as in 346x260", repr(value))

    def format(self, value: Any) -> str:
        return f"{value[0]}x{value[1]}"


@dataclass(frozen=True)
class Stream(Parameter):
    def check(self, value: Any) -> str:
        if not isinstance(value, str | Integral):
            raise self._refusal("a number or a name", repr(value))
        return str(value)


@dataclass(frozen=True)
class ColumnOrder(Parameter):
    def check(self, value: Any) -> str:
        order = re.sub(r"[\s,]", "", str(value).lower())
        if sorted(order.replace("_", "")) not in (sorted("txyp"), sorted("txy")):
            raise self._refusal("t, x, y and any p in the file's order, with _ for a column to skip", repr(value))
        return order


@dataclass(frozen=True)
class Word(Choice):
    """A choice that Python callers may give as a number, or with a µ."""

    def check(self, value: Any) -> str:
        return super().check(re.sub("[µμ]", "u", str(value)))


# None, the default of most, means "as the file says, or worked out from it".
OPTIONS: tuple[Parameter, ...] = (
    SensorSize("size", "Sensor size", None, "the sensor's width and height before any turn, as in 346x260"),
    Stream(
        "stream",
        "Stream",
        None,
        "which camera or table of the file, by name or by number from 0; where several can be used, also a list such "
        "as left,right, or all",
    ),
    Word("format", "Format", None, "the format, if it is not recognised", {one.name: one.title for one in FORMATS}),
    TimeUnit("time_unit", "Time unit", None, "the unit of a table's times: s, ms, us, ns or a length such as 10ms"),
    ColumnOrder(
        "columns", "Columns", None, "a table's column order, as in xypt; _ skips a column, and with no p all are ON"
    ),
    Word("origin", "First pixel", None, "whether a table counts pixels from 0 or 1", {"0": "0", "1": "1 (MATLAB)"}),
    Word("clock", "Steps back in time", None, "what a step back in time means", RULES),
    Word("evt", "EVT version", None, "the encoding of a RAW file", {one: f"EVT{one}" for one in ("2", "2.1", "3")}),
    Word("polarity", "Polarity", None, "which of a table's polarities are ON, if it has many values", POLARITY_RULES),
    Count("pixel_steps", "Steps per pixel", None, "how many steps of a table's x and y make one pixel", 1, 65536),
    Switch("flip_x", "Flip left and right", False, "mirror left and right"),
    Switch("flip_y", "Flip top and bottom", False, "mirror top and bottom"),
    Word("rotate", "Rotate", "0", "turn clockwise, after any flip", {str(a): f"{a}°" for a in (0, 90, 180, 270)}),
    Switch("invert", "Invert polarity", False, "exchange ON and OFF"),
)

_DEFAULTS = {option.name: option.default for option in OPTIONS}


def check_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option's value."""
    values = _DEFAULTS.copy()
    for name, value in given.items():
        if name not in values or value is not values[name]:
            option = find(OPTIONS, name)
            values[name] = option.default if value is None else option.check(value)
    return values


class AmbiguousError(ReadError):
    """A table with more than one plausible reading.

    `preview` is its first rows as text, and each of `candidates` a description with the options that choose it.
    """

    def __init__(self, message: str, preview: str = "", candidates: tuple[tuple[str, dict[str, Any]], ...] = ()):
        super().__init__(message)
        self.preview = preview
        self.candidates = candidates
