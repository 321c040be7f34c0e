"""Denoising a stream: each snapshot's Denoiser goes on from the scores of those before it."""

import os
import threading
from collections.abc import Callable
from functools import partial
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from tore_core.filters.denoise.classical import HotPixels
from tore_core.filters.denoise.denoiser import NEAR, STEP_REPLAY, STEP_SECONDS, Denoiser
from tore_core.filters.denoise.filtered import Denoised
from tore_core.filters.denoise.growing_heat import fixed_heat
from tore_core.filters.denoise.growing_scores import GrowingStore, Spans, clipped, gaps
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.filters.denoise.scorer import Scorer
from tore_core.filters.denoise.store import NO_SCORE, decode
from tore_core.live.snapshot import Snapshot
from tore_core.parameters import resolve
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording

_RECENT = 500_000  # µs; scoring that falls further behind the newest event skips ahead
_CATCH_UP_SECONDS = 0.03


class _Lane:
    """A scorer that moves from snapshot to snapshot, and holds none of them while it is idle."""

    def __init__(self, new_scorer: Callable[[], Scorer], idle: Recording) -> None:
        self._new_scorer, self._idle = new_scorer, idle
        self._scorer: Scorer | None = None
        self._dropped = 0
        self._lock = threading.Lock()

    def step(self, denoiser: "GrowingDenoiser", first: int, last: int) -> None:
        """A short stretch of the work of scoring these positions."""
        snapshot, store = denoiser.recording, denoiser.store
        with self._lock:
            scorer, self._scorer = self._scorer or self._new_scorer(), None  # an error may leave it half updated
            scorer.follow(snapshot, snapshot.dropped - self._dropped)
            self._dropped = snapshot.dropped
            if isinstance(scorer, HotPixels) and scorer.image is None and (heat := fixed_heat(snapshot)) is not None:
                scorer.image = scorer.factor / (scorer.factor + heat)
            for low, high in gaps(store.scored, first, last)[:1]:
                if scorer.prepare(low, STEP_REPLAY):
                    store.add(low, scorer.score(low, min(high, low + scorer.block // 4)))
            scorer.follow(self._idle, None)
            self._scorer = scorer


class _Scoring:
    """What one method's denoisers of one stream share."""

    def __init__(self, snapshot: Snapshot, method: str, model: Any, values: dict[str, Any]) -> None:
        idle = Recording(Events.join([snapshot.stored[:1]]), snapshot.width, snapshot.height)
        plain = Denoiser(idle, method, model, **values)
        scorer = plain._idle[0]
        self.lag, self.history = scorer.look_ahead, scorer.replay.horizon if scorer.replay else 0
        self.learns = isinstance(scorer, HotPixels)
        # Two, so that filling in the past does not take away the one that follows the newest events.
        self.front, self.back = _Lane(plain._new_scorer, idle), _Lane(plain._new_scorer, idle)
        self._newest: GrowingStore | None = None
        self._stores: WeakValueDictionary[int, GrowingStore] = WeakValueDictionary()
        self._lock = threading.Lock()

    def store(self, snapshot: Snapshot) -> GrowingStore:
        with self._lock:
            if (store := self._stores.get(snapshot.dropped)) is None:
                store = self._stores[snapshot.dropped] = GrowingStore(snapshot.capacity, snapshot.dropped, self._newest)
            if self._newest is None or store.dropped > self._newest.dropped:
                self._newest = store
            return store


class GrowingDenoiser(Denoiser):
    """What `Denoiser(snapshot)` makes. The events of the last `lag` µs have no score yet, nor do any before hot
    pixels are learned: their scores are NaN. A score depends on the `history` µs before its event.
    """

    recording: Snapshot
    store: GrowingStore

    def __init__(
        self, recording: Snapshot, method: str = "fast", model: str | os.PathLike | None = None, **given: Any
    ) -> None:
        self.recording, self.method, self.model = (
            recording,
            METHOD.check(method),
            None if model is None else Path(model).absolute(),
        )
        self.values = resolve(METHODS[self.method].parameters, given)
        make = partial(_Scoring, recording, self.method, model, self.values)
        self._scoring = recording.lasting.get("scores", (self.method, str(model), repr(self.values)), make)
        self.store = self._scoring.store(recording)
        self.lag, self.history = self._scoring.lag, self._scoring.history
        self.shown = recording.position(recording.end - self.lag)  # how many events a denoised view has positions for
        self._known = 0 if self._scoring.learns and fixed_heat(recording) is None else self.shown

    @property
    def _scored(self) -> Spans:
        return clipped(self.store.scored, 0, self._known)

    def scores_between(self, first: int, last: int) -> np.ndarray:
        self.complete(first, last)
        return self.scores_so_far(slice(first, last))

    def apply(self, threshold: float = THRESHOLD.default, same_span: bool = True) -> Denoised:
        everything = clipped(((0, self._known),), 0, self._known)
        return GrowingDenoised(self, THRESHOLD.check(threshold), True, same_span, everything)

    def preview(self, threshold: float = THRESHOLD.default) -> Denoised:
        """It first scores the newest events for a moment, as a view that lacks them could not share its caches."""
        recording, scored = self.recording, self._scored
        first = scored[-1][1] if scored else 0
        if first < recording.position(recording.end - self.lag - _RECENT):
            first = recording.position(recording.end - self.lag - NEAR)
        self._work(first, self._known, perf_counter() + _CATCH_UP_SECONDS)
        return GrowingDenoised(self, THRESHOLD.check(threshold), False, True, self._scored)

    def complete(self, first: int, last: int) -> None:
        self._work(first, last, inf)

    def score_next(self, t: int, history: int = 0) -> bool:
        here, near, past = (self.recording.position(t - length) for length in (0, NEAR, history))
        deadline = perf_counter() + STEP_SECONDS
        return not all(
            self._work(first, last, deadline)
            for first, last in ((near, here), (past, here), (here, self._known), (0, here))
        )

    def _work(self, first: int, last: int, deadline: float) -> bool:
        """Whether it got done in time."""
        recording, scoring = self.recording, self._scoring
        while missing := gaps(self.store.scored, first, min(last, self._known)):
            if perf_counter() > deadline:
                return False
            low, high = missing[0]
            newest = high >= self.store.scored[-1][1] if self.store.scored else True
            recent = recording.stored.t[low] >= recording.end - self.lag - _RECENT
            (scoring.front if newest and recent else scoring.back).step(self, low, high)
        return True

    def scores_so_far(self, positions: slice | np.ndarray) -> np.ndarray:
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(len(self.recording.stored)))
        positions = np.asarray(positions, np.int64)
        inside = np.array(self._scored, np.int64).ravel().searchsorted(positions, "right") % 2
        return decode(np.where(inside, self.store.codes[positions], NO_SCORE))

    def is_scored(self, start: int | None = None, end: int | None = None) -> bool:
        return not gaps(self._scored, *self.recording.positions(start, end))

    def scored_ranges(self) -> list[tuple[int, int]]:
        t = self.recording.stored.t
        ranges = [
            (int(t[first - 1]) + 1 if first else int(t[0]), int(t[last]) if last < len(t) else int(t[-1]) + 1)
            for first, last in self._scored
        ]
        return [(start, end) for start, end in ranges if start < end]

    @property
    def progress(self) -> float:
        return sum(high - low for low, high in self._scored) / max(self.shown, 1) if self.shown else 1.0


class GrowingDenoised(Denoised, Snapshot):
    """It ends `lag` before its parent does."""

    denoiser: GrowingDenoiser

    def __init__(
        self, denoiser: GrowingDenoiser, threshold: float, wait: bool, same_span: bool, filtered: Spans
    ) -> None:
        super().__init__(denoiser, threshold, wait, same_span)
        snapshot, shared = denoiser.recording, denoiser.store.filtering(threshold, wait, filtered, denoiser.shown)
        self.stored, self.derived, self.lasting = self.stored[: denoiser.shown], shared.derived, shared.lasting
        self.origin, self.dropped, self.arrival = snapshot.origin, snapshot.dropped, snapshot.arrival
        self._wait, self._spans = wait, filtered

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        """The last `lag` µs, which it leaves out, do not count against it."""
        return not gaps(self._spans, *self.positions(start, end))

    def kept(self, first: int, last: int) -> np.ndarray:
        if self._wait:
            self.denoiser.complete(first, last)
        mask = np.ones(last - first, np.bool_)
        mask[max(len(self.stored) - first, 0) :] = False
        for low, high in clipped(self._spans, first, last):
            np.greater_equal(self.denoiser.store.codes[low:high], self._code, out=mask[low - first : high - first])
        return mask
