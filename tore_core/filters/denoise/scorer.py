"""What every denoising method provides."""

import os
from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tore_core.parameters import Parameter
from tore_core.recording.recording import Recording
from tore_core.representations.history.replay import Replay


class Scorer:
    """Scores runs of one recording's events, in any order. One thread uses it at a time."""

    help: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]] = ()
    learned: ClassVar[bool] = False  # takes a user's model, and is slow enough to share among cores
    block = 1 << 18  # events that are scored and stored together: 100 ms of work at most
    look_ahead = 0  # µs after an event that its score depends on
    replay: Replay | None = None
    recording: Recording

    @classmethod
    def factory(cls, model: str | os.PathLike | None, values: dict[str, Any]) -> Callable[[Recording], "Scorer"]:
        """Makes a scorer for each thread that needs one. Override it to load once what they all share."""
        return partial(cls, **values)

    @classmethod
    def files(cls, model: Path | None) -> list[Path]:
        """Those that its scores depend on."""
        return []

    @classmethod
    def stage(cls, recording: Recording) -> Hashable:
        """Snapshots share their scores while this stays the same. None if there can be no scores yet."""
        return 0

    @property
    def look_back(self) -> int:
        """How many µs before an event its score depends on."""
        return self.replay.horizon if self.replay else 0

    def follow(self, recording: Recording) -> None:
        """Go on in any snapshot of the recording."""
        self.recording = recording
        if self.replay:
            self.replay.follow(recording)

    def leave(self) -> None:
        """Let go of the snapshot, until `follow` gives another."""
        for each in (self, self.replay or self):
            vars(each).pop("recording", None)

    def reads(self, first: int, last: int) -> tuple[int, int]:
        """The positions that scoring `[first, last)` looks at."""
        recording = self.recording
        start, end = recording.time_at(first) - self.look_back, recording.time_at(last - 1) + self.look_ahead
        return recording.position(start), max(last, recording.position(end))

    def backlog(self, first: int) -> int:
        """How many earlier events must be replayed before position `first` can be scored."""
        return self.replay.backlog(first) if self.replay else 0

    def prepare(self, first: int, limit: int) -> bool:
        """Replay up to `limit` of them, and say whether that was all."""
        return self.replay.seek(first, limit) if self.replay else True

    def score(self, first: int, last: int) -> np.ndarray:
        """Float32 from 0 to 1 for each event of `recording.chunks(first, last)`. From 0.5 up means signal."""
        raise NotImplementedError
