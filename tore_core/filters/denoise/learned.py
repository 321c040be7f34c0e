"""Networks that judge an event by its TORE patch, or by its wider surroundings."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.filters.denoise.scorer import Scorer
from tore_core.filters.denoise.surroundings import SurroundingsMaker, check_surroundings, row_length
from tore_core.inference.card import model_files
from tore_core.inference.runner import Model, shipped
from tore_core.recording.recording import Recording
from tore_core.representations.patches import PatchMaker, check_patch

BATCH_BYTES = 1 << 20  # a batch stays in the processor's cache
Maker = PatchMaker | SurroundingsMaker


class Learned(Scorer):
    """The model takes what its card says of each event, and the last column of its output is the chance of signal."""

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
        maker: Callable[[Recording], Maker]
        try:
            if card.representation == "patches":
                patch = check_patch(card.parameters)
                shape: tuple[int, ...] = 2 * patch["k"], patch["size"], patch["size"]
                maker = partial(PatchMaker, values=patch, offset=card.offset, gain=card.gain)
            elif card.representation == "surroundings":
                seen = check_surroundings(card.parameters)
                shape, maker = (row_length(seen),), partial(SurroundingsMaker, values=seen)
            else:
                raise ParameterError(f"Its representation must be patches or surroundings, not {card.representation}.")
        except ParameterError as error:
            raise ModelError(f"The card of {network.path.name} cannot be used. {error}") from error
        network.check_shape("input", (None, *shape), card.input_shape)
        return partial(cls, network=network, new_maker=maker)

    def __init__(self, recording: Recording, network: Model, new_maker: Callable[[Recording], Maker]) -> None:
        self.recording, self.network = recording, network
        self.replay = self.maker = maker = new_maker(recording)
        self._patches = isinstance(maker, PatchMaker)
        self.look_ahead = maker.ahead if isinstance(maker, SurroundingsMaker) else 0
        kind = np.dtype(np.float32 if self._patches else np.uint8)
        fitting = BATCH_BYTES // kind.itemsize // int(np.prod(maker.shape))
        self.batch = np.zeros((network.card.input_shape[0] or max(16, fitting // 16 * 16), *maker.shape), kind)
        # Small files are quick networks. One that looks ahead reads past each block, so its blocks must be long.
        self.block = 1 << 17 if self.look_ahead or network.path.stat().st_size < 200_000 else 1 << 13

    def backlog(self, first: int) -> int:
        return super().backlog(self._read_from(first))

    def prepare(self, first: int, limit: int) -> bool:
        return super().prepare(self._read_from(first), limit)

    def score(self, first: int, last: int) -> np.ndarray:
        parts = [np.empty(0, np.float32)]
        for batch, used in self.maker.batches(first, last, self.batch):
            # Always whole, as rounding may depend on a batch's length. Patches are normalised as they are made.
            output = self.network.run(batch if self._patches else self.network.normalise(batch))
            if len(output) != len(batch):
                self.network.check_shape("output", (len(batch), *output.shape[1:]), output.shape)
            parts.append(output.reshape(len(output), -1)[:used, -1])
        scores = np.concatenate(parts, dtype=np.float32)
        if len(scores) and not (scores.min() > -1e-4 and scores.max() < 1 + 1e-4):
            found = f"{scores.min():.3g} to {scores.max():.3g}"
            raise ModelError(f"{self.network.path.name} gives no probabilities: expected 0 to 1, found {found}.")
        return scores.clip(0, 1)

    def _read_from(self, position: int) -> int:
        """A patch leaves out the events that share its time."""
        return self.recording.position(self.recording.time_at(position)) if self._patches else position


class Fast(Learned):
    help = "A small network on the events before each one, and on the level of noise around it."
    weights = "denoise-fast"


class Ahead(Learned):
    help = "A network that also sees the next 100 ms, and so keeps the first events of an edge; the most accurate."
    weights = "denoise-ahead"


class Cnn(Learned):
    help = "The TORE paper's network on 14×9×9 patches, trained on simulated scenes; much slower."
    weights = "denoise-cnn"
