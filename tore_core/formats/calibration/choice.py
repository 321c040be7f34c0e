"""Which of a file's cameras took a recording, and which is its partner in a stereo pair."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.files import usable
from tore_core.recording.calibration import Calibration, Camera
from tore_core.recording.geometry import sizes_of
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import SIZES, Size
from tore_core.recording.source import Source
from tore_core.recording.stereo import rectify_pair
from tore_core.recording.streams import side_in

_MOST_SCALE = 1.2  # half way from a DAVIS240 to a DAVIS346
_MOST_OFF_CENTRE = 0.25  # of the sensor's side


class Chosen(NamedTuple):
    camera: Camera
    number: int
    stage: int  # how many of the recording's moves came before the picture that was calibrated
    size: Size  # of that picture
    notes: tuple[str, ...]


def choose(
    cameras: Sequence[Camera], recording: Recording, owner: str, wanted: str = "", taken: Collection[int] = ()
) -> Chosen:
    """`wanted` is a name, a number or a side. Without it, the recording's size and names decide."""
    sizes, source = sizes_of(recording), recording.source
    offered = named(cameras, wanted, owner) if wanted else [n for n in range(len(cameras)) if n not in taken]
    fitting = [
        [n for n in offered if cameras[n].size == size or (not stage and _may_have(cameras[n], size))]
        for stage, size in enumerate(sizes)
    ]
    if (stage := next((stage for stage, each in enumerate(fitting) if each), None)) is None:
        raise _other_size([cameras[n] for n in offered], sizes[0], owner, source.name)
    left = fitting[stage]
    for suits in _preferences(source):
        left = [n for n in left if suits(cameras[n])] or left
    if len(left) == len(source.streams) > 1:
        left = [left[source.stream]]
    camera, side = usable(cameras[left[0]], owner), side_of(source)
    notes = [*camera.notes]
    if len(left) > 1:
        notes.append(f"Of the cameras in {owner} that suit, {source.name} is given the first: {_list(cameras, left)}.")
    if side and camera.side not in ("", side) and not wanted:
        notes.append(f"{owner} is for a {camera.side} camera, but {source.name} seems to be from a {side} one.")
    if stage:
        notes.append(f"{owner} is taken to be for the filtered picture of {_format(sizes[stage])}, not for the sensor.")
    return Chosen(camera, left[0], stage, sizes[stage], tuple(map(printable, notes)))


def rectified(cameras: Sequence[Camera], chosen: Chosen, owner: str, partner: str = "") -> Camera:
    """The camera with the file's own rectification or, failing that or given a `partner`, with a new one."""
    camera = chosen.camera
    if not isinstance(camera, Calibration) or (camera.rectification and not partner):
        return camera
    offered = named(cameras, partner, owner) if partner else range(len(cameras))
    others = [n for n in offered if n != chosen.number and cameras[n].size == camera.size]
    others = [n for n in others if cameras[n].kind == camera.kind] or others
    if len(others) > 1:
        raise ParameterError(
            f"{camera.name} has several partners in {owner}: give partner= from {_list(cameras, others)}."
        )
    other = usable(cameras[others[0]], owner) if others else None
    if not isinstance(other, Calibration):
        raise ParameterError(f"Rectifying needs a second camera of the same size, and {owner} has none: leave it off.")
    first = chosen.number < others[0]
    return _pair(*((camera, other) if first else (other, camera)), chosen.size)[not first]


_pair = lru_cache(maxsize=8)(rectify_pair)


def side_of(source: Source) -> str:
    """By the name of its stream, its file or its folder."""
    names = [_stream(source), source.name, source.path.absolute().parent.name if source.path else ""]
    return next(filter(None, map(side_in, names[: 1 if len(source.streams) > 1 else 3])), "")


def _stream(source: Source) -> str:
    return source.streams[source.stream] if source.streams else ""


def _preferences(source: Source) -> list[Callable[[Camera], object]]:
    stream, side = _stream(source), side_of(source)
    return [
        lambda camera: camera.name in (*stream.split(), source.details.get("source")),
        lambda camera: camera.topic and posixpath.dirname(camera.topic) == posixpath.dirname(stream) != "",
        lambda camera: camera.kind == "event",
        lambda camera: side and camera.side == side,
    ]


def named(cameras: Sequence[Camera], wanted: str, owner: str) -> list[int]:
    word = wanted.lower()
    found = [n for n, each in enumerate(cameras) if word in (each.name.lower(), each.topic.lower())]
    found = found or [n for n, each in enumerate(cameras) if word in (str(n), each.side)]
    if not found:
        listing = _list(cameras, range(len(cameras)))
        raise ParameterError(printable(f"{owner} has no camera {wanted!r}: choose from {listing}."))
    return found


def _may_have(camera: Camera, size: Size) -> bool:
    """Where a file states no size, its principal point must lie near the middle."""
    if camera.size or not isinstance(camera, Calibration):
        return False
    shares = camera.matrix[:2, 2] / size
    if np.abs(shares - 0.5).max() > _MOST_OFF_CENTRE:
        return False
    misses = [abs(np.log(4 * camera.matrix[:2, 2].prod() / np.prod(each))) / 2 for each in (size, *SIZES)]
    return bool(misses[0] <= max(np.log(_MOST_SCALE), min(misses)))


def _other_size(cameras: list[Camera], size: Size, owner: str, name: str) -> ParameterError:
    if not cameras:
        return ParameterError(f"{owner} has too few cameras: it needs one for each recording.")
    if isinstance(camera := cameras[0], Calibration) and not camera.size:
        x, y = camera.matrix[:2, 2]
        return ParameterError(
            f"{owner} seems to be for another sensor size than {_format(size)}, as its principal point is at "
            f"({x:.0f}, {y:.0f}): choose this camera's calibration, or state the size in the file."
        )
    stated = " or ".join(dict.fromkeys(_format(each.size) for each in cameras if each.size))
    return ParameterError(
        f"{owner} is for a sensor of {stated}, but {name} has the size {_format(size)}: choose its own calibration."
    )


def title(camera: Camera) -> str:
    facts = [camera.side * (camera.side != camera.name), camera.kind, _format(camera.size) if camera.size else ""]
    return printable(", ".join(filter(None, [camera.name, *facts])))


def _list(cameras: Sequence[Camera], indices: Sequence[int]) -> str:
    return ", ".join(f"{n} ({title(cameras[n])})" for n in indices[:12])


def _format(size: Size) -> str:
    return f"{size[0]}×{size[1]}"
