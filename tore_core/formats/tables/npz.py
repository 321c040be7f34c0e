"""NumPy's .npz: `t`, `x`, `y`, `p`, `width` and `height` as we write them, or any arrays that hold events."""

import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from tore_core.formats.archives import open_zip
from tore_core.formats.reading import Reading
from tore_core.formats.selection import Export
from tore_core.formats.tables import containers
from tore_core.formats.tables.conventions.strays import SAMPLE
from tore_core.formats.tables.npy import PICKLED, StreamedArray


@contextmanager
def opened(reading: Reading, path: Path) -> Iterator[dict[str, Any]]:
    with ExitStack() as stack:
        archive = stack.enter_context(open_zip(reading, stack.enter_context(path.open("rb"))))
        arrays = {
            member.filename.removesuffix(".npy"): StreamedArray(
                stack.enter_context(archive.open(member)), member.file_size
            )
            for member in archive.infolist()
            if member.filename.endswith(".npy")
        }
        if any(array.missing_rows for array in arrays.values()):
            raise ValueError("a header claims more than its member holds")
        yield arrays


def conventions(arrays: dict[str, Any]) -> dict[str, Any]:
    """vid2e writes exactly these arrays, with times in nanoseconds and polarities of ±1."""
    if arrays.keys() != set("txyp") or any(array.dtype != np.int64 for array in arrays.values()):
        return {}
    return {"usual_unit": "ns"} if (np.abs(arrays["p"][:SAMPLE]) == 1).all() else {}


def read(reading: Reading) -> Iterator[float]:
    with opened(reading, reading.path) as arrays:
        streams = containers.find_streams(arrays)
        if not streams and any(array.dtype.hasobject for array in arrays.values()):
            raise reading.refusal(PICKLED)
        yield from containers.read_stream(
            reading, arrays, containers.choose(reading, arrays, streams), **conventions(arrays)
        )


def write(export: Export, path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        _write_group(export, archive, "")


def write_several(exports: Mapping[str, Export], path: Path) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, export in exports.items():
            _write_group(export, archive, f"{name}/")


def _write_group(export: Export, archive: zipfile.ZipFile, prefix: str) -> None:
    """Members of an archive follow one another, so the events are gone through once for each column."""
    count = export.count()
    for name, dtype in export.columns.items():
        runs = (run[name] for run in export.runs(share=1 / len(export.columns)))
        _write_member(archive, prefix + name, (count,), dtype, runs)
    if len(export.frame_t):
        first = export.image(0)
        _write_member(archive, f"{prefix}frames", (len(export.frame_t), *first.shape), first.dtype, export.images())
    for name, array in export.small_arrays().items():
        _write_member(archive, prefix + name, array.shape, array.dtype, [array])


def _write_member(
    archive: zipfile.ZipFile, name: str, shape: tuple, dtype: DTypeLike, runs: Iterable[np.ndarray]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        npy.write_array_header_1_0(member, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape})
        for run in runs:
            member.write(np.ascontiguousarray(run, dtype).data)
