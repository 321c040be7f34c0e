"""Model cards: the JSON file beside an ONNX file that says what to feed it and what it gives."""

import json
import re
from dataclasses import MISSING, asdict, dataclass, field, fields
from functools import lru_cache
from math import isfinite
from pathlib import Path
from typing import Any

from tore_core.digests import file_digest
from tore_core.errors import ModelError

VERSION = 1
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")  # a key, its value's length
Shape = tuple[int | None, ...]  # with the batch axis; None where any length will do


@dataclass(frozen=True, kw_only=True)
class Card:
    task: str  # reconstruct, denoise, pose, lift, classify
    name: str = ""
    representation: str  # what the input is made of, such as tore, patches or joints
    parameters: dict[str, Any] = field(default_factory=dict)  # the representation's, such as k, tau and tau_prime
    offset: float = 0.0  # the network gets (input - offset) * gain
    gain: float = 1.0
    input_shape: Shape
    size_multiple: int = 1  # height and width are padded to a multiple of this
    output_shape: Shape  # of the first output
    output: str = ""  # what the output means, in words
    labels: tuple[str, ...] = ()  # names of the classes or joints
    options: dict[str, Any] = field(default_factory=dict)  # settings that only this task reads
    training_data: str = ""
    licence: str = ""
    scores: dict[str, Any] = field(default_factory=dict)
    notes: str = ""

    def write(self, model: Path) -> None:
        text = json.dumps({"version": VERSION, **asdict(self)}, indent=2, ensure_ascii=False)
        card_path(model).write_text(text + "\n", encoding="utf-8")


def card_path(model: Path) -> Path:
    return model.with_suffix(".json")


def finder_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}-finder.onnx")


def twin_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}-8bit.onnx")


def model_files(model: Path) -> list[Path]:
    """The ONNX file, its card and any files of weights; and those of its finder or its 8-bit twin, if it has one."""
    if not (digest := file_digest(model)):
        return [model]
    companions = filter(file_digest, (finder_path(model), twin_path(model)))
    return [*_own_files(model, digest), *(path for each in companions for path in model_files(each))]


@lru_cache(maxsize=64)
def _own_files(model: Path, digest: str) -> tuple[Path, ...]:
    data, names = model.read_bytes() if model.is_file() else b"", set()
    for match in _EXTERNAL_DATA.finditer(data):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        names.add(data[match.end() : match.end() + length].decode(errors="replace"))
    return model, card_path(model), *(model.parent / name for name in sorted(names))


def read_card(model: Path) -> Card:
    """The card of the ONNX file `model`. Keys that this release does not know are ignored."""
    path = card_path(model)
    try:
        stored = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ModelError(f"{model.name} has no card: put {path.name} beside it (see docs/models.md).") from None
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"The card {path} cannot be read: expected JSON, found an error ({error}).") from error
    version = stored.get("version") if isinstance(stored, dict) else None
    if type(version) is not int or not 1 <= version <= VERSION:
        raise ModelError(f"The card {path} cannot be used: expected a version up to {VERSION}, found {version!r}.")
    values: dict[str, Any] = {"name": model.stem}
    for entry in fields(Card):
        expected, fits = _KINDS[entry.type]
        if entry.name not in stored and (entry.default, entry.default_factory) != (MISSING, MISSING):
            continue
        value = stored.get(entry.name)
        if not fits(value):
            found = json.dumps(value)[:60] if entry.name in stored else "nothing"
            raise ModelError(f"The card {path} cannot be used: expected {expected} for {entry.name}, found {found}.")
        values[entry.name] = tuple(value) if isinstance(value, list) else value
    return Card(**values)


def _is_length(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**20


_KINDS: dict[Any, tuple[str, Any]] = {
    str: ("text", lambda value: isinstance(value, str)),
    float: ("a number", lambda value: type(value) in (int, float) and abs(value) < 1e30 and isfinite(value)),
    int: ("a whole number from 1 to 1024", lambda value: _is_length(value) and value <= 1024),
    dict[str, Any]: ("an object", lambda value: isinstance(value, dict)),
    tuple[str, ...]: (
        "a list of names",
        lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    ),
    Shape: (
        "a list of lengths or nulls",
        lambda value: isinstance(value, list) and all(length is None or _is_length(length) for length in value),
    ),
}
