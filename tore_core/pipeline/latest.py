"""The newest results of slow work, for a caller that cannot wait for it."""

import time
from collections.abc import Callable, Hashable
from typing import Any

from tore_core.pipeline.evaluation import Evaluation
from tore_core.recording.cache import Cache

Outcome = Evaluation | Exception | None


class LatestResults:
    """One thread asks. `submit(key, work)` runs work on another, where a later one with that key may replace it.

    `kin` names the slots whose results may stand in for each other until their own are there.
    """

    def __init__(self, submit: Callable[[Hashable, Callable[[], object]], object]) -> None:
        self.values = Cache(most=8)
        self._submit = submit
        self._asked: dict[Hashable, tuple] = {}
        self._outcomes: dict[Hashable, tuple[Any, Outcome]] = {}
        self._finished: dict[Hashable, float] = {}
        self._wanted: set[Hashable] = set()

    def outcome(self, slot: Hashable, kin: Hashable) -> tuple[Any, Outcome]:
        """The inputs that it was for, or None for a stand-in, and the outcome."""
        self._wanted |= {slot, kin}
        return self._outcomes.get(slot) or self._outcomes.get(kin, (None, None))

    def finished(self, slot: Hashable) -> float:
        """When its outcome came; for one error after another, when the first did."""
        return self._finished.get(slot, 0.0)

    def stand_in(self, slot: Hashable, kin: Hashable, seconds: float) -> Evaluation | None:
        """The last result of its kin, unless the slot has been failing for longer than `seconds`."""
        _, before = self._outcomes.get(kin, (None, None))
        return (
            before if isinstance(before, Evaluation) and time.perf_counter() < self.finished(slot) + seconds else None
        )

    def ask(self, slot: Hashable, kin: Hashable, inputs: Any, progress: Any, work: Callable[[], Evaluation]) -> None:
        def run() -> None:
            if slot not in self._asked:  # a slider has moved on
                return
            try:
                evaluation = work()
            except Exception as error:
                if not isinstance(self._outcomes.get(slot, (None, None))[1], Exception):
                    self._finished[slot] = time.perf_counter()
                self._outcomes[slot] = inputs, error
            else:
                self._finished[slot] = time.perf_counter()
                self._outcomes |= {slot: (inputs, evaluation), kin: (None, evaluation)}

        if self._asked.get(slot) != (inputs, progress):
            self._asked[slot] = inputs, progress
            self._submit((self, slot), run)

    def sweep(self) -> None:
        """Forget what was not wanted since the last sweep."""
        for key in {*self._asked, *self._outcomes.copy()} - self._wanted:
            self._asked.pop(key, None)
            self._outcomes.pop(key, None)
            self._finished.pop(key, None)
        if not self._wanted:
            self.values.clear()
        self._wanted = set()
