"""Runs any task's ONNX model, and holds it to its card."""

import json
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ModelError, ParameterError
from tore_core.inference.card import model_files, read_card
from tore_core.threads import CORES

MAX_MODEL_RUNS = 10_000_000
_DIRECT_ML = "DmlExecutionProvider"
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", _DIRECT_ML)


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

    input_type: tuple[str, type] = "float", np.float32  # as ONNX and NumPy name it

    def __init__(self, path: str | PathLike[str], task: str | None = None, threads: int = CORES) -> None:
        self.path, self.threads = Path(path), threads
        self.portable_path = _PortablePath(self.path)
        if not self.path.is_file():
            raise ModelError(f"There is no model at {self.path}: choose an .onnx file.")
        self.card = read_card(self.path)
        if task is not None and self.card.task != task:
            raise ModelError(f"{self.path.name} is for another task: expected {task}, found {self.card.task}.")
        self.key = tuple(map(file_digest, model_files(self.path)))  # changes when any of its files does
        self._session, self._turn = _session(self.path.resolve(), self.key, threads)
        inputs = self._session.get_inputs()
        if [entry.type for entry in inputs] != [wanted := f"tensor({self.input_type[0]})"]:
            found = ", ".join(entry.type for entry in inputs) or "none"
            raise ModelError(f"{self.path.name} has the wrong inputs: expected one {wanted}, found {found}.")
        self._input = inputs[0].name
        self._declared = inputs[0].shape or self.card.input_shape  # a graph need not declare its shapes
        self.check_shape("input", self.card.input_shape, self._declared)

    def __reduce__(self) -> tuple:
        return Model, (self.portable_path, self.card.task, self.threads)  # a session cannot be pickled

    @property
    def provider(self) -> str:
        """Where it runs: CPU, CUDA, MIGraphX or Dml."""
        return self._session.get_providers()[0].removesuffix("ExecutionProvider")

    def check_shape(self, what: str, expected: Sequence[Any], found: Sequence[Any]) -> None:
        """Lengths that are not whole numbers match anything."""
        if len(expected) != len(found) or any(
            isinstance(a, int) and isinstance(b, int) and a != b for a, b in zip(expected, found, strict=True)
        ):
            shapes = f"expected {_format(expected)}, found {_format(found)}"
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
        self.check_input(batch.shape)
        try:
            with self._turn:
                outputs = self._session.run(None, {self._input: np.ascontiguousarray(batch, self.input_type[1])})
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's errors share no other base
            raise ModelError(f"{self.path.name} failed on a {_format(batch.shape)} input: {_reason(error)}.") from error
        self.check_shape("output", self.card.output_shape, np.shape(outputs[0]))
        return outputs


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
        raise ModelError(f"{path.name} is damaged: expected an ONNX model, found {_reason(error)}.") from error
    return session, threading.Lock() if direct_ml else nullcontext()


def _format(shape: Sequence[Any]) -> str:
    return "×".join(str(length) if isinstance(length, int) else "any" for length in shape) or "a single number"


def _reason(error: Exception) -> str:
    """onnxruntime's message on one line, without its status codes."""
    return '"' + " ".join(str(error).rsplit(" : ", 1)[-1].rsplit("failed:", 1)[-1].split())[-200:].rstrip(".") + '"'
