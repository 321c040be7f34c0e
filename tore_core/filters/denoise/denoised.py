"""A recording without the events that score below a threshold."""

from functools import cached_property
from math import inf
from time import monotonic

import numpy as np

from tore_core.filters.denoise.scores import Scores
from tore_core.filters.denoise.spans import Spans, clipped, gaps, inside
from tore_core.filters.denoise.store import lowest_code
from tore_core.recording.cache import Cache
from tore_core.recording.events import Run
from tore_core.recording.filtered import Filtered, cache_after
from tore_core.recording.recording import Recording

# A new preview replays its history. One over many events is therefore kept for a while, apart from the others.
_MANY_EVENTS = 1 << 23
_PREVIEW_SECONDS = 4


class Thresholded(Filtered):
    """By the scores so far, with the events at the `unscored` positions all kept. It never scores.

    While its parent grows, it lacks the last `denoiser.lag` µs.
    """

    def __init__(self, parent: Recording, cache: Cache, denoiser: Scores, threshold: float, unscored: Spans) -> None:
        super().__init__(parent, cache)
        self.denoiser, self.threshold, self.unscored = denoiser, threshold, unscored
        self._code = lowest_code(threshold)
        vars(self).update(slow=True, reach=parent.reach + denoiser.reach)
        if denoiser.stop < self.stop:
            self.stored = self.stored[: denoiser.stop - self.dropped]

    def __reduce__(self) -> tuple:
        return Denoised, (self.denoiser, self.threshold)

    def preview(self, start: int | None = None, end: int | None = None) -> Recording:
        return self

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        return not clipped(self.unscored, *self.positions(start, end)) and self.parent.is_exact(start, end)

    def prepare(self, t: int, back: int = 0) -> bool:
        return self.denoiser.score_next(t, back)

    @property
    def progress(self) -> float:
        own = self.denoiser.progress
        return (own + self.parent.progress) / 2 if self.parent.slow else own

    @property
    def unjudged(self) -> Recording:
        return self.parent.unjudged

    def count(self, first: int, last: int) -> int:
        return sum(map(len, self.chunks(first, last)))  # runs that are long enough for a network to use every core

    def run(self, first: int, last: int, step: int = 1) -> Run:
        """Where all is scored, the scores also say what the denoising filters just before dropped."""
        source, last = self.parent, min(last, self.stop)
        self._score(first, last)
        while isinstance(source, Thresholded) and not clipped(self.unscored, first, last):
            source = source.parent
        run = source.run(first, last, step)
        return run.select(self._keeps(run))

    def _score(self, first: int, last: int) -> None:
        pass

    def _keeps(self, run: Run) -> np.ndarray:
        mask = self.denoiser.store.codes(run.span) >= self._code
        if clipped(self.unscored, run.span.start, run.span.stop):
            mask |= inside(self.unscored, run.span)
        return run.gather(mask)


class Denoised(Thresholded):
    """What `Denoiser.apply` gives: it scores whatever is read."""

    def __init__(self, denoiser: Scores, threshold: float, same_span: bool = True) -> None:
        self._key = denoiser.key, lowest_code(threshold), same_span
        cache = cache_after(denoiser.recording, self._key)
        super().__init__(denoiser.recording, cache, denoiser, threshold, gaps((), denoiser.scorable, denoiser.stop))
        self._same_span = same_span
        self._previews: dict[bool, tuple[Thresholded, float]] = {}

    def __reduce__(self) -> tuple:
        return Denoised, (self.denoiser, self.threshold, self._same_span)

    @property
    def start(self) -> int:
        return self.parent.start if self._same_span else self._span[0]

    @property
    def end(self) -> int:
        return self.parent.end if self._same_span else self._span[1]

    def kept(self, first: int, last: int) -> np.ndarray:
        """Whether each of the events `parent.events()[first:last]` is in this recording."""
        positions = (self.dropped, self.stop) if self.parent.thinned else (self.dropped + first, self.dropped + last)
        self._score(*positions)
        runs = self.parent.runs(positions[0], min(positions[1], self.stop))
        mask = np.concatenate([np.empty(0, np.bool_), *map(self._keeps, runs)])
        mask = mask[first:last] if self.parent.thinned else mask
        return np.pad(mask, (0, last - first - len(mask)))

    def judge(self, first: int, last: int, deadline: float) -> bool:
        return self.denoiser.score_until(first, last, deadline)

    def preview(self, start: int | None = None, end: int | None = None) -> Recording:
        parent = self.parent.preview(start, end)
        if self.live:
            self.denoiser.catch_up()
        unscored = gaps(self.denoiser.store.scored, self.dropped, self.stop)
        if unscored == self.unscored and (not unscored or parent is self.parent):
            return self
        first, last = self.positions(start, end)
        many, needed = last - first > _MANY_EVENTS, clipped(unscored, first, last)
        preview, made = self._previews.get(many, (None, -inf))
        unchanged = (
            preview is not None and preview.parent is parent and clipped(preview.unscored, first, last) == needed
        )
        if preview is None or not (unchanged or (many and needed and monotonic() - made < _PREVIEW_SECONDS)):
            preview = Thresholded(
                parent, self._preview_cache(parent, unscored), self.denoiser, self.threshold, unscored
            )
            self._previews[many] = preview, monotonic()
        preview.cache.short_lived = (self.complete or self.live) and not preview.is_exact(start, end)
        return preview

    def _preview_cache(self, parent: Recording, unscored: Spans) -> Cache:
        """That of the last snapshot's preview, if it left the same events unscored."""
        if self.complete:
            return parent.cache.child()
        before, cache = parent.cache.peek(("preview", self._key), ((), None))
        if cache is None or clipped(before, self.dropped, self.stop) != unscored or before[-1][1] > self.stop:
            parent.cache.put(("preview", self._key), (unscored, cache := parent.cache.child()))
        return cache

    def _score(self, first: int, last: int) -> None:
        self.denoiser.complete(first, last)

    @cached_property
    def _span(self) -> tuple[int, int]:
        block = self.denoiser.block
        firsts = range(self.dropped, self.stop, block)
        first = next((int(events.t[0]) for at in firsts for events in self.chunks(at, at + block)), 0)
        last = next((int(events.t[-1]) for at in reversed(firsts) for events in self.chunks(at, at + block)), -1)
        return first, last + 1
