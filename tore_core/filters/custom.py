"""Runs a user's filter. Kernels check no bounds, so nothing that it returns goes on unchecked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ParameterError, ToreError
from tore_core.filters.base import Filter
from tore_core.parameters import File
from tore_core.plugins import check_declared, reason
from tore_core.recording.events import DTYPES, Events, Run
from tore_core.recording.filtered import Filtered, cache_after
from tore_core.recording.moved import Move, MovedImages
from tore_core.recording.reach import EVERYTHING, Reach
from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE, Recording

_BLOCK = 1 << 20  # positions that are judged together, when only every so many are wanted


def accept(kind: Any) -> Filter:
    check_declared(kind, Filter)
    if kind.apply is not Filter.apply or (kind.keep is Filter.keep and kind.move is Filter.move):
        raise TypeError("it must declare keep or move, and not apply")
    if {"recording", "name"} & {parameter.name for parameter in kind.parameters}:
        raise ValueError("no parameter may be called recording or name, as those of tc.filter are")
    declared = kind()
    declared.check({parameter.name: parameter.default for parameter in kind.parameters})
    return declared


class CustomFiltered(Filtered):
    def __init__(self, parent: Recording, kind: type[Filter], values: dict[str, Any]) -> None:
        files = [values[each.name] for each in kind.parameters if isinstance(each, File)]
        key = kind, repr(values), *map(file_digest, filter(None, files))
        super().__init__(parent, cache_after(parent, key))
        self._made_from = kind, values
        self._filter = own = kind()
        self.may_move = kind.move is not Filter.move
        own.values, own.width, own.height = dict(values), parent.width, parent.height
        with _blaming(own):
            size, self._back = tuple(own.new_size()), own.look_back()
        if not (len(size) == 2 and all(_whole(side, 1, MAX_SIDE) for side in size)) or np.prod(size) > MAX_PIXELS:
            _refuse(own, f"gave the size {size}, where a width and a height from 1 to {MAX_SIDE} are needed")
        if not _whole(self._back, 0, EVERYTHING.back):
            _refuse(own, f"looks back {self._back!r}, where a whole number of microseconds is needed")
        self.width, self.height, self._back = int(size[0]), int(size[1]), int(self._back)
        self.move = _OwnMove(key, (self.width, self.height), own)
        self.frames = replace(parent.frames, images=MovedImages(parent.frames.images, (self.move,)))
        thinned = parent.thinned or kind.keep is not Filter.keep
        vars(self).update(reach=parent.reach + Reach(self._back), thinned=thinned)

    def __reduce__(self) -> tuple:
        return CustomFiltered, (self.parent, *self._made_from)

    def run(self, first: int, last: int, step: int = 1) -> Run:
        run = self.parent.run(first, last, step)
        if len(run.events):
            run = run.select(self._keeps_with_history(run) if self._back else self._keeps(run.events))
        if len(run.events) and self.may_move:
            run = replace(run, events=self.move.events(run.events))
        return run

    def preview(self, start: int | None = None, end: int | None = None) -> Recording:
        return super().preview(None if start is None else start - self._back, end)

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        return super().is_exact(None if start is None else start - self._back, end)

    def prepare(self, t: int, back: int = 0) -> bool:
        return super().prepare(t, back + self._back)

    def judge(self, first: int, last: int, deadline: float) -> bool:
        return super().judge(self._history(first), last, deadline)

    def _on(self, parent: Recording) -> Recording:
        return CustomFiltered(parent, *self._made_from)

    def _history(self, position: int) -> int:
        if not (self._back and self.dropped <= position < self.stop):
            return position
        return self.position(self.time_at(position) - self._back)

    def _keeps_with_history(self, run: Run) -> np.ndarray:
        (start, stop, step), masks = (run.span.start, run.span.stop, run.span.step), []
        size = step * max(_BLOCK // step, 1)
        for first in range(start, stop, size):
            last = range(first, min(first + size, stop), step)[-1] + 1
            if len((wanted := self.parent.run(first, last, step)).events):
                every = self.parent.run(self._history(first), last)
                masks.append(self._keeps(every.events)[every.indices(wanted.positions)])
        return np.concatenate(masks)

    def _keeps(self, events: Events) -> np.ndarray:
        with _blaming(self._filter):
            mask = np.asarray(self._filter.keep(events.read_only()))
        if mask.dtype != np.bool_ or mask.shape != (len(events),):
            _refuse(self._filter, "did not return one true or false for each event from keep")
        return mask.view(np.uint8) != 0  # a copy, in which true is 1


@dataclass(frozen=True)
class _OwnMove(Move):
    key: tuple
    size: tuple[int, int]
    filter: Filter = field(compare=False)

    def new_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return self.size

    def place(self, x: np.ndarray, y: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Going by what it does to ON events."""
        moved = self.events(Events(np.zeros(x.size, np.int64), x.ravel(), y.ravel(), np.ones(x.size, np.uint8)))
        return moved.x.reshape(x.shape), moved.y.reshape(y.shape)

    def events(self, events: Events) -> Events:
        with _blaming(own := self.filter):
            moved = own.move(events.read_only())
            if not isinstance(moved, Events):
                _refuse(own, f"returned {type(moved).__name__} from move, and not tore_core.Events")
            t, *columns = np.asarray(moved.t), *map(np.array, moved.columns[1:])  # it may use its arrays again
        if any(column.shape != (len(events),) for column in (t, *columns)):
            _refuse(own, "changed the number of events in move, which only keep may do")
        if not np.array_equal(t, events.t):
            _refuse(own, "changed the events' times or their order")
        for name, column, limit in zip("xyp", columns, (*self.size, 2), strict=True):
            if column.dtype.kind not in "iub":
                _refuse(own, f"returned {name} as {column.dtype}, and not as whole numbers")
            if (low := int(column.min())) < 0 or (high := int(column.max())) >= limit:
                _refuse(own, f"gave an event {name} = {low if low < 0 else high}, outside 0 to {limit - 1}")
        typed = (column.astype(DTYPES[name], copy=False) for name, column in zip("xyp", columns, strict=True))
        return Events(events.t, *typed).read_only()

    def image(self, image: np.ndarray) -> np.ndarray:
        with _blaming(self.filter):
            new = np.asarray(self.filter.frame(np.array(image)))
        if new.dtype != image.dtype or new.shape != (*self.size[::-1], *image.shape[2:]):
            _refuse(self.filter, f"did not return a {self.size[0]}×{self.size[1]} image of {image.dtype} from frame")
        return new


def _whole(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and low <= int(value) <= high


def _refuse(own: Filter, fault: str) -> NoReturn:
    raise ParameterError(f"The filter {own.name} {fault}: correct it or leave it out.")


@contextmanager
def _blaming(own: Filter) -> Iterator[None]:
    try:
        yield
    except ToreError:
        raise
    except (Exception, SystemExit) as error:  # another's code can fail in any way
        fault = f"{type(error).__name__}: {reason(error)}"
        raise ParameterError(f"The filter {own.name} failed ({fault}): correct it or leave it out.") from error
