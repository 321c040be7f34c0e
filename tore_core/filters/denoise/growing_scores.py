"""The scores of a stream, and the caches of its denoised events, which outlast each snapshot."""

import threading
from dataclasses import dataclass

import numpy as np

from tore_core.filters.denoise.store import STEPS, ScoreStore
from tore_core.live import caches
from tore_core.live.snapshot import Lasting
from tore_core.recording.recording import Derived

Spans = tuple[tuple[int, int], ...]  # of positions: half-open, ascending, and apart
_CHECKPOINT_BYTES = 8  # for each event: one set of them


def clipped(spans: Spans, first: int, last: int) -> Spans:
    return tuple((max(low, first), min(high, last)) for low, high in spans if max(low, first) < min(high, last))


def gaps(spans: Spans, first: int, last: int) -> Spans:
    edges = [first, *(edge for span in clipped(spans, first, last) for edge in span), last]
    return tuple((low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high)


def _shifted(spans: Spans, shift: int, count: int) -> Spans:
    return clipped(tuple((low - shift, high - shift) for low, high in spans), 0, count)


@dataclass
class Filtering:
    """Caches that hold for every view which filters the same positions of the first `count`."""

    filtered: Spans
    count: int
    derived: Derived
    lasting: Lasting


class GrowingStore(ScoreStore):
    """Scores by position for all the snapshots between two drops. They come in runs of any length, not in blocks."""

    def __init__(self, capacity: int, dropped: int, other: "GrowingStore | None") -> None:
        super().__init__(capacity, capacity, None)
        self.done[:] = True
        self.dropped = dropped
        self.scored: Spans = ()
        self._filterings: dict[bool, tuple[float, Filtering]] = {}
        self._sharing = threading.Lock()
        if other is not None:
            self._take_over(other, dropped - other.dropped)

    def _take_over(self, other: "GrowingStore", shift: int) -> None:
        self.scored = _shifted(other.scored, shift, self.count)
        for low, high in self.scored:
            self.codes[low:high] = other.codes[low + shift : high + shift]
        self._histogram = other.histogram()
        for wait, (threshold, old) in other._filterings.copy().items():
            if 0 < shift < old.count:
                filtered, derived = _shifted(old.filtered, shift, self.count), caches.after_drop(old.derived, shift)
                self._filterings[wait] = threshold, Filtering(filtered, old.count - shift, derived, old.lasting)

    def add(self, first: int, scores: np.ndarray) -> None:
        last, codes = first + len(scores), (scores * np.float32(STEPS)).astype(np.int16)
        with self._lock:
            self.codes[first:last] = codes
            self._histogram += np.bincount(codes, minlength=STEPS + 1)
            touching = [(low, high) for low, high in self.scored if low <= last and first <= high]
            edges = [first, last, *(edge for span in touching for edge in span)]
            self.scored = tuple(sorted({*self.scored} - {*touching} | {(min(edges), max(edges))}))

    def histogram(self) -> np.ndarray:
        """Of all that was ever scored, dropped or not."""
        with self._lock:
            return self._histogram.copy()

    def count_from(self, code: int, edges: np.ndarray) -> np.ndarray:
        counts = np.zeros(len(edges) - 1, np.int64)
        for low, high in self.scored:
            counts += super().count_from(code, edges.clip(low, high))
        return counts

    def filtering(self, threshold: float, wait: bool, filtered: Spans, count: int) -> Filtering:
        """The caches of earlier views, if this one only adds to them."""
        with self._sharing:
            known_threshold, known = self._filterings.get(wait, (None, None))
            shared = 0 if known is None else min(count, known.count)
            if known is None or (known_threshold, clipped(known.filtered, 0, shared)) != (
                threshold,
                clipped(filtered, 0, shared),
            ):
                known = Filtering(filtered, count, Derived(), Lasting())
                self._filterings[wait] = threshold, known
            elif count > known.count:
                known.filtered, known.count = filtered, count
                caches.trim(known.derived, self.count, self.count * _CHECKPOINT_BYTES)
            return known
