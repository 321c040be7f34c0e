"""Where each of the sensor's pixels lies in the other camera's picture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tore_core.errors import ParameterError
from tore_core.filters.attach.settings import Pair
from tore_core.formats.footage.opening import Footage
from tore_core.recording.cache import Cache
from tore_core.recording.geometry import pixel_grid, transformed
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

_warps = Cache(most=4)  # so that a new offset does not work the lenses out again
_MOST_MISS = 2.0  # pixels of the sensor, before a note


@dataclass(frozen=True, eq=False)
class Warp:
    """A larger picture is first averaged in blocks, as picking from it would alias."""

    origins: np.ndarray | None  # H×W×2, among the blocks; None if they are the sensor's pixels as they stand
    block: int
    notes: tuple[str, ...]

    @property
    def nbytes(self) -> int:
        return 0 if self.origins is None else self.origins.nbytes

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = _in_blocks(image, self.block) if self.block > 1 else image
        if self.origins is None:
            return image
        from tore_core.recording.kernels import interpolate

        warped = interpolate(np.require(np.atleast_3d(image), requirements=("C", "W")), self.origins)
        return warped if image.ndim == 3 else warped[..., 0]


def warp_for(recording: Recording, footage: Footage, values: Mapping[str, Any]) -> Warp:
    size, seen, notes = (recording.width, recording.height), footage.pictures.size, tuple[str, ...]()
    to_frame: Callable[[np.ndarray], np.ndarray]
    if values["calibration"]:
        from tore_core.filters.attach.rig import rig_for

        key = to_frame = rig = rig_for(recording, footage, Path(values["calibration"]), values)
        return _warps.get((key, size), lambda: _warp(to_frame, size, seen, rig.notes))
    if pairs := values["points"]:
        matrix = homography(pairs)
        miss = np.abs(transformed(np.linalg.inv(matrix), np.array(pairs)[:, :2]) - np.array(pairs)[:, 2:]).max()
        notes = (f"The pairs of points disagree by up to {miss:.1f} pixels of the sensor.",) * bool(miss > _MOST_MISS)
    else:
        matrix = _fitted(size, seen, footage.pictures.pixel_shape, values["fit"])
    return _warps.get(
        (matrix.tobytes(), size, seen, notes), lambda: _warp(partial(transformed, matrix), size, seen, notes)
    )


def homography(pairs: Sequence[Pair]) -> np.ndarray:
    """3×3, from the sensor to the frame: exact for four pairs, and the direct linear fit for more."""
    points = np.array(pairs, float)
    scalings = [_normalising(each) for each in (points[:, :2], points[:, 2:])]
    there, here = transformed(scalings[0], points[:, :2]), transformed(scalings[1], points[:, 2:])
    here = np.column_stack([here, np.ones(len(here))])
    rows = np.block([[here, 0 * here, -there[:, :1] * here], [0 * here, here, -there[:, 1:] * here]])
    _, sizes, directions = np.linalg.svd(rows)
    matrix = directions[-1].reshape(3, 3)
    if sizes[7] < 1e-3 * sizes[0] or np.linalg.cond(matrix) > 1e3:
        raise ParameterError(
            "Three of the points lie on a line, or two are the same: choose points that are far apart."
        )
    depths = here @ matrix[2]
    if depths.min() * depths.max() <= 0:
        raise ParameterError("The points would fold the frame over: give them in the same order in both pictures.")
    return np.linalg.inv(scalings[0]) @ (matrix * np.sign(depths[0])) @ scalings[1]


def _normalising(points: np.ndarray) -> np.ndarray:
    centre = points.mean(0)
    scale = 1 / max((points - centre).std(), 1e-9)
    return np.array([[scale, 0, -scale * centre[0]], [0, scale, -scale * centre[1]], [0, 0, 1]])


def _fitted(size: Size, seen: Size, pixel_shape: float, fit: str) -> np.ndarray:
    scales = np.divide(seen, size)
    if fit != "stretch":
        shape = np.array([pixel_shape, 1])
        scales = (max if fit == "inside" else min)(scales * shape) / shape
    x, y = (np.subtract(seen, 1) - scales * np.subtract(size, 1)) / 2
    return np.array([[scales[0], 0, x], [0, scales[1], y], [0, 0, 1]])


def _warp(to_frame: Callable[[np.ndarray], np.ndarray], size: Size, seen: Size, notes: tuple[str, ...]) -> Warp:
    origins = to_frame(grid := pixel_grid(size))
    inside = ((origins >= -0.5) & (origins <= np.subtract(seen, 0.5))).all(-1)
    if not inside.any():
        raise ParameterError("The frames would lie wholly off the sensor: check the points or the calibration.")
    origins[~inside] = np.nan
    steps = [np.hypot(*np.diff(origins, axis=axis).T).ravel() for axis in (0, 1)]
    scale = min((np.median(known) for each in steps if len(known := each[np.isfinite(each)])), default=1)
    block = max(int(scale + 0.25), 1)
    origins = (origins + 0.5) / block - 0.5
    same = seen == (size[0] * block, size[1] * block) and np.allclose(origins, grid, atol=1e-6)
    return Warp(None if same else origins.astype(np.float32), block, notes)


def _in_blocks(image: np.ndarray, block: int) -> np.ndarray:
    if image.dtype == np.uint8:
        return np.array(Image.fromarray(image).reduce(block))
    planes = [Image.fromarray(each.astype(np.int32)).reduce(block) for each in np.moveaxis(np.atleast_3d(image), 2, 0)]
    return (np.dstack(planes) if image.ndim == 3 else np.asarray(planes[0])).astype(np.uint16)  # type: ignore[arg-type]
