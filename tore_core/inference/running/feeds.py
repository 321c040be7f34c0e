"""The tensor for one of a network's inputs: a representation, a camera frame or a constant."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.inference.card import Card, Input
from tore_core.inference.graph import Port
from tore_core.inference.running.grids import Moment
from tore_core.inference.running.sizing import Sizing
from tore_core.parameters import Choice, Number, Switch, resolve
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import find
from tore_core.representations.window import Window, Windowed

CONSTANT = "constant"
_VALUE = Number("value", "The value", 0.0, "What every cell holds.", -1e30, 1e30)
_WHICH = Choice(
    "which",
    "Frame",
    "before",
    "The latest frame at or before the time, the first after it, or the nearest.",
    {"before": "Before", "after": "After", "nearest": "Nearest"},
)
_COLOUR = Switch("colour", "Colour", False, "Red, green and blue in place of grey.")


class CameraFrame(Representation):
    """The camera's frame, from 0 to 1. Before the first it is the first, and after the last the last."""

    name = "frame"
    parameters = (_WHICH, _COLOUR)

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        if recording.complete and not len(recording.frames):
            raise ParameterError("This model takes the camera's frames, and the recording has none: attach some.")

    @property
    def shape(self) -> tuple[int, ...]:
        return 3 if self.values["colour"] else 1, self.recording.height, self.recording.width

    @property
    def reach(self) -> Reach:
        return Reach()

    def _fill(self, t: int, out: np.ndarray) -> None:
        frames, which = self.recording.frames, self.values["which"]
        if not len(frames):  # a stream's first is yet to come
            out[...] = 0
            return
        beside = int(frames.t.searchsorted(t, "right")) - (which == "before")
        index = frames.nearest(t) if which == "nearest" else min(max(beside, 0), len(frames) - 1)
        levels = frames.levels(index) if self.values["colour"] else frames.grey(index)
        out[...] = levels if levels.ndim == 2 else levels.transpose(2, 0, 1)


def kind_of(given: Input) -> type[Representation]:
    return CameraFrame if given.representation == CameraFrame.name else find(given.representation)


class Feed:
    def __init__(self, source: Representation, given: Input, port: Port, card: Card, resize: str) -> None:
        if not source.dense or len(source.shape) < 2:
            raise ParameterError(f"expected an image-like representation, found {source.name}.")
        if given.since_last_step and not isinstance(source, Windowed):
            raise ParameterError(f"since_last_step needs a representation of a window, unlike {source.name}.")
        self.source, self._given, self._channels_last = source, given, card.channels_last
        self.sizing = Sizing((source.shape[-2], source.shape[-1]), card, resize)
        layers, axes = math.prod(source.shape[:-2]), len(port.shape) or 4
        self.shape: tuple[int, ...] = (1, layers, *self.sizing.padded)
        if card.channels_last:
            self.shape = (1, *self.sizing.padded, layers)
        elif axes == 3:
            self.shape = self.shape[1:]
        elif axes == 5:  # the polarities apart, or a sequence of one
            first = port.shape[1] if isinstance(port.shape[1], int) and not layers % port.shape[1] else 1
            self.shape = (1, first, layers // first, *self.sizing.padded)
        own = Reach() if given.since_last_step else source.reach
        self.reach = replace(own, back=own.back + max(-given.shift, 0), ahead=max(own.ahead + given.shift, 0))

    def at(self, moment: Moment) -> np.ndarray:
        given, source = self._given, self.source
        if given.since_last_step and isinstance(source, Windowed):
            values = source.over(self.window(moment))
        else:
            values = source.at(moment.t + given.shift)
        layers = values.reshape(-1, *values.shape[-2:])
        if given.standardise:
            layers = standardised(layers)
        if (given.offset, given.gain) != (0, 1):
            layers = (layers - np.float32(given.offset)) * np.float32(given.gain)
        layers = self.sizing.apply(layers)
        return (layers.transpose(1, 2, 0) if self._channels_last else layers).reshape(self.shape)

    def window(self, moment: Moment) -> Window:
        """The events that a `Windowed` source is given."""
        recording, shift = self.source.recording, self._given.shift
        if not self._given.since_last_step and isinstance(self.source, Windowed):
            return self.source.window(moment.t + shift)
        if moment.positions is None or shift:
            return Window.lasting(recording, moment.t + shift, max(moment.t - moment.since, 1))
        start = Window(recording, *moment.positions, 0, moment.since, 1).tightened().start
        return Window(recording, *moment.positions, 0, start, max(moment.t - start, 1))


def constant(given: Input, port: Port) -> np.ndarray:
    """Its free axes have length 1."""
    shape = [axis if isinstance(axis, int) else 1 for axis in port.shape]
    return np.full(shape, resolve((_VALUE,), given.parameters)["value"])


def standardised(values: np.ndarray) -> np.ndarray:
    """The non-zero cells with mean 0 and deviation 1. If they are all alike, they become 0."""
    cells = np.flatnonzero(values != 0)
    out = np.zeros(values.shape, np.float32)
    if len(present := values.ravel()[cells].astype(np.float64)):
        out.ravel()[cells] = (present - present.mean()) / max(present.std(), 1e-6)
    return out
