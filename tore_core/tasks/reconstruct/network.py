"""The `past` and `events` sources: a network on a representation of the events."""

from os import PathLike
from typing import Any

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.card import Card
from tore_core.inference.runner import Model, shipped
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.table import find
from tore_core.representations.tore import Tore, log_scale
from tore_core.representations.tore_sums import ToreSums
from tore_core.tasks.reconstruct import eight_bit
from tore_core.tasks.reconstruct.using import SHIPPED


def source_of(card: Card) -> str:
    """What a model was made for."""
    return "events" if card.representation == ToreSums.name else "past"


class FromNetwork:
    def __init__(
        self, recording: Recording, model: str | PathLike[str] | None, using: str | None, threads: int, **overrides: Any
    ) -> None:
        self.shape: tuple[int, ...] = recording.height, recording.width
        self.model = Model(shipped(SHIPPED[using or "past"]) if model is None else model, "reconstruct", threads)
        self.card = self.model.card
        self.using = source_of(self.card)
        if using not in (None, self.using):
            raise ModelError(f"{self.model.path.name} is a model for {self.using}, not {using}: leave out the source.")
        try:
            kind = ToreSums if self.using == "events" else find(self.card.representation)
            self.trained_with = kind.check(self.card.parameters)
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        self.fed_with = kind.check(self.trained_with | overrides)
        if kind in (Tore, ToreSums):
            self.fed_with["k"] = min(self.fed_with["k"], self.trained_with["k"])
        self._source = kind(recording, **self.fed_with)
        if not kind.dense or self._source.shape[-2:] != self.shape:
            shapes = f"expected an image-like representation, found {kind.name}"
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {shapes}.")
        layers = 2 * self.trained_with["k"] if kind is Tore else int(np.prod(self._source.shape[:-2]))
        self._padding = [(extra // 2, extra - extra // 2) for extra in -np.array(self.shape) % self.card.size_multiple]
        self.input_shape = (1, layers, *(int(n + sum(pad)) for n, pad in zip(self.shape, self._padding, strict=True)))
        self.model.check_input(self.input_shape)
        large = recording.height * recording.width >= eight_bit.LEAST_PIXELS and self.model.provider == "CPU"
        self.twin = eight_bit.twin_of(self.model) if large and not self.outside_training else None

    @property
    def outside_training(self) -> bool:
        """Whether the overrides change what the network gets."""
        return self.fed_with != self.trained_with

    @property
    def reach(self) -> Reach:
        return self._source.reach

    def prepare(self) -> bool:
        return self._source.prepare()

    def notes(self, times: np.ndarray) -> list[str]:
        return ["The model was fed other parameters than it was trained with."] * self.outside_training

    def input_at(self, t: int) -> np.ndarray:
        """Exactly what the network gets: 1×C×H×W, normalised, and mirrored at the edges up to its size rule."""
        source = self._source
        values = source.at(t)
        if type(source) is Tore and (missing := self.trained_with["k"] - source.k):
            empty = log_scale(source.tau, source.tau_prime, source.scale).high
            values = np.pad(values, ((0, 0), (0, missing), (0, 0), (0, 0)), constant_values=empty)
        values = values.reshape(1, -1, *values.shape[-2:])
        if values.shape != self.input_shape:
            values = np.pad(values, [(0, 0), (0, 0), *self._padding], "symmetric")
        return self.model.normalise(values)

    def gather(self, t: int) -> np.ndarray:
        """`input_at`, or the twin's bytes in the same shape if there is one."""
        if self.twin is None:
            return self.input_at(t)
        levels = eight_bit.levels(self._source, t)
        if levels.shape[:2] != self.input_shape[2:]:
            levels = np.pad(levels, [*self._padding, (0, 0)], "symmetric")
        return levels.transpose(2, 0, 1)[None]

    def preview(self, t: int) -> np.ndarray:
        """The twin's picture from every second pixel each way, enlarged again."""
        assert self.twin is not None
        levels = eight_bit.levels(self._source, t, step=2)
        padding = [(0, -side % self.card.size_multiple) for side in levels.shape[:2]]
        half = self.twin.run(np.pad(levels, [*padding, (0, 0)], "symmetric")[None])[0, 0]
        return half.repeat(2, 1)[:, : self.shape[1]].repeat(2, 0)[: self.shape[0]]

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        """The image for a tensor from `input_at` or `gather`."""
        twin = self.twin if tensor.dtype == np.uint8 else None
        output = twin.run(tensor.transpose(0, 2, 3, 1)) if twin else self.model.run(tensor)
        self.model.check_shape("output", (*(1,) * (output.ndim - 2), *tensor.shape[2:]), output.shape)
        (top, _), (left, _) = self._padding
        image = output.reshape(tensor.shape[2:])[top : top + self.shape[0], left : left + self.shape[1]]
        if not np.isfinite(image).all():
            raise ModelError(f"{self.model.path.name} is damaged: expected values from 0 to 1, found NaN or infinity.")
        return np.clip(image, 0, 1, dtype=np.float32, casting="unsafe")
