"""Model cards: the JSON file beside an ONNX file that says what to feed it and what it gives."""

# ruff: noqa: RUF009 - `_since_2` gives a field

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from difflib import get_close_matches
from functools import lru_cache, partial
from math import isfinite
from pathlib import Path
from typing import Any

from tore_core.atomic import atomic_output
from tore_core.digests import file_digest
from tore_core.errors import ModelError, UnreadableModelError

VERSION = 2
PADDINGS = {"mirror": "symmetric", "reflect": "reflect", "zero": "constant"}  # with NumPy's names
PAD_SIDES = ("both", "both_odd_first", "end")
RESIZES = ("none", "stretch", "fit")
SCALED_AXIS = re.compile(r"(height|width)(?:/([1-9]\d{0,3}))?")  # an axis of a state, such as height/8
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")  # a key, its value's length
# Keys that are text for people, or whose lack is reported anyway.
_HARMLESS = ("name", "output", "training_data", "licence", "scores", "notes", "inputs", "state", "step")
Shape = tuple[int | None, ...]  # with the batch axis; None where any length will do
Rule = tuple[str, Callable[[Any], object]]  # what is expected, in words, and its test


def _is_length(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**20


def _whole(least: int, words: str) -> Rule:
    return words, lambda value: type(value) in (int, float) and least <= value < 2**50 and value == int(value)


def _one_of(*names: str) -> Rule:
    return f"one of {', '.join(names)}", lambda value: value in names


def _object_of(words: str, fits: Callable[[Any], object]) -> Rule:
    return words, lambda value: isinstance(value, dict) and all(map(fits, value.values()))


def _is_state_shape(value: Any) -> bool:
    return isinstance(value, list) and all(
        axis is None or _is_length(axis) or (isinstance(axis, str) and SCALED_AXIS.fullmatch(axis)) for axis in value
    )


def _since_2(default: Any, rule: Rule | None = None) -> Any:
    """A key that version 1 ignores."""
    start: dict[str, Any] = {"default_factory": dict} if default == {} else {"default": default}
    return field(**start, metadata={"version": 2, "rule": rule})


_TIME = _whole(-(2**50), "a whole number of microseconds")


@dataclass(frozen=True, kw_only=True)
class Input:
    """What one of a network's inputs is made of."""

    representation: str  # such as tore, frame, patches or joints
    parameters: dict[str, Any] = field(default_factory=dict)  # the representation's, such as k, tau and tau_prime
    offset: float = 0.0  # the network gets (input - offset) * gain
    gain: float = 1.0
    standardise: bool = _since_2(False)  # before that, the non-zero cells are brought to mean 0 and deviation 1
    since_last_step: bool = _since_2(False)  # its window is the events between two steps
    shift: int = _since_2(0, _TIME)  # added to the time at which it is taken


@dataclass(frozen=True, kw_only=True)
class Card(Input):
    """It describes the main input itself."""

    task: str  # one of `tasks.table`, or denoise
    name: str = ""
    input_shape: Shape
    size_multiple: int = 1  # height and width are padded to a multiple of this
    output_shape: Shape  # of the main output
    output: str = ""  # what the output means, in words
    labels: tuple[str, ...] = ()  # names of the classes or joints
    options: dict[str, Any] = field(default_factory=dict)  # settings that only this task reads
    training_data: str = ""
    licence: str = ""
    scores: dict[str, Any] = field(default_factory=dict)
    notes: str = ""

    input_name: str = _since_2("")  # by default the first that is neither a state nor among `inputs`
    output_name: str = _since_2("")  # by default the first that is not a state
    inputs: dict[str, Input] = _since_2({}, _object_of("an object for each input", lambda each: isinstance(each, dict)))
    state: dict[str, str] = _since_2({}, _object_of("an output's name for each input", lambda each: type(each) is str))
    state_shapes: dict[str, list] = _since_2({}, _object_of('lists such as [1, 64, "height/2", null]', _is_state_shape))
    step: int = _since_2(0, _whole(0, "a whole number of microseconds above 0"))
    step_events: int = _since_2(0, _whole(0, "a whole number of events above 0"))
    step_frames: int = _since_2(0, _whole(0, "a whole number of frames above 0"))
    step_origin: int = _since_2(0, _TIME)
    resize: str = _since_2("", _one_of(*RESIZES))  # to the size in `input_shape`; by default as the task does
    interpolation: str = _since_2("bilinear", _one_of("bilinear", "nearest"))
    padding: str = _since_2("", _one_of(*PADDINGS))  # by default mirror for reconstruction, and otherwise zero
    pad_sides: str = _since_2("both", _one_of(*PAD_SIDES))
    channels_last: bool = _since_2(False)

    ignored: dict[str, Any] = field(default_factory=dict, compare=False)  # what else its file holds

    @property
    def stepped(self) -> bool:
        return bool(self.step or self.step_events or self.step_frames)

    @property
    def version(self) -> int:
        """The earliest that can hold it."""
        return 2 if later_keys(self) else 1

    def stored(self) -> dict[str, Any]:
        """As its file has it."""
        head = {"version": self.version, "task": self.task, "name": self.name}
        inputs = {"inputs": {name: _stored(each) for name, each in self.inputs.items()}} if self.inputs else {}
        return head | _stored(self) | inputs

    def text(self) -> str:
        return json.dumps(self.stored(), indent=2, ensure_ascii=False) + "\n"

    def draft(self) -> str:
        """For someone to edit: of the latest version, so that any key that they add counts, and without blanks."""
        stored = {key: value for key, value in self.stored().items() if value not in ("", (), {}) or "shape" in key}
        stored |= {key: value for key, value in self.ignored.items() if key not in _KEYS} | {"version": VERSION}
        lines = (f"  {_json(key)}: {_json(value)}" for key, value in stored.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"

    @property
    def doubts(self) -> list[str]:
        later = ", ".join(key for key in self.ignored if key in _KEYS)
        return [f"The card of {self.name} has version 1, which ignores {later}: make that 2."] * bool(later)

    def write(self, model: Path) -> None:
        card_path(model).write_text(self.text(), encoding="utf-8")


_KEYS = {each.name: each for each in fields(Card) if each.name != "ignored"}
_json = partial(json.dumps, ensure_ascii=False)


def later_keys(part: Input) -> set[str]:
    """Those of version 2 that are not at their defaults."""
    later = (each for each in fields(part) if each.metadata)
    return {each.name for each in later if getattr(part, each.name) not in (each.default, {})}


def _stored(part: Input) -> dict[str, Any]:
    unused = {each.name for each in fields(part) if each.metadata} - later_keys(part) | {"ignored"}
    return {key: value for key, value in asdict(part).items() if key not in unused}


def card_path(model: Path) -> Path:
    return model.with_suffix(".json")


def save_card(card: Card, model: Path, force: bool = False) -> None:
    with atomic_output(card_path(model), force) as unfinished:
        unfinished.write_text(card.draft(), encoding="utf-8")


def finder_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}-finder.onnx")


def twin_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}-8bit.onnx")


