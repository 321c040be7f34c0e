"""Every edit of labels that the keys, the lane, the panels and the list make."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tore_core.errors import ToreError
from tore_core.filters.placement import Placement
from tore_core.inference.skeleton import JOINTS
from tore_core.labels import places, table
from tore_core.labels.collection import Collection, joints_id, pose_array
from tore_core.labels.geometry import moved_boxes, moved_joints
from tore_core.labels.items import LEFT_OUT, Bookmark, Label, Segment, Track, in_natural_order
from tore_core.labels.labels import Edit, Labels
from tore_core.units import format_duration
from tore_studio.document import workspace as document
from tore_studio.panels.context import PanelContext
from tore_studio.panels.labels.opened import OpenLabels
from tore_studio.viewer.model import ViewerModel

_Result = TypeVar("_Result")
_NOTHING = Collection()


@dataclass(frozen=True)
class _Step:
    """An edit in the viewer's history."""

    opened: OpenLabels
    edit: Edit

    def reverse(self) -> "_Step":
        (labels := self.opened.editable).revert(self.edit)
        return _Step(self.opened, labels.last_edit)

    def followed_by(self, later: "_Step") -> "_Step":
        joined = {id: (self.edit.get(id, pair)[0], pair[1]) for id, pair in later.edit.items()}
        return _Step(self.opened, self.edit | joined)


