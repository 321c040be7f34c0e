"""Finds people in a volume, crops around each, and reads the joints off the heat maps."""

from dataclasses import dataclass
from math import ceil
from os import PathLike

import numpy as np
from numba import njit

from tore_core.errors import ModelError, UnreadableModelError
from tore_core.inference.card import finder_path
from tore_core.inference.runner import Model, State, shipped
from tore_core.inference.skeleton import HEAD, HIPS, JOINTS, SHOULDERS, Box, box_around, midpoint
from tore_core.inference.twins import twin_of
from tore_core.tasks.pose.crops import crop, resample

FINDER_STRIDE, FINDER_SIDE = 8, 40  # a cell, and the box whose log size is 0, in the finder's pixels
_LARGEST_BOX = 62  # that a level of the pyramid is asked to find
_HINT = -2.0  # the finder's logit below which no crop is looked at
_RIVAL = 5.0  # for one person, a candidate this far below the best in logit is not looked at
_CLOSE = 2.0  # one this far below does not challenge a person who is surely seen
_APART = 0.14  # of a box's side: candidates that are nearer are the same person
_FINDERS_SAY, _PLACERS_SAY = 1.3, 0.7  # the finder's logit carries over to real cameras better
_MISFIT = 0.12  # a crop this far from the one that its joints ask for is taken again
_BESIDE, _VAGUER = 0.45, 0.55  # a skeleton so near to another, in sides, and so much less confident, is its trail
_NO_ROOM, _LESS_SURE = 0.45, 0.85  # two skeletons so near, in sides, hold no third that is so much less confident
_OPTIONS = {"plausible": 0, "sure": 0, "nearest": 1.3}  # `nearest` is the largest box, in heights of the sensor


@dataclass(frozen=True, eq=False)
class Sighting:
    """One look at a crop."""

    joints: np.ndarray  # 13×3: x, y, confidence
    box: Box  # where `input` and `heat_maps` lie on the sensor
    input: np.ndarray  # 2K×S×S, exactly as the network got it
    heat_maps: np.ndarray  # 13×M×M; a map's peak is its joint's confidence
    evidence: float  # that this is a person: a weighted sum of both networks' logits
    state: State | None = None  # of a recurrent network, after this look


class Sightings(list[Sighting]):
    @property
    def nbytes(self) -> int:
        return sum(each.input.nbytes + each.heat_maps.nbytes for each in self)


class Locator:
    """A pose model is two networks: NAME.onnx places the joints, and NAME-finder.onnx says where to look."""

    def __init__(self, model: str | PathLike[str] | None = None) -> None:
        self.placer = placer = Model(shipped("pose") if model is None else model, "pose")
        if not (finder := finder_path(placer.path)).is_file():
            raise UnreadableModelError(f"{placer.path.name} needs {finder.name} beside it, which finds the people.")
        self.finder = Model(finder, "find")
        self.card = card = placer.card
        placer.check_shape("output", (None, len(JOINTS), None, None), card.output_shape)
        self.finder.check_shape("output", (None, 4, None, None), self.finder.card.output_shape)
        if card.representation != "tore" or len(card.input_shape) != 4 or not card.input_shape[3]:
            raise ModelError(f"{placer.path.name} has the wrong input: expected a TORE crop of a fixed size.")
        placer.check_only_steps()
        self._placing, self._finding = (twin_of(each) or each for each in (placer, self.finder))
        self.key: tuple = placer.key, self._placing.key, self._finding.key  # all that its answers depend on
        self._size = card.input_shape[3]
        self.plausible, self.sure, self._nearest = values = [card.options.get(*each) for each in _OPTIONS.items()]
        if not all(isinstance(value, int | float) for value in values) or not 0 < self._nearest < 100:
            raise placer.unusable("expected numbers for plausible and sure, and one from 0 to 100 for nearest.")

    def everybody(self, layers: np.ndarray, most: int, state: State | None = None) -> list[Sighting]:
        """The best looks at up to `most` different people in a 2K×H×W volume, best first. Each starts from `state`."""
        found: list[Sighting] = []
        for logit, box in (candidates := self.candidates(layers, most)):
            enough = self.sure if logit < candidates[0][0] - _CLOSE else 2 * self.sure
            certain = [each for each in found if each.evidence > enough]
            if len(certain) >= most:
                break
            if not any(_repeats(box, each) for each in certain):
                found = _distinct([*found, self._fitted(layers, box, logit, state)])
        return found[:most]

    def also_at(self, layers: np.ndarray, found: list[Sighting], boxes: list[Box], most: int) -> list[Sighting]:
        """With a look at each of the `boxes` that no crop was close to."""
        new = [box for box in boxes if not any(_fits(each.box, box) for each in found)]
        return _distinct([*found, *(self._fitted(layers, box, _HINT, None) for box in new)])[:most]

    def candidates(self, layers: np.ndarray, most: int = 1) -> list[tuple[float, Box]]:
        """The finder's best boxes that differ in place or size, each with its logit."""
        _, height, width = layers.shape
        cells = np.concatenate([self._cells(layers, step) for step in _steps(self._nearest * min(height, 2 * width))])
        apart, rival = (2.5 * _APART, _RIVAL) if most == 1 else (_APART, np.inf)
        return [(logit, Box(*box)) for logit, *box in _best_boxes(cells, 2 * most, apart, rival).tolist()]

    def _fitted(self, layers: np.ndarray, box: Box, logit: float, state: State | None) -> Sighting:
        sighting = self.look(layers, box, logit, state)
        fitting = box_around(sighting.joints[:, :2])
        if sighting.evidence <= self.plausible or _fits(fitting, box):
            return sighting
        second = self.look(layers, Box(*((np.add(fitting, fitting) + box) / 3).tolist()), logit, state)
        return max(sighting, second, key=lambda each: each.joints[:, 2].sum())

    def look(self, layers: np.ndarray, box: Box, hint: float = 0.0, state: State | None = None) -> Sighting:
        tensor = crop(layers, box, self._size, self.card.offset, self.card.gain)
        (maps, *presence), state = self._placing.advance(tensor[None], state)
        heat, joints = _peaks(maps[0])
        verdict = float(presence[0].flat[0]) if presence else hint
        joints[:, :2] = joints[:, :2] * box.side + (box.left, box.top)
        return Sighting(joints, box, tensor, heat, _FINDERS_SAY * hint + _PLACERS_SAY * verdict, state)

    def _cells(self, layers: np.ndarray, step: int) -> np.ndarray:
        """Rows of (logit, x, y, side) for the promising cells of the volume shrunk `step` times."""
        rows, columns = (ceil(length / step / FINDER_STRIDE) * FINDER_STRIDE for length in layers.shape[1:])
        view = np.empty((1, len(layers), rows, columns), np.float32)
        resample(layers, -0.5, -0.5, float(step), float(step), self.card.offset, self.card.gain, view[0])
        return _promising(self._finding.run(view)[0], step)


