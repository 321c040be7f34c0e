"""Undo and redo of panels and parameters."""

from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from tore_studio.document.workspace import Workspace

_UNDONE = ("panels", "maximised", "denoising", "masks", "bookmarks", "models")
_GESTURE_SECONDS = 0.8


class History:
    def __init__(self) -> None:
        self.past: deque[Workspace] = deque(maxlen=200)
        self.future: deque[Workspace] = deque()
        self._gesture: Hashable = None
        self._when = 0.0

    def record(self, before: Workspace, after: Workspace, gesture: Hashable, now: float) -> None:
        """Quick edits with the same `gesture`, such as the steps of one drag, are undone as one."""
        if all(getattr(before, name) == getattr(after, name) for name in _UNDONE):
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
        return replace(current, **{name: getattr(other, name) for name in _UNDONE})
