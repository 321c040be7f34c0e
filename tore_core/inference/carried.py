"""Lets a model remember its answers from one snapshot of a stream to the next."""

from collections.abc import Callable, Hashable

from tore_core.inference.memo import Memo, Value
from tore_core.inference.runner import Model
from tore_core.live.snapshot import Snapshot
from tore_core.recording.recording import Recording


class _Carried(Memo[Value]):
    """An answer for a time after the snapshot's end may change as events come, so it is not passed on."""

    def __init__(self, size: int, lasting: Memo[Value], end: int) -> None:
        super().__init__(size)
        self._lasting, self._end = lasting, end

    def get(self, t: int, compute: Callable[[int], Value]) -> Value:
        return self._lasting.get(t, compute) if t <= self._end else super().get(t, compute)


def memo_for(recording: Recording, model: Model, settings: Hashable = None, size: int = 20_000) -> Memo:
    """For answers that depend only on the model, `settings` and the events before their time."""
    if not isinstance(recording, Snapshot) or not len(recording.stored):
        return Memo(size)
    key = model.path, model.path.stat().st_mtime_ns, settings
    lasting: Memo = recording.lasting.get(f"{model.card.task} answers", key, lambda: Memo(size))
    return _Carried(size, lasting, int(recording.stored.t[-1]) + 1)
