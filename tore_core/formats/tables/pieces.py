"""One recording as numbered NumPy files, each taking up where the last ended, as TimeLens and vid2e write them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.formats.options import AmbiguousError, check_options
from tore_core.formats.reading import Reading
from tore_core.formats.registry import FORMATS
from tore_core.formats.tables import containers, npz
from tore_core.formats.tables.conventions.columns import find_roles
from tore_core.formats.tables.conventions.strays import SAMPLE, usual_range
from tore_core.formats.tables.npy import StreamedArray

_NUMBERED = re.compile(r"(.*?)(\d+)(\.np[yz])")
_RECORDINGS = tuple({extension for format in FORMATS for extension in format.extensions} - {".txt", ".yaml"})
_TRIED = 4  # pieces in a row, at each end and in the middle
_STEPS_IN_A_GAP = 20


def files(folder: Path) -> list[Path]:
    """In order, if the folder's recordings differ in nothing but a number. Otherwise none."""
    numbered, forms = [], set()
    for name in os.listdir(folder):  # noqa: PTH208 - a Path for each of 100,000 names is slow
        if name.startswith("."):
            continue
        if match := _NUMBERED.fullmatch(name):
            numbered.append((int(match[2]), name))
            forms.add((match[1], match[3]))
        elif name.lower().endswith(_RECORDINGS):
            return []
    return [folder / name for _, name in sorted(numbered)] if len(forms) == 1 < len(numbered) else []


def are_one_recording(paths: list[Path]) -> bool:
    """Separate samples each start their clock anew, overlap, or have pauses between them."""
    starts = sorted({0, max(len(paths) - _TRIED, 0) // 2, max(len(paths) - _TRIED, 0)})
    close: list[bool] = []
    for start in starts:
        try:
            spans = [span for path in paths[start : start + _TRIED] if (span := _span(path))]
        except Exception:  # whatever is wrong with a file is said when it is opened alone
            if not close:
                return False
            continue
        for (first, last, step), (next_first, next_last, next_step) in pairwise(spans):
            if next_first < last - (last - first) / 20 or next_last <= last:
                return False
            close.append(next_first - last <= _STEPS_IN_A_GAP * max(step, next_step) or not step + next_step)
    return sum(close) > len(close) / 2


def _span(path: Path) -> tuple[float, float, float] | None:
    """A piece's first and last time, and the usual step between its times. None if it is empty."""
    reading = Reading(path, check_options({}), {})
    with _opened(reading, path) as (arrays, stream):
        if "tore_version" in arrays:
            raise reading.refusal("is a whole recording")
        names, count, rows = containers.columns_of(reading, arrays, stream)
        if not count:
            return None
        head = rows(0, min(count, SAMPLE))
        try:
            at = find_roles(reading, head, names)["t"]
        except AmbiguousError as doubt:
            at = doubt.candidates[0][1]["columns"].index("t")
        tail = rows(count - SAMPLE, count) if count > SAMPLE else head
    (first, early), (_, last) = usual_range(head[at]), usual_range(tail[at])
    return first, last, (early - first) / max(len(np.unique(head[at])) - 1, 1)


@contextmanager
def _opened(reading: Reading, path: Path) -> Iterator[tuple[dict[str, Any], containers.Stream]]:
    with npz.opened(reading, path) if path.suffix == ".npz" else path.open("rb") as source:
        arrays = source if isinstance(source, dict) else {"events": StreamedArray(source, path.stat().st_size)}
        yield arrays, containers.choose(reading, arrays, containers.find_streams(arrays))


def read(reading: Reading) -> Iterator[float]:
    paths = files(reading.path)
    reading.bytes = sum(path.stat().st_size for path in paths)
    reading.variant = paths[0].suffix[1:]
    reading.notes.add(f"The folder's {len(paths):,} numbered files follow on in time, and were read as one recording.")
    steps = np.diff([float(_NUMBERED.findall(path.name)[0][1]) for path in paths])
    if np.median(steps) == 1:
        reading.notes.count("Numbered files that are missing: {}.", (steps - 1).clip(0).sum())
    table = None
    waiting: list[list[np.ndarray]] = []  # one piece may be too few rows to tell their meaning from
    waiting_rows = 0
    for index, path in enumerate(paths):
        try:
            with _opened(reading, path) as (arrays, stream):
                names, count, rows = containers.columns_of(reading, arrays, stream)
                if count:
                    table = table or containers.table_for(reading, arrays, stream, names, **npz.conventions(arrays))
                    order = [names.index(name) for name in table.names]
                    columns = rows(0, count)
                    waiting.append([columns[at] for at in order] or columns)
                    waiting_rows += count
                containers.note_unread_images(reading, arrays)
        except MemoryError:
            raise
        except Exception:  # libraries raise all kinds on a damaged file
            if table is None:
                raise
            reading.notes.count("Numbered files that are damaged or unlike the first, left out: {}.")
        if table and waiting and (waiting_rows >= containers.ROWS or index == len(paths) - 1):
            table.add([np.concatenate(parts) for parts in zip(*waiting, strict=True)])
            waiting, waiting_rows = [], 0
        yield index / len(paths)
    if table:
        table.finish()
