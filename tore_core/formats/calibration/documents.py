"""YAML, JSON and OpenCV's XML as plain dictionaries and lists, and the numbers in them."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.lenses import Equidistant, Lens, RadialTangential
from tore_core.recording.sensors import Size, check_size

MOST_BYTES = 4 << 20
_MOST_NUMBERS = 16
_LENSES: dict[str, type[Lens]] = {
    **dict.fromkeys(("radtan", "radialtangential", "plumbbob", "rationalpolynomial"), RadialTangential),
    **dict.fromkeys(("pinhole", "pinholeradtan8"), RadialTangential),
    **dict.fromkeys(("equidistant", "equi", "fisheye", "kb4", "kannalabrandt"), Equidistant),
}


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    if path.stat().st_size > most:
        raise ParameterError(f"It is larger than the {most >> 20} MB that a calibration may have.")
    data = path.read_bytes()
    return data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig", "replace")


def parse(text: str) -> Any:
    """Whatever the file's name ends in. YAML's tags are ignored, so nothing is built but text, lists and mappings."""
    import yaml

    text = text.lstrip("\r\n")
    if text.lstrip().startswith("<"):
        from xml.etree import ElementTree

        if "<!ENTITY" in text:
            raise ValueError("entities")
        return _from_xml(ElementTree.fromstring(text.lstrip()))
    try:
        return json.loads(text)
    except ValueError:
        text = re.sub(r"(?m)^%YAML.*", "", text).expandtabs(4)  # OpenCV's first line is not YAML
    try:
        return next(filter(None, yaml.load_all(text, yaml.BaseLoader)), None)
    except yaml.YAMLError as error:
        raise ValueError("not YAML") from error


def _from_xml(element: Any) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else (element.text or "").strip(' \n"')


def plain_keys(mapping: dict[str, Any]) -> dict[str, Any]:
    """`Camera_Matrix` and `cameraMatrix` both become `cameramatrix`."""
    return {_plain(key): value for key, value in mapping.items()}


def _plain(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def numbers(value: Any, *shape: int) -> np.ndarray:
    """From text, a list, a list of rows, or a matrix as OpenCV and ROS write it."""
    value = value["data"] if isinstance(value, dict) else value
    rows = _cells(value)
    cells = [cell for row in rows for cell in _cells(row)]
    array = np.array([float(cell) for cell in cells])
    if not (np.abs(array) < 1e12).all():
        raise ValueError("out of range")
    return array.reshape(shape or -1)


def _cells(value: Any) -> list:
    cells = value.split() if isinstance(value, str) else value if isinstance(value, list) else [value]
    if len(cells) > _MOST_NUMBERS:
        raise ValueError("too many numbers")
    return cells


def size_of(value: Any) -> Size:
    return check_size(*(int(side) for side in numbers(value, 2)))


def camera_matrix(value: Any) -> np.ndarray:
    """From its nine numbers, or from fx, fy, cx and cy."""
    if len(values := numbers(value)) == 9:
        return values.reshape(3, 3)
    fx, fy, cx, cy = values
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def pose_of(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([rotation, translation]), (0, 0, 0, 1)])


def lens_named(model: Any, coefficients: Any) -> Lens:
    if not isinstance(model, str):
        raise ValueError("not a name")
    if _plain(model) in ("none", ""):
        return RadialTangential() if model else RadialTangential(tuple(numbers(coefficients or [])))
    if _plain(model) not in _LENSES:
        raise unknown_model(model)
    values = numbers(coefficients or [])
    return _LENSES[_plain(model)](tuple(values))


def unknown_model(model: str) -> ParameterError:
    return ParameterError(f"Its lens model {model[:40]!r} is not known: calibrate as radial-tangential or equidistant.")
