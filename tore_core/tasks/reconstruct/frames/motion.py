"""Where each pixel of a picture between two frames lies in both of them.

Two fields are found together, from coarse to fine, by the method of Horn and Schunck with robust weights. The
*travel* from one frame to the other makes the two agree. The *detour* from a straight path at an even speed makes
them agree with the picture that the events give.
"""

import numpy as np

from tore_core.tasks.reconstruct.frames.images import blur, enlarge, kernel, shrink, warp
from tore_core.tasks.reconstruct.frames.relaxation import improve

_MOST_CELLS = 110_000  # a larger picture's motion is found on a coarser grid
_COARSEST = 8  # cells along the shorter side
_WARPS = (2, 4, 6, 8)  # from the finest scale on
_TRAVEL_STIFFNESS, _DETOUR_STIFFNESS = 0.12, 0.5
_GUIDE_ERROR = 0.08  # of the travel: a detour below this is more likely the guide's error than real


def around(image: np.ndarray, factor: int = 1) -> np.ndarray:
    """The mean near each cell of the grid, for an image that is `factor` times as fine."""
    return blur(shrink(image, factor), 2.0)


def grid_factor(image: np.ndarray) -> int:
    """By how much to `shrink` an image before finding its motion."""
    return int(np.ceil(np.sqrt(image.size / _MOST_CELLS)))


def find_motion(images: list[np.ndarray], share: float, trust: float) -> tuple[np.ndarray, np.ndarray]:
    """The offsets (2×H×W, x then y) into the first two `images`, from the third: a guide at `share` of the way.

    With no `trust` in the guide, paths are straight.
    """
    scales = [[blur(np.sqrt(image + 0.02), 0.7) for image in images]]
    while min(scales[-1][0].shape) >= 2 * _COARSEST:
        scales.append([shrink(blur(image, 0.8), 2) for image in scales[-1]])
    fields = np.zeros((4, *scales[-1][0].shape), np.float32)
    for scale, (before, after, guide) in reversed(list(enumerate(scales))):
        if fields.shape[1:] != guide.shape:
            fields = np.stack([enlarge(2 * field, 2, guide.shape) for field in fields])
        travel, detour = fields[:2], fields[2:]
        for _ in range(_WARPS[min(scale, len(_WARPS) - 1)]):
            back, on = detour - share * travel, detour + (1 - share) * travel
            early, late, seen = warp(before, back), warp(after, on), inside(back) * inside(on)
            apart = late - early
            improve(travel, late - share * apart, apart, seen, _TRAVEL_STIFFNESS)
            if trust:
                both = early + share * apart
                improve(detour, (both + guide) / 2, both - guide, seen, _DETOUR_STIFFNESS)
    size = (detour**2).sum(0)
    detour *= trust * size / (size + _GUIDE_ERROR**2 * 4 * share * (1 - share) * (travel**2).sum(0) + 1e-9)
    return detour - share * travel, detour + (1 - share) * travel


@kernel
def inside(offsets: np.ndarray) -> np.ndarray:
    """1 where the offsets stay on the image, falling to 0 a pixel beyond its edge."""
    _, height, width = offsets.shape
    out, one = np.empty((height, width), np.float32), np.float32(1)
    for y in range(height):
        right, down, row = offsets[0, y], offsets[1, y], out[y]
        for x in range(width):
            u, v = np.float32(x) + right[x], np.float32(y) + down[x]
            row[x] = max(min(one + min(u, v), np.float32(width) - u, np.float32(height) - v, one), np.float32(0))
    return out
