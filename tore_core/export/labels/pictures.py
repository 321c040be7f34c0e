"""What exported boxes lie on: a representation, the camera's frames or the reconstruction."""

from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import find

OTHERS = {"frames": "Camera frames", "reconstruction": "Reconstruction"}
_BRIGHTEST = 99  # percentile of the cells that events touched, so that a hot pixel does not darken the rest


class _Frames(Representation):
    name, value_range = "frames", (0.0, 1.0)

    @property
    def shape(self) -> tuple[int, ...]:
        if not len(self.recording.frames):
            raise ParameterError(f"{self.recording.source.name} has no camera frames: choose a representation.")
        return self.recording.frames.images[0].shape

    def _fill(self, t: int, out: np.ndarray) -> None:
        out[...] = self.recording.frames.levels(self.recording.frames.nearest(t))


def kind_named(name: str) -> type[Representation]:
    if name == "reconstruction":
        from tore_core.tasks.reconstruct.reconstruction import Reconstruction

        return Reconstruction
    return _Frames if name == "frames" else find(name)


def made(name: str, recording: Recording, values: dict[str, Any]) -> Representation:
    """One whose pixels are the recording's, or the boxes would not lie on it."""
    representation, size = kind_named(name)(recording, **values), (recording.height, recording.width)
    if not (representation.dense and (name in OTHERS or representation.shape[-2:] == size)):
        raise ParameterError(f"The cells of {name} are not the sensor's pixels, as boxes are: choose another.")
    return representation


def image(representation: Representation, t: int) -> np.ndarray:
    """H×W or H×W×3 bytes. ON is red and OFF blue, with their mean as green. More layers are averaged into three."""
    values = np.nan_to_num(representation.at(t))
    if representation.name in OTHERS:
        return _bytes(values)
    if values.ndim > 2 and len(values) == 2:
        values = values.reshape(2, -1, *values.shape[-2:])
        on, off = _levels(representation, values[:, 0] if representation.name.startswith("tore") else values.mean(1))
        return _bytes(np.dstack([on, (on + off) / 2, off]))
    layers = values.reshape(-1, *values.shape[-2:])
    if len(layers) < 3:
        return _bytes(_levels(representation, layers.mean(0)))
    return _bytes(_levels(representation, np.dstack([third.mean(0) for third in np.array_split(layers, 3)])))


def _levels(representation: Representation, values: np.ndarray) -> np.ndarray:
    """A cell without events is 0, or a half if the values have a sign."""
    if representation.value_range:
        low, high = representation.value_range
        levels = (values - low) / (high - low)
        return 1 - levels if np.isclose(representation.empty, high) else levels
    touched = abs(values[values != 0])
    levels = values / (np.percentile(touched, _BRIGHTEST) if touched.size else 1)
    return (levels + 1) / 2 if representation.signed else levels


def _bytes(levels: np.ndarray) -> np.ndarray:
    return np.rint(255 * levels.clip(0, 1)).astype(np.uint8)
