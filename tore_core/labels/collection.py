"""All of a recording's labels at one moment, to be asked by kind and by time."""

import secrets
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from tore_core.filters.placement import Route
from tore_core.inference.joint_files import JointTrack
from tore_core.inference.skeleton import JOINTS, nobody
from tore_core.labels.geometry import moved_joints
from tore_core.labels.items import LEFT_OUT, Bookmark, Item, Joints, Key, Label, Segment, Track, in_natural_order

_Kind = TypeVar("_Kind", bound=Item)


def new_id() -> str:
    return secrets.token_hex(6)


def joints_id(t: int) -> str:
    """A time has one pose, whoever corrects it."""
    return f"joints {t}"


@dataclass(frozen=True, eq=False)
class Collection:
    """Each kind is by id, in order of time."""

    items: dict[str, Label] = field(default_factory=dict)
    numbered: tuple[str, ...] = ()  # the classes of a data set's boxes, by its own numbers

    @cached_property
    def bookmarks(self) -> dict[str, Bookmark]:
        return self._of_kind(Bookmark)

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return self._of_kind(Segment)

    @cached_property
    def tracks(self) -> dict[str, Track]:
        return self._of_kind(Track)

    @cached_property
    def poses(self) -> dict[str, Joints]:
        return self._of_kind(Joints)

    @cached_property
    def box_classes(self) -> list[str]:
        return ordered_classes(self.numbered, (each.name for each in self.tracks.values()))

    @cached_property
    def key_times(self) -> np.ndarray:
        return np.unique(np.array([t for each in self.tracks.values() for t in each.keys], np.int64))

    @property
    def summary(self) -> str:
        counts: dict[str, Sized] = {
            "segment": [each for each in self.segments.values() if not each.left_out],
            "box": self.tracks,
            "bookmark": self.bookmarks,
            "pose": self.poses,
        }
        endings = {name: "" if len(each) == 1 else "es" if name == "box" else "s" for name, each in counts.items()}
        words = [f"{len(each):,} {name}{endings[name]}" for name, each in counts.items() if each]
        return ", ".join(words + [LEFT_OUT] * bool(self._left_out)) or "no labels"

    def left_out(self, start: int = -(2**62), end: int = 2**62) -> list[str]:
        """The segments that leave out any of `[start, end)`."""
        return [id for id, each in self._left_out.items() if each.start < end and start < each.end]

    def class_of(self, start: int, end: int) -> str:
        """That of the segments within `[start, end)`, if they agree."""
        within = (each for each in self.segments.values() if start <= (each.start + each.end) // 2 < end)
        names = {each.name for each in within if each.name and not each.left_out}
        return names.pop() if len(names) == 1 else ""

    @property
    def next_identity(self) -> int:
        return min(max((each.identity for each in self.tracks.values()), default=0) + 1, 2**32 - 1)

    def tracks_near(self, t: int, reach: int = 0) -> list[str]:
        ids, spans = self._spans
        return [ids[index] for index in np.flatnonzero((spans[0] <= t + reach) & (t - reach <= spans[1]))]

    def boxes(self, t: int) -> dict[str, Key]:
        return {id: key for id in self.tracks_near(t) if (key := self.tracks[id].at(t)) is not None}

    def joints(self, route: Route, under: JointTrack) -> JointTrack:
        """The corrected poses at the end of a route, among those of a file of true joints."""
        poses = {each.t: moved_joints(route, pose_array(each)) for each in self.poses.values()}
        times = np.union1d(under.t, np.array(list(poses), np.int64))
        joints, theirs = np.empty((len(times), len(JOINTS), 3), np.float32), times.searchsorted(under.t)
        joints[theirs] = under.joints
        for t, pose in poses.items():
            joints[times.searchsorted(t)] = pose
        if under.points is None:
            return JointTrack(times, joints)
        points = np.full(joints.shape, np.nan, np.float32)
        points[theirs] = under.points
        return JointTrack(times, joints, points)

    @cached_property
    def _left_out(self) -> dict[str, Segment]:
        return {id: each for id, each in self.segments.items() if each.left_out}

    @cached_property
    def _spans(self) -> tuple[list[str], np.ndarray]:
        spans = [(-(2**62), 2**62) if each.held else each.span for each in self.tracks.values()]
        return list(self.tracks), np.array(spans, np.int64).reshape(-1, 2).T.copy()

    def _of_kind(self, kind: type[_Kind]) -> dict[str, _Kind]:
        found = [(id, each) for id, each in self.items.items() if isinstance(each, kind)]
        return dict(sorted(found, key=lambda pair: pair[1].span))


def ordered_classes(first: Iterable[str], others: Iterable[str]) -> list[str]:
    """A class's place is its number. A box with no class has none."""
    return list(dict.fromkeys([*first, *in_natural_order(filter(None, others))]))


def pose_array(pose: Joints) -> np.ndarray:
    """13×3, like `Pose.at`."""
    joints = nobody()
    for name, point in (pose.found | pose.corrected).items():
        if point is not None:
            joints[JOINTS.index(name)] = *point, 1
    return joints
