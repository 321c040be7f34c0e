"""A stream as it stood at one moment."""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

from tore_core.recording.recording import Recording


@dataclass(eq=False, repr=False)
class Snapshot(Recording):
    origin: int = 0  # the time of the stream's first event, which may since have been dropped
    dropped: int = 0  # how many events came before position 0
    arrival: float = 0.0  # `time.monotonic()` when its newest event reached this program
    lasting: dict[Any, Any] = field(default_factory=dict)  # shared by all of one stream's snapshots

    def __reduce__(self) -> tuple:
        return partial(Recording, **{each.name: getattr(self, each.name) for each in fields(Recording)}), ()
