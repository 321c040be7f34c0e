"""Text files that list a sensor's pixels, as this program and others save their hot pixels."""

import codecs
import os
import re
import reprlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tore_core.atomic import atomic_output
from tore_core.errors import ReadError
from tore_core.recording.recording import Recording, check_recording
from tore_core.recording.sensors import Size

_MOST_BYTES = 1 << 24
_COMMENTS = "#", "%", "//"
_NAMES = {"x": "x", "col": "x", "column": "x", "u": "x", "y": "y", "row": "y", "v": "y"}
_CELL = re.compile(r"[^\s,;:|()\[\]\"']+")


def save_hot_pixels(
    recording: Recording, path: str | os.PathLike, force: bool = False, factor: float | None = None
) -> int:
    """List the pixels that the filter `hot` drops, for the filter `mask`. Returns how many there are."""
    from tore_core.filters.denoise.hot_pixels import FACTOR, hot_pixels

    hot = hot_pixels(check_recording(recording, "A list of hot pixels"), FACTOR.default if factor is None else factor)
    write_pixels(path, hot, force, [recording.source.path])
    return int(hot.sum())


def write_pixels(
    path: str | os.PathLike, marked: np.ndarray, force: bool = False, inputs: Iterable[Path | None] = ()
) -> None:
    """The true pixels of an H×W array, in the form that E2VID's `--hot_pixels_file` also takes."""
    header = f"sensor size {marked.shape[1]}x{marked.shape[0]}\nx,y"
    with atomic_output(Path(path), force, inputs) as partial, partial.open("w", encoding="ascii") as file:
        np.savetxt(file, np.argwhere(marked)[:, ::-1], "%d", ",", header=header)


def read_pixels(path: str | os.PathLike, size: Size) -> np.ndarray:
    """N×2 uint16, x then y, all on a sensor of this size."""
    name, header = Path(path).name, []
    rows: list[tuple[int, str, list[str]]] = []
    for number, line in enumerate(_text(Path(path)).splitlines(), 1):
        cells = _CELL.findall(line.partition("#")[0])
        if not cells or line.lstrip().startswith(_COMMENTS) or not (rows or _is_number(cells[0])):
            header += [line] * (not rows and bool(line.strip()))
        else:
            rows.append((number, line, cells))
    _check_size(name, header, size)
    columns = _columns(header, len(rows[0][2]) if rows else None)
    if columns is None:
        if not rows and all(line.lstrip().startswith(_COMMENTS) for line in header):
            return np.empty((0, 2), np.uint16)
        raise ReadError(f"{name} is not a list of pixels: give x and y on each line, or a header that names them.")
    pixels = np.empty((len(rows), 2), np.uint16)
    for index, (number, line, cells) in enumerate(rows):
        whole = len(cells) == len(rows[0][2]) and all(_is_number(cells[column]) for column in columns)
        x, y = (float(cells[column]) if whole else np.nan for column in columns)
        if not (x.is_integer() and y.is_integer()):
            raise ReadError(f"Line {number} of {name} is not a pixel's x and y in whole numbers: {reprlib.repr(line)}.")
        if not (0 <= x < size[0] and 0 <= y < size[1]):
            raise _other_sensor(f"Pixel ({x:g}, {y:g}) of {name} lies outside the {size[0]}×{size[1]} sensor")
        pixels[index] = x, y
    return pixels


def _text(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise ReadError(f"{path} is not a file: choose a list of pixels.")
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ReadError(f"Could not read {path}: {getattr(error, 'strerror', None) or error}.") from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if len(data) > _MOST_BYTES or "\0" in (text := data.decode("utf-16" if wide else "utf-8-sig", "replace")):
        raise ReadError(f"{path.name} is not a list of pixels: choose a text file of up to {_MOST_BYTES >> 20} MB.")
    return text


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?", cell))


def _check_size(name: str, header: list[str], size: Size) -> None:
    from tore_core.formats.tables.text_header import stated_sides, stated_size

    sides = {side: value for line in header for side, value in stated_sides(line).items()}
    named = (stated_size(line) for line in header if re.search("[a-zA-Z]", line))  # a bare pair is a pixel left out
    stated = next(filter(None, named), (sides.get("w", size[0]), sides.get("h", size[1])))
    if stated != tuple(size):
        raise _other_sensor(f"{name} is for a {stated[0]}×{stated[1]} sensor, and this one is {size[0]}×{size[1]}")


def _other_sensor(fault: str) -> ReadError:
    return ReadError(f"{fault}: use this camera's list, before any filter that changes the size.")


def _columns(header: list[str], count: int | None) -> tuple[int, int] | None:
    """Where x and y are among `count` cells. Unnamed ones come first, and a third may be a count or a rate."""
    for line in reversed(header):
        bare = re.sub(r"\s*[(\[][^,]*?[)\]]", "", line.lower()).strip().lstrip("#%/ ")  # without units
        titles = [each for each in re.split(r"[,;|\t]" if re.search(r"[,;|\t]", bare) else r"\s", bare) if each.strip()]
        roles = [next((_NAMES[w] for w in re.findall("[a-z]+", title) if w in _NAMES), "") for title in titles]
        unnamed = (count or len(roles)) - len(roles)  # the index that pandas writes first has no title
        if roles.count("x") == roles.count("y") == 1 and unnamed in (0, bare.startswith((",", ";", '""'))):
            return roles.index("x") + unnamed, roles.index("y") + unnamed
    return (0, 1) if count in (2, 3) else None
