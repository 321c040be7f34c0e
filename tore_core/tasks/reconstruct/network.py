"""The `past` and `events` sources: a network on a representation of the events."""

from os import PathLike
from typing import Any

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.card import Card
from tore_core.inference.runner import Model, load_model, shipped
from tore_core.inference.running.network import Network, Run
from tore_core.inference.twins import twin_of
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import find
from tore_core.representations.tore import Tore, log_scale
from tore_core.representations.tore_sums import ToreSums
from tore_core.tasks.reconstruct import eight_bit
from tore_core.tasks.reconstruct.using import SHIPPED


def source_of(card: Card) -> str:
    """What a model was made for."""
    return "events" if card.representation == ToreSums.name else "past"


class _Deepened(Tore):
    """A TORE volume with empty layers up to `depth`."""

    def __init__(self, recording: Recording, depth: int, **given: Any) -> None:
        deep: dict[str, Any] = given | {"k": depth}
        super().__init__(recording, **deep)
        self._shallow = Tore(recording, **given)

    def _fill(self, t: int, out: np.ndarray) -> None:
        out[:, : self._shallow.k] = self._shallow.at(t)
        out[:, self._shallow.k :] = log_scale(self.tau, self.tau_prime, self.scale).high


class FromNetwork:
    def __init__(
        self,
        recording: Recording,
        model: str | PathLike[str] | Model | None,
        using: str | None,
        threads: int,
        **overrides: Any,
    ) -> None:
        self.shape: tuple[int, ...] = recording.height, recording.width
        self.model = load_model(shipped(SHIPPED[using or "past"]) if model is None else model, "reconstruct", threads)
        self.card = self.model.card
        self.using = source_of(self.card)
        if using not in (None, self.using):
            raise ModelError(f"{self.model.path.name} is a model for {self.using}, not {using}: leave out the source.")
        try:
            kind = ToreSums if self.using == "events" else find(self.card.representation)
            self.trained_with = kind.check(self.card.parameters)
        except ParameterError as error:
            raise self.model.unusable(error) from error
        self.fed_with = kind.check(self.trained_with | overrides)
        if kind in (Tore, ToreSums):
            self.fed_with["k"] = min(self.fed_with["k"], self.trained_with["k"])
        shallow = kind is Tore and self.fed_with["k"] < self.trained_with["k"]
        self._source: Representation = (
            _Deepened(recording, self.trained_with["k"], **self.fed_with)
            if shallow
            else kind(recording, **self.fed_with)
        )
        self.network = Network(recording, self.model, self._source)
        self.network.check_on_sensor()
        self.input_shape, self._padding = self.network.input_shape, self.network.sizing.padding
        self._range = _range(self.model)
        self.shape += (3,) * (self.network.output_channels == 3)
        worthwhile = self.using == "events" or recording.height * recording.width >= eight_bit.LEAST_PIXELS
        self.twin = twin_of(self.model) if worthwhile and not self.outside_training else None

    @property
    def outside_training(self) -> bool:
        """Whether the overrides change what the network gets."""
        return self.fed_with != self.trained_with

    @property
    def reach(self) -> Reach:
        return self.network.reach

    def prepare(self) -> bool:
        return self.network.prepare()

    def notes(self, times: np.ndarray) -> list[str]:
        return ["The model was fed other parameters than it was trained with."] * self.outside_training

    def input_at(self, t: int) -> np.ndarray:
        """Exactly what the network's main input gets: 1×C×H×W, normalised, and padded up to its size rule."""
        return self.network.input_at(t)

    def gather(self, t: int) -> np.ndarray | Run | None:
        """`input_at`, or the twin's bytes in the same shape. A network that takes more than that is run here."""
        if self.network.steps or self.card.inputs:
            return self.network.run(t)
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

    def infer(self, given: np.ndarray | Run | None) -> np.ndarray:
        """The image for a value of `input_at` or `gather`. It is black before a network's first step."""
        if given is None:
            return np.zeros(self.shape, np.float32)
        if isinstance(given, Run):
            output = given.outputs[0]
        elif self.twin and given.dtype == np.uint8:
            output = self.twin.run(given.transpose(0, 2, 3, 1))
        elif self.card.state:
            raise ParameterError("A recurrent network needs its state as well as an input: use at or gather.")
        else:
            output = self.model.run(given)
        image = self.network.on_sensor(output, channels=3 if len(self.shape) == 3 else 1)
        if not np.isfinite(image).all():
            raise ModelError(f"{self.model.path.name} is damaged: expected values from 0 to 1, found NaN or infinity.")
        image = image[0] if len(image) == 1 else image.transpose(1, 2, 0)
        low, high = np.quantile(image, [0.01, 0.99]).tolist() if self._range == "auto" else self._range
        if (low, high) != (0, 1):
            image = (image - low) / max(high - low, 1e-6)
        return np.clip(image, 0, 1, dtype=np.float32, casting="unsafe")


def _range(model: Model) -> Any:
    """The outputs that are black and white."""
    match given := model.card.options.get("range", [0, 1]):
        case "auto":
            return given
        case [int() | float() as low, int() | float() as high] if low < high:
            return low, high
    raise model.unusable('expected "auto" or two rising numbers for the option range.')
