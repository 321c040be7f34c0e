"""The files of Kalibr, DSEC, Basalt and DV, which each list a rig's cameras."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.documents import (
    camera_matrix,
    lens_named,
    numbers,
    pose_of,
    size_of,
    unknown_model,
)
from tore_core.recording.calibration import Calibration, Camera, Rectification
from tore_core.recording.lenses import Lens
from tore_core.recording.streams import side_in

_MOST_METRES = 10  # between two cameras
_BASALT_COEFFICIENTS = {"kb4": "k1 k2 k3 k4", "pinhole-radtan8": "k1 k2 p1 p2 k3 k4 k5 k6"}


@dataclass(frozen=True, eq=False)
class Unusable(Camera):
    """One with an unknown lens model, which matters only if it is chosen."""

    reason: str


def chain_names(document: Any) -> list[str]:
    names = [key for key in document if re.fullmatch(r"cam\d{1,3}", key)] if isinstance(document, dict) else []
    return sorted(names, key=lambda name: int(name[3:]))


def kalibr(cameras: dict[str, Any], extrinsics: dict[str, Any]) -> Iterator[Camera]:
    """`T_cn_cnm1` takes a point from the camera before. MVSEC and DSEC each add a rectification in their own way."""
    pose: np.ndarray | None = np.eye(4)
    for index, name in enumerate(names := chain_names(cameras)):
        entry, first, number = cameras[name], cameras[names[0]], int(name[3:])
        step = entry.get("T_cn_cnm1") or extrinsics.get(f"T_{number}{number - 1}")
        if step and index and pose is not None:
            pose = numbers(step, 4, 4) @ pose
        elif "T_cam_imu" in entry and "T_cam_imu" in first:
            pose = numbers(entry["T_cam_imu"], 4, 4) @ np.linalg.inv(numbers(first["T_cam_imu"], 4, 4))
        elif index:
            pose = None
        rectification = None
        if "rectification_matrix" in entry and "projection_matrix" in entry:
            matrix = numbers(entry["projection_matrix"], 3, 4)[:, :3]
            rectification = Rectification(numbers(entry["rectification_matrix"], 3, 3), matrix)
        elif f"camRect{number}" in cameras and f"R_rect{number}" in extrinsics:
            matrix = camera_matrix(cameras[f"camRect{number}"]["camera_matrix"])
            rectification = Rectification(numbers(extrinsics[f"R_rect{number}"], 3, 3), matrix)
        topic = _text(entry, "rostopic")
        kind = _text(entry, "camera_type") or "event" * bool(re.search("(?i)davis|dvs|dvx|event|prophesee", topic))
        side = side_in(_text(entry, "camera_location") or topic)
        facts = {"name": name, "size": size_of(entry["resolution"]), "side": side, "kind": kind, "topic": topic}
        yield _camera(partial(_kalibr_optics, entry), facts, pose, rectification)


def _kalibr_optics(entry: dict[str, Any]) -> tuple[np.ndarray, Lens]:
    if (model := _text(entry, "camera_model")) not in ("pinhole", ""):
        raise unknown_model(model)
    lens = lens_named(entry["distortion_model"], entry.get("distortion_coeffs"))
    return camera_matrix(entry.get("intrinsics") or entry["camera_matrix"]), lens


def basalt(document: dict[str, Any]) -> Iterator[Camera]:
    """`T_imu_cam` takes a point from the camera to the IMU."""
    to_imu = [
        pose_of(_rotation(numbers([each[f"q{a}"] for a in "xyzw"])), numbers([each[f"p{a}"] for a in "xyz"]))
        for each in document["T_imu_cam"]
    ]
    for index, entry in enumerate(document["intrinsics"]):
        facts = {"name": f"cam{index}", "size": size_of(document["resolution"][index])}
        yield _camera(partial(_basalt_optics, entry), facts, np.linalg.inv(to_imu[index]) @ to_imu[0])


def _basalt_optics(entry: dict[str, Any]) -> tuple[np.ndarray, Lens]:
    model, values = entry["camera_type"], entry["intrinsics"]
    lens = lens_named(model, [values[key] for key in _BASALT_COEFFICIENTS.get(model, "").split()])
    return camera_matrix([values[key] for key in ("fx", "fy", "cx", "cy")]), lens


def _rotation(quaternion: np.ndarray) -> np.ndarray:
    if not (length := np.linalg.norm(quaternion)):
        raise ValueError("no rotation")
    cross = np.cross(np.eye(3), quaternion[:3] / length)
    return np.eye(3) + 2 * quaternion[3] / length * cross + 2 * cross @ cross


def dv(cameras: dict[str, Any]) -> Iterator[Camera]:
    """Despite its name, `transformationToC0` takes a point from camera 0 to this one."""
    for key, entry in cameras.items():
        name, side = _text(entry, "name") or key, side_in(_text(entry, "position"))
        facts = {"name": name, "size": size_of(entry["resolution"]), "side": side}
        pose = numbers(entry["transformationToC0"], 4, 4) if entry.get("transformationToC0") else None
        yield _camera(partial(_dv_optics, entry), facts, pose)


def _dv_optics(entry: dict[str, Any]) -> tuple[np.ndarray, Lens]:
    lens = lens_named(entry.get("distortionModel", ""), entry["distortionCoefficients"])
    return camera_matrix([*entry["focalLength"], *entry["principalPoint"]]), lens


def in_metres(cameras: Sequence[Camera]) -> list[Camera]:
    """OpenCV's and DV's lengths are in the unit that was given for the board's squares, which their files omit."""
    placed = {each: each.pose.copy() for each in cameras if isinstance(each, Calibration) and each.pose is not None}
    large = any(np.linalg.norm(pose[:3, 3]) > _MOST_METRES for pose in placed.values())
    converted: dict[Camera, Camera] = {}
    for camera, pose in placed.items():
        pose[:3, 3] /= 1000 if large else 1
        converted[camera] = replace(camera, pose=pose, guessed_unit="millimetres" if large else "metres")
    return [converted.get(each, each) for each in cameras]


def _camera(
    optics: Callable[[], tuple[np.ndarray, Lens]],
    facts: dict[str, Any],
    pose: np.ndarray | None,
    rectification: Rectification | None = None,
) -> Camera:
    try:
        return Calibration(*optics(), pose, rectification, **facts)
    except ParameterError as error:
        return Unusable(str(error), **facts)


def _text(entry: dict[str, Any], key: str) -> str:
    return entry[key] if isinstance(entry.get(key), str) else ""
