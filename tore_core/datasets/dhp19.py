"""DHP19 as it is published: DVS_movies/S1/session1/mov1.aedat, Vicon_data/S1_1_1.mat and P_matrices/P1.npy."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tore_core.analysis.activity import pixel_counts
from tore_core.datasets.folders import open_recording
from tore_core.errors import ReadError
from tore_core.filters.table import apply_filter
from tore_core.inference.cameras import read_cameras
from tore_core.inference.skeleton import JOINTS
from tore_core.recording.recording import Recording

SIZE = 346, 260
FIRST_TEST_SUBJECT = 13
_MATRICES = "P4", "P1", "P3", "P2"  # of the channels 0 to 3
_LAMPS = {2: [(105, 131, 5, 5)], 3: [(215, 137, 3, 5)]}  # the Vicon's infrared: left, top, width and height
_HOT = 10_000  # events of one pixel in one recording
_VICON_PERIOD = 10_000
_MOST_MARKS = 5
_LONGEST = 30_000_000  # µs of a recording that are used
_NAME = re.compile(r"S(\d+)/session(\d+)/mov(\d+)\.aedat$")


@dataclass(frozen=True, order=True)
class Take:
    subject: int
    session: int
    movement: int
    path: Path
    vicon: Path

    @property
    def name(self) -> str:
        return self.vicon.stem


@dataclass(frozen=True, eq=False)
class Capture:
    """A take's recordings, without their hot pixels and lamps, and its true joints."""

    take: Take
    views: list[Recording]
    span: tuple[int, int]  # the times of the first and the last joints
    points: np.ndarray  # N×13×3 in millimetres; NaN where the Vicon lost a joint

    def moments(self, rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Times, `rate` a second, and the joints at each. They begin half way through the events, to have a history."""
        start = max(self.span[0], int(np.mean([view.time_at(view.stop // 2) for view in self.views])))
        end = min(self.span[1], max(view.end for view in self.views), start + _LONGEST)
        times = np.linspace(start, end, max(int((end - start) / 1e6 * rate), end > start)).astype(np.int64)
        rows = np.rint((times - self.span[0]) / (self.span[1] - self.span[0]) * (len(self.points) - 1))
        return times, self.points[rows.astype(int)]


def is_dhp19(data: Path) -> bool:
    return (data / "DVS_movies").is_dir()


def find_takes(data: Path, testing: bool) -> list[Take]:
    """Those of the subjects to score, or those of the others."""
    if not is_dhp19(data):
        raise ReadError(f"{data} is not DHP19: it needs the folders DVS_movies, Vicon_data and P_matrices.")
    takes = []
    for path in data.glob("DVS_movies/*/*/*.aedat"):
        if (match := _NAME.search(path.as_posix())) and (int(match[1]) >= FIRST_TEST_SUBJECT) == testing:
            subject, session, movement = map(int, match.groups())
            vicon = data / "Vicon_data" / f"S{subject}_{session}_{movement}.mat"
            takes.append(Take(subject, session, movement, path, vicon))
    if not takes:
        subjects = f"S{FIRST_TEST_SUBJECT} to S17" if testing else f"S1 to S{FIRST_TEST_SUBJECT - 1}"
        raise ReadError(f"{data} has no recordings of {subjects}: add them, as in DVS_movies/S13/session1/mov1.aedat.")
    return sorted(takes)


def read_matrices(data: Path) -> np.ndarray:
    """4×3×4, by channel. The files count v from the bottom, and these from the top."""
    upright = np.array([[1, 0, 0], [0, -1, SIZE[1]], [0, 0, 1]])
    return upright @ np.concatenate([np.asarray(read_cameras(data / "P_matrices" / f"{n}.npy")) for n in _MATRICES])


def captures(takes: Iterable[Take], channels: Sequence[int], notes: list[str]) -> Iterator[Capture]:
    """One at a time. What cannot be read is left out, with a note."""
    found = False
    for take in takes:
        try:
            points = read_vicon(take.vicon)
            views = [open_recording(take.path, stream=channel, size=SIZE) for channel in channels]
            span = vicon_span(views[0], len(points))
            capture = Capture(take, list(map(_masked, views, channels)), span, points)
            if not np.isfinite(capture.moments(1e6 / _VICON_PERIOD)[1]).any():
                raise ReadError("Its later events have no true joints.")
        except ReadError as error:
            notes.append(f"Left out {take.name}: {error}")
            continue
        found = True
        yield capture
    if not found:
        raise ReadError(f"No recording of DHP19 could be used. {notes[-1]}")


def read_vicon(path: Path) -> np.ndarray:
    from scipy.io import loadmat

    if not path.is_file():
        raise ReadError(f"{path} does not exist.")
    try:
        joints = loadmat(path, simplify_cells=True)["XYZPOS"]
        return np.stack([np.reshape(joints[name], (-1, 3)) for name in JOINTS], 1).astype(np.float64)
    except Exception as error:  # a damaged file may raise anything
        raise ReadError(f"{path.name} is damaged: expected XYZPOS, with N×3 for each of the 13 joints.") from error


def vicon_span(recording: Recording, samples: int) -> tuple[int, int]:
    """From the special events that mark its start and its end. Many recordings have only one of the two marks."""
    marks, length = recording.triggers.t.tolist(), max(samples - 1, 1) * _VICON_PERIOD
    if len(marks) > _MOST_MARKS:
        raise ReadError(f"It has {len(marks):,} special events, so the Vicon's start cannot be told.")
    if not marks:
        return recording.start, recording.end
    if marks[-1] - marks[0] > length / 2:
        return marks[0], marks[-1]
    at_start = marks[0] - recording.start <= recording.end - marks[0]
    return (marks[0], marks[0] + length) if at_start else (marks[0] - length, marks[0])


def _masked(recording: Recording, channel: int) -> Recording:
    y, x = np.nonzero(pixel_counts(recording, *recording.positions()).sum(0) >= _HOT)
    return apply_filter(recording, "mask", rectangles=_LAMPS.get(channel, ()), pixels=np.c_[x, y].tolist())
