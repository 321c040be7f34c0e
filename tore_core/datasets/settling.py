"""Settles the sensor's size, the first pixel and the unit of time once for all the files of a data set.

The outcome is the reading options for those files whose own guess differs. It does not depend on the files' order.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

from tore_core.errors import ToreError
from tore_core.formats.guesses import Guess, collecting
from tore_core.formats.opening import skim
from tore_core.formats.options import MICROSECONDS
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size, smallest_fit

File = TypeVar("File")
Options = dict[str, Any]

_MANY_ROWS = 1000  # fewer say little of the first pixel or of the event rate
_CUSTOMARY_UNITS = ("us", "s")  # what a table is taken to hold when nothing speaks against it


def shared_options(paths: Iterable[Path], notes: list[str], **options: Any) -> dict[Path, Options]:
    """For each file, `options` with whatever the others settle for it. They may hold `filters`, for `open_recording`.

    Cut-outs keep their size, so that a model sees each the same in a data set as alone.
    """
    files, reading = dict.fromkeys(paths), {name: value for name, value in options.items() if name != "filters"}
    settled = settle({path: survey(path, reading) for path in files}, pad_cut_outs=False) if len(files) > 1 else {}
    notes += describe(settled)
    return {path: options | settled.get(path, {}) for path in files}


def name_within(data: Path, recording: Recording) -> str:
    """What tells a recording from the others of the data set `data`, some of which may have the same name."""
    path = recording.source.path
    if path is None or not data.is_dir():
        return recording.source.name
    relative = Path(os.path.relpath(path, data))
    named = relative if relative.name == recording.source.name else relative.parent  # a bag goes by its folder
    return named.as_posix() if named.name else recording.source.name


def survey(path: str | os.PathLike, options: Options) -> Guess:
    """A file that cannot be read has no say. Whoever goes on to read it reports why."""
    with collecting() as guesses:
        try:
            skim(Path(path), **options)
        except ToreError as error:
            units = [choice.get("time_unit") for _, choice in getattr(error, "candidates", ())]
            if guesses and guesses[-1].length and units and set(units) <= MICROSECONDS.keys():
                return guesses[-1]._replace(doubts=" ".join(units))
            return Guess()
    return guesses[-1] if guesses else Guess()


def settle(guesses: Mapping[File, Guess], pad_cut_outs: bool = True) -> dict[File, Options]:
    settled: dict[File, Options] = defaultdict(dict)
    origins: dict[File, int] = {}
    for tables in _groups(guesses, lambda guess: guess.layout):
        origins |= _origins(tables)
        for file, unit in _units(tables).items():
            settled[file]["time_unit"] = unit
    sizes: dict[File, Size] = {}
    for family in _groups(guesses, lambda guess: guess.family):
        if not all(guess.cut_out for guess in family.values()):
            sizes |= dict.fromkeys(family, _size(family, origins))
        elif pad_cut_outs:
            widths, heights = zip(*((guess.width, guess.height) for guess in family.values()), strict=True)
            sizes |= dict.fromkeys(family, (max(widths), max(heights)))
    for file, guess in guesses.items():
        size, origin = sizes.get(file, (guess.width, guess.height)), origins.get(file, guess.origin)
        if guess.origin and (guess.right >= size[0] or guess.bottom >= size[1]):
            origin = guess.origin  # counted from 0, its events would not fit
        if size != (guess.width, guess.height):
            settled[file]["size"] = size
        if origin is not None and (origin != guess.origin or "size" in settled.get(file, ())):
            settled[file]["origin"] = origin  # which a size would otherwise sway
    return dict(settled)


def describe(settled: Mapping[Any, Options]) -> list[str]:
    wording: dict[str, Callable[[Any], str]] = {
        "size": lambda size: f"a {size[0]}×{size[1]} sensor",
        "origin": lambda origin: f"pixels counted from {origin}",
        "time_unit": lambda unit: f"times in {unit}",
    }
    counts = Counter(wording[name](value) for options in settled.values() for name, value in options.items())
    return [f"Files read with {what}, like the rest of the data set: {n:,}." for what, n in sorted(counts.items())]


def _groups(guesses: Mapping[File, Guess], key: Callable[[Guess], str]) -> Iterator[dict[File, Guess]]:
    groups: dict[str, dict[File, Guess]] = defaultdict(dict)
    for file, guess in guesses.items():
        groups[key(guess)][file] = guess
    return (group for name, group in groups.items() if name and len(group) > 1)


def _origins(tables: dict[File, Guess]) -> dict[File, int]:
    """One 0 anywhere shows that all count from 0. With none, the signs of counting from 1 add up over the files."""
    guessed = {file: guess for file, guess in tables.items() if guess.origin is not None}
    if not guessed:
        return {}
    left, top = min(guess.least_x for guess in guessed.values()), min(guess.least_y for guess in guessed.values())
    from_one = left == top == 1 and sum(guess.rows for guess in guessed.values()) >= _MANY_ROWS
    telling = from_one or any(guess.origin for guess in guessed.values())
    return dict.fromkeys(guessed, int(min(left, top) >= 1 and telling))


def _size(family: dict[File, Guess], origins: dict[File, int]) -> Size:
    """The least of the files' own guesses that holds every event, or else the least known sensor that does."""
    shifts = {file: max(origins.get(file, 0) - (guess.origin or 0), 0) for file, guess in family.items()}
    right = max(guess.right - shifts[file] for file, guess in family.items())
    bottom = max(guess.bottom - shifts[file] for file, guess in family.items())
    own = {(guess.width, guess.height) for file, guess in family.items() if not shifts[file]}
    fitting = [size for size in own if size[0] >= right and size[1] >= bottom]
    return min(fitting, key=lambda size: (math.prod(size), size), default=smallest_fit(right, bottom))


def _units(tables: dict[File, Guess]) -> dict[File, str]:
    """The unit that the tables with enough rows show, for those that went by custom or could not decide.

    It is not forced on a table whose length it would take further from theirs: that is another kind of recording.
    """
    witnesses = [guess for guess in tables.values() if guess.unit and guess.rows >= _MANY_ROWS and guess.length > 0]
    votes = Counter(guess.unit for guess in witnesses)
    proven = [unit for unit, count in votes.items() if unit not in _CUSTOMARY_UNITS and 4 * count >= len(witnesses)]
    if len(leading := proven or list(votes)) != 1:
        return {}
    unit, usual = leading[0], median(guess.length for guess in witnesses if guess.unit == leading[0])
    convincing = proven or 4 * sum(bool(guess.doubts) for guess in tables.values()) <= len(witnesses)

    def follows(guess: Guess) -> bool:
        if guess.doubts:
            return bool(convincing) and unit in guess.doubts.split()
        if guess.unit == unit or guess.unit not in _CUSTOMARY_UNITS or not guess.length > 0:
            return False
        ratio = guess.length / usual
        return abs(math.log(ratio)) < abs(math.log(ratio * MICROSECONDS[guess.unit] / MICROSECONDS[unit]))

    return {file: unit for file, guess in tables.items() if follows(guess)}
