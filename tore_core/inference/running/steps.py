"""A network on a fixed grid. Its value at a time is that of a plain run from the start, however it is reached."""

import math
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tore_core.inference.card import Card
from tore_core.inference.runner import Model, State, check_model_runs
from tore_core.inference.running.checkpoints import Checkpoints, Step
from tore_core.inference.running.grids import Moment, grid_of
from tore_core.parameters import check_time
from tore_core.recording.cache import Cache
from tore_core.recording.reach import EVERYTHING, Reach
from tore_core.recording.recording import Recording

_TURN_SECONDS, _SHORT_TURN_SECONDS = 0.25, 0.04  # of catching up: with a time that stands still, and one that moves
_PREVIEW_SECONDS, _PREVIEW_STEPS = 0.3, 12
_MOST_SKIPPED = 8  # steps that a preview may leave out of a state; more would leave ghosts


class _Key(NamedTuple):
    path: Path
    files: tuple[str, ...]
    inputs: Hashable
    origin: int


class Steps:
    """`compute(moment, state)` gives a step's value and the next state. `reach` is that of one step's inputs.

    Steps are kept with the recording under `key`, or by this object alone if that is None. They pass from one snapshot
    of a stream to the next, except those that events or frames yet to come could change. Any thread may use it.
    """

    def __init__(
        self,
        recording: Recording,
        model: Model,
        key: Hashable,
        reach: Reach,
        compute: Callable[[Moment, State], tuple[Any, State]],
        reads_frames: bool = False,
    ) -> None:
        self.grid, self.recurrent = grid_of(recording, model.card), bool(model.card.state)
        self.previewing = False  # `at` then answers quickly, from a short run where the exact state is far behind
        self.reach = reach + (EVERYTHING if self.recurrent else _two_steps(model.card, recording))
        self._recording, self._compute, self._back = recording, compute, reach.back
        self._own = Cache()
        self._cache = self._own if key is None else recording.cache
        self._key = own = _Key(model.path.absolute(), model.graph.key, key, self.grid.origin)
        # A training run would otherwise leave the states of every file that it has saved.
        self._cache.clear(lambda each: isinstance(each, _Key) and each.path == own.path and each.files != own.files)
        self._settled: float = math.inf  # steps before this time are final
        if not recording.complete:
            self._settled = recording.end - recording.reach.ahead - reach.ahead
            if reads_frames:
                self._settled = min(self._settled, recording.frames.t[-1] + 1 if len(recording.frames) else -math.inf)
        self._last_wanted = 0

    def latest(self, t: int) -> int:
        """The time of the latest step at or before `t`; `t` itself if there is none."""
        index = self.grid.index(t := check_time(t))
        return self.grid.moment(index).t if index else t

    def times(self, start: int, end: int) -> list[int]:
        """Of the steps in `(start, end]`."""
        indices = range(self.grid.index(start) + 1, self.grid.index(end) + 1)
        check_model_runs(len(indices), "steps")
        return list(dict.fromkeys(self.grid.moment(index).t for index in indices))

    def at(self, t: int) -> Step | None:
        """The latest step at or before `t`; None before the first."""
        if not (index := self._index(t)):
            return None
        return self._preview(index) if self.previewing and self.recurrent else self._run_to(index)

    def catch_up(self, t: int) -> bool:
        """A short turn of the work that `at(t)` needs. True once that is done."""
        if not (index := self._index(t)):
            return True
        moved, self._last_wanted = index != self._last_wanted, index
        far = (index - self._start(index)[0]) * self._kept().seconds > 2 * _TURN_SECONDS
        deadline = time.perf_counter() + (_SHORT_TURN_SECONDS if moved and far else _TURN_SECONDS)
        return self._run_to(index, deadline).index == index

    def run_to(self, t: int, waiting: Callable[[float], object] | None) -> None:
        """All that work. `waiting(0)` is called between the turns, and may raise to cancel."""
        while not self.catch_up(t):
            if waiting:
                waiting(0.0)

    @property
    def seconds(self) -> float:
        """That the last step took."""
        return self._kept().seconds

    def progress(self, t: int) -> float:
        """The share of the steps up to `t` that need not be run again."""
        return (self._start(index)[0] - 1) / index if (index := self._index(t)) else 1.0

    def began_at_start(self, t: int) -> bool:
        """Whether the state at `t` has seen every event, with those that a stream has dropped since."""
        step = self._start(index)[1] if (index := self._index(t)) else None
        return step.from_start if step else not self._recording.dropped

    def _index(self, t: int) -> int:
        index = self.grid.index(check_time(t))
        return index if index >= self._first() else 0

    def _first(self) -> int:
        """The first step that has any events left."""
        return self.grid.index(self._recording.start) + 1 if self._recording.dropped else 1

    def _kept(self, final: bool = True) -> Checkpoints:
        return self._cache.get(self._key, Checkpoints) if final else self._own.get("provisional", Checkpoints)

    def _start(self, index: int) -> tuple[int, Step | None]:
        """The next step to run on the way to `index`, and the one that it follows."""
        known = filter(None, [self._kept().latest(self._last_final(index)), self._kept(final=False).latest(index)])
        step, first = max(known, key=lambda each: each.index, default=None), self._first() if self.recurrent else index
        return (step.index + 1, step) if step and step.index >= first - self.recurrent else (first, None)

    def _last_final(self, index: int) -> int:
        """The latest step up to `index` that nothing yet to come can change."""
        if self.grid.moment(index).t < self._settled:
            return index
        return min(self.grid.index(int(self._settled) - 1), index) if math.isfinite(self._settled) else 0

    def _run_to(self, index: int, deadline: float = math.inf) -> Step:
        first, step = self._start(index)
        check_model_runs(index - first + 1, "steps of the model", "an earlier time, or a longer step on its card")
        last_final = self._last_final(index)
        for each in range(first, index + 1):
            step = self._step(each, step)
            stop = each == index or time.perf_counter() > deadline
            if self.recurrent or stop:
                self._kept(each <= last_final).keep(step, stop or each == last_final)
            if stop:
                break
        if self._recording.dropped:
            self._kept().forget_before(self._first() - 1)
        assert step is not None
        return step

    def _preview(self, index: int) -> Step:
        """Only the last few steps are run: on the state of the last preview or exact step if recent, else on zeros."""
        kept, (first, exact) = self._kept(), self._start(index)
        allowed = min(max(int(_PREVIEW_SECONDS / (kept.seconds or _PREVIEW_SECONDS)), 1), _PREVIEW_STEPS)
        if index - first < allowed:
            return self._run_to(index)
        recent = [each for each in (exact, kept.preview) if each and 0 <= index - each.index <= allowed + _MOST_SKIPPED]
        step = max(recent, key=lambda each: each.index, default=None)
        for each in range(max(index - allowed, step.index if step else 0) + 1, index + 1):
            step = self._step(each, step)
        assert step is not None
        kept.preview = step
        return step

    def _step(self, index: int, before: Step | None) -> Step:
        moment, recording, began = self.grid.moment(index), self._recording, time.perf_counter()
        value, state = self._compute(moment, before.state if before else {})
        seconds = self._kept().seconds = time.perf_counter() - began
        whole = not recording.dropped or min(moment.t - self._back, moment.since) > recording.start
        return Step(index, moment.t, value, state, seconds, whole and (before.from_start if before else index == 1))


def _two_steps(card: Card, recording: Recording) -> Reach:
    """A time may lie a whole step after the latest, whose window may go back another."""
    gap = int(np.diff(recording.frames.t).max(initial=0)) if card.step_frames else 0
    return Reach(2 * (card.step + card.step_frames * gap), events=2 * card.step_events)
