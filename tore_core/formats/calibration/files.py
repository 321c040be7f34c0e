"""Reads a calibration file of any kind, which its content tells."""

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ParameterError, ReadError
from tore_core.formats.calibration import matlab, rigs, tables
from tore_core.formats.calibration.documents import MOST_BYTES, parse, read_text
from tore_core.formats.calibration.opencv import opencv
from tore_core.formats.calibration.ros import camera_info, is_camera_info
from tore_core.recording.calibration import Calibration, Camera
from tore_core.recording.notes import printable
from tore_core.recording.source import Source

SUFFIXES = (".yaml", ".yml", ".json", ".xml", ".txt", ".h5", ".npz", ".mat")
_MOST_CAMERAS = 64
_KINDS = "Kalibr, DSEC, Basalt, ROS, OpenCV, DV or MATLAB, a calib.txt, or a rectifying map"


def read_calibrations(path: str | os.PathLike) -> list[Camera]:
    """The file's cameras, in its order."""
    path = Path(path)
    with _explained(path.name):
        if path.stat() and not path.is_file():
            raise ParameterError("It is not a file.")
        stats = [file.stat() for file in calibration_files(path) if file.exists()]
        return list(_read(path.absolute(), *((each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats)))


def own_calibration(source: Source) -> Calibration | None:
    """The one that came inside a recording."""
    if not source.camera_info:
        return None
    with _explained(f"The camera_info of {source.name}"):
        return camera_info(source.camera_info, source.camera_info["topic"])


def read_fixed_pattern(lens: Path, camera: Camera) -> np.ndarray | None:
    """The gain for each pixel of the camera's frames, if a file of them comes with the calibration `lens`."""
    if not (path := matlab.pattern_file(lens)):
        return None
    with _explained(path.name):
        if (gains := _pattern(path.absolute(), file_digest(path))).shape[::-1] != camera.size:
            raise ParameterError(f"It is not of the size that {lens.name} gives.")
    return gains


@lru_cache(maxsize=2)
def _pattern(path: Path, digest: str) -> np.ndarray:
    return matlab.fixed_pattern(path)


def calibration_files(path: Path) -> list[Path]:
    """With those that complete it: the other of MVSEC's two maps, or of the two files of OpenCV's stereo sample."""
    halves = ("intrinsics", "extrinsics") if path.stem in ("intrinsics", "extrinsics") else ()
    return tables.map_files(path) or [path.with_stem(stem) for stem in halves] or [path]


def pair_files(path: Path) -> list[Path]:
    """ROS keeps a stereo pair in two files, such as `left.yaml` and `right.yaml`. Nothing, if this is not one."""
    files = [path.parent / re.sub("left|right", side, path.name) for side in ("left", "right")]
    return files if files[0] != files[1] and all(file.is_file() for file in files) else []


def usable(camera: Camera, owner: str) -> Camera:
    if isinstance(camera, rigs.Unusable):
        raise _refusal(f"{camera.name} in {owner}", camera.reason)
    return camera


@lru_cache(maxsize=8)  # a stream's filters are made again for every snapshot
def _read(path: Path, *_: object) -> tuple[Camera, ...]:
    cameras = list(islice(_cameras(path), _MOST_CAMERAS))
    if not cameras:
        raise ValueError("no camera")
    if all(isinstance(camera, rigs.Unusable) for camera in cameras):
        usable(cameras[0], path.name)
    return tuple(_with_side(camera, cameras) for camera in cameras)


def _cameras(path: Path) -> Iterable[Camera]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"\x89HDF":
        return [tables.dsec_map(path)]
    if magic == b"MATL":
        return [matlab.camera_parameters(path)]
    if tables.map_files(path):
        return [tables.mvsec_maps(path)]
    if magic == b"PK\3\4":
        return opencv(_arrays(path))
    text = read_text(path)
    if not re.search(r"(?m)^[^#\n]*[:<{].*[\w\[]", text) and (camera := tables.calib_txt(text)):
        return [camera]
    document = parse(text)
    for other in calibration_files(path):
        if other != path and other.suffix and other.is_file():
            document = parse(read_text(other)) | document
    if "value0" in document:
        return rigs.basalt(document["value0"])
    if isinstance(document.get("cameras"), dict):
        return rigs.in_metres(list(rigs.dv(document["cameras"])))
    if rigs.chain_names(document.get("intrinsics")):
        return rigs.kalibr(document["intrinsics"], document.get("extrinsics") or {})
    if any("resolution" in document[name] for name in rigs.chain_names(document)):
        return rigs.kalibr(document, {})
    return [camera_info(document, path.stem)] if is_camera_info(document) else opencv(document)


def _arrays(path: Path) -> dict[str, Any]:
    """The small arrays of an .npz file. Others, such as the board's corners, are not read."""
    with zipfile.ZipFile(path) as archive:
        names = [each.filename for each in archive.infolist()[:256] if each.file_size < MOST_BYTES >> 12]
    with np.load(path) as arrays:
        return {name.removesuffix(".npy"): arrays[name].tolist() for name in names if not name.endswith("vecs.npy")}


def _with_side(camera: Camera, cameras: list[Camera]) -> Camera:
    """Two of one size that look the same way are a left and a right one, whether or not the file says so."""
    others = [each for each in cameras if each is not camera and each.size == camera.size]
    if camera.side or len(others) != 1 or not isinstance(camera, Calibration) or not isinstance(others[0], Calibration):
        return camera
    if camera.pose is None or others[0].pose is None:
        return camera
    relative = camera.pose @ np.linalg.inv(others[0].pose)
    if relative[0, 0] < 0.5 or abs(relative[0, 3]) <= np.abs(relative[1:3, 3]).max():
        return camera
    return replace(camera, side="left" if relative[0, 3] > 0 else "right")


def _refusal(owner: str, reason: str) -> ReadError:
    return ReadError(printable(f"{owner} cannot be used: {reason[0].lower()}{reason[1:].replace(': ', '; ', 1)}"))


@contextmanager
def _explained(owner: str) -> Iterator[None]:
    try:
        yield
    except ParameterError as error:
        raise _refusal(owner, str(error)) from error
    except (ReadError, MemoryError, ImportError):
        raise
    except Exception as error:  # any entry may be missing or of another type
        if isinstance(error, OSError) and error.errno:
            raise ReadError(f"Could not read {error.filename or owner}: {os.strerror(error.errno)}.") from error
        raise ReadError(printable(f"{owner} is damaged, or not a calibration: choose one from {_KINDS}.")) from error
