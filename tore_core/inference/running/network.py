"""A model on a recording: its raw outputs as a function of time."""

import time
from typing import Any, NamedTuple

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.graph import format_shape
from tore_core.inference.runner import Model, State
from tore_core.inference.running.feeds import CONSTANT, CameraFrame, Feed, constant, kind_of
from tore_core.inference.running.grids import Moment
from tore_core.inference.running.steps import Steps
from tore_core.parameters import check_time
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation


class Run(NamedTuple):
    """One pass through a network. Its arrays may be kept for the next caller, so they are read-only."""

    moment: Moment
    input: np.ndarray  # the main one
    outputs: list[np.ndarray]  # without the states, and with the main one first
    seconds: float

    @property
    def nbytes(self) -> int:
        return self.input.nbytes + sum(getattr(each, "nbytes", 0) for each in self.outputs)

    @property
    def facts(self) -> dict[str, Any]:
        """As keywords for a `Result`."""
        return {"input": self.input, "t": self.moment.t, "seconds": self.seconds}


class Network:
    """A `source` takes the place of the representation on the card. `resize` is for a card that does not say."""

    def __init__(
        self, recording: Recording, model: Model, source: Representation | None = None, resize: str = "none"
    ) -> None:
        self.recording, self.model, card, ports = recording, model, model.card, model.graph.inputs
        self._constants: dict[str, np.ndarray] = {}
        self._feeds: dict[str, Feed] = {}
        try:
            for name, given in ({model.input.name: card} | card.inputs).items():
                if given.representation == CONSTANT and given is not card:
                    self._constants[name] = constant(given, ports[name])
                    continue
                made = source if source and given is card else kind_of(given)(recording, **given.parameters)
                self._feeds[name] = Feed(made, given, ports[name], card, resize)
        except ParameterError as error:
            raise model.unusable(error) from error
        self._main = self._feeds[model.input.name]
        self.source, self.sizing, self.input_shape = self._main.source, self._main.sizing, self._main.shape
        self.window = self._main.window
        model.check_input(self.input_shape)
        for name in card.inputs.keys() - self._constants.keys():
            model.check_shape(f"input {name}", ports[name].shape or self._feeds[name].shape, self._feeds[name].shape)
        reaches = [each.reach for each in self._feeds.values()]
        self.reach = Reach(*(max(getattr(each, side) for each in reaches) for side in ("back", "ahead", "events")))
        self.steps: Steps | None = None
        if card.stepped:
            framed = any(isinstance(each.source, CameraFrame) for each in self._feeds.values())
            key = model.key, self.source.name, repr(self.source.values), recording.frames.key
            self.steps = Steps(recording, model, key, self.reach, self._run, framed)
            self.reach = self.steps.reach

    def prepare(self) -> bool:
        return any(each.source.prepare() for each in self._feeds.values())

    def run(self, t: int) -> Run | None:
        """At `t`, or at the latest step up to then. None before the first step."""
        if self.steps is None:
            return self._run(Moment(check_time(t)), {})[0]
        return step.value if (step := self.steps.at(t)) else None

    def input_at(self, t: int) -> np.ndarray:
        """What the main input gets in that run; zeros before the first step."""
        if self.steps is None:
            return self._main.at(Moment(t))
        index = self.steps.grid.index(t)
        return self._main.at(self.steps.grid.moment(index)) if index else np.zeros(self.input_shape, np.float32)

    def check_on_sensor(self) -> None:
        """For a task whose result lies on the sensor."""
        if self.sizing.size != (self.recording.height, self.recording.width):
            raise self.model.unusable(f"expected an image-like representation, found {self.source.name}.")

    @property
    def output_channels(self) -> int | None:
        """Of an image-like output, as the card has it."""
        shape = self.model.card.output_shape
        return 1 if len(shape) < 4 else shape[-1 if self.model.card.channels_last else -3]

    def layers(self, output: np.ndarray, channels: int | None = None) -> np.ndarray:
        """An image-like output as C×h×w. It covers the padded input, at its resolution or a multiple or fraction."""
        last = self.model.card.channels_last and np.ndim(output) == 4
        if np.ndim(output) >= 2 and np.size(output):
            layers = np.moveaxis(output, -1, 1) if last else output
            layers = layers.reshape(-1, *layers.shape[-2:])
            (height, width), (rows, columns) = self.sizing.padded, layers.shape[1:]
            if len(layers) == (channels or len(layers)) and abs(rows * width - columns * height) < max(height, width):
                return layers
        shapes = f"expected {format_shape((1, channels, *self.sizing.padded))}, found {format_shape(np.shape(output))}"
        raise ModelError(f"The output of {self.model.path.name} has the wrong shape: {shapes}.")

    def on_sensor(self, output: np.ndarray, channels: int | None = None) -> np.ndarray:
        return self.sizing.undo(self.layers(output, channels))

    def _run(self, moment: Moment, state: State) -> tuple[Run, State]:
        began = time.perf_counter()
        others = {name: feed.at(moment) for name, feed in self._feeds.items()} | self._constants
        main = others.pop(self.model.input.name)
        outputs, state = self.model.advance(main, state, others)
        for each in (main, *outputs):
            if isinstance(each, np.ndarray):
                each.flags.writeable = False
        return Run(moment, main, outputs, time.perf_counter() - began), state
