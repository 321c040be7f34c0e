"""Finds one person in a volume, crops around them, and reads the joints off the heat maps."""

from dataclasses import dataclass
from math import ceil
from os import PathLike

import numpy as np
from numba import njit

from tore_core.errors import ModelError
from tore_core.inference.card import finder_path
from tore_core.inference.runner import Model, State, shipped
from tore_core.inference.skeleton import JOINTS, Box, box_around
from tore_core.tasks.pose.crops import crop, resample

FINDER_STRIDE, FINDER_SIDE = 8, 40  # a cell, and the box whose log size is 0, in the finder's pixels
_LARGEST_BOX = 62  # that a level of the pyramid is asked to find
_HINT = -2.0  # the finder's logit below which no crop is looked at
_CANDIDATES, _RIVAL = 2, 5.0  # a candidate this far below the best in logit is not looked at
_FINDERS_SAY, _PLACERS_SAY = 1.3, 0.7  # the finder's logit carries over to real cameras better
_MISFIT = 0.12  # a crop this far from the one that its joints ask for is taken again


@dataclass(frozen=True, eq=False)
class Sighting:
    """One look at a crop."""

    joints: np.ndarray  # 13×3: x, y, confidence
    box: Box  # where `input` and `heat_maps` lie on the sensor
    input: np.ndarray  # 2K×S×S, exactly as the network got it
    heat_maps: np.ndarray  # 13×M×M; a map's peak is its joint's confidence
    evidence: float  # that this is a person: a weighted sum of both networks' logits
    state: State | None = None  # of a recurrent network, after this look

    @property
    def nbytes(self) -> int:
        return self.input.nbytes + self.heat_maps.nbytes


class Locator:
    """A pose model is two networks: NAME.onnx places the joints, and NAME-finder.onnx says where to look."""

    def __init__(self, model: str | PathLike[str] | None = None) -> None:
        self.placer = placer = Model(shipped("pose") if model is None else model, "pose")
        self.finder = Model(finder_path(placer.path), "find")
        self.card = card = placer.card
        placer.check_shape("output", (None, len(JOINTS), None, None), card.output_shape)
        self.finder.check_shape("output", (None, 4, None, None), self.finder.card.output_shape)
        if card.representation != "tore" or len(card.input_shape) != 4 or not card.input_shape[3]:
            raise ModelError(f"{placer.path.name} has the wrong input: expected a TORE crop of a fixed size.")
        placer.check_only_steps()
        self._size = card.input_shape[3]
        self.plausible, self.sure = (card.options.get(name, 0) for name in ("plausible", "sure"))
        if not (isinstance(self.plausible, int | float) and isinstance(self.sure, int | float)):
            raise ModelError(f"The card of {placer.path.name} cannot be used: expected numbers for plausible and sure.")

    def locate(self, layers: np.ndarray, state: State | None = None) -> Sighting | None:
        """The best look at a 2K×H×W volume, or None if nothing is worth one. Each starts from `state`."""
        best = None
        for logit, box in self.candidates(layers):
            sighting = self.look(layers, box, logit, state)
            if sighting.evidence > self.plausible:
                fitting = box_around(sighting.joints[:, :2])
                if np.abs(np.subtract(fitting, box)).max() > _MISFIT * box.side:
                    second = self.look(layers, Box(*((np.add(fitting, fitting) + box) / 3).tolist()), logit, state)
                    sighting = max(sighting, second, key=lambda each: each.joints[:, 2].sum())
            if best is None or _merit(sighting) > _merit(best):
                best = sighting
            if best.evidence > 2 * self.sure:
                break
        return best

    def candidates(self, layers: np.ndarray) -> list[tuple[float, Box]]:
        """The finder's best boxes that differ in place or size, each with its logit."""
        cells = np.concatenate([self._cells(layers, step) for step in _steps(*layers.shape[1:])])
        found: list[tuple[float, Box]] = []
        while len(cells) and len(found) < _CANDIDATES:
            logit, x, y, side = cells[cells[:, 0].argmax()]
            distance = np.hypot(cells[:, 1] - x, cells[:, 2] - y) / side
            alike = cells[(distance < 0.15) & (np.abs(np.log(cells[:, 3] / side)) < 0.3)]
            box = np.average(alike[:, 1:], 0, np.exp((alike[:, 0] - logit) / 2))
            found.append((float(logit), Box(*box.tolist())))
            elsewhere = (distance > 0.35) | (np.abs(np.log(cells[:, 3] / side)) > 0.25)
            cells = cells[elsewhere & (cells[:, 0] > logit - _RIVAL)]
        return found

    def look(self, layers: np.ndarray, box: Box, hint: float = 0.0, state: State | None = None) -> Sighting:
        tensor = crop(layers, box, self._size, self.card.offset, self.card.gain)
        (maps, *presence), state = self.placer.advance(tensor[None], state)
        heat, joints = _peaks(maps[0])
        verdict = float(presence[0].flat[0]) if presence else hint
        joints[:, :2] = joints[:, :2] * box.side + (box.left, box.top)
        return Sighting(joints, box, tensor, heat, _FINDERS_SAY * hint + _PLACERS_SAY * verdict, state)

    def _cells(self, layers: np.ndarray, step: int) -> np.ndarray:
        """Rows of (logit, x, y, side) for the promising cells of the volume shrunk `step` times."""
        rows, columns = (ceil(length / step / FINDER_STRIDE) * FINDER_STRIDE for length in layers.shape[1:])
        view = np.empty((1, len(layers), rows, columns), np.float32)
        resample(layers, -0.5, -0.5, float(step), float(step), self.card.offset, self.card.gain, view[0])
        cells = self.finder.run(view)[0]
        y, x = np.nonzero(cells[0] > _HINT)
        logit, across, down, size = cells[:, y, x]
        centres = (np.array([x + across, y + down]) + 0.5) * (FINDER_STRIDE * step) - 0.5
        return np.column_stack([logit, *centres, FINDER_SIDE * step * np.exp(size.clip(-2, 2))])


