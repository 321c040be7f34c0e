"""Runs any task's ONNX model, and holds it to its card."""

import json
import threading
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ModelError, ParameterError, UnreadableModelError
from tore_core.inference.card import SCALED_AXIS, Card, later_keys, model_files, read_card
from tore_core.threads import CORES

MAX_MODEL_RUNS = 10_000_000
_DIRECT_ML = "DmlExecutionProvider"
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", _DIRECT_ML)
_FLOATS = {"float": np.float32, "float16": np.float16, "double": np.float64}  # as ONNX and NumPy name them
_TYPES: dict[str, type] = _FLOATS | {name: np.dtype(name).type for name in ("uint8", "int8", "int32", "int64", "bool")}
State = Mapping[str, np.ndarray]  # by the names of the inputs that take it; empty before the first step


class Port(NamedTuple):
    """One of a graph's inputs or outputs."""

    name: str
    type: str  # as ONNX names it, such as float or float16
    shape: tuple[int | str | None, ...]  # a free axis may have a name; empty if the graph does not say


class Graph:
    """An ONNX file, which need not have a card."""

    def __init__(self, path: Path, threads: int = CORES) -> None:
        if not path.is_file():
            raise UnreadableModelError(f"There is no model at {path}: choose an .onnx file.")
        self.path = path
        self.key = tuple(map(file_digest, model_files(path)))  # changes when any of its files does
        self.session, self._turn = _session(path.resolve(), self.key, threads)
        self.inputs, self.outputs = (
            {each.name: Port(each.name, each.type[len("tensor(") : -1], tuple(each.shape or ())) for each in ports}
            for ports in (self.session.get_inputs(), self.session.get_outputs())
        )
        for port in self.inputs.values():
            if port.type not in _TYPES:
                raise ModelError(f"{path.name} has the wrong inputs: expected numbers, found {port.type}.")

    def run(self, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each input is given the type that the graph declares. A failure names the shape of the first."""
        typed: dict = {
            name: np.asarray(each, _TYPES[self.inputs[name].type], order="C") for name, each in feeds.items()
        }
        try:
            with self._turn:
                return dict(zip(self.outputs, self.session.run(None, typed), strict=True))
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's errors share no other base
            shape = format_shape(next(iter(feeds.values())).shape)
            raise ModelError(f"{self.path.name} failed on a {shape} input: {_reason(error)}.") from error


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

    input_types: tuple[str, ...] = tuple(_FLOATS)  # of the main input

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
        if left[0].type not in self.input_types:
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
        given = self.graph.run({self.input.name: batch, **others, **state})
        outputs = [_widened(given[name]) for name in self._outputs]
        self.check_shape("output", card.output_shape, np.shape(outputs[0]))
        return outputs, {name: given[output] for name, output in card.state.items()}

    def _state_shape(self, name: str, main: tuple[int, ...]) -> list[int]:
        declared = self.graph.inputs[name].shape
        stated = self.card.state_shapes.get(name) or [None] * len(declared)
        if len(stated) != len(declared or stated):
            raise self.unusable(f"expected {len(declared)} axes for {name} in state_shapes, found {len(stated)}.")
        named = {axis: length for axis, length in zip(self.input.shape, main, strict=False) if isinstance(axis, str)}
        sides = dict(zip(("height", "width"), main[-3:-1] if self.card.channels_last else main[-2:], strict=False))
        shape = []
        for index, (given, axis) in enumerate(zip(stated, declared or stated, strict=True)):
            if isinstance(given, str) and (scaled := SCALED_AXIS.fullmatch(given)):
                given = -(-sides.get(scaled[1], 1) // int(scaled[2] or 1))
            length = given or (axis if isinstance(axis, int) else named.get(axis or "", None if index else main[0]))
            if length is None:
                example = json.dumps({name: [1, 64, "height/2", "width/2"]})
                raise self.unusable(f"the graph leaves the size of {name} open, so add state_shapes, as in {example}.")
            shape.append(length)
        return shape


def load_model(model: "str | PathLike[str] | Model", task: str, threads: int = CORES) -> Model:
    return model if isinstance(model, Model) else Model(model, task, threads)


def _widened(output: Any) -> np.ndarray:
    return output.astype(np.float32) if getattr(output, "dtype", None) in (np.float16, np.float64) else output


@lru_cache(maxsize=8)
def _session(path: Path, key: tuple[str, ...], threads: int) -> tuple[Any, AbstractContextManager]:
    """A session, and what to hold while running it. With a new `key`, the file is loaded again."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised, and need not be printed as well
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would starve the window
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    gpus = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
    direct_ml = _DIRECT_ML in gpus  # it allows neither memory patterns nor two runs of a session at once
    options.enable_mem_pattern = not direct_ml
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers=[*gpus, "CPUExecutionProvider"])
    except Exception as error:
        raise UnreadableModelError(
            f"{path.name} is damaged: expected an ONNX model, found {_reason(error)}."
        ) from error
    return session, threading.Lock() if direct_ml else nullcontext()


def format_shape(shape: Sequence[Any]) -> str:
    return "×".join(str(length) if isinstance(length, int) else "any" for length in shape) or "a single number"


def _reason(error: Exception) -> str:
    """onnxruntime's message on one line, without its status codes."""
    return '"' + " ".join(str(error).rsplit(" : ", 1)[-1].rsplit("failed:", 1)[-1].split())[-200:].rstrip(".") + '"'
