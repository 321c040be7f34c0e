"""Frames' times, from a list or from the images' names, still in the unit in which they were written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from tore_core.digests import fingerprint
from tore_core.errors import ReadError
from tore_core.formats.footage.images import NUMBER
from tore_core.formats.footage.places import IMAGE_SUFFIXES
from tore_core.recording.notes import printable

_MOST_BYTES = 1 << 26
_LEAST_STEP_IN_NAMES = 1000  # whole numbers that are closer may count frames
_VALUE = re.compile(r"[+-]?(?:[0-9]{1,24}\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?")
_DATE = re.compile(r"20[0-3]\d[01]\d[0-3]\d([0-2]\d[0-5]\d[0-5]\d\d*)?")
_UNITS = {
    "ns": r"ns|nsecs?|nanosec\w*",
    "us": r"[uµμ]s|usecs?|microsec\w*",
    "ms": r"ms|msecs?|millisec\w*",
    "s": r"s|secs?|seconds?",
}
Column = Sequence[Decimal]


@dataclass(frozen=True, eq=False)
class TimeList:
    owner: str  # for messages
    starts: Column
    ends: Column | None = None  # of the exposures
    names: Sequence[str] = ()  # of the images, if it gives them
    unit: str | None = None  # if it states one

    def __len__(self) -> int:
        return len(self.starts)

    def microseconds(self, scale: Decimal) -> tuple[np.ndarray, np.ndarray | None]:
        """The middle of each exposure, and its length."""
        if abs(self.starts[0] * scale) > 2**60 or abs((self.ends or self.starts)[-1] * scale) > 2**60:
            raise ReadError(f"The times in {self.owner} are too large for that unit: choose another time_unit.")
        starts = np.array([round(each * scale) for each in self.starts], np.int64)
        if self.ends is None:
            return starts, None
        exposure = np.array([round(each * scale) for each in self.ends], np.int64) - starts
        return starts + exposure // 2, exposure


def read_list(path: Path) -> TimeList:
    return _read(path, fingerprint(path))


@lru_cache(maxsize=4)
def _read(path: Path, _: str) -> TimeList:
    owner, heading, rows, names = printable(path.name), [], list[list[Decimal]](), list[str]()
    for number, line in enumerate(_text(path).splitlines(), 1):
        values, name = ([], "") if line.lstrip().startswith(("#", "%")) else _fields(line)
        if values and (not rows or (len(values), bool(name)) == (len(rows[0]), bool(names[0]))):
            rows.append(values)
            names.append(name)
        elif not rows:
            heading.append(line)
        elif line.strip(" \t,;") and not line.lstrip().startswith(("#", "%")):
            raise ReadError(f"Line {number:,} of {owner} is not a time like those before it: correct or remove it.")
    if not rows:
        raise ReadError(f"{owner} holds no times: give a list with one line for each frame.")
    columns = list(zip(*rows, strict=True))
    title = "".join(heading[-1:]).strip("#% ")
    titles = re.split("[,;\t]", title) if re.search("[,;\t]", title) else title.split()
    place = next((n for n, each in enumerate(columns) if len(set(each)) > 1 and not _counts(each)), len(columns) - 1)
    if names[0]:
        order = sorted(range(len(rows)), key=columns[place].__getitem__)
        columns, names = [tuple(each[n] for n in order) for each in columns], [names[n] for n in order]
    starts, ends = columns[place], next(iter(columns[place + 1 :]), None)
    if (back := next((n for n, (a, b) in enumerate(pairwise(starts), 2) if b < a), None)) is not None:
        raise ReadError(f"The time of frame {back:,} in {owner} is before that of the one above it: correct the list.")
    unit = _unit(titles[place] if len(titles) == len(columns) > 1 else " ".join(heading))
    return TimeList(owner, starts, ends if ends and _close(starts, ends) else None, names if names[0] else (), unit)


def folders_named(path: Path) -> list[Path]:
    """Those of the images that a list names."""
    try:
        return list(_folders(read_list(path), path.parent))
    except ReadError:
        return []


@lru_cache(maxsize=4)
def _folders(times: TimeList, beside: Path) -> tuple[Path, ...]:
    return tuple(beside / each for each in dict.fromkeys(name.rpartition("/")[0] for name in times.names))


def times_in_names(names: Sequence[str], has_unit: bool) -> TimeList | None:
    """The number in them that grows as a time does, if there is one."""
    parts = [NUMBER.split(name.rpartition(".")[0]) for name in names]
    if len({len(each) for each in parts}) > 1:
        return None
    for place in range(len(parts[0]) - 2, 0, -2):
        column, unit = [Decimal(each[place]) for each in parts], _unit(parts[0][place + 1])
        steps = sorted(b - a for a, b in pairwise(column))
        if not steps or steps[0] <= 0 or _DATE.fullmatch(parts[0][place]):
            continue
        fractional = any("." in each[place] for each in parts)
        if unit or fractional or steps[len(steps) // 2] >= (2 if has_unit else _LEAST_STEP_IN_NAMES):
            return TimeList("the images' names", column, unit=unit)
    return None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    if len(data) > _MOST_BYTES:
        raise ReadError(f"{path.name} is too long for a list of frames: give one with a line for each frame.")
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def _fields(line: str) -> tuple[list[Decimal], str]:
    """A line's numbers, and the name of an image before or after them."""
    if ";" in line or "\t" in line:
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)  # decimal commas
    words = list(re.finditer(r"""[^\s,;"']+""", line))
    others = [word for word in words if not _VALUE.fullmatch(word[0])]
    last = next((word for word in others if word[0].lower().endswith(IMAGE_SUFFIXES)), None)
    if last is None:
        return [Decimal(word[0]) for word in words if not others], ""
    first = others[0].start()
    values = [Decimal(word[0]) for word in words if word not in others and not first <= word.start() < last.end()]
    return values, line[first : last.end()].replace("\\", "/")


def _counts(column: Column) -> bool:
    """As frames' numbers do, of which a few may be left out."""
    steps = sorted(b - a for a, b in pairwise(column))
    return steps[len(steps) // 2] == 1 and steps[0] > 0 and not any(step % 1 for step in steps)


def _close(starts: Column, ends: Column) -> bool:
    """Whether each exposure would end after it began, and not long after the next one does."""
    period = (starts[-1] - starts[0]) / max(len(starts) - 1, 1)
    return all(0 <= end - start <= 2 * period for start, end in zip(starts, ends, strict=True))


def _unit(text: str) -> str | None:
    """The only one that it names."""
    words = re.findall(r"[a-zµμ']+", text.lower())
    found = [unit for unit, pattern in _UNITS.items() if any(re.fullmatch(pattern, word) for word in words)]
    return found[0] if len(found) == 1 else None
