"""Finds out about a graph by running it on small inputs: its states, their sizes, and the sizes that it takes."""

import re
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from tore_core.errors import ModelError
from tore_core.inference.graph import Graph, Port

Size = tuple[int, int]
DIVISORS = (1, 2, 4, 8, 16, 32, 64)
_SIZE = 64, 128  # a multiple of them all
_MOST_TRIES = 3000
_IN_OR_OUT = re.compile(r"(?<![a-z])(in|out|input|output|prev|previous|next|new|old|last|updated)(?![a-z])|[^a-z\d]")
_STATE = re.compile(r"state|hidden|cell|mem|lstm|gru|rnn|recurr|prev|(?<![a-z])[hcs](?![a-z])")


def state_pairs(graph: Graph) -> dict[str, str]:
    """Each input that an output feeds: by their names, then by their shapes in order. One input is never a state."""
    inputs = sorted(graph.inputs.values(), key=lambda port: bool(_STATE.search(port.name.lower())))[1:]
    pairs: dict[str, str] = {}
    for matches in (_same_name, _both_states, _one_state, _same_layers):
        for port in inputs:
            free = [each for each in graph.outputs.values() if each.name not in pairs.values()]
            found = [each for each in free if _may_feed(each, port) and matches(port, each)]
            if found and port.name not in pairs and len(free) > 1:
                first_is_result = found[0] is free[0] and len(found) > len(inputs) - len(pairs)
                pairs[port.name] = found[first_is_result].name
    return {name: pairs[name] for name in graph.inputs if name in pairs}


def _may_feed(output: Port, port: Port) -> bool:
    fixed = ((a, b) for a, b in zip(output.shape, port.shape, strict=False) if type(a) is type(b) is int)
    return len(output.shape) in (0, len(port.shape)) and all(a == b for a, b in fixed)


def _same_name(port: Port, output: Port) -> bool:
    first, second = (_IN_OR_OUT.sub("", each.name.lower()) for each in (port, output))
    return first == second != ""


def _both_states(port: Port, output: Port) -> bool:
    return bool(_STATE.search(port.name.lower()) and _STATE.search(output.name.lower()))


def _one_state(port: Port, output: Port) -> bool:
    return bool(_STATE.search(port.name.lower()))


def _same_layers(port: Port, output: Port) -> bool:
    """One or three layers are likelier a picture."""
    return len(port.shape) > 1 and port.shape[1] not in (1, 3) and output.shape[1:2] == port.shape[1:2]


class Trial(NamedTuple):
    size: Size  # of the main input
    outputs: dict[str, np.ndarray]
    state_shapes: dict[str, list]  # for the card
    size_multiple: int


class Prober:
    """`layers` is for a main input that leaves its channels open."""

    def __init__(self, graph: Graph, main: Port, state: dict[str, str], channels_last: bool, layers: int) -> None:
        self._graph, self._main, self._state, self._layers = graph, main, state, layers
        self._last = channels_last
        self._sides = (-3, -2) if channels_last else (-2, -1)
        self._named = {main.shape[axis]: side for side, axis in enumerate(self._sides) if type(main.shape[axis]) is str}
        self.failure: ModelError | None = None  # the first

    def trial(self) -> Trial | None:
        """None if nothing that was tried runs."""
        size = self._fixed(_SIZE)
        # Exporters are often told one name for the axes of every state, though the states differ in size.
        for divisors in chain(*(islice(self._divisors(trusting), _MOST_TRIES) for trusting in (True, False))):
            if outputs := self._run(size, divisors):
                shapes = {
                    name: [None] * (len(self._graph.inputs[name].shape) - 2 - self._last)
                    + [f"{side}/{divisor}".removesuffix("/1") for side in ("height", "width")]
                    + [None] * self._last
                    for name, divisor in divisors.items()
                }
                return Trial(size, outputs, shapes, self._multiple(divisors, outputs))
        return None

    def _fixed(self, size: Size) -> Size:
        height, width = (self._main.shape[axis] for axis in self._sides)
        return height if isinstance(height, int) else size[0], width if isinstance(width, int) else size[1]

    def _divisors(self, trusting: bool) -> Iterator[dict[str, int]]:
        """For the states whose size the graph leaves open. An encoder's shrink in order, so those come first."""
        groups: dict[object, list[str]] = {}
        for name in self._state:
            shape = self._graph.inputs[name].shape
            axis = shape[self._sides[0]] if len(shape) > 3 else 0
            if not isinstance(axis, int) and not (trusting and axis in self._named):
                groups.setdefault(axis if axis and trusting else name, []).append(name)
        rising = sorted(combinations_with_replacement(DIVISORS, min(len(groups), 12)), key=_unusual)
        for choices in (rising, (each[::-1] for each in rising), product(DIVISORS, repeat=len(groups))):
            for chosen in choices:
                yield {name: each for names, each in zip(groups.values(), chosen, strict=False) for name in names}

    def _multiple(self, divisors: dict[str, int], usual: dict[str, np.ndarray]) -> int:
        """The least that runs, and leaves an image that was the input's size at the input's size."""
        whole = [name for name, each in usual.items() if self._sides_of(each) == _SIZE]
        for multiple in DIVISORS[:-1]:
            size = self._fixed((_SIZE[0] + multiple, _SIZE[1] + multiple))
            outputs = self._run(size, divisors) if multiple >= max(divisors.values(), default=1) else None
            if size == self._fixed(_SIZE) or (outputs and all(self._sides_of(outputs[n]) == size for n in whole)):
                return 1 if size == self._fixed(_SIZE) else multiple
        return DIVISORS[-1]

    def _sides_of(self, array: np.ndarray) -> tuple[int, ...]:
        return tuple(np.shape(array)[axis] for axis in self._sides) if np.ndim(array) > 2 else ()

    def _run(self, size: Size, divisors: dict[str, int]) -> dict[str, np.ndarray] | None:
        feeds = {}
        for port in (self._main, *self._graph.inputs.values()):
            shape = [axis if isinstance(axis, int) else 1 for axis in port.shape]
            for side, axis in enumerate(self._sides if len(shape) > 2 else ()):
                if not isinstance(port.shape[axis], int):
                    shape[axis] = size[side] // divisors.get(port.name, 1)
            if port is self._main and not isinstance(port.shape[layers := -1 if self._last else -3], int):
                shape[layers] = self._layers
            feeds[port.name] = np.zeros(shape) if port.name in self._state else np.random.default_rng(0).random(shape)
        try:
            outputs = self._graph.run(feeds)
        except ModelError as error:
            self.failure = self.failure or error
            return None
        same = all(np.shape(outputs[output]) == feeds[name].shape for name, output in self._state.items())
        return outputs if same else None


def _unusual(divisors: tuple[int, ...]) -> int:
    """Levels that halve, each with one state or two, come first."""
    return sum(b > 2 * a for a, b in pairwise(divisors)) + sum(map(divisors.count, divisors))
