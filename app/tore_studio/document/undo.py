"""Undo and redo of panels, parameters and labels."""

from collections import deque
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Protocol

from tore_studio.document.workspace import Workspace

_UNDONE = ("panels", "maximised", "tabs", "tab", "bookmarks", "models", "lanes", "figure")
_UNDONE_IN_INPUTS = ("filters", "masks", "offset", "measured")
_GESTURE_SECONDS = 0.8


class Step(Protocol):
    """An edit of something outside the workspace."""

    def reverse(self) -> "Step":
        """Takes it back, and gives the step that takes that back."""

    def followed_by(self, later: Any) -> "Step": ...


class UndoHistory:
    def __init__(self) -> None:
        self.past: deque[Workspace | Step] = deque(maxlen=200)
        self.future: deque[Workspace | Step] = deque()
        self._gesture: Hashable = None
        self._when = 0.0

    def record(self, before: Workspace, after: Workspace, gesture: Hashable, now: float) -> None:
        """Quick edits with the same `gesture`, such as the steps of one drag, are undone as one."""
        if _restored(after, before) == after:
            return
        if not self._goes_on(gesture, now):
            self.past.append(before)

    def record_step(self, step: Step, gesture: Hashable, now: float) -> None:
        if self._goes_on(gesture, now) and not isinstance(last := self.past[-1], Workspace):
            self.past[-1] = last.followed_by(step)
        else:
            self.past.append(step)

    def undo(self, current: Workspace) -> Workspace:
        return self._move(current, self.past, self.future)

    def redo(self, current: Workspace) -> Workspace:
        return self._move(current, self.future, self.past)

    def _goes_on(self, gesture: Hashable, now: float) -> bool:
        """Whether this edit is part of the last."""
        same = gesture is not None and gesture == self._gesture and now - self._when <= _GESTURE_SECONDS
        self.future.clear()
        self._gesture, self._when = gesture, now
        return same

    def _move(self, current: Workspace, source: deque[Workspace | Step], target: deque[Workspace | Step]) -> Workspace:
        if not source:
            return current
        other, self._gesture = source[-1], None
        target.append(current if isinstance(other, Workspace) else other.reverse())  # which may raise
        source.pop()
        return _restored(current, other) if isinstance(other, Workspace) else current


def _restored(current: Workspace, other: Workspace) -> Workspace:
    """The recordings stay as they are, and none takes on what was chosen for another."""
    restored = replace(current, **{name: getattr(other, name) for name in _UNDONE})
    for input in other.inputs:
        if any((each.id, each.location) == (input.id, input.location) for each in current.inputs):
            restored = restored.with_input(input.id, **{name: getattr(input, name) for name in _UNDONE_IN_INPUTS})
    return restored