class LabelEditor:
    """For the selected panel's recording. Times are on that recording's clock, and boxes in that panel's pixels."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer = viewer

    @property
    def all(self) -> Collection:
        return self.viewer.source.labels.all if self.viewer.sources else _NOTHING

    @property
    def context(self) -> PanelContext:
        if not self.viewer.sources:
            raise ToreError("There is nothing to label: open a recording first.")
        return self.viewer.context()

    @property
    def placement(self) -> Placement:
        return self.context.source.labels.placement(self.context.placement)

    @property
    def selected(self) -> str | None:
        state = self.viewer.labelling
        ours = self.viewer.sources and state.owner is self.viewer.source.labels
        return state.selected if ours and state.selected in self.all.items else None

    @property
    def label(self) -> Label | None:
        return self.all.items.get(self.selected or "")

    def set(self, **fields: Any) -> None:
        if self.viewer.ruler and (fields.get("drawing") or fields.get("selected") or fields.get("joint") is not None):
            self.viewer.measure(None)  # or it would take the mouse
        if (state := replace(self.viewer.labelling, **fields)) != self.viewer.labelling:
            self.viewer.labelling = state
            self.viewer.labelled.emit()

    def select(self, id: str | None, joint: int | None = None) -> None:
        self.set(owner=self.viewer.source.labels if id else None, selected=id, joint=joint)

    def let_go(self) -> bool:
        """Of the tool, or else of the selection. False if neither was held."""
        state, held = self.viewer.labelling, self.selected or self.viewer.labelling.joint is not None
        self.set(drawing=False) if state.drawing else self.select(None)
        return bool(state.drawing or held)

    def in_order(self) -> list[str]:
        labels = self.all
        return sorted(labels.items, key=lambda id: labels.items[id].span)

    def time_of(self, id: str) -> int:
        """On the workspace's clock: where the label is seen best."""
        label, context = self.all.items[id], self.context
        if isinstance(label, Track):
            return (context.t if label.at(context.t) else label.nearest(context.t)) - context.zero
        first, last = label.span
        return (context.t if first <= context.t <= last else (first + last) // 2) - context.zero

    def classes(self, kind: type) -> tuple[str, ...]:
        """Those of the recordings before too. A class keeps its place, which is its key."""
        state, labels = self.viewer.labelling, self.all
        names = (each.name for each in labels.segments.values() if not each.left_out)
        here = labels.box_classes if kind is Track else in_natural_order(names)
        known = tuple(dict.fromkeys(filter(None, [*state.classes.get(kind, ()), *here])))
        self.viewer.labelling = replace(state, classes=state.classes | {kind: known})
        return known

    def toggle_bookmark(self) -> None:
        """One on a stream, or on a file that is still loading, is kept in the workspace."""
        viewer, now = self.viewer, self.viewer.workspace.time
        kept = viewer.workspace.bookmarks
        if any(each.time == now for each in kept):
            viewer.set(bookmarks=tuple(each for each in kept if each.time != now))
        elif not viewer.sources or viewer.source.labels.problem:
            viewer.set(bookmarks=tuple(sorted([*kept, document.Bookmark(now)], key=lambda each: each.time)))
        elif here := [id for id, each in self.all.bookmarks.items() if each.t == self.context.t]:
            self.edit(lambda labels: labels.remove(*here))
        else:
            self.select(self.edit(lambda labels: labels.add_bookmark(self.context.t)))

    def bookmark_times(self) -> list[int]:
        """On the workspace's clock."""
        own = [each.t - self.context.zero for each in self.all.bookmarks.values()]
        return sorted([*own, *(each.time for each in self.viewer.workspace.bookmarks)])

    def mark_segment(self) -> None:
        """The first call sets the in mark. The next labels from there to the out mark or, with none, to now."""
        viewer, context = self.viewer, self.context
        first, last, now = viewer.workspace.mark_in, viewer.workspace.mark_out, viewer.workspace.time
        context.source.labels.editable  # noqa: B018 - says why not, before the user looks for the end
        if first is None and last is None:
            viewer.set(mark_in=now)
            viewer.told.emit("The segment starts here. Go to its end and press S again; X cancels.")
            return
        first, last = sorted(now if each is None else each for each in (first, last))
        if first == last:
            raise ToreError("The segment starts here: go to its end first, or cancel it with X.")
        lasts, name = format_duration(last - first, 4), viewer.labelling.current.get(Segment)
        viewer.told.emit(f"The segment lasts {lasts}." + f" Its class is {name}: press C to type another." * bool(name))
        self.add_segment(context.zero + first, context.zero + last, by_key=True)
        viewer.set(mark_in=None, mark_out=None)

    def add_segment(self, start: int, end: int, by_key: bool = False) -> None:
        name = self.viewer.labelling.current.get(Segment, "")
        self._added(self.edit(lambda labels: labels.add_segment(name, start, end)), name, by_key)

    def label_whole(self) -> None:
        recording = self.context.source.recording
        span = recording.start, recording.end
        if same := [id for id, each in self.all.segments.items() if each.span == span]:
            self._added(same[0], self.all.segments[same[0]].name, by_key=True)
        else:
            self.add_segment(*span, by_key=True)

    def toggle_left_out(self) -> None:
        """Between the marks, which is where a table's sample lies, or else the whole recording."""
        context, first, last = self.context, self.viewer.workspace.mark_in, self.viewer.workspace.mark_out
        start = context.source.recording.start if first is None else context.zero + first
        end = context.source.recording.end if last is None else context.zero + last
        if ids := self.all.left_out(start, end):
            self.edit(lambda labels: labels.remove(*ids))
        else:
            self.edit(lambda labels: labels.add_segment(LEFT_OUT, start, end))

    def set_edge(self, edge: str) -> None:
        """Bring the selected segment's `start` or `end` to now."""
        id, t = self._needs(Segment, "Select a segment first."), self.context.t
        self.edit(lambda labels: labels.change(id, **{edge: t}))

    def toggle_drawing(self) -> None:
        self.context.source.labels.editable  # noqa: B018
        self.set(drawing=not self.viewer.labelling.drawing)

    def add_box(self, t: int, box: Any, by_key: bool = False) -> None:
        state, placement, others = self.viewer.labelling, self.placement, self.all.tracks.values()
        name = state.current.get(Track, "")
        held = all(each.held for each in others) if others else state.held  # as a sample's own boxes are
        self._added(self.edit(lambda labels: labels.add_box(name, t, box, held, placement)), name, by_key)

    def place_box(self) -> None:
        """On the region or, with none, in the middle."""
        width, height = self.context.placement.size
        middle = width * 3 // 8, height * 3 // 8, max(width // 4, 1), max(height // 4, 1)
        self.add_box(self.context.t, self.context.region or middle, by_key=True)

    def box_of(self, id: str, t: int, placement: Placement) -> tuple[np.ndarray, bool]:
        """And whether it is there. If not, it is that of its nearest key."""
        track = self.all.tracks[id]
        key = track.at(t)
        return moved_boxes(placement.from_sensor, np.array((key or track.keys[track.nearest(t)]).box))[0], bool(key)

    def key_box(self, id: str, t: int, box: Any, gesture: Hashable = None) -> None:
        self.edit(lambda labels: labels.key_box(id, t, box, self.placement), gesture)

    def toggle_key(self) -> None:
        id, t = self._needs(Track, "Select a box first."), self.context.t
        if t in self.all.tracks[id].keys:
            self.edit(lambda labels: labels.remove_key(id, t))
        else:
            self.edit(lambda labels: labels.key_box(id, t, self.box_of(id, t, labels.placement)[0]))

    def toggle_leaving(self) -> None:
        id, t = self._needs(Track, "Select a box first."), self.context.t
        key = self.all.tracks[id].keys.get(t)
        self.edit(lambda labels: labels.set_leaves(id, t, not (key and key.leaves)))

    def key_times(self) -> list[int]:
        """On the workspace's clock: the selected label's, or else those of every box and pose."""
        label, labels = self.label, self.all
        every = sorted({*labels.key_times.tolist(), *(each.t for each in labels.poses.values())})
        times = label.times if isinstance(label, Track) else label.span if isinstance(label, Segment) else every
        return [t - self.context.zero for t in times]

    def poses(self, t: int, placement: Placement, drawn: list[np.ndarray]) -> list[np.ndarray]:
        """Those whose joints can be moved: the corrected one or, until there is one, those `drawn` on the panel."""
        pose = self.all.poses.get(joints_id(t))
        return [moved_joints(placement.from_sensor, pose_array(pose))] if pose else drawn

    def correct(self, t: int, joint: int, place: Any, pose: np.ndarray | None, gesture: Hashable = None) -> None:
        placement = self.placement
        self.select(
            self.edit(lambda labels: labels.correct_joint(t, JOINTS[joint], place, pose, placement), gesture), joint
        )

    def next_joint(self, direction: int) -> None:
        joint, id = self.viewer.labelling.joint, joints_id(self.context.t)
        self.select(id if id in self.all.items else None, 0 if joint is None else (joint + direction) % len(JOINTS))

    def nudge(self, across: int, down: int, resize: bool, step: int, drawn: list[np.ndarray]) -> None:
        """A box or a joint by pixels, and a segment or a bookmark by steps of time."""
        label, id, t, joint = self.label, self.selected or "", self.context.t, self.viewer.labelling.joint
        gesture, later = ("nudge", id, joint, t), across * step
        if joint is not None:
            pose = next(iter(self.poses(t, self.placement, drawn)), None)
            seen = pose is not None and np.isfinite(pose[joint]).all()
            place = pose[joint, :2] if pose is not None and seen else np.array(self.placement.size) // 2
            self.correct(t, joint, np.add(place, (across, down)), pose, ("nudge", joint, t))
        elif isinstance(label, Track):
            box = self.box_of(id, t, self.placement)[0] + np.roll([across, down, 0, 0], 2 * resize)
            self.key_box(id, t, [*box[:2], *np.maximum(box[2:], 1)], gesture)
        elif isinstance(label, Segment):
            start, end = label.start + later * (not resize), label.end + later
            self.edit(lambda labels: labels.change(id, start=start, end=end), gesture)
        elif isinstance(label, Bookmark):
            self.edit(lambda labels: labels.change(id, t=label.t + later), gesture)
        else:
            raise ToreError("Select a label or a joint first.")

    def retitle(self, opened: OpenLabels, id: str, **fields: Any) -> None:
        """What was typed for a label. Another may have been selected since, or another recording opened."""
        kind = type(opened.all.items.get(id))
        self.edit(lambda labels: labels.change(id, **fields), opened=opened)
        if "name" in fields and kind is not Bookmark:
            self.set(current=self.viewer.labelling.current | {kind: getattr(opened.all.items[id], "name", "")})

    def use_class(self, number: int) -> None:
        """They count from 1."""
        id = self._needs(Segment | Track, "Select a segment or a box first: the digits choose its class.")
        if number > len(classes := self.classes(type(self.label))):
            raise ToreError(f"There is no class {number} yet: press C and type its name.")
        self.retitle(self.viewer.source.labels, id, name=classes[number - 1])

    def change(self, **fields: Any) -> None:
        id = self._needs(Label, "Select a label first.")
        self.edit(lambda labels: labels.change(id, **fields))
        self.set(held=fields.get("held", self.viewer.labelling.held))

    def remove(self, drawn: list[np.ndarray] | None = None) -> None:
        """A selected joint is marked as hidden."""
        if (joint := self.viewer.labelling.joint) is not None and drawn is not None:
            t = self.context.t
            self.correct(t, joint, None, next(iter(self.poses(t, self.placement, drawn)), None))
        else:
            id = self._needs(Label, "Select a label first.")
            self.edit(lambda labels: labels.remove(id))

    def edit(
        self, act: Callable[[Labels], _Result], gesture: Hashable = None, opened: OpenLabels | None = None
    ) -> _Result:
        viewer, opened = self.viewer, opened or self.context.source.labels
        labels = opened.editable
        result = act(labels)
        if labels.last_edit and any(opened is each.labels for each in viewer.sources.values()):
            viewer.history.record_step(_Step(opened, labels.last_edit), gesture, time.monotonic())
        folder = str(labels.path.parent if labels.is_beside else labels.path.parents[1])
        if labels.last_edit and folder != viewer.labelling.folder:
            where = f"beside the recording, in {labels.path.name}" if labels.is_beside else f"in {folder}"
            known, viewer.labelling = viewer.labelling.folder, replace(viewer.labelling, folder=folder)
            if not (known and labels.is_beside):
                viewer.told.emit(f"Labels are saved as you go, {where}.")
        refresh_labels(viewer)
        viewer.changed.emit()
        return result

    def choose_folder(self, folder: Path | None) -> None:
        places.choose_folder(folder)
        refresh_labels(self.viewer)
        where = f"in {folder}" if folder else "beside each recording"
        self.viewer.told.emit(f"From now on labels are saved {where}. Those saved before are still found.")
        self.viewer.changed.emit()

    def import_csv(self, path: Path) -> None:
        """In the selected panel's pixels, as the export is."""
        self.edit(lambda labels: labels.import_csv(path, self.placement))
        count = len(self.context.source.labels.editable.last_edit)
        added = f"Imported {count:,} label{'s' * (count > 1)} from {path.name}. Ctrl+Z takes that back."
        self.viewer.told.emit(added if count else f"The labels of {path.name} are all here already.")

    def show_file(self, path: Path) -> None:
        if table.is_table(path):
            self.import_csv(path)
            return
        self.context.source.labels.show_file(path)
        self.viewer.told.emit(
            " ".join([f"{path.name}: {self.all.summary}.", *self.context.source.labels.editable.notes])
        )
        self.viewer.changed.emit()

    def _added(self, id: str, name: str, by_key: bool) -> None:
        """One made with a key leaves the next key to the window, unless it needs a class."""
        self.select(id)
        if not (name and by_key):
            self.viewer.label_added.emit()

    def _needs(self, kind: Any, advice: str) -> str:
        if self.selected is None or not isinstance(self.label, kind):
            raise ToreError(advice)
        return self.selected


def refresh_labels(viewer: ViewerModel) -> None:
    """Take in what other windows and programs have saved."""
    if sum(source.labels.refresh() for source in viewer.sources.values()):
        viewer.changed.emit()
