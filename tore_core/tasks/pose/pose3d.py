"""A 3D skeleton from one to four recordings, as a function of time."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError
from tore_core.inference.answers import MOST_ANSWERS
from tore_core.inference.results import Skeleton
from tore_core.inference.runner import Model, State, shipped
from tore_core.inference.running.grids import Moment
from tore_core.inference.running.steps import Steps
from tore_core.inference.skeleton import HIPS, JOINTS, MIRRORED, midpoint, nobody
from tore_core.parameters import Choice, check_time
from tore_core.recording.alignment import default_alignment
from tore_core.recording.cache import Cache
from tore_core.recording.calibration import Camera
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.tasks.pose.lifter import CHANNELS, REACH, prepare
from tore_core.tasks.pose.pose2d import GRID, Pose
from tore_core.tasks.pose.rig import Rig
from tore_core.tasks.pose.triangulation import triangulate

MOST_VIEWS = 4
METHOD = Choice(
    "method",
    "Method",
    "lifter",
    "The lifter weighs a second of 2D tracks. Triangulation crosses the rays of one moment, and needs two cameras.",
    {"lifter": "Network (lifter)", "triangulation": "Triangulation"},
)
_NEAR = slice(REACH - 2, REACH + 3)  # a view counts if it shows somebody in these frames of the window


class Pose3d:
    """`views` are recordings, or `Pose`s of them (to choose masks or a 2D model, and to share their evaluations).

    Times are on the first recording's clock; recording `i` is read at `t + offsets[i]`. By default the offset is 0 if
    it shares the first's clock, and otherwise brings their starts together. `cameras` are matrices, calibrations or
    a file of either, among which `channels` chooses. `notes` has what was guessed about them.
    """

    def __init__(
        self,
        views: Recording | Pose | Sequence[Recording | Pose],
        cameras: ArrayLike | PathLike[str] | Sequence[Camera | PathLike[str]] | None = None,
        offsets: Sequence[int] | None = None,
        model: str | PathLike[str] | None = None,
        method: str = METHOD.default,
        channels: Sequence[int] = (),
    ) -> None:
        views = [views] if isinstance(views, Recording | Pose) else list(views)
        if not 1 <= len(views) <= MOST_VIEWS:
            raise ParameterError(f"3D pose takes 1 to {MOST_VIEWS} recordings, not {len(views)}.")
        self.poses = [view if isinstance(view, Pose) else Pose(view) for view in views]
        recordings, self.method = [pose.recording for pose in self.poses], METHOD.check(method)
        rig = None if cameras is None and len(views) == 1 else Rig(cameras, channels, recordings)
        self._rig = rig if len(views) > 1 else None
        self.cameras = self._rig.cameras if self._rig else None
        self.notes: list[str] = self._rig.notes if self._rig else []
        if self.method == "triangulation" and self.cameras is None:
            raise ParameterError("Triangulation needs two or more recordings: add one, or use the lifter.")
        self.offsets = default_offsets(recordings) if offsets is None else [check_time(offset) for offset in offsets]
        if len(self.offsets) != len(views):
            raise ParameterError(f"Give an offset for each of the {len(views)} recordings, not {len(self.offsets)}.")
        self.model = Model(shipped("lift") if model is None else model, "lift")
        self.model.check_input((1, CHANNELS, 2 * REACH + 1))
        self.model.check_shape("output", (None, None, len(JOINTS), 3), self.model.card.output_shape)
        self.model.check_only_steps()
        self.card = self.model.card
        either_side = (REACH + 1) * GRID if self.method == "lifter" else 0
        self.reach = Reach(max(pose.reach.back for pose in self.poses) + either_side, either_side)
        self._lifted = Cache(most=MOST_ANSWERS)
        self.steps: Steps | None = None
        if self.card.stepped and self.method == "lifter":
            self.steps = Steps(recordings[0], self.model, None, self.reach, self._step)
            self.reach = self.steps.reach

    @property
    def relative(self) -> bool:
        """Whether points count from the middle of the hips (one view), rather than from the cameras' origin."""
        return self.cameras is None

    @property
    def knows_floor(self) -> bool:
        """Whether Z counts from the floor, as it is taken to for matrices. A calibration's counts from its camera."""
        return isinstance(self.cameras, np.ndarray)

    def at(self, t: int) -> np.ndarray:
        """13×4: X, Y, Z in millimetres, and confidence. With nobody there, NaN and 0.

        One view gives X to the right, Y away from the camera and Z up, for a person taken to be 1.7 m tall.
        """
        t = check_time(t)
        if self.method == "triangulation":
            return self._triangulated(t)
        if self.steps:
            return step.value.copy() if (step := self.steps.at(t)) else nobody(4)
        frame, rest = divmod(t, GRID)
        before = self._lifted.get(frame, lambda: self._lift(frame))
        after = self._lifted.get(frame + 1, lambda: self._lift(frame + 1)) if rest else before
        swapped = np.abs(after[MIRRORED] - before).sum() < np.abs(after - before).sum()
        if swapped or np.isnan(before + after).any():
            return (before if 2 * rest < GRID else after).copy()
        return before + np.float32(rest / GRID) * (after - before)

    def result(self, t: int) -> Skeleton:
        return Skeleton(self.at(t), relative=self.relative)

    def prepare(self) -> bool:
        return any(pose.prepare() for pose in self.poses)

    def tracks(self, t: int) -> np.ndarray:
        """V×27×13×3: the 2D joints on the grid, 520 ms either side of the last grid time up to `t`."""
        times = (check_time(t) // GRID + np.arange(-REACH, REACH + 1)) * GRID
        return np.array(
            [
                [
                    pose.seen(time) if time <= pose.recording.end + GRID else nobody()
                    for time in (times + offset).tolist()
                ]
                for pose, offset in zip(self.poses, self.offsets, strict=True)
            ]
        )

    def _lift(self, frame: int) -> np.ndarray:
        return self._step(Moment(frame * GRID), {})[0]

    def _step(self, moment: Moment, state: State) -> tuple[np.ndarray, State]:
        tracks = self.tracks(moment.t)
        tracks = self._rig.ideal(tracks) if self._rig else tracks
        used = tracks[:, _NEAR, :, 2].any((1, 2))
        if used.sum() < min(2, len(tracks)):
            return nobody(4), state
        lifting = prepare(tracks[used], self._rig.matrices[used] if self._rig else None)
        outputs, state = self.model.advance(lifting.input[None], state)
        points = lifting.world(outputs[0][0, 0])
        if self.relative:
            points -= midpoint(points, HIPS)
        return np.column_stack([points, tracks[used, _NEAR, :, 2].mean((0, 1))]).astype(np.float32), state

    def _triangulated(self, t: int) -> np.ndarray:
        joints = np.array([pose.at(t + offset) for pose, offset in zip(self.poses, self.offsets, strict=True)])
        used = joints[..., 2].any(1)
        if self._rig is None or used.sum() < 2:
            return nobody(4)
        joints = self._rig.ideal(joints)
        points = triangulate(joints[used], self._rig.matrices[used]).points
        return np.column_stack([points, joints[used, :, 2].mean(0)]).astype(np.float32)


def default_offsets(recordings: Sequence[Recording]) -> list[int]:
    first = recordings[0]
    return [default_alignment(first, each).offset for each in recordings]
