"""Which recordings a batch reads, and where each one's output goes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tore_core.errors import ReadError, WriteError
from tore_core.formats.registry import FORMATS, locate

EXTENSIONS = {extension for format in FORMATS for extension in format.extensions} - {".yaml"}


class Job(NamedTuple):
    source: str  # a file, or a folder that is one recording
    name: str  # the output, relative to the batch's folder


def is_collection(path: Path) -> bool:
    """Whether it is a folder of recordings, rather than one recording."""
    if not path.is_dir():
        return False
    with suppress(ReadError):
        locate(path)
        return False
    return True


def plan(inputs: Iterable[Path], folder: Path, suffix: str) -> tuple[list[Job], list[str]]:
    """The jobs, which mirror the tree below the inputs' common folder, and notes on what was passed over."""
    sources: dict[str, None] = {}
    roots, others = [], Counter[str]()
    for given in inputs:
        path = os.path.abspath(given)
        if not is_collection(given):
            sources[path] = None
            roots.append(os.path.dirname(path))
        elif folder.exists() and folder.samefile(given):
            raise WriteError(f"{folder} is the input: choose another folder for the output.")
        else:
            sources |= dict.fromkeys(_walk(path, {os.path.realpath(path), os.path.realpath(folder)}, others))
            roots.append(path)
    if not sources:
        raise ReadError(f"There are no recordings in {' or '.join(roots)}: choose another folder.")
    try:
        common = len(os.path.join(os.path.commonpath(roots), ""))
    except ValueError:
        raise ReadError("The inputs are on different drives: run one batch for each.") from None
    stems = [_stem(source[common:]) for source in sources]
    uses = Counter(stem.casefold() for stem in stems)  # a.raw and a.dat both keep their extension
    jobs = [
        Job(source, (stem if uses[stem.casefold()] == 1 else source[common:]) + suffix)
        for source, stem in zip(sources, stems, strict=True)
    ]
    kinds = ", ".join(extension or "none" for extension, _ in others.most_common(5))
    return jobs, [f"Files passed over for their extension ({kinds}): {others.total():,}."] if others else []


def _stem(name: str) -> str:
    stem, extension = os.path.splitext(name)
    return stem if extension.lower() in EXTENSIONS else name


def _walk(folder: str, barred: set[str], others: Counter[str]) -> Iterator[str]:
    """`barred` holds the output folder, and those above this one, which a link may lead back to."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder  # it is listed as a failure
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            if (extension := os.path.splitext(entry.name)[1].lower()) in EXTENSIONS:
                yield entry.path
            else:
                others[extension] += 1
        elif (real := os.path.realpath(entry.path)) not in barred:
            yield from _walk(entry.path, barred | {real}, others) if is_collection(Path(entry.path)) else [entry.path]
