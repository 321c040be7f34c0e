"""Runs any task's ONNX model, and holds it to its card."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ModelError, ParameterError, UnreadableModelError
from tore_core.inference.card import SCALED_AXIS, Card, later_keys, read_card
from tore_core.inference.graph import FLOATS, Graph, Port, format_shape
from tore_core.inference.probing import Prober, Trial
from tore_core.threads import CORES

MAX_MODEL_RUNS = 10_000_000
State = Mapping[str, np.ndarray]  # by the names of the inputs that take it; empty before the first step


def check_model_runs(count: float, what: str, advice: str = "a shorter range") -> None:
    """Refuse a job that would run for days, as one with a damaged time or a wrong unit does. `what` is a plural."""
    if count > MAX_MODEL_RUNS:
        raise ParameterError(f"That is {count:,.0f} {what}, and the limit is {MAX_MODEL_RUNS:,}: choose {advice}.")


def shipped(name: str) -> Path:
    """The ONNX file of a model that comes with the package."""
    return Path(str(files("tore_core.weights") / f"{name}.onnx"))


class _PortablePath(PathLike[str]):
    """Pickles to the same model in a process with another working folder or, for a shipped one, another install."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def __fspath__(self) -> str:
        return str(self._path)

    def __reduce__(self) -> tuple:
        name = self._path.stem
        return (shipped, (name,)) if self._path == shipped(name) else (Path, (str(self._path),))


