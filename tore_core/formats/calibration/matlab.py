"""MATLAB's `cameraParameters`, and the files of DVSNOISE20's camera that come with its authors' programs."""

from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.calibration import Calibration
from tore_core.recording.lenses import RadialTangential
from tore_core.recording.sensors import check_size

# The programs turn each frame upside down, and then apply these two.
DVSNOISE20_LENS, DVSNOISE20_PATTERN = "cameraParameters_346.mat", "fpn_346.mat"
DVSNOISE20_FILES = DVSNOISE20_LENS, DVSNOISE20_PATTERN, "UandV_346.mat", "jacobian_346.mat"
_MOST_NUMBERS = 1 << 22


def camera_parameters(path: Path) -> Calibration:
    """The object saves itself as a struct, which a file of version 7.3 keeps under `#refs#`."""
    import h5py

    if not h5py.is_hdf5(path):
        raise ParameterError("It is of an older version: save it in MATLAB with -v7.3.")
    with h5py.File(path, "r") as file:
        groups = [each for each in (*file.values(), *file.get("#refs#", {}).values()) if isinstance(each, h5py.Group)]
        found = [each for each in groups if "RadialDistortion" in each and {"K", "IntrinsicMatrix"} & set(each)]
        if len(found) != 1:
            raise ParameterError(f"Expected one cameraParameters in it, found {len(found)}.")
        fields = found[0]
        matrix = _array(fields["K"]) if "K" in fields else _array(fields["IntrinsicMatrix"]).T
        (k1, k2, *k3), (p1, p2) = (_array(fields[f"{kind}Distortion"]).ravel() for kind in ("Radial", "Tangential"))
        sides = _array(fields["ImageSize"]).ravel() if "ImageSize" in fields else np.empty(0)
    size = check_size(int(sides[1]), int(sides[0])) if len(sides) else None
    matrix[:2, 2] -= 1  # MATLAB counts pixels from 1
    if path.name == DVSNOISE20_LENS and size:
        matrix[0, 1], matrix[1, 2], p1 = -matrix[0, 1], size[1] - 1 - matrix[1, 2], -p1
    return Calibration(matrix, RadialTangential(tuple(map(float, (k1, k2, p1, p2, *k3)))), size=size)


def pattern_file(lens: Path) -> Path | None:
    """The one that belongs to this calibration."""
    path = lens.with_name(DVSNOISE20_PATTERN)
    return path if lens.name == DVSNOISE20_LENS and path.is_file() else None


def fixed_pattern(path: Path) -> np.ndarray:
    """H×W: what each pixel of a frame is multiplied by, so that all are equally sensitive."""
    import h5py
    from scipy.io import loadmat

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            gains = _array(file["fpn/slope"])
    else:
        gains = np.array(loadmat(path, variable_names=["fpn"], simplify_cells=True)["fpn"]["slope"], float)
    return np.where(np.isfinite(gains), gains, 1)[::-1, :]


def _array(dataset: Any) -> np.ndarray:
    """With MATLAB's order of axes. An empty array is stored as its shape."""
    if dataset.size > _MOST_NUMBERS:
        raise ValueError("too large")
    return np.empty(0) if dataset.attrs.get("MATLAB_empty") else np.array(dataset, float).T
