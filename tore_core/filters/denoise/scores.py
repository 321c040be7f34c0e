"""One method's scores for one recording, worked out when and where they are needed."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.filters.denoise.scorer import Scorer
from tore_core.filters.denoise.spans import clipped, gaps, inside
from tore_core.filters.denoise.store import NO_SCORE, STEPS, ScoreStore, decode, lowest_code
from tore_core.parameters import resolve
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording, check_recording
from tore_core.threads import CORES, split

STEP_SECONDS = 0.05  # `score_next` starts nothing new after this long
STEP_REPLAY = 1 << 21  # events that it replays between looks at the clock
NEAR = 50_000  # µs before the playhead that come first: what a panel of events shows
_RECENT = 500_000  # µs; scoring that falls further behind a stream's newest event skips ahead
_CATCH_UP_SECONDS = 0.25
_RESTS = 4  # times as long as a catching up took, if that was too long to keep up


class _Shared:
    """The scorers and scores that one method has for all the snapshots of a recording. It holds none of those."""

    def __init__(self, new_scorer: Callable[[Recording], Scorer], recording: Recording) -> None:
        scorer = new_scorer(recording)
        self.block, self.reach = scorer.block, Reach(scorer.look_back, scorer.look_ahead)
        scorer.leave()
        self._new_scorer, self._idle = new_scorer, [scorer]  # each remembers where it stopped
        self._store: ScoreStore | None = None
        self._lock = threading.Lock()
        self.resting_until = 0.0  # by `perf_counter`

    @property
    def nbytes(self) -> int:
        replays = sum(scorer.replay.times.nbytes for scorer in self._idle.copy() if scorer.replay)
        return replays + (self._store.nbytes if self._store else 0)

    def store(self, recording: Recording) -> ScoreStore:
        """A new one takes over when the recording drops events or outgrows the last. Earlier snapshots keep theirs."""
        first, last = recording.positions()
        with self._lock:
            store = self._store
            if store and first < store.first:  # the scores of later snapshots may have lacked history
                return ScoreStore(first, last, recording.cache.folder)
            if not store or first > store.first or last > store.last:
                room = 0 if recording.complete else last - first
                store = self._store = ScoreStore(first, last + room, recording.cache.folder, store)
            return store

    @contextmanager
    def scorer(self, recording: Recording, first: int) -> Iterator[Scorer]:
        """The idle one that has the least to replay. Filling in a stream's past leaves one at its newest events."""
        with self._lock:
            for each in self._idle:
                each.follow(recording)
            self._idle.sort(key=lambda each: (each.backlog(first), each.replay.position if each.replay else 0))
            spared = recording.live and len(self._idle) == 1 and self._idle[0].backlog(first) > 0
            scorer = self._idle.pop(0) if self._idle and not spared else self._new_scorer(recording)
            for each in self._idle:
                each.leave()
        yield scorer
        scorer.leave()
        with self._lock:  # not reached after an error or an interrupt, which may leave it half updated
            self._idle.append(scorer)


