"""`tc.Labels`: a recording's labels, saved as each edit is made."""

from __future__ import annotations  # so that help() is readable

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from tore_core.errors import ParameterError, ReadError
from tore_core.filters.placement import Placement
from tore_core.inference.joint_files import JointTrack, joints_beside, read_joints
from tore_core.inference.results import Boxes
from tore_core.inference.skeleton import JOINTS, MIRRORED
from tore_core.labels import geometry, storage, table
from tore_core.labels.collection import Collection, joints_id, new_id
from tore_core.labels.items import Bookmark, Changes, Item, Joints, Key, Label, Rectangle, Segment, Track
from tore_core.labels.places import Folders, Places, folders_for
from tore_core.labels.published.finding import Published, read_published
from tore_core.labels.undoing import reverted
from tore_core.parameters import check_time
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording, check_recording

Edit = dict[str, tuple[Label | None, Label | None]]  # each label that changed, before and after
_Kind = TypeVar("_Kind", bound=Item)


class Labels:
    """The user's own, over those that the recording's data set comes with.

    Times are on the recording's clock. Boxes and joints are given and returned in this recording's pixels, whatever
    its filters, and kept in the sensor's. `folder` is a folder of labels, and `file` a data set's own file of labels
    that is not where the data set keeps it.
    """

    def __init__(
        self, recording: Recording, folder: str | os.PathLike | None = None, file: str | os.PathLike | None = None
    ) -> None:
        self.recording = check_recording(recording, "Labels")
        if recording.live:
            raise ParameterError("A live stream cannot be labelled: record it, and label the file.")
        self._given = [None if each is None else Path(each).absolute() for each in (folder, file)]
        self.placement: Placement = geometry.placement_of(recording)
        self.notes: list[str] = []
        try:
            self.published = read_published(geometry.unfiltered(recording), self._given[1])
        except ReadError as error:
            if file is not None:
                raise
            self.published = Published(error=error)
        self.notes += self.published.notes + [str(self.published.error)] * bool(self.published.error)
        self._first_places = Places.of(recording, Folders())
        self.last_edit: Edit = {}
        self.all = Collection()  # in the sensor's pixels
        self._stamp: tuple | None = None
        self.path: Path
        self.refresh()

    def __reduce__(self) -> tuple:
        return Labels, (self.recording, *self._given)

    def __len__(self) -> int:
        return len(self.all.items)

    def __repr__(self) -> str:
        return f"<Labels of {self.recording.source.name!r}: {self.all.summary}>"

    @property
    def bookmarks(self) -> list[Bookmark]:
        return list(self.all.bookmarks.values())

    @property
    def segments(self) -> list[Segment]:
        return list(self.all.segments.values())

    @property
    def classes(self) -> list[str]:
        """Those of the boxes, by number. A data set's keep its own numbers."""
        return self.all.box_classes

    @property
    def times(self) -> np.ndarray:
        """Those at which some box has a key."""
        return self.all.key_times.copy()

    @property
    def is_beside(self) -> bool:
        """Whether `path` lies beside the recording, and not in a folder of labels."""
        source = self.recording.source.path
        return source is not None and self.path.parent == Path(os.path.abspath(source)).parent  # noqa: PTH100

    def boxes(self, t: int) -> Boxes:
        """Those that are there at `t`. After a filter that moves pixels they are cut off at the picture's edges."""
        keys, route = self.all.boxes(check_time(t)), self.placement.from_sensor
        boxes, kept = geometry.moved_boxes(route, np.array([key.box for key in keys.values()])), [True] * len(keys)
        if route:
            boxes, inside = geometry.clipped(boxes, self.placement.size)
            boxes, kept = boxes[inside], inside.tolist()
        ids = [id for id, keep in zip(keys, kept, strict=True) if keep]
        return Boxes(
            boxes.astype(np.float32),
            [self.all.tracks[id].name for id in ids],
            scores=np.array([keys[id].score for id in ids], np.float32),
            identities=np.array([self.all.tracks[id].identity for id in ids], np.int64),
        )

    def joints(self) -> JointTrack:
        """The corrected poses, among any in the recording's `.joints.csv`."""
        source, sensor, steps = self.recording.source, self.placement.sensor, self.placement.steps
        track = read_joints(path) if (path := source.path and joints_beside(source.path)) else JointTrack()
        route = Placement(sensor, steps[: source.turns]).to(self.placement)  # that file's are of the recording as read
        moved = JointTrack(track.t, geometry.moved_joints(route, track.joints), track.points)
        return self.all.joints(self.placement.from_sensor, moved)

    # Each of these is saved before it returns. Those that add a label give its id.

    def add_bookmark(self, t: int, name: str = "") -> str:
        return self._add(lambda _: Bookmark(check_time(t), _name(name)))

    def add_segment(self, name: str, start: int, end: int) -> str:
        if check_time(end) <= self.recording.start or check_time(start) >= self.recording.end:
            raise ParameterError(
                f"That segment lies outside the recording, which runs from {self.recording.start} to "
                f"{self.recording.end} µs: give times on its own clock."
            )
        return self._add(lambda _: Segment(int(start), int(end), _name(name)))

    def add_box(self, name: str, t: int, box: ArrayLike, held: bool = False, placement: Placement | None = None) -> str:
        """`box` is left, top, width and height. With `held` it lasts beyond its keys, for the whole recording."""
        rectangle = self._on_sensor(box, placement)
        return self._add(lambda now: Track({check_time(t): Key(rectangle)}, _name(name), now.next_identity, bool(held)))

    def import_csv(self, file: str | os.PathLike, placement: Placement | None = None) -> None:
        """Add those of a table that was exported as CSV, in these pixels. Importing it again adds nothing."""
        found = table.read_table(Path(file), self.recording, (placement or self.placement).to_sensor)
        self.edit(lambda now: table.merged(now, found))

    def key_box(self, id: str, t: int, box: ArrayLike, placement: Placement | None = None) -> None:
        rectangle = self._on_sensor(box, placement)
        self._change(id, Track, lambda track: track.keyed(check_time(t), rectangle))

    def remove_key(self, id: str, t: int) -> None:
        """A box goes with its last key."""
        self._change(id, Track, lambda track: track.unkeyed(t))

    def set_leaves(self, id: str, t: int, leaves: bool = True) -> None:
        """Say that the object is out of view from `t`, which becomes a key, until its next key."""

        def marked(track: Track) -> Track:
            key = track.at(check_time(t)) or track.keys[track.nearest(t)]
            return replace(track, keys=track.keys | {int(t): replace(key, leaves=bool(leaves))})

        self._change(id, Track, marked)

    def correct_joint(
        self,
        t: int,
        joint: str,
        place: ArrayLike | None,
        pose: np.ndarray | None = None,
        placement: Placement | None = None,
    ) -> str:
        """None says that the joint cannot be seen. `pose` has the others, as `Pose.at` gives them."""
        if joint not in JOINTS:
            raise ParameterError(f"There is no joint {joint!r}: choose from {', '.join(JOINTS)}.")
        route, id = (placement or self.placement).to_sensor, joints_id(t := check_time(t))
        name = JOINTS[MIRRORED[JOINTS.index(joint)]] if geometry.mirrors(route) else joint
        point = None if place is None else _rounded(route.points(_numbers(place, 2, "A joint is x and y")[None])[0])
        if pose is None:
            pose, route = self.joints().at(t), self.placement.to_sensor
        elif np.shape(pose) not in ((len(JOINTS), 2), (len(JOINTS), 3)):
            raise ParameterError("A pose has a row of x and y for each of the 13 joints, as Pose.at gives.")
        rows = zip(JOINTS, geometry.moved_joints(route, np.array(pose, float)), strict=True)
        found = {each: _rounded(row[:2]) for each, row in rows if np.isfinite(row).all() and row[2:].all()}

        def correct(now: Collection) -> Changes:
            old = now.poses.get(id) or Joints(t, {}, found)
            return {id: replace(old, corrected=old.corrected | {name: point})}

        self.edit(correct)
        return id

    def change(self, id: str, **fields: Any) -> None:
        """Such as its `name`, a segment's `start` and `end`, or a box's `identity` and `held`."""
        fields = {key: _name(each) if key == "name" else np.asarray(each).item() for key, each in fields.items()}
        self._change(id, Item, lambda old: msgspec.convert(msgspec.to_builtins(old) | fields, type(old), str_keys=True))

    def remove(self, *ids: str) -> None:
        self.edit(lambda _: dict.fromkeys(ids))

    def revert(self, edit: Edit) -> None:
        """Take back what was once `last_edit`, but nothing that was done since. Reverting that in turn redoes it."""
        self.edit(lambda now: {id: reverted(*pair, now.items.get(id)) for id, pair in edit.items()})

    def edit(self, changes: Callable[[Collection], Changes]) -> None:
        """`changes` is given the labels as they are on disk, under the lock."""
        made: Edit = {}

        def on_disk(saved: storage.Saved) -> Changes:
            now = Collection(saved.over(self.published.labels))
            try:
                wanted = changes(now)
            except ParameterError:
                raise
            except ValueError as error:
                raise ParameterError(f"{error}.") from error
            made.clear()
            made.update({id: (now.items.get(id), new) for id, new in wanted.items() if new != now.items.get(id)})
            return {id: after for id, (_, after) in made.items()}

        saved, self.path = storage.update(self._places(), on_disk)
        self.last_edit, self._stamp = made, None
        self._hold(saved)

    def refresh(self) -> bool:
        """Take in what other programs have saved. True if that changed anything."""
        places = self._places()
        if (stamp := storage.stamp(places)) == self._stamp:
            return False
        changed = self._hold(storage.read(places))
        self._stamp, (*better, last) = stamp, places.to_write()
        self.path = next((each for each in better if _may_write(each, places)), last)  # where the next edit goes
        return changed

    def _places(self) -> Places:
        return self._first_places.with_folders(folders_for(self._given[0]))

    def _hold(self, saved: storage.Saved) -> bool:
        items = saved.over(self.published.labels)
        if changed := items != self.all.items or self.all.numbered != self.published.classes:
            self.all = Collection(items, self.published.classes)
        return changed

    def _add(self, make: Callable[[Collection], Label]) -> str:
        id = new_id()
        self.edit(lambda now: {id: make(now)})
        return id

    def _change(self, id: str, kind: type[_Kind], change: Callable[[_Kind], Any]) -> None:
        def changes(now: Collection) -> Changes:
            if not isinstance(old := now.items.get(id), kind):
                raise ParameterError("That label has been removed, or is of another kind: choose another.")
            return {id: change(old)}

        try:
            self.edit(changes)
        except ParameterError:
            with suppress(ReadError):
                self.refresh()
            raise

    def _on_sensor(self, box: ArrayLike, placement: Placement | None) -> Rectangle:
        numbers = _numbers(box, 4, "A box is its left, top, width and height")
        if numbers[2:].min() <= 0:
            raise ParameterError("A box needs a width and a height above 0.")
        return _rounded(geometry.moved_boxes((placement or self.placement).to_sensor, numbers)[0])


def _may_write(path: Path, places: Places) -> bool:
    folder = path.parent if path == places.beside else path.parent.parent
    return os.access(folder, os.W_OK) and (os.access(path, os.W_OK) or not os.path.lexists(path))


def _name(name: Any) -> str:
    return printable(" ".join(str(name).split()))


def _numbers(values: ArrayLike, count: int, what: str) -> np.ndarray:
    with suppress(TypeError, ValueError):
        if (numbers := np.array(values, float)).shape == (count,) and np.isfinite(numbers).all():
            return numbers
    raise ParameterError(f"{what}: give {count} numbers.")


def _rounded(values: np.ndarray) -> Any:
    return tuple(values.round(3).tolist())