class Model:
    """An ONNX file with its card. `run` may be called from several threads."""

    input_types: tuple[str, ...] = tuple(FLOATS)  # of the main input

    def __init__(
        self, path: str | PathLike[str], task: str | None = None, threads: int = CORES, card: Card | None = None
    ) -> None:
        """A `card` is used in place of the one beside the file."""
        self.path, self.threads = Path(path), threads
        self.portable_path = _PortablePath(self.path)
        if not self.path.is_file():
            raise UnreadableModelError(f"There is no model at {self.path}: choose an .onnx file.")
        self.card, self._given_card = card or read_card(self.path), card
        if task is not None and self.card.task != task:
            raise ModelError(f"{self.path.name} is for another task: expected {task}, found {self.card.task}.")
        self.graph = Graph(self.path, threads)
        self.key = self.graph.key + ((card.text(),) if card else ())
        self.input, self._outputs = self._ports()
        self._declared = self.input.shape or self.card.input_shape  # a graph need not declare its shapes
        self.check_shape("input", self.card.input_shape, self._declared)

    def __reduce__(self) -> tuple:
        return Model, (self.portable_path, self.card.task, self.threads, self._given_card)  # without its session

    def _ports(self) -> tuple[Port, list[str]]:
        """The main input, and the names of the outputs that are not states, with the main one first."""
        card, inputs, outputs = self.card, self.graph.inputs, self.graph.outputs
        for what, named, there in (
            ("input", [card.input_name, *card.inputs, *card.state, *card.state_shapes], inputs),
            ("output", [card.output_name, *card.state.values()], outputs),
        ):
            for name in filter(None, named):
                if name not in there:
                    raise self.unusable(f"expected an {what} called {name}, found {', '.join(there)}.")
        left = [port for name, port in inputs.items() if name not in {*card.inputs, *card.state}]
        if len(left) != 1 or card.input_name not in ("", left[0].name):
            found = ", ".join(port.name for port in left) or "none"
            expected = "one beside those that a card of version 2 lists under state and inputs"
            raise ModelError(f"{self.path.name} has the wrong inputs: expected {expected}, found {found}.")
        in_bytes = left[0].type == "uint8" and card.representation == "surroundings"  # as a denoiser's input is made
        if left[0].type not in self.input_types and not in_bytes:
            types = f"expected one tensor({self.input_types[0]}), found tensor({left[0].type})"
            raise ModelError(f"{self.path.name} has the wrong inputs: {types}.")
        results = [name for name in outputs if name not in card.state.values()] or list(outputs)
        return left[0], list(dict.fromkeys(filter(None, [card.output_name, *results])))

    @property
    def provider(self) -> str:
        """Where it runs: CPU, CUDA, MIGraphX or Dml."""
        return self.graph.session.get_providers()[0].removesuffix("ExecutionProvider")

    def unusable(self, reason: object) -> ModelError:
        return ModelError(f"The card of {self.path.name} cannot be used: {reason}")

    def check_only_steps(self, allowed: bool = True) -> None:
        """For a task that prepares the input itself. Of version 2, it takes only names, and steps if `allowed`."""
        known = ("state", "step") * allowed + ("input_name", "output_name")
        if unused := sorted(key for key in later_keys(self.card) if not key.startswith(known)):
            raise self.unusable(f"a model for {self.card.task} cannot have {', '.join(unused)}.")

    def check_shape(self, what: str, expected: Sequence[Any], found: Sequence[Any]) -> None:
        """Lengths that are not whole numbers match anything."""
        if len(expected) != len(found) or any(
            isinstance(a, int) and isinstance(b, int) and a != b for a, b in zip(expected, found, strict=True)
        ):
            shapes = f"expected {format_shape(expected)}, found {format_shape(found)}"
            raise ModelError(f"The {what} of {self.path.name} has the wrong shape: {shapes}.")

    def check_input(self, shape: Sequence[int]) -> None:
        for expected in (self.card.input_shape, self._declared):
            try:
                self.check_shape("input", expected, shape)
            except ModelError as error:
                made = f"{self.card.representation} with {json.dumps(self.card.parameters)}"
                raise ModelError(f"{str(error)[:-1]}, which is what its card asks for ({made}).") from None

    def normalise(self, values: np.ndarray) -> np.ndarray:
        """A representation's values as the network takes them."""
        if (self.card.offset, self.card.gain) == (0, 1):
            return values
        return (values - np.float32(self.card.offset)) * np.float32(self.card.gain)

    def run(self, batch: np.ndarray) -> np.ndarray:
        """The first output for a batch that is already normalised."""
        return self.run_all(batch)[0]

    def run_all(self, batch: np.ndarray) -> list[np.ndarray]:
        return self.advance(batch)[0]

    def advance(
        self, batch: np.ndarray, state: State | None = None, others: Mapping[str, np.ndarray] | None = None
    ) -> tuple[list[np.ndarray], State]:
        """The outputs, with the main one first and half precision widened, and the next state."""
        self.check_input(batch.shape)
        card, others = self.card, others or {}
        if others.keys() != card.inputs.keys():
            raise self.unusable(f"a model for {card.task} takes no further inputs.")
        state = state or {name: np.zeros(self._state_shape(name, batch.shape), np.float32) for name in card.state}
        try:
            given = self.graph.run({self.input.name: batch, **others, **state})
        except ModelError as error:
            multiple = self._trial.size_multiple if self._trial else 1
            if any(side % multiple for side in self._sides(batch.shape)):
                raise self.unusable(f"the graph needs a size_multiple of {multiple}.") from error
            raise
        outputs = [_widened(given[name]) for name in self._outputs]
        self.check_shape("output", card.output_shape, np.shape(outputs[0]))
        return outputs, {name: given[output] for name, output in card.state.items()}

    @cached_property
    def _trial(self) -> Trial | None:
        """What runs on small inputs show, for a card that leaves it out."""
        card = self.card
        if len(self.input.shape) < 3:
            return None
        layers = card.input_shape[-1 if card.channels_last else -3]
        return Prober(self.graph, self.input, card.state, card.channels_last, layers or 1).trial()

    def _sides(self, main: tuple[int, ...]) -> tuple[int, ...]:
        return main[-3:-1] if self.card.channels_last else main[-2:]

    def _state_shape(self, name: str, main: tuple[int, ...]) -> list:
        shape = self._lengths(name, self.card.state_shapes.get(name), main)
        if None in shape and self._trial:
            tried = self._lengths(name, self._trial.state_shapes.get(name), main)
            shape = [known or found for known, found in zip(shape, tried, strict=True)]
        if None in shape:
            example = json.dumps({name: [1, 64, "height/2", "width/2"]})
            raise self.unusable(f"the graph leaves the size of {name} open, so add state_shapes, as in {example}.")
        return shape

    def _lengths(self, name: str, stated: list | None, main: tuple[int, ...]) -> list[int | None]:
        """Of a state's axes: as `stated`, or else as the graph has them."""
        declared = self.graph.inputs[name].shape
        stated = stated or [None] * len(declared)
        if len(stated) != len(declared or stated):
            raise self.unusable(f"expected {len(declared)} axes for {name} in state_shapes, found {len(stated)}.")
        named = {axis: length for axis, length in zip(self.input.shape, main, strict=False) if isinstance(axis, str)}
        sides = dict(zip(("height", "width"), self._sides(main), strict=False))
        shape = []
        for index, (given, axis) in enumerate(zip(stated, declared or stated, strict=True)):
            if isinstance(given, str) and (scaled := SCALED_AXIS.fullmatch(given)):
                given = -(-sides.get(scaled[1], 1) // int(scaled[2] or 1))
            usual = axis if isinstance(axis, int) else named.get(axis or "", None if index else main[0])
            shape.append(given or usual)
        return shape


def load_model(model: "str | PathLike[str] | Model", task: str, threads: int = CORES) -> Model:
    return model if isinstance(model, Model) else Model(model, task, threads)


def _widened(output: Any) -> np.ndarray:
    return output.astype(np.float32) if getattr(output, "dtype", None) in (np.float16, np.float64) else output
