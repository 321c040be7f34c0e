"""What the names of a file's event streams tell: which are cameras, what to call them, and which a user means."""

import re
from collections.abc import Sequence

from tore_core.errors import ReadError
from tore_core.recording.notes import printable
from tore_core.recording.source import Source

ALL = "all"
_FROM_CAMERAS = ("aedat", "ros")  # the streams of other formats may be anything, such as a training and a test set
_PLACES = "left|right|front|back|rear|top|bottom|cent(?:re|er)|master|slave"
_CAMERA = re.compile(rf"(?<![a-z])(?:(?:{_PLACES})(?![a-z])|(?:cam|camera|view|sensor|dvs|davis)[ _-]?\d\d?(?!\d))")


def side_in(text: str) -> str:
    """`left` or `right`, if a name has just one of them as a word."""
    words = set(re.findall("[a-z]+", _spaced(text))) & {"left", "right"}
    return words.pop() if len(words) == 1 else ""


def camera_streams(source: Source) -> list[int]:
    """The numbers of the streams that are cameras of one rig; none, unless there are several."""
    if not source.format.startswith(_FROM_CAMERAS):
        return named_as_cameras(source.streams)
    numbers = [n for n, name in enumerate(source.streams) if "trigger" not in name.lower()]
    return numbers if len(numbers) > 1 else []


def named_as_cameras(names: Sequence[str]) -> list[int]:
    """The first set of names that differ only in a word such as `left` or `cam0`."""
    sets: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        rest, found = _CAMERA.subn("", _spaced(name))
        if found:
            sets.setdefault(rest, []).append(number)
    return next((numbers for numbers in sets.values() if len(numbers) > 1), [])


def short_names(names: Sequence[str]) -> list[str]:
    """A different one for each: its side, or else what sets it apart from the others."""
    words, sides = [re.findall(r"[^/\s]+", name) for name in names], list(map(side_in, names))
    shared = set.intersection(*map(set, words)) | {"events"} if words else set()
    short = []
    for name, own, side in zip(names, words, sides, strict=True):
        rest = " ".join(word for word in own if word not in shared)
        short.append(side if side and sides.count(side) == 1 else name if not rest or rest.isdecimal() else rest)
    if all(short) and len(set(short)) == len(short):
        return list(map(printable, short))
    return [f"stream {number}" for number in range(len(names))]


def stream_name(source: Source) -> str:
    """The short name of the open stream; nothing, if the file has no other."""
    return short_names(source.streams)[source.stream] if len(source.streams) > 1 else ""


def full_name(source: Source) -> str:
    return f"{source.name} ({name})" if (name := stream_name(source)) else source.name


def names_several(wanted: object) -> bool:
    return isinstance(wanted, str) and (wanted == ALL or "," in wanted)


def find_stream(names: Sequence[str], wanted: str, owner: str) -> int:
    """By its number, its name or its short name."""
    if (number := _number(names, wanted)) is not None:
        return number
    if names_several(wanted):
        raise ReadError(printable(f"This reads one stream of {owner} at a time: choose from {listing(names)}."))
    raise ReadError(printable(f"{owner} has no stream {wanted!r}: choose from {listing(names)}."))


def find_streams(names: Sequence[str], wanted: str, owner: str) -> list[int]:
    """`wanted` is one stream, several with commas between them, or `all`."""
    if (number := _number(names, wanted)) is not None:
        return [number]
    if wanted == ALL:
        return list(range(len(names)))
    numbers = [find_stream(names, part.strip(), owner) for part in wanted.split(",")]
    if len(set(numbers)) < len(numbers):
        raise ReadError(printable(f"{wanted!r} names a stream of {owner} twice: name each once."))
    return numbers


def listing(names: Sequence[str]) -> str:
    return ", ".join(f"{index} ({name})" for index, name in enumerate(names[:20])) + ", …" * (len(names) > 20)


def _number(names: Sequence[str], wanted: str) -> int | None:
    if wanted in (numbers := list(map(str, range(len(names))))):
        return numbers.index(wanted)
    if wanted in names:
        return names.index(wanted)
    return short.index(wanted) if wanted in (short := short_names(names)) else None


def _spaced(name: str) -> str:
    return re.sub("([a-z])([A-Z])", r"\1 \2", name).lower()
