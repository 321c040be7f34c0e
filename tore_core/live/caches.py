"""Keeps a stream's caches useful when positions shift, and within their share of memory."""

from collections.abc import Iterator

from tore_core.recording.recording import Derived
from tore_core.representations.history.checkpoints import Checkpoints
from tore_core.representations.history.cursor import Cursor


class _Inherited(list[Cursor]):
    """Idle cursors, with those of the snapshots before a drop.

    Those are fetched whenever one is looked for, as the one that matters may be in use at the moment of the drop.
    """

    def __init__(self, earlier: list[Cursor], shift: int) -> None:
        self.earlier, self._shift = earlier, shift

    def __iter__(self) -> Iterator[Cursor]:
        while self.earlier:
            cursor = self.earlier.pop(0)
            if cursor.last > self._shift:
                cursor.first, cursor.last = max(cursor.first - self._shift, 0), cursor.last - self._shift
                self.append(cursor)
        return super().__iter__()


def after_drop(derived: Derived, shift: int) -> Derived:
    """Caches for the same events less the first `shift`. Playing on then replays nothing."""
    earlier = derived.entries.setdefault("cursors", [])
    if isinstance(earlier, _Inherited):
        earlier.earlier = []  # or the chain would grow for ever
    return Derived(entries={"cursors": _Inherited(earlier, shift)})


def trim(derived: Derived, count: int, limit: float) -> int:
    """Drop the oldest sets of checkpoints while they pass `limit`, but not the last. Returns the bytes left."""
    sizes = {
        key: value.before(count) // value.spacing * value.layout.size * value.layout.dtype.itemsize
        for key, value in derived.entries.copy().items()
        if isinstance(value, Checkpoints)
    }
    for key in list(sizes)[:-1]:
        if sum(sizes.values()) > limit:
            derived.entries.pop(key, None)
            del sizes[key]
    return sum(sizes.values())
