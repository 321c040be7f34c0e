"""Finds where steps of events end. That is done on a thread, as a filter may have far to look or much to judge."""

from collections import deque
from collections.abc import Callable
from functools import partial

from tore_core.errors import ToreError
from tore_core.export.moments import time_after
from tore_studio.viewer.model import ViewerModel


class EventStepper:
    """It counts the selected panel's events. Steps are taken in order, and each one's time goes to `arrive`.

    If something else moves the time meanwhile, they are dropped and it gets None.
    """

    def __init__(self, viewer: ViewerModel, arrive: Callable[[int | ToreError | None], object]) -> None:
        self.viewer, self._arrive = viewer, arrive
        self._worker = viewer.new_worker("steps")
        self._counts: deque[int] = deque()
        viewer.closing.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return bool(self._counts)

    def step(self, count: int) -> None:
        """Backwards if it is negative."""
        if self.viewer.sources:
            self._counts.append(count)
            if len(self._counts) == 1:
                self._search()

    def cancel(self) -> None:
        self._counts = deque()

    def _search(self) -> None:
        counts, context, evaluator = self._counts, self.viewer.context(), self.viewer.evaluator
        time, count = context.workspace.time, counts[0]

        def check(_: float) -> None:
            if counts is not self._counts or time != self.viewer.workspace.time:
                raise ToreError("The step is no longer wanted.")

        def work() -> int:
            return time_after(evaluator.node(context.events), context.t, count, check) - context.zero

        self._worker.submit("step", work, partial(self._found, counts, time))

    def _found(self, counts: deque[int], began: int, found: int | ToreError) -> None:
        if counts is not self._counts:
            return
        counts.popleft()
        if moved := began != self.viewer.workspace.time:
            counts.clear()
        waiting = bool(counts)
        self._arrive(None if moved else found)
        if waiting and counts is self._counts:
            self._search()