def _merit(sighting: Sighting) -> float:
    """A crop that takes in a person and something else shows a person too, but its joints are less sure."""
    return sighting.evidence + 2 * float(sighting.joints[:, 2].sum())


def _steps(height: int, width: int) -> list[int]:
    """Halvings, until a person who fills the frame is small enough for the finder."""
    steps = [2]
    while steps[-1] * _LARGEST_BOX < 1.3 * min(height, 2 * width):
        steps.append(2 * steps[-1])
    return steps


@njit(nogil=True, cache=True)
def _peaks(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's probability with its eight neighbours', and the centre of mass (0 to 1) about the best cell."""
    count, height, width = maps.shape
    heat, joints = np.zeros(maps.shape, np.float32), np.zeros((count, 3), np.float32)
    padded = np.zeros((height + 4, width + 4), np.float32)
    for joint in range(count):
        for y in range(height):
            for x in range(width):
                padded[y + 2, x + 2] = maps[joint, y, x]
        for y in range(height):
            for dy in range(1, 4):
                for x in range(width):
                    heat[joint, y, x] += padded[y + dy, x + 1] + padded[y + dy, x + 2] + padded[y + dy, x + 3]
        row, column = divmod(heat[joint].argmax(), width)
        mass, across, down = 1e-12, 0.0, 0.0
        for dy in range(-2, 3):
            for dx in range(-2, 3):
                weight = padded[row + 2 + dy, column + 2 + dx]
                mass, across, down = mass + weight, across + weight * dx, down + weight * dy
        joints[joint, 0] = (column + 0.5 + across / mass) / width
        joints[joint, 1] = (row + 0.5 + down / mass) / height
        joints[joint, 2] = min(heat[joint, row, column], 1)
    return heat, joints
