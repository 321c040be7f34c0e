"""Undo and redo of panels and parameters."""

from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from tore_studio.document.workspace import Workspace

_UNDONE = ("panels", "maximised", "bookmarks", "models", "lanes")
_UNDONE_IN_INPUTS = ("filters", "masks", "offset", "measured")
_GESTURE_SECONDS = 0.8


class UndoHistory:
    def __init__(self) -> None:
        self.past: deque[Workspace] = deque(maxlen=200)
        self.future: deque[Workspace] = deque()
        self._gesture: Hashable = None
        self._when = 0.0

    def record(self, before: Workspace, after: Workspace, gesture: Hashable, now: float) -> None:
        """Quick edits with the same `gesture`, such as the steps of one drag, are undone as one."""
        if _restored(after, before) == after:
            return
        if gesture is None or gesture != self._gesture or now - self._when > _GESTURE_SECONDS:
            self.past.append(before)
        self.future.clear()
        self._gesture, self._when = gesture, now

    def undo(self, current: Workspace) -> Workspace:
        return self._move(current, self.past, self.future)

    def redo(self, current: Workspace) -> Workspace:
        return self._move(current, self.future, self.past)

    def _move(self, current: Workspace, source: deque[Workspace], target: deque[Workspace]) -> Workspace:
        if not source:
            return current
        other, self._gesture = source.pop(), None
        target.append(current)
        return _restored(current, other)


def _restored(current: Workspace, other: Workspace) -> Workspace:
    """The recordings stay as they are, and none takes on what was chosen for another."""
    restored = replace(current, **{name: getattr(other, name) for name in _UNDONE})
    for input in other.inputs:
        if any((each.id, each.location) == (input.id, input.location) for each in current.inputs):
            restored = restored.with_input(input.id, **{name: getattr(input, name) for name in _UNDONE_IN_INPUTS})
    return restored
