"""Recordings from a caller's arrays."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.recording.intake.intake import MAX_TIME, Intake, polarity_threshold
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size, check_size


def from_arrays(
    *,
    t: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    p: ArrayLike,
    width: int,
    height: int,
    label: ArrayLike | None = None,
    frames: ArrayLike | None = None,
    frame_t: ArrayLike | None = None,
) -> Recording:
    """A recording of copies of the arrays. `t` is in microseconds, and `p` is 0/1, ±1, 1/2 or Boolean.

    Events out of order are sorted and those off the sensor are dropped, each with a note.
    """
    if not all(isinstance(np.asarray(side)[()], Real) for side in (width, height)):
        raise ParameterError("width and height must be whole numbers of pixels.")
    intake = Intake(size := check_size(width, height))
    intake.clock.rule = "stored"  # arrays have no file order that a restart could be told from
    given = {"t": t, "x": x, "y": y, "p": p} | ({} if label is None else {"label": label})
    columns = {name: _column(name, values) for name, values in given.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column):,}" for name, column in columns.items())
        raise ParameterError(f"The arrays must be of one length, but {lengths}.")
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
            unit = "microseconds" if name in ("t", "frame_t") else "numbers"
            raise ParameterError(f"{name} must be whole {unit}: convert and round it first.")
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
