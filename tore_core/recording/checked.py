"""Events and frames on disk, each part of which is held to its checksum when it is first used."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from zlib_ng.zlib_ng import crc32

from tore_core.recording.events import Events

BLOCK_EVENTS = 1 << 16


def extend_sums(sums: list[int], count: int, column: np.ndarray) -> None:
    """Add a run to the checksums, one for each block, of a column that has `count` events so far."""
    for first in range(-(count % BLOCK_EVENTS), len(column), BLOCK_EVENTS):
        sums.append(crc32(column[max(first, 0) : first + BLOCK_EVENTS].data, sums.pop() if first < 0 else 0))


class CheckedEvents(Events):
    """Indexing checks the events that it gives, with their labels. `refuse` is called on damage.

    `starts` has each block's first time.
    """

    __slots__ = ("_all", "_refuse", "_sound", "_starts", "_sums")  # so that `vars` gives the columns alone

    def __init__(
        self, columns: Sequence[np.ndarray], sums: np.ndarray, starts: np.ndarray, refuse: Callable[[], NoReturn]
    ) -> None:
        super().__init__(*Events(*columns[:4]).read_only().columns)
        self._all, self._sums, self._refuse = list(map(np.asarray, columns)), sums, refuse
        self._sound, self._starts = np.zeros(sums.shape[1], np.bool_), starts

    def __reduce__(self) -> tuple:
        return Events, self[:].columns

    def read_only(self) -> Events:
        return self

    def __getitem__(self, which: slice | np.ndarray) -> Events:
        positions = range(len(self))[which] if isinstance(which, slice) else range(len(self))
        if positions:
            self.check(min(positions[0], positions[-1]), max(positions[0], positions[-1]) + 1)
        return super().__getitem__(which)

    def search(self, times: np.ndarray) -> np.ndarray:
        """`t.searchsorted`, in one block for each time: every step of a whole search would be a read from the disk."""
        if times.size > len(self._starts):  # then most blocks are read either way
            return self.t.searchsorted(times)
        t, firsts = self.t, np.maximum(self._starts.searchsorted(times.ravel()) - 1, 0) * BLOCK_EVENTS
        pairs = zip(firsts.tolist(), times.ravel().tolist(), strict=True)
        found = [first + t[first : first + BLOCK_EVENTS].searchsorted(time) for first, time in pairs]
        return np.array(found, np.int64).reshape(times.shape)

    def check(self, first: int, last: int) -> None:
        low = max(first, 0) // BLOCK_EVENTS
        for block in low + np.flatnonzero(~self._sound[low : -(-last // BLOCK_EVENTS)]):
            part = slice(block * BLOCK_EVENTS, (block + 1) * BLOCK_EVENTS)
            if [crc32(column[part].data) for column in self._all] != self._sums[:, block].tolist():
                self._refuse()
            self._sound[block] = True


class CheckedImages(Sequence[np.ndarray]):
    def __init__(self, images: np.ndarray, sums: np.ndarray, refuse: Callable[[], NoReturn]) -> None:
        self._images, self._sums, self._refuse = images, sums, refuse

    def __reduce__(self) -> tuple:
        return tuple, (tuple(self),)

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return CheckedImages(self._images[index], self._sums[index], self._refuse)
        image = np.asarray(self._images[index])
        if crc32(image.data) != self._sums[index]:
            self._refuse()
        return image
