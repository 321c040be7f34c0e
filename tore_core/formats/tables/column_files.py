"""One recording with a file for each column, as EVIMO2 has it: `events_t.npy`, `events_xy.npy` and `events_p.npy`."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.formats.reading import Reading
from tore_core.formats.tables import containers
from tore_core.formats.tables.conventions.columns import role_groups, unpaired
from tore_core.formats.tables.npy import StreamedArray

_SUFFIXES = (".npy", ".txt", ".csv")
_COLUMN = re.compile(r"(?i)(^|[\W_])(([txyp]|xy|yx)s?|time\w*|pol\w*|coord\w*)([\W_]|$)")


def files(path: Path) -> list[Path]:
    """The columns of the one recording in a folder, or of the one that a file is a column of. Otherwise none."""
    is_folder = path.is_dir()
    if not (is_folder or _may_be_column(path)):
        return []
    folder = path if is_folder else path.parent
    tables = (name for name in os.listdir(folder) if name.lower().endswith(_SUFFIXES) and _COLUMN.search(name))  # noqa: PTH208
    candidates = sorted(folder / name for name in tables if name[0] != "." and _may_be_column(Path(name)))
    by_column = {name: file for file in candidates for name in unpaired(file.stem) or [file.stem]}
    names = tuple(by_column)
    groups = [sorted({by_column[names[at]] for at in roles.values()}) for roles in role_groups(names).values()]
    groups = [group for group in groups if is_folder or path in group]
    return groups[0] if len(groups) == 1 else []


def _may_be_column(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and bool(_COLUMN.search(file.stem))


def read(reading: Reading) -> Iterator[float]:
    columns = files(reading.path)
    reading.bytes = sum(file.stat().st_size for file in columns)
    reading.variant = "npy" if columns[0].suffix.lower() == ".npy" else "text"
    with ExitStack() as stack:
        arrays: dict[str, Any] = {}
        for file in columns:
            if file.suffix.lower() == ".npy":
                arrays[file.stem] = StreamedArray(stack.enter_context(file.open("rb")), file.stat().st_size)
            else:
                with file.open(encoding="utf-8-sig") as lines:
                    arrays[file.stem] = np.loadtxt((line.replace(",", " ") for line in lines), ndmin=1)
        stream = containers.choose(reading, arrays, containers.find_streams(arrays))
        yield from containers.read_stream(reading, arrays, stream)
