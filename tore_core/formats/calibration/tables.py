"""Calibrations that are bare numbers: the Event Camera Dataset's `calib.txt`, and DSEC's and MVSEC's maps."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.calibration.documents import camera_matrix, numbers, read_text, size_of
from tore_core.recording.calibration import Calibration
from tore_core.recording.lenses import RadialTangential
from tore_core.recording.pixel_map import PixelMap
from tore_core.recording.sensors import check_size
from tore_core.recording.streams import side_in

_AXIS = re.compile(r"(?i)(?<![a-z])[xy](?=_map\.txt$)")
_MOST_MAP_BYTES = 64 << 20


def calib_txt(text: str) -> Calibration | None:
    """`fx fy cx cy k1 k2 p1 p2 k3`, with titles passed over. A line of two numbers beside it is the sensor's size."""
    rows = []
    for line in text.splitlines():
        cells = line.partition("#")[0].replace(";", " ").split()
        decimal_commas = len(cells) > 1 and not any("." in cell or cell.endswith(",") for cell in cells)
        with suppress(ValueError):
            if len(row := numbers(" ".join(cells).replace(",", "." if decimal_commas else " "))):
                rows.append(row.tolist())
    sizes = [row for row in rows if len(row) == 2 and len(rows) == 2]
    rows = [row for row in rows if row not in sizes]
    values = [value for row in rows for value in row]
    if len(values) not in (4, 8, 9, 12) or (len(rows) > 1 and len(rows[0]) not in (1, 4)) or len(rows) == 3:
        return None
    size = size_of(sizes[0]) if sizes else None
    return Calibration(camera_matrix(values[:4]), RadialTangential(tuple(values[4:])), size=size)


def map_files(path: Path) -> list[Path]:
    """MVSEC's x and y map, given either; otherwise nothing."""
    return [path.with_name(_AXIS.sub(axis, path.name)) for axis in "xy"] if _AXIS.search(path.name) else []


def mvsec_maps(path: Path) -> PixelMap:
    files = map_files(path)
    for file in files:
        if not file.is_file():
            raise ParameterError(f"It needs {file.name} beside it.")
    planes = [np.loadtxt([*read_text(file, _MOST_MAP_BYTES).splitlines()] or ["0"], ndmin=2) for file in files]
    return _pixel_map(np.stack(planes, -1), path.name, side_in(path.name))


def dsec_map(path: Path) -> PixelMap:
    import h5py
    import hdf5plugin  # noqa: F401 - registers its compressions

    with h5py.File(path, "r") as file:
        places = file["rectify_map"]
        height, width, planes = places.shape
        check_size(width, height)
        return _pixel_map(places[()] if planes == 2 else np.empty(0), path.name, side_in(path.parent.name))


def _pixel_map(places: np.ndarray, name: str, side: str) -> PixelMap:
    if places.ndim != 3 or min(places.shape) < 2:
        raise ValueError("not a map")
    places = np.where(np.isfinite(places), places, np.nan).astype(np.float64)
    return PixelMap(places, name=name, size=check_size(*places.shape[1::-1]), side=side)
