"""Joins the summed events with the frames moved into place, each where the evidence favours it."""

import numpy as np

from tore_core.tasks.reconstruct.frames.colour import paint
from tore_core.tasks.reconstruct.frames.images import enlarge, fine_detail, shrink, warp
from tore_core.tasks.reconstruct.frames.motion import around, find_motion, grid_factor, inside
from tore_core.tasks.reconstruct.frames.summed import Summed

# What counts against the moved frames: that they disagree, that they depart from the events' picture over an area,
# and that they do so by far more than its doubt. These are fitted to simulated scenes.
_DISAGREEMENT, _DEPARTURE, _OUTLIER, _NOISE = 0.78, 0.32, 0.08, 1.2e-5
_MOST_SHARPENING = 0.4


def fuse(summed: Summed, colours: list[np.ndarray] | None = None) -> np.ndarray:
    """The finished picture. With the two frames' `tints` it is H×W×3."""
    picture, share = summed.picture, summed.share
    factor = grid_factor(picture)

    def full(image: np.ndarray) -> np.ndarray:
        return enlarge(image, factor, picture.shape)

    small = [np.minimum(shrink(image, factor), summed.white) for image in (summed.before, summed.after, picture)]
    motion = find_motion(small, share, summed.trust)
    back, on = ([full(factor * part) for part in offsets] for offsets in motion)
    early, late = warp(summed.before, back, sharp=True), warp(summed.after, on, sharp=True)
    seen_early, seen_late = (inside(offsets) + 1e-3 for offsets in motion)
    doubt = summed.doubt + 1e-7
    for_early = seen_early * (1 - share) / (around((early - picture) ** 2, factor) + doubt + _NOISE)
    for_late = seen_late * share / (around((late - picture) ** 2, factor) + doubt + _NOISE)
    lateness, apart = full(for_late / (for_early + for_late)), late - early
    departure = early + lateness * apart - picture
    misfit = _DISAGREEMENT * 4 * share * (1 - share) * around(apart**2, factor)
    misfit += _DEPARTURE * around(around(departure, factor) ** 2) + _NOISE
    misfit += _OUTLIER * around(departure**2, factor) ** 2 / (doubt + _NOISE)
    for_moved = doubt / (doubt + misfit / np.maximum(seen_early, seen_late * (share > 0)))
    grey = ((picture + full(for_moved) * departure) * summed.gain).clip(0, 1)
    # Averaging and moving soften the picture between the frames, which would show as a pulse at each of them.
    detail, strength = fine_detail(grey)
    grey = (grey + min(max(summed.detail / (strength + 1e-9) - 1, 0), _MOST_SHARPENING) * detail).clip(0, 1)
    return grey if colours is None else paint(grey, colours, back, on, lateness)