@njit(nogil=True, cache=True)
def _promising(cells: np.ndarray, step: int) -> np.ndarray:
    rows, columns = np.nonzero(cells[0] > _HINT)
    found = np.empty((len(rows), 4))
    for n in range(len(rows)):
        y, x = rows[n], columns[n]
        found[n, 0] = cells[0, y, x]
        found[n, 1] = (x + cells[1, y, x] + 0.5) * (FINDER_STRIDE * step) - 0.5
        found[n, 2] = (y + cells[2, y, x] + 0.5) * (FINDER_STRIDE * step) - 0.5
        found[n, 3] = FINDER_SIDE * step * np.exp(min(max(cells[3, y, x], -2.0), 2.0))
    return found


@njit(nogil=True, cache=True)
def _best_boxes(cells: np.ndarray, count: int, apart: float, rival: float) -> np.ndarray:
    """Rows like those of `cells`, best first, each with the mean box of the cells that are alike."""
    best, left = np.zeros((count, 4)), np.ones(len(cells), np.bool_)
    for rank in range(count):
        top = -1
        for n in range(len(cells)):
            if left[n] and (top < 0 or cells[n, 0] > cells[top, 0]):
                top = n
        if top < 0:
            return best[:rank]
        logit, x, y, side, total = cells[top, 0], cells[top, 1], cells[top, 2], cells[top, 3], 0.0
        for n in range(len(cells)):
            left[n] &= cells[n, 0] > logit - rival
            distance = np.hypot(cells[n, 1] - x, (cells[n, 2] - y) / 2) / side  # people stand side by side
            larger = abs(np.log(cells[n, 3] / side))
            if left[n] and distance < 0.1 and larger < 0.3:
                weight = np.exp((cells[n, 0] - logit) / 2)
                total += weight
                for column in range(1, 4):
                    best[rank, column] += weight * cells[n, column]
            left[n] &= distance > apart or larger > 0.25
        best[rank, 0] = logit
        for column in range(1, 4):
            best[rank, column] /= max(total, 1.0)
    return best


def _fits(crop: Box, box: Box) -> bool:
    return bool(np.abs(np.subtract(crop, box)).max() <= _MISFIT * box.side)


def _merit(sighting: Sighting) -> float:
    """A crop that takes in a person and something else shows a person too, but its joints are less sure."""
    return sighting.evidence + 2 * float(sighting.joints[:, 2].sum())


def _repeats(box: Box, sighting: Sighting) -> bool:
    known = box_around(sighting.joints[:, :2])
    return np.hypot(box.x - known.x, (box.y - known.y) / 3) < 0.1 * known.side and 0.55 < box.side / known.side < 1.8


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Best first, without those that lie on a better one, are its trail, or are made of two neighbours' limbs."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=_merit, reverse=True):
        if not any(_overlap(sighting.joints, other.joints) for other in kept):
            kept.append(sighting)
    if len(kept) < 3:
        return kept
    everybody = [each.joints for each in kept]
    return [each for each in kept if not _squeezed(each.joints, everybody)]


def _squeezed(joints: np.ndarray, everybody: list[np.ndarray]) -> bool:
    """Between two surer skeletons that leave no room for a third."""
    box = box_around(joints[:, :2])
    surer = (box_around(each[:, :2]) for each in everybody if _LESS_SURE * each[:, 2].mean() > joints[:, 2].mean())
    gaps = [(each.x - box.x) / box.side for each in surer if abs(each.y - box.y) < 0.2 * box.side]
    return any(left < 0 < right < left + _NO_ROOM for left in gaps for right in gaps)


def _overlap(joints: np.ndarray, better: np.ndarray) -> bool:
    """Somebody of another size who is seen behind or before a person could hardly be told from a part of them."""
    vague = joints[:, 2].mean() < _VAGUER * better[:, 2].mean()
    joints, better = joints[:, :2], better[:, :2]
    trunk, others = (
        np.array([each[HEAD], midpoint(each, SHOULDERS), midpoint(each, HIPS)]) for each in (joints, better)
    )
    across, down = np.abs(trunk - others).mean(0) / max(box_around(joints).side, box_around(better).side)
    return bool(across < (_BESIDE if vague else 0.075) and down < 0.35)


def _steps(side: float) -> list[int]:
    """Halvings, until a box of that side is small enough for the finder."""
    steps = [2]
    while steps[-1] * _LARGEST_BOX < side:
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
