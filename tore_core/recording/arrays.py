"""Recordings from a caller's arrays."""

from __future__ import annotations  # so that help() is readable

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.recording.intake.intake import MAX_TIME, Intake, polarity_threshold
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size, check_size, smallest_fit


def from_arrays(
    *,
    t: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    p: ArrayLike,
    width: int | None = None,
    height: int | None = None,
    label: ArrayLike | None = None,
    frames: ArrayLike | None = None,
    frame_t: ArrayLike | None = None,
) -> Recording:
    """A recording of copies of the arrays. `t` is in microseconds, and `p` is 0/1, ±1, 1/2 or Boolean.

    Events out of order are sorted and those off the sensor are dropped, each with a note. With no `width` and
    `height`, the sensor is the smallest known one that holds the events.
    """
    given = {"t": t, "x": x, "y": y, "p": p} | ({} if label is None else {"label": label})
    columns = {name: _column(name, values) for name, values in given.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise ParameterError(f"The arrays must be of one length, but {lengths}.")
    sides: Any = width, height
    if guessed := width is None and height is None:
        sides = smallest_fit(*(int(columns[name].max(initial=0)) + 1 for name in "xy"))
    if not all(isinstance(np.asarray(side)[()], Real) for side in sides):
        raise ParameterError("width and height must be whole numbers of pixels.")
    intake = Intake(size := check_size(*sides))
    intake.clock.rule = "stored"  # arrays have no file order that a restart could be told from
    if guessed:
        intake.notes.add(f"No size was given, so the sensor is taken to be {size[0]}×{size[1]}.")
    if len(columns["t"]):
        threshold = polarity_threshold(columns["p"].min(), columns["p"].max())
        if threshold is None:
            raise ParameterError("p must be 0 and 1, −1 and 1, 1 and 2, or Boolean.")
        if threshold:
            intake.notes.add("Polarity is stored as 1 and 2, read as OFF and ON.")
        columns["p"] = columns["p"] > threshold
    intake.add(*columns.values())
    intake.settle(final=True)
    stored = intake.owned()
    return Recording(
        Events(*stored[:4]),
        *size,
        frames=Frames() if frames is None and frame_t is None else _frames(frames, frame_t, size),
        notes=intake.notes.sentences(),
        labels=None if label is None else stored[4],
    )


def _column(name: str, values: ArrayLike | None) -> np.ndarray:
    try:
        column = np.asarray(values)
    except ValueError:
        column = np.asarray(None)
    if column.ndim != 1 or column.dtype.kind not in "buif":
        raise ParameterError(f"{name} must be a one-dimensional array of numbers.")
    if column.dtype.kind == "f":
        column = column.astype(np.float64, copy=False)
        if not (column == np.rint(column)).all():
            if name in ("t", "frame_t"):
                raise ParameterError(f"{name} must be whole microseconds: for seconds, give ({name} * 1e6).round().")
            raise ParameterError(f"{name} must be whole numbers: round it first.")
    if column.dtype.kind in "uf" and column.itemsize == 8 and len(column) and np.abs(column).max() >= MAX_TIME:
        raise ParameterError(f"{name} holds a value that is too large.")
    return column


def _frames(frames: ArrayLike | None, frame_t: ArrayLike | None, size: Size) -> Frames:
    images, t = np.asarray(frames), _column("frame_t", frame_t).astype(np.int64)
    shape = (len(t), size[1], size[0])
    if images.shape not in (shape, (*shape, 3)) or images.dtype not in (np.uint8, np.uint16):
        raise ParameterError(f"frames must be uint8 or uint16 of shape {shape}, with a last axis of 3 for colour.")
    order = t.argsort(kind="stable")
    return Frames(images[order], t[order])
