"""A representation at many times, written to `.npz` or `.h5` in constant memory."""

import json
import math
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output, check_room
from tore_core.errors import ParameterError, WriteError
from tore_core.export.npz_writer import BEST_RATIO, NpzWriter, stored_archive
from tore_core.parameters import Choice, check_time
from tore_core.representations.base import Representation
from tore_core.threads import CORES

LAYOUT_VERSION = 1
SUFFIXES = (".npz", ".h5", ".hdf5")
DTYPE = Choice(
    "dtype",
    "The type",
    "float32",
    "How each value is stored. With uint8, each tensor's scale and offset are stored too.",
    {name: name for name in ("float32", "float16", "uint8")},
)

Progress = Callable[[float], object]

_about_text = json.JSONEncoder(default=str).encode
_BLOCK_BYTES = 1 << 21
_WAITING_BYTES = 1 << 28  # of tensors that are computed and not yet written


def write_tensors(
    representation: Representation,
    times: Iterable[int],
    path: str | os.PathLike,
    *,
    dtype: str = DTYPE.default,
    compress: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    details: Mapping[str, Any] | None = None,
) -> None:
    """Write `representation.at(t)` for each time, with its parameters and any `details` that JSON can hold.

    `progress(fraction)` is called on this thread, and may raise to cancel: nothing is then left behind.
    """
    path, dtype = Path(path), dtype_name(dtype)
    check_request(type(representation), path.suffix, dtype)
    moments = np.fromiter(map(check_time, times), np.int64)
    if not len(moments):
        raise ParameterError("Give at least one time.")
    with atomic_output(path, force, [representation.recording.source.path]) as partial:
        write_in_place(representation, moments, partial, dtype, compress, progress, details)


def dtype_name(dtype: Any) -> str:
    """Of a type given by its name, or as NumPy's."""
    return DTYPE.check(getattr(dtype, "__name__", str(dtype)))


def check_request(kind: type[Representation], suffix: str, dtype: str) -> None:
    """Refuse what is wrong whatever the recording."""
    if suffix.lower() not in SUFFIXES:
        raise WriteError(f"Tensors are written as .npz or .h5, not as {suffix or 'a name with no extension'}.")
    if DTYPE.check(dtype) != "float32" and not kind.dense:
        raise ParameterError("A graph's nodes are stored as float32 only.")


def write_in_place(
    representation: Representation,
    times: np.ndarray,
    path: Path,
    dtype: str,
    compress: bool,
    progress: Progress | None,
    details: Mapping[str, Any] | None,
) -> None:
    """`write_tensors` for a checked request and a path that is already a scratch file."""
    progress = progress or (lambda fraction: None)
    size = len(times) * math.prod(representation.shape) * np.dtype(dtype).itemsize
    if compress:
        check_room(path.parent, size / BEST_RATIO, "The tensors take at least", "choose fewer times or a smaller type")
    else:
        check_room(path.parent, size, "The tensors take", "choose fewer times, a smaller type or compression")
    with closing(_writer(path, compress)) as writer:
        writer.put("t", times)
        for name, text in _texts(representation, details).items():
            writer.put_text(name, text)
        if representation.dense:
            _write_dense(writer, representation, times, np.dtype(dtype), progress)
        else:
            _write_graphs(writer, representation, times, path.parent, progress)
    progress(1.0)


def one_tensor(representation: Representation, t: int, details: Mapping[str, Any]) -> bytes:
    """The plain `.npz` that `write_in_place` makes of one float32 tensor.

    For a small sensor, making ready to stream a file takes longer than its tensor does.
    """
    texts = _texts(representation, details)
    return stored_archive({"t": np.array([t], np.int64), **texts, "data": representation.at(t)[None]})


def _texts(representation: Representation, details: Mapping[str, Any] | None) -> dict[str, str]:
    recording = representation.recording
    about = {"version": LAYOUT_VERSION, "source": recording.source.name, "start_us": recording.start}
    about |= {"width": recording.width, "height": recording.height, **(details or {})}
    parameters = json.dumps(representation.values)
    return {"representation": representation.name, "parameters": parameters, "about": _about_text(about)}


def _writer(path: Path, compress: bool) -> Any:
    if path.suffix.lower() == ".npz":
        return NpzWriter(path, compress)
    from tore_core.export.h5_writer import H5Writer

    return H5Writer(path, compress)


def _write_dense(
    writer: Any, representation: Representation, times: np.ndarray, dtype: np.dtype, progress: Progress
) -> None:
    """Tensors are computed here, in order, while other threads narrow, compress and write the earlier ones."""
    shape, tensor_bytes = representation.shape, 4 * math.prod(representation.shape)
    rows = max(1, _BLOCK_BYTES // tensor_bytes)
    scales, offsets = np.empty((2, len(times) if dtype == np.uint8 else 0), np.float32)

    def computed(first: int, room: np.ndarray | None = None) -> np.ndarray:
        moments = times[first : first + rows].tolist()
        block = np.empty((len(moments), *shape), np.float32) if room is None else room[: len(moments)]
        for index, t in enumerate(moments):
            progress((first + index) / len(times))
            representation.at(t, block[index])
        return block

    def narrowed(first: int, block: np.ndarray) -> np.ndarray:
        if dtype == np.float32:
            return block
        from tore_core.export.narrowing import to_float16, to_uint8  # loads Numba

        if dtype == np.uint8:
            return to_uint8(block, representation, scales[first:], offsets[first:])
        return to_float16(block)

    def store(first: int, block: np.ndarray, previous: Future | None) -> np.ndarray:
        packed = writer.pack(narrowed(first, block))
        if previous:
            previous.result()
        append(packed)
        return block

    if len(times) * tensor_bytes <= _BLOCK_BYTES:
        writer.put("data", narrowed(0, computed(0)))
    else:
        depth = max(2, min(CORES + 1, _WAITING_BYTES // tensor_bytes))
        waiting: deque[Future] = deque()
        with writer.stream("data", (len(times), *shape), dtype) as append, ThreadPoolExecutor(CORES) as pool:
            for first in range(0, len(times), rows):
                block = computed(first, waiting.popleft().result() if len(waiting) == depth else None)
                waiting.append(pool.submit(store, first, block, waiting[-1] if waiting else None))
            waiting[-1].result()
    if dtype == np.uint8:
        writer.put("scale", scales)
        writer.put("offset", offsets)


def _write_graphs(writer: Any, graph: Any, times: np.ndarray, scratch: Path, progress: Progress) -> None:
    """The graphs one after another. They wait on disk, as an array's length is written before its rows."""
    starts = np.zeros((2, len(times) + 1), np.int64)
    with tempfile.TemporaryFile(dir=scratch) as nodes, tempfile.TemporaryFile(dir=scratch) as edges:
        for index, t in enumerate(times):
            progress(index / len(times))
            parts = graph.at(t)
            nodes.write(parts.nodes.tobytes())
            edges.write(parts.edges.tobytes())
            starts[:, index + 1] = starts[:, index] + [len(part) for part in parts]
        for name, file, part, bounds in zip(("node", "edge"), (nodes, edges), parts, starts, strict=True):
            file.seek(0)
            with writer.stream(f"{name}s", (int(bounds[-1]), part.shape[1]), part.dtype) as append:
                while block := file.read(_BLOCK_BYTES):
                    append(writer.pack(np.frombuffer(block, part.dtype).reshape(-1, part.shape[1])))
            writer.put(f"{name}_starts", bounds)
