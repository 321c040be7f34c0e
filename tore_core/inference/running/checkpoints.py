"""The steps of a recurrent network that are kept, so that any time is only a few steps from one."""

import threading
from dataclasses import dataclass
from typing import Any

from tore_core.inference.runner import State
from tore_core.recording.cache import budget

_SHARE = 1 / 8  # of the memory budget, for one model on one recording
_LEAST_SPACING, _MOST_SPACED = 8, 512
_LEAST_RECENT, _MOST_RECENT = 2, 32


@dataclass(frozen=True, eq=False)
class Step:
    index: int
    t: int
    value: Any
    state: State  # after it
    seconds: float
    from_start: bool  # False once a stream has dropped events before the network saw them

    @property
    def nbytes(self) -> int:
        return getattr(self.value, "nbytes", 0) + sum(each.nbytes for each in self.state.values()) + 1024


class Checkpoints:
    """Evenly spaced steps, and those asked for last. When they outgrow their share of memory, the spacing doubles."""

    def __init__(self) -> None:
        self.spacing = _LEAST_SPACING
        self.preview: Step | None = None  # the last one, for the next to go on from
        self.seconds = 0.0  # that the last step took
        self._spaced: dict[int, Step] = {}
        self._recent: dict[int, Step] = {}
        self._step_bytes = 0
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        return self._step_bytes * (len(self._spaced) + len(self._recent) + (self.preview is not None))

    def latest(self, index: int) -> Step | None:
        """At or before `index`."""
        with self._lock:
            steps = self._spaced | self._recent
        return steps.get(max((each for each in steps if each <= index), default=0))

    def keep(self, step: Step, asked_for: bool) -> None:
        if step.index % self.spacing and not asked_for:
            return
        with self._lock:
            self._step_bytes = max(self._step_bytes, step.nbytes)
            room = int(_SHARE * budget() / self._step_bytes)
            recent = min(max(room // 4, _LEAST_RECENT), _MOST_RECENT)
            if asked_for:
                self._recent.pop(step.index, None)
                self._recent = dict([*self._recent.items(), (step.index, step)][-recent:])
            if not step.index % self.spacing:
                self._spaced[step.index] = step
            while len(self._spaced) > min(max(room - recent, 1), _MOST_SPACED):
                self.spacing *= 2
                self._spaced = {index: each for index, each in self._spaced.items() if not index % self.spacing}

    def forget_before(self, index: int) -> None:
        with self._lock:
            self._spaced = {each: step for each, step in self._spaced.items() if each >= index}
