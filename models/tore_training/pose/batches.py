"""Random views of examples: shifted, stretched, mirrored, sped up, and at times with the polarities swapped."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from tore_core.inference.skeleton import JOINTS, MIRRORED, Box
from tore_core.tasks.pose.crops import resample
from tore_training.descent import DEVICE
from tore_training.pose.examples import Example, K
from tore_training.pose.networks import CROP

FINDER_CROP = 72
_TOO_SMALL, _TOO_LARGE = 15, 92  # the finder leaves boxes of these sides to another level
_MOST_PEOPLE, _ABSENT = 3, np.array([1e4, 1e4, 1, 1e4, 1e4, 0], np.float32)


def placer_batch(random: np.random.Generator, examples: list[Example], guessed: int = 0) -> tuple[Tensor, Tensor]:
    """Crops, and the joints in them from 0 to 1; NaN where there is none. The first boxes are `guessed` already."""
    crops = np.empty((len(examples), 2 * K, CROP, CROP), np.float32)
    joints = np.full((len(examples), len(JOINTS), 2), np.nan, np.float32)
    for index, example in enumerate(examples):
        box, astray = example.box, 0.3 if index < guessed else 1
        sides = box.side * np.exp(astray * random.normal(0.01, 0.09) + random.normal(0, [0.06, 0.02]))
        sides[0] *= random.choice([-1, 1])
        corner = random.normal((box.x, box.y), 0.04 * astray * box.side) - sides / 2
        _view(random, example, corner, sides / CROP, crops[index])
        if example.joints is not None:
            joints[index] = ((example.joints - corner) / sides)[MIRRORED if sides[0] < 0 else slice(None)]
    return _tensor(crops), torch.from_numpy(joints).to(DEVICE)


def finder_batch(random: np.random.Generator, examples: list[Example]) -> tuple[Tensor, Tensor, np.ndarray]:
    """Views, the people in each, and each view's corner and steps on its sensor.

    A person is a box's x, y and side, the point of the sensor nearest its middle, and 1 if they must be found.
    """
    views = np.empty((len(examples), 2 * K, FINDER_CROP, FINDER_CROP), np.float32)
    people, frames = np.tile(_ABSENT, (len(examples), _MOST_PEOPLE, 1)), np.empty((len(examples), 2, 2))
    for index, example in enumerate(examples):
        box, size = example.box, np.array(example.layers.shape[:0:-1])
        if example.joints is None and random.random() < 0.5:
            step = random.uniform(1.7, max(2.5, size.max() / 32))
        elif box.side > 130 and random.random() < 0.15:
            step = box.side / random.uniform(_TOO_LARGE, 130)
        elif random.random() < 0.03:
            step = box.side / random.uniform(10, _TOO_SMALL)
        else:
            step = max(box.side / np.exp(random.uniform(np.log(17), np.log(70))), random.uniform(1.6, 2.1))
        steps = step * np.exp(random.normal(0, [0.05, 0])) * [random.choice([-1, 1]), 1]
        slack = max(abs(FINDER_CROP - box.side / step) / 2, 8)
        corner = (box.x, box.y) + (random.uniform(-slack, slack, 2) - FINDER_CROP / 2) * steps
        _view(random, example, corner, steps, views[index])
        frames[index] = corner, steps
        clear = [] if example.joints is None else [box, *example.others]
        for row, each in zip(people[index], clear + example.vague, strict=False):
            middle, anchor = (np.array([each[:2], np.clip(each[:2], 0, size)]) - corner) / steps
            if _TOO_SMALL < (side := each.side / step) < _TOO_LARGE:
                whole = np.abs(anchor - FINDER_CROP / 2).max() < FINDER_CROP / 2 - 0.2 * side
                row[:] = *middle, side, *anchor, each in clear and whole and 18 < side < 72
    return _tensor(views), torch.from_numpy(people).to(DEVICE), frames


def on_sensor(box: np.ndarray, frame: np.ndarray) -> Box:
    """A box of a finder's view, in the sensor's pixels."""
    x, y = frame[0] + box[:2] * frame[1]
    return Box(float(x), float(y), float(np.clip(box[2] * frame[1, 1], 40, 400)))


def _view(
    random: np.random.Generator, example: Example, corner: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    layers = example.layers
    if random.random() < 0.4:  # in a TORE volume, a change of speed is a constant added
        layers = _aged(layers, int(random.integers(-25, 40)))
    first = K * (random.random() < 0.12)
    resample(layers[first : first + K], *corner, *steps, 0.0, 1 / 255, out[:K])
    resample(layers[K - first : 2 * K - first], *corner, *steps, 0.0, 1 / 255, out[K:])


@njit(nogil=True, cache=True)
def _aged(layers: np.ndarray, by: int) -> np.ndarray:
    values, out = layers.ravel(), np.empty(layers.size, np.uint8)
    for i in range(len(values)):
        out[i] = min(max(np.int16(values[i]) - np.int16(by), 0), 255) * (values[i] > 0)
    return out.reshape(layers.shape)


def _tensor(batch: np.ndarray) -> Tensor:
    return torch.from_numpy(batch).to(DEVICE, memory_format=torch.channels_last)
