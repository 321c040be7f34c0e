"""Which recordings a batch reads, and where each one's output goes."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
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
            sources |= dict.fromkeys(walk(path, {os.path.realpath(path), os.path.realpath(folder)}, others))
            roots.append(path)
    if not sources:
        raise ReadError(f"There are no recordings in {' or '.join(roots)}: choose another folder.")
    try:
        common = len(os.path.join(os.path.commonpath(roots), ""))
    except ValueError:
        raise ReadError("The inputs are on different drives: run one batch for each.") from None
    names = output_names([source[common:] for source in sources], suffix)
    jobs = [Job(source, names[source[common:]]) for source in sources]
    kinds = ", ".join(extension or "none" for extension, _ in others.most_common(5))
    return jobs, [f"Files passed over for their extension ({kinds}): {others.total():,}."] if others else []


def folded(name: str) -> str:
    """The same for names that some disks do not tell apart."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def output_names(inputs: list[str], suffix: str) -> dict[str, str]:
    """Each input's own output. Those that would share one keep their extension, and if that is not enough a number."""
    names = {name: _stem(name) + suffix for name in inputs}
    folders = set()  # no output can have the name of one
    for folder in set(map(os.path.dirname, inputs)):
        while folder:
            folders.add(folded(folder))
            folder = os.path.dirname(folder)
    while True:  # a.raw's longer name may be that of a.raw.h5
        uses = Counter(map(folded, names.values())) + Counter(folders)
        clashing = sorted(name for name, output in names.items() if uses[folded(output)] > 1)
        if all(names[name] == name + suffix for name in clashing):
            break
        names |= {name: name + suffix for name in clashing}
    for name in clashing:
        number = 1
        while folded(names[name]) in folders or (number > 1 and folded(names[name]) in uses):
            number += 1
            names[name] = f"{name}-{number}{suffix}"
        folders.add(folded(names[name]))
    return names


def _stem(name: str) -> str:
    stem, extension = os.path.splitext(name)
    return stem if extension.lower() in EXTENSIONS else name


def walk(folder: str, barred: set[str], others: Counter[str], entering: Callable[[], object] = int) -> Iterator[str]:
    """`barred` holds the output folder, and those above this one, which a link may lead back to."""
    entering()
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
            several = not os.access(real, os.R_OK | os.X_OK) or is_collection(Path(entry.path))
            yield from walk(entry.path, barred | {real}, others, entering) if several else [entry.path]
