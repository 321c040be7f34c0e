"""The numbers behind the timeline's lanes, as columns. Times are microseconds on the recording's clock."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.analysis.region import Region
from tore_core.analysis.tracks import counted_rates, within
from tore_core.errors import ParameterError
from tore_core.export import moments
from tore_core.export.measurements import Rows
from tore_core.export.moments import Progress, Step
from tore_core.inference.results import Classes, Result, Skeleton
from tore_core.inference.runner import Model, check_model_runs
from tore_core.inference.skeleton import HEAD, JOINTS
from tore_core.parameters import check_time
from tore_core.recording.recording import Recording, check_recording
from tore_core.tasks.table import TASKS

RATE_STEP, MODEL_STEP = 1_000, 40_000  # µs
_TRACKED = ("head", "handL", "handR", "footL", "footR")
_ROWS_AT_ONCE = 1 << 16

Columns = dict[str, np.ndarray]
Read = Callable[[Any], dict[str, float]]  # named numbers, from a model's result


def _joints(axis: int, result: Skeleton) -> dict[str, float]:
    """Of several people, only their heads."""
    if result.people is not None:
        return {f"person {number}": float(joints[HEAD, axis]) for number, joints in sorted(result.people.items())}
    return {name: float(result.joints[JOINTS.index(name), axis]) for name in _TRACKED}


def own_curves(result: Result) -> dict[str, float]:
    return result.curves()


def _own_task(model: str | os.PathLike | None) -> str:
    if model is None:
        raise ParameterError("The lane model shows a network of your own: name its .onnx file as the model.")
    if (task := Model(Path(model)).card.task) not in OWN_TASKS:
        raise ParameterError(f"{Path(model).name} is for {task}, which has no lane.")
    return task


def _imu(column: str, recording: Recording) -> Columns:
    return {"t": recording.imu.t} | dict(zip("xyz", getattr(recording.imu, column).T, strict=True))


def _triggers(recording: Recording) -> Columns:
    triggers = recording.triggers
    return {"t": triggers.t, "channel": triggers.channel, "rising": triggers.rising.astype(np.uint8)}


def _frames(recording: Recording) -> Columns:
    frames = recording.frames
    stated = {} if frames.exposure is None else {"exposure": np.asarray(frames.exposure)}
    return {"t": frames.t, "frame": np.arange(len(frames))} | stated


STORED: dict[str, tuple[str, Callable[[Recording], Columns]]] = {
    "frames": ("camera frames", _frames),
    "triggers": ("triggers", _triggers),
    "gyroscope": ("IMU samples", partial(_imu, "rotation")),
    "acceleration": ("IMU samples", partial(_imu, "acceleration")),
}
MODELLED: dict[str, tuple[str, Read]] = {
    "joints_y": ("pose", partial(_joints, 1)),
    "joints_x": ("pose", partial(_joints, 0)),
    "classes": ("classify", Classes.curves),
}
OWN_TASKS = tuple(name for name in TASKS if name != "lift")  # those whose models read one recording's events
LANES = ("rate", *STORED, *MODELLED, "model")


def lane(
    recording: Recording,
    name: str,
    start: int | None = None,
    end: int | None = None,
    *,
    every: Step | str | None = None,
    region: Region | None = None,
    model: str | os.PathLike | None = None,
    people: int = 1,
    progress: Progress | None = None,
) -> Columns:
    """One of `LANES` over `[start, end)`.

    `every` is for the rate and models, `region` for the rate, and `people` for joints.
    """
    check_recording(recording, "tc.lane")
    if name not in LANES:
        raise ParameterError(f"There is no lane {name!r}: choose from {', '.join(LANES)}.")
    unused = {"step": every is not None and name in STORED, "region": region is not None and name != "rate"}
    unused["people"] = people != 1 and not name.startswith("joints")
    for option, given in (unused | {"model": model is not None and name not in (*MODELLED, "model")}).items():
        if given:
            raise ParameterError(f"The lane {name} takes no {option}: leave it out.")
    if name == "rate":
        recording = within(recording, region)
        edges = moments.step_edges(recording, RATE_STEP if every is None else every, start, end, progress)
        return rate_columns(recording, edges, progress)
    if name not in STORED:
        times = moments.steps(recording, MODEL_STEP if every is None else every, start, end, progress)
        task, read = MODELLED.get(name) or (_own_task(model), own_curves)
        values = {"people": people} if people != 1 else {}
        return result_columns(TASKS[task].load()(recording, model, **values).result, read, times, progress)
    what, columns_of = STORED[name]
    if not len(t := (columns := columns_of(recording))["t"]):
        raise ParameterError(f"The recording has no {what}.")
    rows = slice(*(None if edge is None else int(t.searchsorted(check_time(edge))) for edge in (start, end)))
    return {heading: column[rows].copy() for heading, column in columns.items()}


def rate_columns(recording: Recording, edges: np.ndarray, progress: Progress | None = None) -> Columns:
    for share, rates in counted_rates(recording, edges):  # noqa: B007
        if progress:
            progress(share)
    (on, off), (on_rate, off_rate) = rates.counts, rates.per_second
    return {"start": edges[:-1], "end": edges[1:], "on": on, "off": off, "on_per_s": on_rate, "off_per_s": off_rate}


def result_columns(
    result_at: Callable[[int], Any], read: Read, times: np.ndarray, progress: Progress | None
) -> Columns:
    check_model_runs(len(times), "rows", "a longer step or a shorter range")
    rows: list[dict[str, float]] = []
    for t in times.tolist():
        if progress:
            progress(len(rows) / len(times))
        rows.append(read(result_at(t)))
    names = dict.fromkeys(name for row in rows for name in row)
    return {"t": times} | {
        name + "_" * (name == "t"): np.array([row.get(name, np.nan) for row in rows]) for name in names
    }


def column_rows(columns: Columns) -> Rows:
    """For a CSV file, in which a NaN is an empty cell."""
    yield list(columns)
    for first in range(0, len(next(iter(columns.values()))), _ROWS_AT_ONCE):
        for row in zip(*(each[first : first + _ROWS_AT_ONCE].tolist() for each in columns.values()), strict=True):
            yield [cell if cell == cell else None for cell in row]
