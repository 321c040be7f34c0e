"""Intensity images from events."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.results import Image
from tore_core.inference.runner import Model, shipped
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import find
from tore_core.representations.tore import Tore, log_scale
from tore_core.tasks.reconstruct.scores import SKIPPED_FRAMES, compare
from tore_core.threads import CORES


class Reconstruction(Representation):
    """The scene's brightness: `(H, W)` from 0 to 1, a function of time alone.

    The network gets the representation on its card, unless `overrides` (such as `k`, `tau` and `tau_prime`) say
    otherwise. Its layers are fixed, so a smaller K leaves the deeper ones empty and a larger K changes nothing.
    """

    name = "reconstruction"
    parameters = ()

    def __init__(
        self, recording: Recording, model: str | PathLike[str] | None = None, *, threads: int = CORES, **overrides: Any
    ) -> None:
        super().__init__(recording)
        self.model = Model(shipped("reconstruct") if model is None else model, "reconstruct", threads)
        self.card, self.overrides = self.model.card, overrides
        try:
            kind = find(self.card.representation)
            self.trained_with = kind.check(self.card.parameters)
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        self.fed_with = kind.check(self.trained_with | overrides)
        if kind is Tore:
            self.fed_with["k"] = min(self.fed_with["k"], self.trained_with["k"])
        self._source = kind(recording, **self.fed_with)
        if not kind.dense or self._source.shape[-2:] != self.shape:
            shapes = f"expected an image-like representation, found {kind.name}"
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {shapes}.")
        layers = 2 * self.trained_with["k"] if kind is Tore else int(np.prod(self._source.shape[:-2]))
        self._padding = [(extra // 2, extra - extra // 2) for extra in -np.array(self.shape) % self.card.size_multiple]
        self.input_shape = (1, layers, *(int(n + sum(pad)) for n, pad in zip(self.shape, self._padding, strict=True)))
        self.model.check_input(self.input_shape)

    def __reduce__(self) -> tuple:
        model = self.model
        return partial(type(self), self.recording, model.portable_path, threads=model.threads, **self.overrides), ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.recording.height, self.recording.width

    @property
    def outside_training(self) -> bool:
        """Whether the overrides change what the network gets."""
        return self.fed_with != self.trained_with

    @property
    def reach(self) -> Reach:
        return self._source.reach

    def prepare(self) -> bool:
        return self._source.prepare()

    def result(self, t: int) -> Image:
        tensor = self.input_at(t)
        return Image(self.infer(tensor), input=tensor)

    def input_at(self, t: int) -> np.ndarray:
        """Exactly what the network gets: 1×C×H×W, normalised, and mirrored at the edges up to its size rule."""
        source = self._source
        values = source.at(t)
        if isinstance(source, Tore) and (missing := self.trained_with["k"] - source.k):
            empty = log_scale(source.tau, source.tau_prime, source.scale).high
            values = np.pad(values, ((0, 0), (0, missing), (0, 0), (0, 0)), constant_values=empty)
        values = values.reshape(1, -1, *values.shape[-2:])
        if values.shape != self.input_shape:
            values = np.pad(values, [(0, 0), (0, 0), *self._padding], "symmetric")
        return self.model.normalise(values)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        """The image for a tensor from `input_at`. Several threads may call it at once."""
        output = self.model.run(tensor)
        self.model.check_shape("output", (*(1,) * (output.ndim - 2), *tensor.shape[2:]), output.shape)
        (top, _), (left, _) = self._padding
        image = output.reshape(tensor.shape[2:])[top : top + self.shape[0], left : left + self.shape[1]]
        if not np.isfinite(image).all():
            raise ModelError(f"{self.model.path.name} is damaged: expected values from 0 to 1, found NaN or infinity.")
        return np.clip(image, 0, 1, dtype=np.float32, casting="unsafe")

    def _fill(self, t: int, out: np.ndarray) -> None:
        out[...] = self.infer(self.input_at(t))

    def compare(self, index: int, image: np.ndarray | None = None) -> tuple[float, float]:
        """MSE and SSIM between camera frame `index` and `image`: by default, the reconstruction at its time."""
        frames = self.recording.frames
        frame = frames[index]
        return compare(
            self.at(frames.t[index]) if image is None else image, frame if frame.ndim == 2 else frames.grey(index)
        )

    def score(self, progress: Callable[[float], object] | None = None) -> dict[str, Any]:
        """`mse` and `ssim`, averaged over the camera's `frames` from the fourth on."""
        indices, rows = range(SKIPPED_FRAMES, len(self.recording.frames)), []
        if not indices:
            raise ParameterError(f"Scoring needs more than {SKIPPED_FRAMES} camera frames: choose another recording.")
        for index in indices:
            rows.append(self.compare(index))
            if progress:
                progress(len(rows) / len(indices))
        mse, ssim = np.mean(rows, 0).tolist()
        return {"frames": len(rows), "mse": mse, "ssim": ssim}