def model_files(model: Path) -> list[Path]:
    """The ONNX file, its card and any files of weights; and those of its finder or its 8-bit twin, if it has one."""
    if not (digest := file_digest(model)):
        return [model]
    companions = filter(file_digest, (finder_path(model), twin_path(model)))
    own = model, card_path(model), *_weight_files(model, digest)
    return [*own, *(path for each in companions for path in model_files(each))]


def weight_files(model: Path) -> tuple[Path, ...]:
    """Those that the ONNX file names, as PyTorch's does by default."""
    return _weight_files(model, file_digest(model))


@lru_cache(maxsize=64)
def _weight_files(model: Path, digest: str) -> tuple[Path, ...]:
    data, names = model.read_bytes() if model.is_file() else b"", set()
    for match in _EXTERNAL_DATA.finditer(data):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        names.add(data[match.end() : match.end() + length].decode(errors="replace"))
    return tuple(model.parent / name for name in sorted(names))


def read_card(model: Path) -> Card:
    """The card of the ONNX file `model`."""
    path = card_path(model)
    try:
        text = path.read_bytes()
    except FileNotFoundError:
        raise UnreadableModelError(
            f"{model.name} has no card: put {path.name} beside it. The command tore card suggests one."
        ) from None
    except OSError as error:
        raise UnreadableModelError(f"The card {path} cannot be read: {error.strerror}.") from error
    return parse_card(text, model)


def parse_card(text: str | bytes, model: Path) -> Card:
    """Keys that its version does not know are ignored."""
    path = card_path(model)
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        problem = f"expected JSON, found an error ({error})"
        raise UnreadableModelError(f"The card {path} cannot be read: {problem}.") from error
    try:
        if not isinstance(stored, dict):
            raise ValueError(f"expected an object in braces, found {_json(stored)[:60]}")
        if type(version := stored.pop("version", None)) is not int or not 1 <= version <= VERSION:
            raise ValueError(f"expected a version up to {VERSION}, found {_json(version) if version else 'nothing'}")
        read = {key for key, each in _KEYS.items() if version > 1 or not each.metadata}
        ignored = {key: value for key, value in stored.items() if key not in read}
        values: dict[str, Any] = {"name": model.stem} | _values(Card, stored, version)
        inputs = values.pop("inputs", {}).items()
        further = {name: Input(**_values(Input, each, version)) for name, each in inputs}
        card = Card(**values, inputs=further, ignored=ignored)
        _check_steps(card)
    except ValueError as error:
        raise ModelError(f"The card {path} cannot be used: {error}.") from None
    return card


def _values(kind: type[Input], stored: Mapping[str, Any], version: int) -> dict[str, Any]:
    values: dict[str, Any] = {}
    entries = [each for each in fields(kind) if each.name in _KEYS]
    if version > 1:
        _check_spelling(stored, [each.name for each in entries])
    for entry in entries:
        value: Any = stored.get(entry.name)
        optional = (entry.default, entry.default_factory) != (MISSING, MISSING)
        if (entry.name not in stored and optional) or (entry.metadata and (version < 2 or value is None)):
            continue
        expected, fits = entry.metadata.get("rule") or _KINDS[entry.type]
        if not fits(value):
            found = json.dumps(value)[:60] if entry.name in stored else "nothing"
            raise ValueError(f"expected {expected} for {entry.name}, found {found}")
        values[entry.name] = tuple(value) if isinstance(value, list) else int(value) if entry.type is int else value
    return values


def _check_spelling(stored: Mapping[str, Any], keys: list[str]) -> None:
    """A setting that was ignored for its spelling would give a wrong result, with no sign of it."""
    absent = [key for key in keys if key not in (*stored, *_HARMLESS)]
    for key in stored:
        if key not in keys and (meant := get_close_matches(key.lower(), absent, 1, 0.85)):
            raise ValueError(f"expected {meant[0]}, found {key}")


def _check_steps(card: Card) -> None:
    grids = [key for key in ("step", "step_events", "step_frames") if getattr(card, key)]
    needed = card.state or any(each.since_last_step for each in (card, *card.inputs.values()))
    if len(grids) > 1 or (needed and not grids):
        found = " and ".join(grids) or "none"
        raise ValueError(f"expected one of step, step_events and step_frames, to say when it runs, found {found}")


_KINDS: dict[Any, Rule] = {
    bool: ("true or false", lambda value: isinstance(value, bool)),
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
