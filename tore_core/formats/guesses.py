"""What reading a file had to guess, which a data set then settles once for all of its files."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np

from tore_core.recording.recording import MAX_SIDE


class Guess(NamedTuple):
    """Plain values only, as a batch keeps it as JSON. The defaults are those of a file that leaves nothing open."""

    family: str = ""  # files of one family that state no size share one
    width: int = 0  # of the sensor, before any turn
    height: int = 0
    right: int = 0  # the least size that holds the events
    bottom: int = 0
    cut_out: bool = False  # from a larger picture, and as large as its events reach
    layout: str = ""  # tables of one layout share their first pixel and their unit of time
    rows: int = 0
    origin: int | None = None  # None unless it was guessed
    least_x: int = 0  # as stored
    least_y: int = 0
    unit: str = ""
    length: float = 0  # of the first rows, in that unit; 0 unless the unit was guessed
    doubts: str = ""  # the units between which the file could not decide, with spaces between


NOTHING = Guess()
_collected: ContextVar[list[Guess] | None] = ContextVar("guesses", default=None)


@contextmanager
def collecting() -> Iterator[list[Guess]]:
    """The guesses for the files that this thread reads meanwhile, which saves reading them a second time."""
    guesses: list[Guess] = []
    token = _collected.set(guesses)
    try:
        yield guesses
    finally:
        _collected.reset(token)


def report(guess: Callable[[], Guess]) -> None:
    """Hand over what a reading has guessed, if anything is collecting it."""
    if (guesses := _collected.get()) is not None:
        guesses.append(guess())


def of_first_rows(names: Sequence[str], t: np.ndarray, unit_known: bool) -> Guess:
    """A table's guess so far. Dates tell their own unit."""
    first, last = float(t[0]), float(t[-1])
    dated = any(1e15 < last * scale < 4e15 for scale in (1e6, 1, 1e-3))
    guessed = math.isfinite(last - first) and not (unit_known or dated)
    return Guess(layout=ascii((tuple(names), t.dtype.kind)), length=abs(last - first) if guessed else 0)


def with_rows(guess: Guess, x: np.ndarray, y: np.ndarray, origin: int) -> Guess:
    """A table's guess after more rows, where its first pixel is not known. Any below that pixel are strays."""
    if _collected.get() is None or (guess.origin == origin and guess.least_x == guess.least_y == origin):
        return guess
    earlier = (MAX_SIDE, MAX_SIDE) if guess.origin is None else (guess.least_x, guess.least_y)
    left, top = (int(max(min(least, side.min().item()), origin)) for least, side in zip(earlier, (x, y), strict=True))
    return guess._replace(origin=origin, least_x=left, least_y=top)
