"""The TORE paper's kind of 2D model: one network from the whole volume to a heat map for each joint."""

from os import PathLike
from pathlib import Path

import numpy as np

from tore_core.errors import ModelError
from tore_core.inference.card import read_card
from tore_core.inference.runner import Model, State
from tore_core.inference.skeleton import JOINTS, Box
from tore_core.tasks.pose.locator import Locator, Sighting

SIGMA = 2  # pixels, of the heat maps that it learns and of the smoothing before their peaks are taken


class WholeSensor(Locator):
    """It has no finder, and always sees one person."""

    def __init__(self, model: str | PathLike[str]) -> None:
        self.placer = Model(model, "pose")
        self.card, self.key = self.placer.card, self.placer.key
        self.placer.check_shape("output", (None, len(JOINTS), None, None), self.card.output_shape)
        if self.card.representation != "tore":
            raise ModelError(f"{self.placer.path.name} has the wrong input: expected a TORE volume.")
        self.placer.check_only_steps()
        self.plausible = self.sure = 0

    def everybody(self, layers: np.ndarray, most: int, state: State | None = None) -> list[Sighting]:
        from scipy.ndimage import gaussian_filter

        _, height, width = layers.shape
        padding = [(0, 0), *((0, -side % self.card.size_multiple) for side in (height, width))]
        tensor = np.pad(self.placer.normalise(layers), padding)
        outputs, state = self.placer.advance(tensor[None], state)
        maps = outputs[0][0]
        self.placer.check_shape("output", (len(JOINTS), *tensor.shape[1:]), maps.shape)
        smooth = gaussian_filter(maps[:, :height, :width], (0, SIGMA, SIGMA), mode="nearest", truncate=2)
        smooth *= 2  # smoothing has halved a perfect peak, and a lifter expects confidences that reach 1
        y, x = np.divmod(smooth.reshape(len(JOINTS), -1).argmax(1), width)
        joints = np.column_stack([x, y, smooth.max((1, 2)).clip(1e-6, 1)]).astype(np.float32)
        side = max(height, width)
        heat = np.pad(smooth.clip(0, 1), [(0, 0), (0, side - height), (0, side - width)])
        return [Sighting(joints, Box((side - 1) / 2, (side - 1) / 2, side), tensor, heat, 1.0, state)]


def locator_for(model: str | PathLike[str] | None) -> Locator:
    whole = model is not None and Path(model).is_file() and read_card(Path(model)).options.get("whole_sensor")
    return WholeSensor(model) if model is not None and whole else Locator(model)
