"""A recording made from another, run by run."""

from collections.abc import Hashable
from dataclasses import fields
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from tore_core.recording.cache import Cache
from tore_core.recording.events import Run
from tore_core.recording.recording import Recording

_INHERITED = [each.name for each in fields(Recording) if each.name not in ("labels", "origin")]
_SAMPLE = 1024  # positions that stand for a longer stretch in an overview


class Filtered(Recording):
    """A subclass declares `_map`, and `_on` if a slow filter may come before it. Positions are the parent's."""

    thinned = True
    may_move = False  # it may move pixels in a way that nothing else can follow

    def __init__(self, parent: Recording, cache: Cache) -> None:
        vars(self).update({name: getattr(parent, name) for name in _INHERITED})
        vars(self).update(notes=list(parent.notes), cache=cache, reach=parent.reach, slow=parent.slow)
        self.parent = parent
        self._rebuilt = Cache(most=4)

    def _map(self, run: Run) -> Run:
        raise NotImplementedError

    def _on(self, parent: Recording) -> Recording:
        """The same filter after another parent."""
        raise NotImplementedError

    def run(self, first: int, last: int, step: int = 1) -> Run:
        return self._map(self.parent.run(first, min(last, self.stop), step))

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return self.count(*self.positions())

    @property
    def start(self) -> int:
        return self.parent.start

    @property
    def end(self) -> int:
        return self.parent.end

    @property
    def origin(self) -> int:  # type: ignore[override]
        return self.parent.origin if self.dropped else self.start

    @property
    def stored_labels(self) -> np.ndarray | None:
        return self.parent.stored_labels

    @cached_property
    def labels(self) -> np.ndarray | None:  # type: ignore[override]
        if (labels := self.stored_labels) is None or not self.thinned:
            return labels
        return np.concatenate([labels[:0], *(labels[run.positions] for run in self.runs())])

    def count_by_polarity(self, edges: np.ndarray) -> np.ndarray:
        """Estimated from a sample, wherever two edges are far apart."""
        counts = np.zeros((2, len(edges) - 1), np.int64)
        for index, (first, last) in enumerate(pairwise(edges.tolist())):
            if size := min(last - first, _SAMPLE):
                begin = (first + last - size) // 2
                p = self.run(begin, begin + size).events.p
                on = np.count_nonzero(p)
                counts[:, index] = [count * (last - first) // size for count in (on, len(p) - on)]
        return counts

    def preview(self, start: int | None = None, end: int | None = None) -> Recording:
        return self._after(self.parent.preview(start, end))

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        return self.parent.is_exact(start, end)

    def prepare(self, t: int, back: int = 0) -> bool:
        return self.parent.prepare(t, back)

    def judge(self, first: int, last: int, deadline: float) -> bool:
        return self.parent.judge(first, last, deadline)

    @property
    def progress(self) -> float:
        return self.parent.progress

    @property
    def unjudged(self) -> Recording:
        return self._after(self.parent.unjudged)

    def _after(self, parent: Recording) -> Recording:
        return self if parent is self.parent else self._rebuilt.get(parent, partial(self._on, parent))


def cache_after(parent: Recording, key: Hashable, folder_name: str | None = None) -> Cache:
    """The cache that every recording shares which this filter makes of `parent`, or of its other snapshots."""
    cache = parent.cache.get(key, partial(parent.cache.child, folder_name))
    cache.short_lived = parent.cache.short_lived
    if parent.complete and cache.folder and not folder_name:  # no budget holds the disk
        parent.cache.release(key)
    return cache
