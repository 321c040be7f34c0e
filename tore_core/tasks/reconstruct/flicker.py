"""How steady a reconstructed video is. It takes no true picture, so it serves every source."""

from collections.abc import Callable

import numpy as np

from tore_core.recording.frames import LUMA
from tore_core.tasks.reconstruct.frames.images import enlarge, shrink, warp
from tore_core.tasks.reconstruct.frames.motion import find_motion, grid_factor

FACTOR = 8  # pictures for each of the camera's frames
_MOST_FRAMES = 8


def steadiness(at: Callable[[int], np.ndarray], frame_times: np.ndarray) -> dict[str, float]:
    """Of the 8× video around a few of the inner `frame_times`, of which there must be three or more.

    `flicker` is the mean of `unsteadiness`. `pulse` is the sharpness at a frame's time over that half-way to the
    next frames, and so is 1 if the video does not show when the camera took them.
    """
    flicker, sharpness = [], []
    inner = np.linspace(1, len(frame_times) - 2, min(len(frame_times) - 2, _MOST_FRAMES)).round().astype(int)
    for index in inner:
        steps = np.arange(-FACTOR // 2, FACTOR // 2 + 2) / FACTOR
        times = np.interp(steps, [-1, 0, 1], frame_times[index - 1 : index + 2] - frame_times[index])
        pictures = [at(int(frame_times[index]) + round(offset)) for offset in times]
        pictures = [picture if picture.ndim == 2 else picture @ LUMA for picture in pictures]
        flicker += [unsteadiness(*pictures[first : first + 3]) for first in range(FACTOR)]
        sharpness.append([_sharpness(pictures[step]) for step in (0, FACTOR // 2, FACTOR)])
    before, middle, after = np.mean(sharpness, 0) + 1e-9
    return {"flicker": float(np.mean(flicker)), "pulse": float(2 * middle / (before + after))}


def unsteadiness(before: np.ndarray, picture: np.ndarray, after: np.ndarray) -> float:
    """In grey levels of 255: the root mean square of what the pictures on either side do not explain.

    Those are moved half-way towards each other and averaged, so that even motion and even fading count for little.
    """
    factor = grid_factor(picture)
    motion = find_motion([shrink(image, factor) for image in (before, after, picture)], share=0.5, trust=0)
    early, late = (
        warp(image, [enlarge(factor * part, factor, picture.shape) for part in offsets], sharp=True)
        for image, offsets in zip((before, after), motion, strict=True)
    )
    return 255 * float(np.sqrt(np.mean((picture - (early + late) / 2) ** 2)))


def _sharpness(picture: np.ndarray) -> float:
    return float(np.sqrt(sum(np.sum(np.diff(picture, axis=axis) ** 2) for axis in (0, 1))))
