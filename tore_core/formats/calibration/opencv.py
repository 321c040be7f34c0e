"""What programs save of OpenCV's results. No standard names the entries, so the usual names are all known.

DV's older XML files are of this kind, with each camera's entries under its name.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.documents import (
    camera_matrix,
    lens_named,
    numbers,
    plain_keys,
    pose_of,
    size_of,
)
from tore_core.formats.calibration.rigs import in_metres
from tore_core.recording.calibration import Calibration, Camera, Rectification
from tore_core.recording.lenses import Equidistant, Lens, RadialTangential
from tore_core.recording.sensors import Size
from tore_core.recording.streams import side_in

_MATRIX = "(?:camera|cam)?(?:intrinsic)?(?:matrix|mtx)|(?:camera)?intrinsics?|k|m"
_DISTORTION = "(?:camera)?dist(?:ortion)?(?:coeff?s?|coefficients|parameters)?|d"
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}
_MOST_TANGENTIAL = 0.02


def opencv(document: dict[str, Any]) -> Sequence[Camera]:
    top = plain_keys(document)
    groups = {"": top} if _tagged(top, _MATRIX) else {}
    groups = groups or {name: top | plain_keys(entry) for name, entry in document.items() if isinstance(entry, dict)}
    cameras: list[Calibration] = []
    for name, entries in groups.items():
        matrices, distortions = _tagged(entries, _MATRIX), _tagged(entries, _DISTORTION)
        for tag in sorted(matrices):
            if tag not in distortions:
                raise ParameterError("It has no distortion_coefficients beside its camera matrix: add them.")
            matrix, (lens, notes) = camera_matrix(matrices[tag]), _lens(entries, distortions[tag])
            side = _SIDES.get(tag) or side_in(name)
            facts: dict[str, Any] = {"size": _size(entries, matrix), "side": side, "notes": notes}
            cameras.append(Calibration(matrix, lens, name=name or side or f"cam{len(cameras)}", **facts))
    return _paired(cameras, top) if len(cameras) == 2 else cameras


def _tagged(entries: dict[str, Any], names: str) -> dict[str, Any]:
    """By what tells the cameras apart, as in `K1` or `left_camera_matrix`. A single number is another thing's."""
    found = {}
    for key, value in entries.items():
        match = re.fullmatch(rf"(left|right)?(?:{names})(\d|left|right|l|r)?", key)
        if match and (isinstance(value, list) or (isinstance(value, dict) and "data" in value)):
            found[match[1] or match[2] or ""] = value
    return found


def _first(entries: dict[str, Any], *keys: str) -> Any:
    return next((entries[key] for key in keys if key in entries), None)


def _lens(entries: dict[str, Any], distortion: Any) -> tuple[Lens, tuple[str, ...]]:
    values = tuple(numbers(distortion))
    if _first(entries, "xi", "xi1", "xil") is not None:
        return lens_named("omnidirectional", distortion), ()
    if (model := _first(entries, "distortionmodel", "lensmodel")) is not None:
        return lens_named(model, distortion), ()
    if isinstance(flag := _first(entries, "fisheyemodel", "usefisheyemodel", "fisheye"), str | int):
        return (Equidistant if str(flag).lower() in ("1", "true") else RadialTangential)(values), ()
    if len(values) != 4 or not any(values):
        return RadialTangential(values), ()
    kind = Equidistant if np.abs(values[2:]).max() > _MOST_TANGENTIAL else RadialTangential
    note = (
        f"Four coefficients suit either lens model, and are taken as {kind.name}: a distortion_model entry says which."
    )
    return kind(values), (note,)


def _size(entries: dict[str, Any], matrix: np.ndarray) -> Size | None:
    sides = [_first(entries, f"image{side}", f"img{side}", side) for side in ("width", "height")]
    if None not in sides:
        return size_of(sides)
    if (pair := _first(entries, "imagesize", "imgsize", "resolution", "imageshape", "imgshape", "dim")) is None:
        return None
    size = size_of(numbers(pair)[:2].tolist())  # a shape has its height first, which the principal point shows
    return min(size, size[::-1], key=lambda each: float(np.abs(np.divide(each, 2) - matrix[:2, 2]).sum()))


def _paired(cameras: list[Calibration], entries: dict[str, Any]) -> Sequence[Camera]:
    """`R` and `T` take a point from the first camera to the second, in the unit of the board's squares."""
    if entries.keys() >= {"r1", "r2", "p1", "p2"}:
        cameras = [
            replace(each, rectification=Rectification(numbers(rotation, 3, 3), numbers(projection, 3, 4)[:, :3]))
            for each, rotation, projection in zip(
                cameras, (entries["r1"], entries["r2"]), (entries["p1"], entries["p2"]), strict=True
            )
        ]
    rotation = _first(entries, "r", "rotation", "rotationmatrix", "relativerotation")
    translation = _first(entries, "t", "translation", "translationvector", "relativetranslation")
    if rotation is None or translation is None:
        return cameras
    pose = pose_of(numbers(rotation, 3, 3), numbers(translation, 3))
    return in_metres([replace(cameras[0], pose=np.eye(4)), replace(cameras[1], pose=pose)])
