"""The newest results of slow work, for a caller that cannot wait for it."""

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
        self._wanted: set[Hashable] = set()

    def outcome(self, slot: Hashable, kin: Hashable) -> tuple[Any, Outcome]:
        """The inputs that it was for, or None for a stand-in, and the outcome."""
        self._wanted |= {slot, kin}
        return self._outcomes.get(slot) or self._outcomes.get(kin, (None, None))

    def ask(self, slot: Hashable, kin: Hashable, inputs: Any, progress: Any, work: Callable[[], Evaluation]) -> None:
        def run() -> None:
            if slot not in self._asked:  # a slider has moved on
                return
            try:
                evaluation = work()
            except Exception as error:
                self._outcomes[slot] = inputs, error
            else:
                self._outcomes |= {slot: (inputs, evaluation), kin: (None, evaluation)}

        if self._asked.get(slot) != (inputs, progress):
            self._asked[slot] = inputs, progress
            self._submit((self, slot), run)

    def sweep(self) -> None:
        """Forget what was not wanted since the last sweep."""
        for key in {*self._asked, *self._outcomes.copy()} - self._wanted:
            self._asked.pop(key, None)
            self._outcomes.pop(key, None)
        if not self._wanted:
            self.values.clear()
        self._wanted = set()
