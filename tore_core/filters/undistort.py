"""Takes a lens's distortion out, and rectifies a stereo pair."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.filters.base import Filter
from tore_core.parameters import File, Switch, Text
from tore_core.recording.cache import Cache
from tore_core.recording.geometry import pixel_grid, placing, steps_of, transformed
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size

if TYPE_CHECKING:
    from tore_core.recording.calibration import Camera

_tables = Cache(most=8)  # so that tuning another filter of the chain does not work the lens out again
_OUTSIDE = 0xFFFF
_BLOCK_PIXELS = 1 << 15


@dataclass(frozen=True)
class Undistort(Move):
    """After a crop, flip or the like, it corrects on the sensor and moves the result as they did."""

    digest: str
    rectify: bool
    earlier: tuple[float, ...]  # their 3×3 matrix
    camera: "Camera" = field(compare=False, repr=False)

    @property
    def drops(self) -> bool:
        return True

    def place(self, x: np.ndarray, y: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        to_x, to_y = _tables.get((self, size, "events"), lambda: self._nearest(size))
        return to_x[y, x], to_y[y, x]

    def image(self, image: np.ndarray) -> np.ndarray:
        """Interpolated between four pixels, and black where the sensor saw nothing."""
        from tore_core.recording.kernels import interpolate

        size = image.shape[1], image.shape[0]
        origins = _tables.get((self, size, "frames"), lambda: self._of_every_pixel(size, False).astype(np.float32))
        return interpolate(np.array(np.atleast_3d(image), order="C"), origins).reshape(image.shape)

    def matrix(self, size: Size) -> np.ndarray:
        return np.eye(3)

    def origins(self, points: np.ndarray, size: Size) -> np.ndarray:
        return self.through_lens(points, forward=False)

    def through_lens(self, points: np.ndarray, forward: bool) -> np.ndarray:
        earlier, lens = np.reshape(self.earlier, (3, 3)), self.camera.undistort if forward else self.camera.distort
        return transformed(earlier, lens(transformed(np.linalg.inv(earlier), points), self.rectify))

    def _of_every_pixel(self, size: Size, forward: bool) -> np.ndarray:
        points = pixel_grid(size)
        for block in np.array_split(points.reshape(-1, 2), 1 + points.size // _BLOCK_PIXELS):  # within the CPU's cache
            block[:] = self.through_lens(block, forward)
        return points

    def _nearest(self, size: Size) -> np.ndarray:
        places = np.rint(self._of_every_pixel(size, True))
        return np.moveaxis(np.where((places >= 0) & (places < size), places, _OUTSIDE), -1, 0).astype(np.uint16, "C")


class UndistortFilter(Filter):
    name, title = "undistort", "Undistort"
    help = "Moves each event to the nearest pixel of a picture without the lens's distortion."
    parameters = (
        File("calibration", "Calibration", None, "A calibration file or a rectifying map; none for the bag's own."),
        Text("camera", "Camera", "", "Which of the file's cameras: its name, number or side. Empty to work it out."),
        Switch("rectify", "Rectify", False, "Also turn it so that a point has the same row in both of a stereo pair."),
        Text("partner", "Partner", "", "The other camera of the pair, if the file leaves a choice."),
    )

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        from tore_core.formats.calibration.choice import choose, rectified

        steps = steps_of(recording)
        if any(isinstance(move, Undistort) for move, _ in steps):
            raise ParameterError(f"{recording.source.name} is undistorted already: keep only one such filter.")
        cameras, owner = _cameras(recording, values["calibration"])
        chosen = choose(cameras, recording, owner, values["camera"])
        rectify = values["rectify"] or bool(values["partner"])
        camera = rectified(cameras, chosen, owner, values["partner"]) if rectify else chosen.camera
        earlier = tuple(placing(steps[chosen.stage :]).ravel().tolist())
        result = Moved(recording, Undistort(camera.digest, rectify, earlier, camera))
        result.notes += chosen.notes
        return result


def _cameras(recording: Recording, path: str | None) -> tuple[list["Camera"], str]:
    from tore_core.formats.calibration.files import own_calibration, read_calibrations
    from tore_core.formats.calibration.nearby import find_calibration

    if path:
        return read_calibrations(path), Path(path).name
    if own := own_calibration(recording.source):
        return [own], "Its camera_info"
    found = find_calibration(recording)
    advice = f"give calibration={found.path}, which lies beside it" if found else "give a file, as in calibration=FILE"
    raise ParameterError(f"{recording.source.name} holds no calibration of its own: {advice}.")
