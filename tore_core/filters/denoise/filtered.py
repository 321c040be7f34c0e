"""A recording without the events that score below a threshold."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from tore_core.filters.denoise.store import lowest_code
from tore_core.recording.events import Events
from tore_core.recording.recording import CHUNK_EVENTS, Derived, Recording

if TYPE_CHECKING:
    from tore_core.filters.denoise.denoiser import Denoiser


class Denoised(Recording):
    """Made by `Denoiser.apply` and `Denoiser.preview`. `stored` and all positions are the parent's."""

    def __init__(self, denoiser: "Denoiser", threshold: float, wait: bool, same_span: bool) -> None:
        self.parent = parent = denoiser.recording
        shared = {field.name: getattr(parent, field.name) for field in fields(Recording) if field.name != "labels"}
        shared.update(notes=list(parent.notes), derived=_own_caches(parent))
        super().__init__(**shared)
        del self.labels  # leaves them to the property below, as they need every score
        self.denoiser = denoiser
        self.threshold = threshold
        self._same_span = same_span
        self._code = lowest_code(threshold)
        # Blocks that are scored later stay unfiltered here, because a recording never changes.
        self._filtered = None if wait else denoiser.store.done.copy()

    def __reduce__(self) -> tuple:
        return Denoised, (self.denoiser, self.threshold, True, self._same_span)

    def __len__(self) -> int:
        return self._count

    @property
    def start(self) -> int:
        return self.parent.start if self._same_span else self._span[0]

    @property
    def end(self) -> int:
        return self.parent.end if self._same_span else self._span[1]

    @property
    def stored_labels(self) -> np.ndarray | None:
        return self.parent.stored_labels

    @cached_property
    def labels(self) -> np.ndarray | None:  # type: ignore[override]
        if (labels := self.stored_labels) is None:
            return None
        return np.concatenate([labels[:0], *(labels[low:high][self.kept(low, high)] for low, high in self._runs())])

    def is_exact(self, start: int | None = None, end: int | None = None) -> bool:
        """False if `[start, end)` holds events that are kept only because they had no score yet."""
        blocks = self.denoiser.store.blocks(*self.positions(start, end))
        return self._filtered is None or bool(self._filtered[blocks].all())

    def kept(self, first: int, last: int) -> np.ndarray:
        """Whether the event at each position of `[first, last)` is in this recording."""
        store = self.denoiser.store
        if self._filtered is None:
            self.denoiser.complete(first, last)
            return store.codes[first:last] >= self._code
        inherited = present(self.parent, first, last)
        mask = np.ones(last - first, np.bool_) if inherited is None else inherited
        blocks = store.blocks(first, last)
        for block in blocks.start + np.flatnonzero(self._filtered[blocks]):
            low, high = np.clip(store.span(block), first, last)
            np.greater_equal(store.codes[low:high], self._code, out=mask[low - first : high - first])
        return mask

    def chunks(self, first: int = 0, last: int | None = None, size: int = CHUNK_EVENTS) -> Iterator[Events]:
        for low, high in self._runs(first, last, size):
            mask = self.kept(low, high)
            count = int(np.count_nonzero(mask))
            if count == len(mask):
                yield self.stored[low:high]
            elif count:
                chosen = Events.empty(count + 1)
                _choose(*self.stored[low:high].columns, mask, *chosen.columns)
                yield chosen[:count].read_only()

    def _runs(self, first: int = 0, last: int | None = None, size: int = CHUNK_EVENTS) -> list[tuple[int, int]]:
        last = len(self.stored) if last is None else last
        return [(position, min(position + size, last)) for position in range(first, last, size)]

    @cached_property
    def _count(self) -> int:
        return sum(int(np.count_nonzero(self.kept(*run))) for run in self._runs())

    @cached_property
    def _span(self) -> tuple[int, int]:
        runs = self._runs(size=self.denoiser.store.block)
        first = next((int(events.t[0]) for run in runs for events in self.chunks(*run)), 0)
        last = next((int(events.t[-1]) for run in reversed(runs) for events in self.chunks(*run)), -1)
        return first, last + 1


def present(recording: Recording, first: int, last: int) -> np.ndarray | None:
    """Which positions of `[first, last)` hold one of the recording's events; None if it is not filtered."""
    return recording.kept(first, last) if isinstance(recording, Denoised) else None


def _own_caches(parent: Recording) -> Derived:
    """The parent's caches describe other events, so these get a folder of their own, for as long as they live."""
    derived = Derived()
    if parent.derived.folder is not None:
        with suppress(OSError):  # they are then kept in memory
            derived.folder = Path(tempfile.mkdtemp(prefix="denoised-", dir=parent.derived.folder))
            weakref.finalize(derived, shutil.rmtree, derived.folder, ignore_errors=True)
    return derived


@njit(nogil=True, cache=True)
def _choose(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    mask: np.ndarray,
    to_t: np.ndarray,
    to_x: np.ndarray,
    to_y: np.ndarray,
    to_p: np.ndarray,
) -> None:
    """Every event is written and only kept ones advance: a branch on noise would be mispredicted half the time."""
    n = np.uint64(0)
    for i in range(len(mask)):
        to_t[n], to_x[n], to_y[n], to_p[n] = t[i], x[i], y[i], p[i]
        n += np.uint64(mask[i])
