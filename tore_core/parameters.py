"""Parameters, declared once: validation, `-p` options, sliders and help all come from these."""

import os
import re
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ParameterError
from tore_core.units import format_duration, parse_time


@dataclass(frozen=True)
class Parameter:
    name: str
    label: str
    default: Any
    help: str

    def check(self, value: Any) -> Any:
        """The value in its plain Python type, or a ParameterError."""
        raise NotImplementedError

    def parse(self, text: str) -> Any:
        return self.check(text.strip())

    def format(self, value: Any) -> str:
        return str(value)

    def _refusal(self, allowed: str, value: Any) -> ParameterError:
        return ParameterError(f"{self.label} must be {allowed}, not {value}.")


@dataclass(frozen=True)
class Number(Parameter):
    low: float
    high: float

    def check(self, value: Any) -> Any:
        if not self._in_range(value):
            raise self._refusal(f"a number from {self.low:g} to {self.high:g}", value)
        return float(value)

    def parse(self, text: str) -> Any:
        try:
            number = float(text)
        except ValueError:
            return self.check(repr(text))
        return self.check(int(number) if number.is_integer() else number)

    def format(self, value: Any) -> str:
        return f"{value:.12g}"

    def _in_range(self, value: Any) -> bool:
        number = type(value) is int or (isinstance(value, Real) and not isinstance(value, bool))  # the first is quicker
        return number and self.low <= float(value) <= self.high


@dataclass(frozen=True)
class Integer(Number):
    def check(self, value: Any) -> int:
        if not self._in_range(value) or value != int(value):
            raise self._refusal(f"a whole number from {self.low} to {self.high}", value)
        return int(value)


@dataclass(frozen=True)
class Duration(Number):
    """Whole microseconds. A slider covers only the useful part of the range."""

    low: float = 1
    high: float = 10**12
    slider: tuple[int, int] = (10, 10_000_000)

    def check(self, value: Any) -> int:
        if not self._in_range(value) or value != int(value):
            limits = f"from {self.format(self.low)} to {self.format(self.high)}"
            raise self._refusal(f"a whole number of microseconds {limits}", value)
        return int(value)

    def parse(self, text: str) -> int:
        return self.check(parse_time(text))

    def format(self, value: Any) -> str:
        return format_duration(value)


@dataclass(frozen=True)
class Choice(Parameter):
    choices: Mapping[str, str]  # value → what a menu shows

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in self.choices:
            raise self._refusal(f"one of {', '.join(self.choices)}", repr(value))
        return value.lower()


@dataclass(frozen=True)
class Switch(Parameter):
    def check(self, value: Any) -> bool:
        if not isinstance(value, int | np.bool_) or value not in (0, 1):
            raise self._refusal("true or false", repr(value))
        return bool(value)

    def parse(self, text: str) -> bool:
        words = {
            "true": True,
            "on": True,
            "yes": True,
            "1": True,
            "false": False,
            "off": False,
            "no": False,
            "0": False,
        }
        return self.check(words.get(text.strip().lower(), text))

    def format(self, value: Any) -> str:
        return str(value).lower()


@dataclass(frozen=True)
class Text(Parameter):
    """A name, which may be given as a whole number."""

    def check(self, value: Any) -> str:
        if not isinstance(value, str | int | np.integer | None) or isinstance(value, bool):
            raise self._refusal("a name or a number", repr(value))
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class File(Parameter):
    """A path as text, or None."""

    def check(self, value: Any) -> str | None:
        if value is not None and not isinstance(value, str | os.PathLike):
            raise self._refusal("a file's name", repr(value))
        return os.fsdecode(value) if value else None

    def format(self, value: Any) -> str:
        return value or ""


@dataclass(frozen=True)
class Rows(Parameter):
    """Any number of rows of whole numbers, as a tuple of tuples. In text, spaces or semicolons part them."""

    lowest: ClassVar[tuple[int, ...]]  # for each column
    pattern: ClassVar[str]  # one row as text
    columns: ClassVar[str]
    example: ClassVar[str]

    def check(self, value: Any) -> tuple[tuple[int, ...], ...]:
        if isinstance(value, str):
            return self.parse(value)
        try:
            rows = np.array(() if value is None else list(value))
        except (TypeError, ValueError):
            rows = np.array([None])
        if not len(rows):
            return ()
        rows = rows[None] if rows.ndim == 1 else rows
        numbers = rows.dtype.kind in "iuf" and rows.shape[1:] == (len(self.lowest),)
        if not (numbers and ((rows >= self.lowest) & (rows < 1 << 16) & (rows == rows.round())).all()):
            raise self._refusal(f"a list of {self.columns} in whole pixels", " ".join(reprlib.repr(value).split()))
        return tuple(map(tuple, rows.astype(np.int64).tolist()))

    def parse(self, text: str) -> tuple[tuple[int, ...], ...]:
        names, rows = re.findall(r"{(\d)}", self.pattern), []
        row = re.compile(re.sub(r"\\{\d\\}", r"([0-9]{1,9})", re.escape(self.pattern)))
        for word in re.sub(r"[;()]", " ", re.sub(r"\s*,\s*", ",", text.lower().replace("×", "x"))).split():
            if match := row.fullmatch(word):
                rows.append([int(number) for _, number in sorted(zip(names, match.groups(), strict=True))])
            elif word != ",":
                raise self._refusal(f"written as {self.example}", reprlib.repr(word))
        return self.check(rows)

    def format(self, value: Any) -> str:
        return " ".join(self.pattern.format(*row) for row in value)


@dataclass(frozen=True)
class Rectangles(Rows):
    lowest, columns = (0, 0, 1, 1), "(left, top, width, height)"
    pattern, example = "{2}x{3}+{0}+{1}", "WIDTHxHEIGHT+LEFT+TOP, such as 20x10+4+2, with spaces between them"


@dataclass(frozen=True)
class Pixels(Rows):
    lowest, columns = (0, 0), "(x, y)"
    pattern, example = "{0},{1}", "X,Y, such as 3,4, with spaces between them"


def find(parameters: Iterable[Parameter], name: str) -> Parameter:
    others: dict[str, None] = {}
    for parameter in parameters:
        if parameter.name == name:
            return parameter
        others[parameter.name] = None
    raise ParameterError(f"There is no parameter {name!r}: choose from {', '.join(others) or 'none'}.")


def resolve(parameters: tuple[Parameter, ...], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value: the given ones checked, the rest at their defaults."""
    checked = {name: find(parameters, name).check(value) for name, value in given.items()}
    return {parameter.name: parameter.default for parameter in parameters} | checked


def check_time(t: Any) -> int:
    """A moment on a recording's clock as a Python int."""
    if type(t) is int and abs(t) < 2**62:  # the test below is slow beside a small sensor's whole volume
        return t
    if isinstance(t, Real) and abs(float(t)) < 2**62 and t == int(t):  # type: ignore[call-overload]
        return int(t)  # type: ignore[call-overload]
    raise ParameterError(f"A time must be a whole number of microseconds, not {t!r}.")