class Scores:
    """`given` are the method's parameters. Those made for one recording, or its snapshots, share their work.

    `scores`, `scores_between` and `complete` wait for the exact values. The others report what is done so far.
    """

    def __init__(
        self, recording: Recording, method: str = "fast", model: str | os.PathLike | None = None, **given: Any
    ) -> None:
        self.recording = check_recording(recording, "Denoiser")
        self.method, kind = self._find(method)
        self.model = None if model is None else Path(model).absolute()  # for a process with another working folder
        self._learned = kind.learned
        self.values = resolve(kind.parameters, given)
        if model is not None and not kind.learned:
            raise ParameterError(f"The method {self.method} takes no model: choose fast, ahead or cnn.")
        stage = kind.stage(recording)
        self.key = self.method, *self.values.values(), stage, *map(file_digest, kind.files(self.model))
        self._shared = recording.cache.get(self.key, lambda: _Shared(kind.factory(model, self.values), recording))
        if recording.complete and recording.cache.folder:  # no budget holds the disk
            recording.cache.release(self.key)
        self.store, self.block, self.reach = self._shared.store(recording), self._shared.block, self._shared.reach
        self.lag = 0 if recording.complete else recording.reach.ahead + self.reach.ahead
        # Where the positions end that a denoised recording has, and those that can be scored.
        self.stop = recording.position(recording.unjudged.end - self.lag) if self.lag else recording.stop
        self.scorable = recording.dropped if stage is None else self.stop
        self._catching_up, self._tried = threading.Lock(), False

    @staticmethod
    def _find(method: str) -> tuple[str, type[Scorer]]:
        name = METHOD.check(method)
        return name, METHODS[name].scorer

    def __reduce__(self) -> tuple:
        return partial(type(self), self.recording, self.method, self.model, **self.values), ()

    def scores(self, start: int | None = None, end: int | None = None) -> np.ndarray:
        """Float32, one for each event of `recording.events(start, end)`."""
        return self.scores_between(*self.recording.positions(start, end))

    def scores_between(self, first: int, last: int) -> np.ndarray:
        """The same for `recording.chunks(first, last)`."""
        self.complete(first, last)
        if not self.recording.thinned:
            return self.scores_so_far(slice(first, last))
        runs = self.recording.runs(first, last)
        return np.concatenate([np.empty(0, np.float32), *(self.scores_so_far(run.positions) for run in runs)])

    def complete(self, first: int, last: int) -> None:
        """Score whatever has no score yet at positions `[first, last)`."""
        pieces = list(self._missing(first, last))

        def work(low: int, high: int) -> None:
            with self._shared.scorer(self.recording, pieces[low][0]) as scorer:
                for piece in pieces[low:high]:
                    self._score(scorer, *piece)

        if pieces:
            shared = self._learned and pieces[-1][1] - pieces[0][0] > self.block
            split(work, len(pieces), CORES if shared else 1)

    def score_until(self, first: int, last: int, deadline: float) -> bool:
        """The same in short steps, until `perf_counter` reaches `deadline`. Returns whether it got done."""
        for low, high in self._missing(first, last):
            with self._shared.scorer(self.recording, low) as scorer:
                ready = False
                if self.recording.slow and not self.recording.judge(*scorer.reads(low, high), deadline):
                    return False
                while not ready:
                    if perf_counter() > deadline:
                        return False
                    ready = scorer.prepare(low, STEP_REPLAY)
                self._score(scorer, low, high)
        return True

    def score_next(self, t: int, history: int = 0) -> bool:
        """Do about a tenth of a second of the most useful work for a playhead at `t`. False once none is left.

        The order is: just before `t`, the `history` µs before it, on to the end, and then from the start.
        """
        lengths = 0, min(history or NEAR, NEAR), history
        here, near, past = (self.recording.position(t - length) for length in lengths)
        wanted = (here - 1, here), (near, here), (past, here), (here, self.stop), (0, here)
        deadline = perf_counter() + STEP_SECONDS
        return not all(self.score_until(first, last, deadline) for first, last in wanted)

    def catch_up(self) -> None:
        """Score a stream's newest events for a moment, as a preview that lacks them could not share its caches.

        A step cannot be cut short, so on a busy machine this would hold up every picture. It is therefore tried once
        for a snapshot, not after an earlier filter has fallen behind, and not for a while after it took too long.
        """
        with self._catching_up:
            tried, self._tried, began = self._tried, True, perf_counter()
            recording, scored = self.recording, self.store.scored
            if tried or began < self._shared.resting_until or not recording.judge(self.stop - 1, self.stop, 0):
                return
            first, end = scored[-1][1] if scored else 0, recording.unjudged.end - self.lag
            if first < recording.position(end - _RECENT):
                first = recording.position(end - NEAR)
            self.score_until(first, self.stop, began + _CATCH_UP_SECONDS)
            if (took := perf_counter() - began) > _RECENT / 1e6:
                self._shared.resting_until = began + (1 + _RESTS) * took

    def scores_so_far(self, positions: slice | np.ndarray) -> np.ndarray:
        """Float32 by position, NaN where there is no score yet."""
        if isinstance(positions, slice):
            first, last, step = positions.indices(self.recording.stop)
            first = max(first, self.recording.dropped)
            positions = slice(first, max(first, last), step)
        scored = inside(self._scored, positions)  # read first: more may be scored meanwhile
        codes = self.store.codes(positions)
        return decode(codes if scored.all() else np.where(scored, codes, NO_SCORE))

    def is_scored(self, start: int | None = None, end: int | None = None) -> bool:
        return not gaps(self._scored, *self.recording.positions(start, end))

    def scored_ranges(self) -> list[tuple[int, int]]:
        """The `[start, end)` times in which every event has a score, in order."""
        time_at, (lowest, highest) = self.recording.time_at, self.recording.positions()
        ranges = [
            (
                time_at(first - 1) + 1 if first > lowest else time_at(first),
                time_at(last) if last < highest else time_at(last - 1) + 1,
            )
            for first, last in self._scored
        ]
        return [(start, end) for start, end in ranges if start < end]

    @property
    def progress(self) -> float:
        """The share that is scored, from 0 to 1."""
        count = self.stop - self.recording.dropped
        return sum(last - first for first, last in self._scored) / count if count else 1.0

    def histogram(self, bins: int = 64) -> np.ndarray:
        """Counts of the scores so far, a stream's dropped ones too, in equal bins from 0 to 1."""
        which = np.minimum(np.arange(STEPS + 1) * bins // STEPS, bins - 1)
        return np.bincount(which, self.store.histogram(), bins).astype(np.int64)

    def kept_share(self, threshold: float = THRESHOLD.default) -> float:
        """The share of the scores so far that reach `threshold`; NaN while there are none."""
        counts = self.store.histogram()
        return float(counts[lowest_code(threshold) :].sum() / counts.sum()) if counts.any() else np.nan

    def kept_counts(self, edges: np.ndarray, threshold: float = THRESHOLD.default) -> np.ndarray:
        """How many of the events scored so far reach `threshold`, between each pair of ascending times."""
        return self.store.count_from(lowest_code(threshold), self.recording.positions_at(edges).clip(max=self.stop))

    @property
    def _scored(self) -> tuple[tuple[int, int], ...]:
        return clipped(self.store.scored, self.recording.dropped, self.scorable)

    def _missing(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """What has no score in the blocks that these positions touch. A stream's are shorter, to keep up."""
        block = max(self.block // 4, 1) if self.recording.live else self.block
        first, last = max(first, self.recording.dropped), min(last, self.scorable)
        if first < last:
            first, last = max(first - first % block, self.recording.dropped), min(last + -last % block, self.scorable)
            for low, high in gaps(self.store.scored, first, last):
                yield from ((max(at, low), min(at + block, high)) for at in range(low - low % block, high, block))

    def _score(self, scorer: Scorer, first: int, last: int) -> None:
        if gaps(self.store.scored, first, last):  # two threads may still both score it, to the same values
            self.store.put(self.recording.run(first, last), scorer.score(first, last))
