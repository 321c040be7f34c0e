"""ROS's camera_info: its YAML file, a message as `rostopic echo` prints it, or one from a bag."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.documents import lens_named, numbers, plain_keys, pose_of, size_of
from tore_core.recording.calibration import Calibration, Rectification
from tore_core.recording.streams import side_in

_IN_FILES = {"k": "cameramatrix", "d": "distortioncoefficients", "r": "rectificationmatrix", "p": "projectionmatrix"}
_IN_FILES |= {"width": "imagewidth", "height": "imageheight"}


def is_camera_info(document: dict[str, Any]) -> bool:
    keys = plain_keys(document).keys()
    return keys >= set(_IN_FILES.values()) or keys >= {*_IN_FILES, "distortionmodel"}


def camera_info(document: Mapping[str, Any], name: str) -> Calibration:
    """The rig's frame is the first camera's rectified one, from which `P` gives the others' distance."""
    info = plain_keys(dict(document))
    info |= {short: info[long] for short, long in _IN_FILES.items() if long in info}
    matrix, rotation, projection = numbers(info["k"], 3, 3), numbers(info["r"], 3, 3), numbers(info["p"], 3, 4)
    if not matrix.any():
        raise ParameterError("Its camera matrix is all zeros, so the camera was never calibrated.")
    size, window = _window(info)
    pose = rectification = None
    if rotation.any() and projection[0, 0]:
        rectification = Rectification(rotation, window @ projection[:, :3])
        pose = pose_of(rotation.T, rotation.T @ np.linalg.solve(projection[:, :3], projection[:, 3]))
    lens = lens_named(info.get("distortionmodel", ""), info["d"])
    own = info["cameraname"] if isinstance(info.get("cameraname"), str) else ""
    side = side_in(own) or side_in(name)
    return Calibration(window @ matrix, lens, pose, rectification, name=own or name, size=size, side=side)


def _window(info: dict[str, Any]) -> tuple[tuple[int, int] | None, np.ndarray]:
    """The picture's size after any region of interest and binning, and where those put a pixel."""
    region = info.get("roi") or {}
    left, top, *size = numbers([region.get(key, 0) for key in ("x_offset", "y_offset", "width", "height")])
    whole = np.array(size) if all(size) else numbers([info["width"], info["height"]])
    across, down = bins = np.maximum(numbers([info.get("binningx", 0), info.get("binningy", 0)]), 1)
    window = np.array([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]])
    return size_of((whole // bins).tolist()) if whole.all() else None, window
