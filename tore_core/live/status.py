"""How a stream and its recording to disk are doing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tore_core.units import format_bytes, format_count, format_duration

State = Literal["starting", "waiting", "live", "silent", "closed"]


@dataclass(frozen=True)
class RecorderStatus:
    path: Path
    active: bool
    events: int  # written so far
    duration: int  # µs that they span
    bytes: int
    error: str | None  # why it ended by itself
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        amount = f"{format_count(self.events)} events, {format_duration(self.duration, 3)}, {format_bytes(self.bytes)}"
        return self.error or f"{'Recording' if self.active else 'Saved'} {self.path.name}: {amount}."


@dataclass(frozen=True)
class Status:
    state: State
    sentence: str  # the state in words
    rate: float  # events in each second of the computer's clock
    delay: float  # seconds from the newest events' arrival until they were in a snapshot
    events: int  # captured since connecting
    lost: int  # packets known to be missing
    malformed: int  # packets that could not be read
    memory: int  # bytes in use
    memory_limit: int
    notes: tuple[str, ...]
    recorder: RecorderStatus | None  # the current or latest recording to disk
