"""3D skeletons from one to four recordings, as a function of time."""

from __future__ import annotations  # so that help() is readable

from collections.abc import Callable, Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.answers import MOST_ANSWERS
from tore_core.inference.cameras import project
from tore_core.inference.results import Skeleton
from tore_core.inference.runner import Model, State, shipped
from tore_core.inference.running.grids import Moment
from tore_core.inference.running.steps import Steps
from tore_core.inference.skeleton import HIPS, JOINTS, MIRRORED, bone_lengths, midpoint, nobody, sided_like
from tore_core.parameters import Choice, check_time
from tore_core.recording.alignment import default_alignment
from tore_core.recording.cache import Cache
from tore_core.recording.calibration import Camera
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.tasks.pose.lifter import CHANNELS, REACH, prepare
from tore_core.tasks.pose.matching import matched_people
from tore_core.tasks.pose.pose2d import GRID, Pose, as_tracks
from tore_core.tasks.pose.rig import Rig
from tore_core.tasks.pose.settings import PEOPLE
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
_LATER_VIEW = 1000  # added to the number of somebody whom the first view does not show, for each view that does not


class _Person(NamedTuple):
    points: np.ndarray  # 13×4
    numbers: dict[int, int]  # in each view that shows them


class Pose3d:
    """`views` are recordings, or `Pose`s of them (to choose masks or a 2D model, and to share their evaluations).

    Times are on the first recording's clock; recording `i` is read at `t + offsets[i]`. By default the offset is 0 if
    it shares the first's clock, and otherwise brings their starts together. `cameras` are matrices, calibrations or
    a file of either, among which `channels` chooses. `notes` has what was guessed about them. `people` is for
    the views that are recordings.
    """

    def __init__(
        self,
        views: Recording | Pose | Sequence[Recording | Pose],
        cameras: ArrayLike | PathLike[str] | Sequence[Camera | PathLike[str]] | None = None,
        offsets: Sequence[int] | None = None,
        model: str | PathLike[str] | None = None,
        method: str = METHOD.default,
        channels: Sequence[int] = (),
        people: int = PEOPLE.default,
    ) -> None:
        views = [views] if isinstance(views, Recording | Pose) else list(views)
        if not 1 <= len(views) <= MOST_VIEWS:
            raise ParameterError(f"3D pose takes 1 to {MOST_VIEWS} recordings, not {len(views)}.")
        self.poses = [view if isinstance(view, Pose) else Pose(view, people=people) for view in views]
        self.most = max(pose.most for pose in self.poses)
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
            if self.most > 1:
                raise ModelError(f"{self.model.path.name} has steps, so it cannot lift several people.")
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
        """13×4: the likeliest person's X, Y, Z in millimetres, and confidence. With nobody there, NaN and 0.

        One view gives X to the right, Y away from the camera and Z up, for a person taken to be 1.7 m tall.
        """
        return next(iter(self.people(t).values()), nobody(4))

    def people(self, t: int) -> dict[int, np.ndarray]:
        """Everybody's 13×4, the likeliest first, by their number in the first view. One who is sought alone is 1."""
        return {number: person.points for number, person in self._people(check_time(t)).items()}

    def result(self, t: int) -> Skeleton:
        """Its `views` have each person's 2D joints, with the sides and the number that they have in 3D."""
        found = self._people(t := check_time(t))
        people = {number: person.points for number, person in found.items()}
        views = [self._in_view(view, t, found) for view in range(len(self.poses))]
        joints = next(iter(people.values()), nobody(4))
        return Skeleton(joints, relative=self.relative, people=people if self.most > 1 else None, views=views)

    def prepare(self) -> bool:
        return any(pose.prepare() for pose in self.poses)

    def tracks(self, t: int) -> np.ndarray:
        """V×27×13×3: the 2D joints on the grid, 520 ms either side of the last grid time up to `t`."""
        return np.array(
            [[nobody() if time is None else pose.seen(time) for time in times] for pose, times in self._window(t)]
        )

    def _window(self, t: int) -> list[tuple[Pose, list]]:
        """Each view with its own times, which are None past its end."""
        times = (check_time(t) // GRID + np.arange(-REACH, REACH + 1)) * GRID
        return [
            (pose, [time if time <= pose.recording.end + GRID else None for time in (times + offset).tolist()])
            for pose, offset in zip(self.poses, self.offsets, strict=True)
        ]

    def _people(self, t: int) -> dict[int, _Person]:
        if self.method == "triangulation":
            seen = [as_tracks([self._seen(view, t)]) for view in range(len(self.poses))]
            return self._placed(seen, self._triangulated)
        if self.steps:
            return self._alone(step.value.copy()) if (step := self.steps.at(t)) else {}
        frame, rest = divmod(t, GRID)
        before = self._lifted.get(frame, lambda: self._lift(frame))
        after = self._lifted.get(frame + 1, lambda: self._lift(frame + 1)) if rest else before
        people = {}
        for number, person in (before if 2 * rest < GRID else after).items():
            first, last = (each.get(number, person).points for each in (before, after))
            swapped = np.abs(last[MIRRORED] - first).sum() < np.abs(last - first).sum()
            points = person.points.copy() if swapped else first + np.float32(rest / GRID) * (last - first)
            people[number] = person._replace(points=points)
        return people

    def _seen(self, view: int, t: int) -> dict[int, np.ndarray]:
        pose, t = self.poses[view], t + self.offsets[view]
        return pose.people(t) if self.most > 1 else {1: joints} if (joints := pose.at(t))[:, 2].any() else {}

    def _alone(self, points: np.ndarray) -> dict[int, _Person]:
        return {1: _Person(points, dict.fromkeys(range(len(self.poses)), 1))} if points[:, 3].any() else {}

    def _lift(self, frame: int) -> dict[int, _Person]:
        if self.most == 1:
            return self._alone(self._step(Moment(frame * GRID), {})[0])
        views = []
        for pose, times in self._window(frame * GRID):
            began = pose.identities.began  # the numbers of another stretch are other people's
            own = began(times[0] + REACH * GRID) if times[0] is not None else None
            moments = [
                pose.people(time, hold=False) if time is not None and began(time) == own else {} for time in times
            ]
            views.append({number: track for number, track in as_tracks(moments).items() if track[_NEAR, :, 2].any()})
        return self._placed(views, lambda tracks: self._lifted_points(tracks, {})[0])

    def _placed(
        self, views: list[dict[int, np.ndarray]], place: Callable[[np.ndarray], np.ndarray]
    ) -> dict[int, _Person]:
        """Matches the people of the views, and has each one's tracks (V×T×13×3) placed in space."""
        if self._rig is None:
            matched = [{0: number} for number in views[0]]
        elif self.most == 1:
            matched = [{view: 1 for view, tracks in enumerate(views) if tracks}] * any(views)
        else:
            ideal = [
                {n: self._rig.views[view].ideal(each) for n, each in own.items()} for view, own in enumerate(views)
            ]
            matched = matched_people(ideal, self._rig.matrices)
        people = {}
        for numbers in matched:
            first, number = next(iter(numbers.items()))
            unseen = np.broadcast_to(nobody(), views[first][number].shape)
            points = place(
                np.array([own[numbers[view]] if view in numbers else unseen for view, own in enumerate(views)])
            )
            if points[:, 3].any():
                people[number + _LATER_VIEW * first * (self.most > 1)] = _Person(points, numbers)
        return dict(sorted(people.items(), key=lambda item: -item[1].points[:, 3].sum())[: self.most])

    def _step(self, moment: Moment, state: State) -> tuple[np.ndarray, State]:
        return self._lifted_points(self.tracks(moment.t), state)

    def _lifted_points(self, tracks: np.ndarray, state: State) -> tuple[np.ndarray, State]:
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

    def _triangulated(self, tracks: np.ndarray) -> np.ndarray:
        used = tracks[:, 0, :, 2].any(1)
        if self._rig is None or used.sum() < 2:
            return nobody(4)
        joints = self._rig.ideal(tracks[:, 0])
        points = triangulate(joints[used], self._rig.matrices[used]).points
        return np.column_stack([points, joints[used, :, 2].mean(0)]).astype(np.float32)

    def _in_view(self, view: int, t: int, people: dict[int, _Person]) -> dict[int, np.ndarray]:
        """A second of tracks tells left from right better than one picture does, so the 2D joints follow the 3D."""
        seen, shown = self._seen(view, t), {}
        for number, (points, numbers) in people.items():
            if (joints := seen.get(numbers.get(view, 0))) is None:
                continue
            if self._rig:
                ideal, places = self._rig.views[view].ideal(joints), project(self._rig.matrices[view], points[:, :3])
            else:
                ideal, places = joints, points[:, [0, 2]] * [1, -1]
                places *= bone_lengths(joints[:, :2]).sum() / (bone_lengths(places).sum() + 1e-9)
                places += joints[:, :2].mean(0) - places.mean(0)
            shown[number] = joints if sided_like(ideal, places) is ideal else joints[MIRRORED]
        return shown


def default_offsets(recordings: Sequence[Recording]) -> list[int]:
    first = recordings[0]
    return [default_alignment(first, each).offset for each in recordings]
