"""Networks that judge an event by its TORE patch."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.filters.denoise.scorer import Scorer
from tore_core.inference.card import model_files
from tore_core.inference.runner import Model, shipped
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.representations.patches import PatchMaker, check_patch

BATCH_VALUES = 1 << 18  # a batch of patches stays in the processor's cache


class Learned(Scorer):
    """The model takes `(N, 2K, size, size)` patches, and the last column of its output is the chance of signal."""

    learned = True
    weights: ClassVar[str]

    @classmethod
    def files(cls, model: Path | None) -> list[Path]:
        return [] if model is None else model_files(model)

    @classmethod
    def factory(cls, model: str | os.PathLike | None, values: dict[str, Any]) -> Callable[[Recording], Scorer]:
        network = Model(shipped(cls.weights) if model is None else model, "denoise", threads=1)
        network.check_only_steps(allowed=False)  # it runs for each event
        card = network.card
        try:
            if card.representation != "patches":
                raise ParameterError(f"Its representation must be patches, not {card.representation}.")
            patch = check_patch(card.parameters)
        except ParameterError as error:
            raise ModelError(f"The card of {network.path.name} cannot be used. {error}") from error
        network.check_shape("input", (None, 2 * patch["k"], patch["size"], patch["size"]), card.input_shape)
        return partial(cls, network=network, patch=patch)

    def __init__(self, recording: Recording, network: Model, patch: dict[str, Any]) -> None:
        self.recording, self.network = recording, network
        self.replay = self.maker = PatchMaker(recording, patch, network.card.offset, network.card.gain)
        rows = network.card.input_shape[0] or max(16, BATCH_VALUES // int(np.prod(self.maker.shape)) // 16 * 16)
        self.batch = np.zeros((rows, *self.maker.shape), np.float32)
        self.block = 1 << 17 if network.path.stat().st_size < 200_000 else 1 << 13  # small files are quick networks

    def backlog(self, first: int) -> int:
        return super().backlog(self._time_begins(first))

    def prepare(self, first: int, limit: int) -> bool:
        return super().prepare(self._time_begins(first), limit)

    def score(self, first: int, last: int) -> np.ndarray:
        events = Events.join(self.recording.chunks(first, last))
        scores = np.empty(len(events), np.float32)
        for low in range(0, len(events), len(self.batch)):
            centres = events[low : low + len(self.batch)]
            self.maker.fill(centres, self.batch)
            output = self.network.run(self.batch)  # always whole, as rounding may depend on a batch's length
            if len(output) != len(self.batch):
                self.network.check_shape("output", (len(self.batch), *output.shape[1:]), output.shape)
            scores[low : low + len(centres)] = output.reshape(len(output), -1)[: len(centres), -1]
        if len(scores) and not (scores.min() > -1e-4 and scores.max() < 1 + 1e-4):
            found = f"{scores.min():.3g} to {scores.max():.3g}"
            raise ModelError(f"{self.network.path.name} gives no probabilities: expected 0 to 1, found {found}.")
        return scores.clip(0, 1)

    def _time_begins(self, position: int) -> int:
        """A patch leaves out the events that share its time."""
        return self.recording.position(self.recording.time_at(position))


class Fast(Learned):
    help = "A small network on TORE patches."
    weights = "denoise-fast"


class Cnn(Learned):
    help = "The TORE paper's network on 14×9×9 patches, trained on simulated scenes; much slower."
    weights = "denoise-cnn"
