"""One method's scores for one recording, worked out when and where they are needed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.filters.denoise.filtered import Denoised, present
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.filters.denoise.scorer import Scorer
from tore_core.filters.denoise.store import NO_SCORE, STEPS, ScoreStore, decode, lowest_code
from tore_core.live.snapshot import Snapshot
from tore_core.parameters import resolve
from tore_core.recording.recording import Recording, check_recording
from tore_core.threads import CORES, split

STEP_SECONDS = 0.05  # `score_next` starts nothing new after this long
STEP_REPLAY = 1 << 21  # events that it replays between looks at the clock
NEAR = 50_000  # µs before the playhead that come first: what a panel of events shows


class Denoiser:
    """Scores each event from 0 (noise) to 1 (signal). `given` are the method's parameters; any thread may call.

    `scores` and `apply` wait for the exact values. The other methods never wait, and report what is done so far.
    """

    lag = history = 0  # µs; a stream's scores run `lag` behind, and need `history` that may have been dropped

    def __new__(cls, recording: Recording, *_: Any, **__: Any) -> "Denoiser":
        if type(recording) is not Snapshot:
            return super().__new__(cls)
        from tore_core.filters.denoise.growing import GrowingDenoiser

        return super().__new__(GrowingDenoiser)

    def __init__(
        self, recording: Recording, method: str = "fast", model: str | os.PathLike | None = None, **given: Any
    ) -> None:
        self.recording = check_recording(recording, "Denoiser")
        self.method = METHOD.check(method)
        self.model = None if model is None else Path(model).absolute()  # for a process with another working folder
        kind = METHODS[self.method].scorer
        self.values = resolve(kind.parameters, given)
        if model is not None and not kind.learned:
            raise ParameterError(f"The method {self.method} takes no model: choose fast or cnn.")
        self._new_scorer = kind.factory(recording, model, self.values)
        self._idle = [self._new_scorer()]  # each remembers where it stopped
        self._lock = threading.Lock()
        self.store = ScoreStore(len(recording.stored), self._idle[0].block, recording.derived.folder)

    def __reduce__(self) -> tuple:
        return partial(Denoiser, self.recording, self.method, self.model, **self.values), ()

    def scores(self, start: int | None = None, end: int | None = None) -> np.ndarray:
        """Float32, one for each event of `recording.events(start, end)`."""
        return self.scores_between(*self.recording.positions(start, end))

    def scores_between(self, first: int, last: int) -> np.ndarray:
        """The same for `recording.chunks(first, last)`."""
        self.complete(first, last)
        codes = self.store.codes[first:last]
        return decode(codes[codes != NO_SCORE] if isinstance(self.recording, Denoised) else codes)

    def apply(self, threshold: float = THRESHOLD.default, same_span: bool = True) -> Denoised:
        """The recording of the events that score at least `threshold`. They are scored as they are read.

        Its `start` and `end` stay those of the whole recording, so offsets mean the same in both. With `same_span`
        off, they are those of the kept events.
        """
        return Denoised(self, THRESHOLD.check(threshold), wait=True, same_span=same_span)

    def preview(self, threshold: float = THRESHOLD.default) -> Denoised:
        """Like `apply`, but it never scores: events that have no score at this moment are kept."""
        return Denoised(self, THRESHOLD.check(threshold), wait=False, same_span=True)

    def complete(self, first: int, last: int) -> None:
        """Score whatever has no score yet at positions `[first, last)`."""
        blocks = self.store.missing(first, last)

        def work(low: int, high: int) -> None:
            with self._scorer(blocks[low]) as scorer:
                for block in blocks[low:high]:
                    self._score(scorer, block)

        if len(blocks):
            split(work, len(blocks), CORES if METHODS[self.method].learned else 1)

    def score_next(self, t: int, history: int = 0) -> bool:
        """Do about a tenth of a second of the most useful work for a playhead at `t`. False once none is left.

        The order is: just before `t`, the `history` µs before it, on to the end, and then from the start.
        """
        here = self.recording.position(t)
        near, past = (self.recording.position(t - length) for length in (NEAR, history))
        wanted = [(max(here - 1, 0), here), (near, here), (past, here), (here, self.store.count), (0, here)]
        deadline = perf_counter() + STEP_SECONDS
        for positions in wanted:
            for block in self.store.missing(*positions):
                with self._scorer(block) as scorer:
                    ready = False
                    while not ready:
                        if perf_counter() > deadline:
                            return True
                        ready = scorer.prepare(self.store.span(block)[0], STEP_REPLAY)
                    self._score(scorer, block)
        return False

    def scores_so_far(self, positions: slice | np.ndarray) -> np.ndarray:
        """Float32 by position, NaN where there is no score yet."""
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(self.store.count))
        positions = np.asarray(positions, np.int64)
        done = self.store.done[positions // self.store.block]  # read first: a block may finish meanwhile
        return decode(np.where(done, self.store.codes[positions], NO_SCORE))

    def is_scored(self, start: int | None = None, end: int | None = None) -> bool:
        return not len(self.store.missing(*self.recording.positions(start, end)))

    def scored_ranges(self) -> list[tuple[int, int]]:
        """The `[start, end)` times in which every event has a score, in order."""
        t, count = self.recording.stored.t, self.store.count
        changes = np.flatnonzero(np.diff(self.store.done.copy(), prepend=False, append=False)) * self.store.block
        ranges = [
            (int(t[first - 1]) + 1 if first else int(t[0]), int(t[last]) if last < count else int(t[-1]) + 1)
            for first, last in changes.reshape(-1, 2)
        ]
        return [(start, end) for start, end in ranges if start < end]

    @property
    def progress(self) -> float:
        """The share that is scored, from 0 to 1."""
        return float(self.store.done.mean()) if self.store.count else 1.0

    def histogram(self, bins: int = 64) -> np.ndarray:
        """Counts of the scores so far in equal bins from 0 to 1."""
        which = np.minimum(np.arange(STEPS + 1) * bins // STEPS, bins - 1)
        return np.bincount(which, self.store.histogram(), bins).astype(np.int64)

    def kept_share(self, threshold: float = THRESHOLD.default) -> float:
        """The share of the scores so far that reach `threshold`; NaN while there are none."""
        counts = self.store.histogram()
        return float(counts[lowest_code(threshold) :].sum() / counts.sum()) if counts.any() else np.nan

    def kept_counts(self, edges: np.ndarray, threshold: float = THRESHOLD.default) -> np.ndarray:
        """How many of the events scored so far reach `threshold`, between each pair of ascending times."""
        positions = self.recording.stored.t.searchsorted(np.asarray(edges, np.int64))
        return self.store.count_from(lowest_code(threshold), positions)

    def _score(self, scorer: Scorer, block: int) -> None:
        if not self.store.done[block]:  # two threads may still both score it, to the same values
            first, last = self.store.span(int(block))
            self.store.put(block, scorer.score(first, last), present(self.recording, first, last))

    @contextmanager
    def _scorer(self, block: int) -> Iterator[Scorer]:
        """The idle scorer that has the least to replay before a block."""
        first = self.store.span(block)[0]
        with self._lock:
            self._idle.sort(key=lambda scorer: scorer.backlog(first))
            scorer = self._idle.pop(0) if self._idle else self._new_scorer()
        yield scorer
        with self._lock:  # not reached after an error or an interrupt, which may leave it half updated
            self._idle.append(scorer)
