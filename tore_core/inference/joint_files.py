"""Joints over time as CSV: what `tore pose` writes, and what true joints are read from."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from tore_core.errors import ReadError
from tore_core.inference.label_tables import has_columns, number, read_rows, whole_number
from tore_core.inference.skeleton import JOINTS, nobody
from tore_core.parameters import check_time
from tore_core.recording.track import Track

COLUMNS = ("t_us", "joint", "x", "y", "confidence")
COLUMNS_3D = ("X", "Y", "Z")
PERSON = "person"
_REQUIRED = COLUMNS[:4]
_ENDINGS = (".joints.csv", "_joints.csv")


@dataclass(frozen=True, eq=False)
class JointTrack(Track):
    # N×13×3: x, y, confidence; NaN, NaN, 0 for a joint with no label
    joints: np.ndarray = field(default_factory=lambda: np.empty((0, len(JOINTS), 3), np.float32))
    points: np.ndarray | None = None  # N×13×3 in millimetres, if the file has X, Y and Z

    def at(self, t: int) -> np.ndarray:
        """13×3 like `Pose.at`, between the rows on either side. Nobody where the file has a gap."""
        joints = self._interpolated(self.joints, t)
        return nobody() if joints is None else joints

    def points_at(self, t: int) -> np.ndarray | None:
        return None if self.points is None else self._interpolated(self.points, t)

    @cached_property
    def spacing(self) -> float:
        return float(np.median(np.diff(self.t))) if len(self.t) > 1 else 0.0

    def _interpolated(self, values: np.ndarray, t: int) -> np.ndarray | None:
        after = int(self.t.searchsorted(check_time(t)))
        if after < len(self.t) and self.t[after] == t:
            return values[after].copy()
        if not 0 < after < len(self.t) or (gap := self.t[after] - self.t[after - 1]) > 1.6 * self.spacing:
            return None
        return values[after - 1] + np.float32((t - self.t[after - 1]) / gap) * (values[after] - values[after - 1])


def joints_beside(recording: str | PathLike[str]) -> Path | None:
    """The true joints of `walk.raw` are in `walk.joints.csv`. `walk.csv` may be a model's, so it never counts."""
    path = Path(recording)
    return next((file for ending in _ENDINGS if (file := path.parent / (path.stem + ending)).is_file()), None)


def is_joint_file(path: Path) -> bool:
    return has_columns(path, _REQUIRED)


def read_joints(path: str | PathLike[str], names: Sequence[str] = JOINTS, person: int | None = None) -> JointTrack:
    """`names` are those of another skeleton's joints. `person` picks from a file of several."""
    path = Path(path)
    places = {str(index): index for index in range(len(names))} | {_plain(name): n for n, name in enumerate(names)}
    frames: dict[int, np.ndarray] = {}
    for line, row in read_rows(path, _REQUIRED):
        joint = places.get(_plain(row["joint"]))
        if joint is None:
            raise ReadError(f"Line {line} of {path.name} names no joint: expected one of {', '.join(names)}.")
        try:
            if person is not None and whole_number(row.get(PERSON) or "1") != person:
                continue
            t = whole_number(row["t_us"])
            cells = (
                row["x"],
                row["y"],
                row.get("confidence") or "1",
                row.get("X", ""),
                row.get("Y", ""),
                row.get("z", ""),
            )
            values = [number(cell) for cell in cells]
        except (ValueError, OverflowError) as error:
            raise ReadError(f"Line {line} of {path.name} has something else where a number belongs.") from error
        if t not in frames:
            frames[t] = np.full((len(names), len(values)), np.nan)
        if not np.isnan(frames[t][joint]).all():
            raise ReadError(f"Line {line} of {path.name} repeats a joint at one time: keep one person in each file.")
        frames[t][joint] = values
    times = sorted(frames)
    table = np.array([frames[t] for t in times]).reshape(-1, len(names), 6)
    table = np.where(np.abs(table) < 1e9, table, np.nan).astype(np.float32)
    joints, points = table[..., :3], table[..., 3:]
    joints[np.isnan(joints).any(2) | (joints[..., 2] <= 0)] = np.nan, np.nan, 0
    return JointTrack(np.array(times, np.int64), joints, None if np.isnan(points).all() else points)


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "")


def write_joints(path: Path, frames: Iterable[tuple], with_3d: bool = False, numbered: bool = False) -> int:
    """Write each (time, 13×3 joints, 13×3 points or None) that shows somebody, and return how many times do.

    If they are `numbered`, each ends with its person.
    """
    count, last = 0, None
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS + COLUMNS_3D * with_3d + (PERSON,) * numbered)
        for t, joints, points, *person in frames:
            values = joints if points is None else np.hstack([joints, points[:, :3]])
            if np.isnan(np.delete(values, 2, 1)).all():
                continue
            count, last = count + (t != last), t
            for name, row in zip(JOINTS, values.tolist(), strict=True):
                cells = zip(row, (2, 2, 3, 1, 1, 1), strict=False)
                numbers = ("" if value != value else f"{value:.{digits}f}" for value, digits in cells)
                writer.writerow([t, name, *numbers, *person])
    return count
