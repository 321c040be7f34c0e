"""What every denoising method provides."""

import os
from collections.abc import Callable
from functools import partial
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
    def factory(
        cls, recording: Recording, model: str | os.PathLike | None, values: dict[str, Any]
    ) -> Callable[[], "Scorer"]:
        """Makes a scorer for each thread that needs one. Override it to load once what they all share."""
        return partial(cls, recording, **values)  # type: ignore[call-arg]

    def follow(self, recording: Recording, shift: int | None) -> None:
        """Go on in another snapshot of a stream, as `Replay.follow` does."""
        self.recording = recording
        if self.replay:
            self.replay.follow(recording, shift)

    def backlog(self, first: int) -> int:
        """How many earlier events must be replayed before position `first` can be scored."""
        return self.replay.backlog(first) if self.replay else 0

    def prepare(self, first: int, limit: int) -> bool:
        """Replay up to `limit` of them, and say whether that was all."""
        return self.replay.seek(first, limit) if self.replay else True

    def score(self, first: int, last: int) -> np.ndarray:
        """Float32 from 0 to 1 for each event of `recording.chunks(first, last)`. From 0.5 up means signal."""
        raise NotImplementedError
