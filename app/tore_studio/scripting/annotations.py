"""A script's own images, points and boxes over time, as the results that panels draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.inference.results import Boxes, Image, Points, Result
from tore_core.parameters import Duration, check_time

_DURATION = Duration("duration", "The duration", 1, "")
Limits = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Computed:
    """From a function of time, which may give None for nothing."""

    function: Callable[[int], Any]
    convert: Callable[[Any], Result]

    def at(self, t: int) -> Result | None:
        return None if (value := self.function(t)) is None else self.convert(value)


@dataclass(frozen=True, eq=False)
class Timed:
    """Entries are shown from their time: for `duration`, or else until the next time that has any."""

    times: np.ndarray  # sorted
    result: Callable[[int, int], Result]  # of the entries [first, last)
    duration: int | None

    def at(self, t: int) -> Result | None:
        if not (last := int(self.times.searchsorted(t, "right"))):
            return None
        since = self.times[last - 1] if self.duration is None else t - self.duration + 1
        first = int(self.times.searchsorted(since))
        return self.result(first, last) if first < last else None


def images(values: Any, t: Any, duration: int | None, limits: Limits | None) -> Computed | Timed:
    if limits is not None and not ((ends := _numbers(limits, "The limits")).shape == (2,) and ends[0] < ends[1]):
        raise ParameterError(f"The limits must be a low value and a higher one, not {limits!r}.")
    if callable(values) or t is None:
        return _untimed(values, t, duration, lambda value: _image(value, limits))
    stack = _numbers(values, "The images")
    stack = stack[None] if np.ndim(t) == 0 else stack
    times, order = _times(t, len(stack) if stack.ndim else 0, "image")
    if len(stack):
        limits = limits or _limits(stack, stack.ndim == 4)  # one scale for all, so that they can be compared
        _image(stack[0], limits)
    return Timed(times, lambda _, last: _image(stack[order[last - 1]], limits), _duration(duration))


def points(xy: Any, t: Any, duration: int | None) -> Computed | Timed:
    def rows(value: Any) -> np.ndarray:
        return _rows(value, "Points", ("x", "y"))

    if callable(xy) or t is None:
        return _untimed(xy, t, duration, lambda value: Points(xy=rows(value)))
    return _timed_rows(xy, t, duration, rows, lambda chosen, _: Points(xy=chosen))[0]


def boxes(given: Any, t: Any, duration: int | None, labels: Sequence[Any] | None) -> Computed | Timed:
    def rows(value: Any) -> np.ndarray:
        found = _rows(value, "Boxes", ("left", "top", "width", "height"))
        if (found[:, 2:] < 0).any():
            raise ParameterError("A box is its left, top, width and height, and the last two cannot be negative.")
        return found

    def result(chosen: np.ndarray, indices: Any) -> Boxes:
        return Boxes(boxes=chosen, labels=tuple(names[index] for index in indices) if names else ())

    def check_count(count: int) -> None:
        if names and len(names) != count:
            raise ParameterError(f"Give one label for each of the {count:,} boxes, not {len(names):,}.")

    def whole(value: Any) -> Boxes:
        check_count(len(found := rows(value)))
        return result(found, range(len(found)))

    names = [] if labels is None else [labels] if isinstance(labels, str) else [str(each) for each in labels]
    if callable(given) or t is None:
        return _untimed(given, t, duration, whole)
    timed, count = _timed_rows(given, t, duration, rows, result)
    check_count(count)
    return timed


def _untimed(value: Any, t: Any, duration: int | None, convert: Callable[[Any], Result]) -> Computed:
    if t is not None or duration is not None:
        raise ParameterError("Times go with arrays, not with a function, and a duration needs times.")
    if callable(value):
        return Computed(value, convert)
    result = convert(value)
    return Computed(lambda _: result, lambda same: same)


def _timed_rows(
    given: Any, t: Any, duration: int | None, rows: Callable[[Any], np.ndarray], result: Callable[..., Result]
) -> tuple[Timed, int]:
    """From one row for each time, or one array of rows for each; with the number of rows."""
    given = [given] if np.ndim(t) == 0 else given
    if isinstance(given, list | tuple) or np.ndim(given) == 3:
        groups = [rows(each) for each in given]
        table, counts = np.concatenate([rows([]), *groups]), np.array([len(each) for each in groups], np.int64)
    else:
        table = rows(given)
        counts = np.ones(len(table), np.int64)
    times, order = _times(t, len(counts), "row or array of rows")
    edges = np.concatenate([[0], counts[order].cumsum()])
    indices = np.arange(len(table)) + np.repeat((counts.cumsum() - counts)[order] - edges[:-1], counts[order])

    def between(first: int, last: int) -> Result:
        chosen = indices[edges[first] : edges[last]]
        return result(table[chosen], chosen)

    return Timed(times, between, _duration(duration)), len(table)


def _times(t: Any, count: int, what: str) -> tuple[np.ndarray, np.ndarray]:
    """Sorted, and the order that sorts them."""
    times = np.atleast_1d(_numbers(t, "The times"))
    if times.shape != (count,):
        raise ParameterError(f"Give one time for each {what}: there are {count:,} of those and {times.size:,} times.")
    with np.errstate(invalid="ignore"):
        whole = times.astype(np.int64)
    for wrong in times[whole != times][:1].tolist():
        check_time(wrong)
    order = np.argsort(whole, kind="stable")
    return whole[order], order


def _duration(duration: int | None) -> int | None:
    return None if duration is None else _DURATION.check(duration)


def _numbers(value: Any, what: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ParameterError(f"{what} must be an array of numbers ({error}).") from error
    if array.dtype.kind not in "biuf":
        raise ParameterError(f"{what} must be an array of numbers, not of {array.dtype}.")
    return array


def _rows(value: Any, what: str, columns: tuple[str, ...]) -> np.ndarray:
    array = _numbers(value, what)
    if array.size and (array.ndim not in (1, 2) or array.shape[-1] != len(columns)):
        raise ParameterError(f"{what} must be N×{len(columns)} ({', '.join(columns)}), not of shape {array.shape}.")
    return array.reshape(-1, len(columns)).astype(np.float64)


def _image(value: Any, limits: Limits | None) -> Image:
    array = _numbers(value, "An image")
    if not array.size or not (array.ndim == 2 or array.shape[2:] == (3,)):
        raise ParameterError(f"An image must be H×W or H×W×3, not of shape {array.shape}: for several, give times.")
    low, high = limits or _limits(array, array.ndim == 3)
    return Image(values=(array.astype(np.float32) - low) / (high - low))


def _limits(array: np.ndarray, colour: bool) -> Limits:
    """0 to 1, widened to hold the values."""
    if colour and array.dtype == np.uint8:
        return 0, 255
    finite = np.isfinite(array) if array.dtype.kind == "f" else True
    return float(array.min(initial=0, where=finite)), float(array.max(initial=1, where=finite))
