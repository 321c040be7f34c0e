"""An ONNX file in onnxruntime."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ModelError, UnreadableModelError
from tore_core.inference.card import model_files, weight_files
from tore_core.threads import CORES

_DIRECT_ML = "DmlExecutionProvider"
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", _DIRECT_ML)
FLOATS = {"float": np.float32, "float16": np.float16, "double": np.float64}  # as ONNX and NumPy name them
_TYPES: dict[str, type] = FLOATS | {name: np.dtype(name).type for name in ("uint8", "int8", "int32", "int64", "bool")}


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
        with np.errstate(over="ignore"):  # past half precision; the task reports what comes of it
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
    load = partial(onnxruntime.InferenceSession, providers=[*gpus, "CPUExecutionProvider"])
    try:
        session = _loaded(path, lambda file: load(str(file), options))
    except FileNotFoundError as error:
        raise UnreadableModelError(f"{path.name} needs {Path(error.filename).name}: put it beside it.") from error
    except Exception as error:
        raise UnreadableModelError(
            f"{path.name} is damaged: expected an ONNX model, found {_reason(error)}."
        ) from error
    return session, threading.Lock() if direct_ml else nullcontext()


def _loaded(path: Path, load: Callable[[Path], Any]) -> Any:
    """Files of weights are mapped, so a training run that rewrote one would end this process. Copies are loaded."""
    if not (weights := weight_files(path)):
        return load(path)
    folder = Path(tempfile.mkdtemp(prefix="tore-model-"))
    try:
        for file in (path, *weights):
            if ".." not in file.parts and file.resolve().is_relative_to(path.parent):  # as onnxruntime requires
                copy = folder / file.relative_to(path.parent)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        session = load(folder / path.name)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    weakref.finalize(session, shutil.rmtree, folder, ignore_errors=True)  # Windows keeps a file while it is mapped
    return session


def format_shape(shape: Sequence[Any]) -> str:
    return "×".join(str(length) if isinstance(length, int) else "any" for length in shape) or "a single number"


def _reason(error: Exception) -> str:
    """onnxruntime's message on one line, without its status codes."""
    return '"' + " ".join(str(error).rsplit(" : ", 1)[-1].rsplit("failed:", 1)[-1].split())[-200:].rstrip(".") + '"'
