"""Training examples, in pairs a moment apart, and the pool that batches are drawn from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from tore_core.representations.tore_sums import LAYERS, LEVELS, ZERO, ToreSums
from tore_training.reconstruct.events.clips import Clip, between, simulate_clip
from tore_training.reconstruct.examples import picture_source

PARAMETERS = {"k": 8, "tau": 5_000_000, "tau_prime": 150}
_POOL_PIXELS = 2**26  # 2 GB
_USES = 3  # of each pair on average, in different orientations
_BACKDROP_CONTRAST = 0.1
_COVERED = (0.17, 0.35)  # the shares of a picture with events between which a scene becomes busy
_WARM_UP = 3  # images whose events are left out, as all pixels start from rest
# The shares of pairs that have all, a little or none of the past and of the future.
_HISTORIES = {
    ("all", "all"): 0.46,
    ("little", "little"): 0.24,
    ("all", "little"): 0.06,
    ("little", "all"): 0.06,
    ("all", "none"): 0.06,
    ("none", "all"): 0.05,
    ("little", "none"): 0.04,
    ("none", "little"): 0.03,
}


class Pair(NamedTuple):
    sums: Tensor  # 2×S×S×LAYERS int8
    targets: Tensor  # 2×S×S×4 float16: the image to show, the equalised image, the log image, and how much is known
    moving: float


class Batch(NamedTuple):
    """The second half is the first a moment later and upside down.

    Otherwise chance leaves the predicted gradients leaning one way, and integration turns that into a ramp.
    """

    sums: Tensor
    target: Tensor
    equalised: Tensor
    log_target: Tensor
    known: Tensor
    moving: Tensor  # N×1×1×1: 0 for a still camera, and up to 1 for one that moves before a busy scene


Pairs = Callable[[np.random.Generator, int], Iterator[Pair]]  # of a given side, without end


def simulated(photos: list[Image.Image], per_clip: int = 7) -> Pairs:
    def pairs(random: np.random.Generator, side: int) -> Iterator[Pair]:
        pictures = picture_source(photos)
        while True:
            yield from _clip_pairs(simulate_clip(pictures(random), random, side), random, per_clip)

    return pairs


def _clip_pairs(clip: Clip, random: np.random.Generator, count: int) -> Iterator[Pair]:
    source, last = ToreSums(clip.recording, **PARAMETERS), len(clip.times) - 1

    def time(step: float) -> int:
        return round(np.interp(max(step, _WARM_UP), np.arange(last + 1), clip.times))

    steps = random.uniform(_WARM_UP, last, count)
    paused = np.zeros(count, bool)
    if clip.pause is not None:
        paused = random.random(count) < 0.5
        steps[paused] = random.uniform(*clip.pause, paused.sum())
    for index in steps.argsort():
        step = max(steps[index], _WARM_UP)
        later = step + between(random, 0.3, 3)
        past, future = list(_HISTORIES)[random.choice(len(_HISTORIES), p=list(_HISTORIES.values()))]
        if paused[index]:  # with only a little of either side, there would be nothing but noise
            past, future = ("all", "none" if future == "none" else "all")
        spans = {"all": last, "none": 0}
        start = time(step - spans.get(past, between(random, 1.5, 30)))
        end = time(later + spans.get(future, between(random, 1, 30)))
        known = start, time(step) if future == "none" else end
        busy = float(np.interp(clip.coverage(time(step), *known), _COVERED, (0, 1))) * clip.moving
        if clip.moving and not busy and random.random() < 0.7:  # there is little to learn from these
            continue
        sums = [source.levels(t, (t - start, 0 if future == "none" else end - t)) for t in (time(step), time(later))]
        swept = clip.swept(*known) if busy < 1 else 1.0
        targets = [_targets(clip, time(each), busy, swept) for each in (step, later)]
        yield _pair(sums, targets, clip.moving * (0.4 + 0.6 * busy))


def _targets(clip: Clip, t: int, busy: float, swept: np.ndarray | float) -> np.ndarray:
    """What to show is the equalised picture if the scene is `busy` with events, and else only what has made some.

    Equalising magnifies the faint shades of a backdrop, and the best guess at those is a halo round every object.
    """
    image = clip.picture(t)
    logs, ranks = np.log(image + 0.03), mid_ranks(image)
    contrast = _BACKDROP_CONTRAST + (1 - _BACKDROP_CONTRAST) * clip.changing(t) * swept
    known = busy + (1 - busy) * (_BACKDROP_CONTRAST + (1 - _BACKDROP_CONTRAST) * swept)
    calm = 0.5 + contrast * np.tanh(0.9 * (logs - np.median(logs[::3, ::3]))) / 2
    return np.stack([calm + busy * (ranks - calm), ranks, logs, np.broadcast_to(known, image.shape)], -1)


def _pair(sums: list[np.ndarray], targets: list[np.ndarray], moving: float) -> Pair:
    levels = torch.from_numpy((np.stack(sums) - np.uint8(ZERO)).view(np.int8))
    return Pair(levels, torch.from_numpy(np.stack(targets)).half(), moving)


def mid_ranks(image: np.ndarray) -> np.ndarray:
    """Equalisation with a smoothed histogram. A plain picture comes out mid-grey, even a black or a white one."""
    levels = (np.sqrt(image / max(float(image.max()), 1e-6)) * 1023).astype(np.intp) + 64
    counts = gaussian_filter1d(np.bincount(levels.ravel(), minlength=1024 + 128) / levels.size, 16)
    return (np.cumsum(counts) - counts / 2).astype(np.float32)[levels]


class Pool:
    """The latest `capacity` pairs."""

    def __init__(self, capacity: int, side: int) -> None:
        self.capacity, self.side, self.added = capacity, side, 0
        self._sums = torch.empty((capacity, 2, side, side, LAYERS), dtype=torch.int8)
        self._targets = torch.empty((capacity, 2, side, side, 4), dtype=torch.float16)
        self._moving = torch.empty(capacity)

    def add(self, pair: Pair) -> None:
        place = self.added % self.capacity
        self._sums[place], self._targets[place], self._moving[place] = pair
        self.added += 1

    def batch(self, chosen: np.ndarray, ways: np.ndarray) -> Batch:
        """The pairs at the places `chosen`, each turned in one of eight `ways`."""
        side = self.side
        pixels = np.arange(side * side).reshape(side, side)
        first = np.stack([np.rot90(pixels.T if way >= 4 else pixels, way) for way in ways])
        first += 2 * chosen[:, None, None] * pixels.size
        index = torch.from_numpy(np.concatenate([first, first[:, ::-1, ::-1] + pixels.size]).ravel())
        sums, targets = (
            pool.flatten(0, 3).index_select(0, index).view(2 * len(chosen), side, side, -1).permute(0, 3, 1, 2)
            for pool in (self._sums, self._targets)
        )
        moving = self._moving[torch.from_numpy(chosen)].repeat(2).view(-1, 1, 1, 1)
        target, equalised, log_target, known = targets.float().contiguous().chunk(4, 1)
        return Batch(sums.float().div_(LEVELS), target, equalised, log_target, known, moving)


def batches(pairs: Pairs, random: np.random.Generator, side: int, size: int, steps: int) -> Iterator[Batch]:
    """Endless batches of `size` pairs, from a pool that is renewed as it is drawn from and suits a run of `steps`."""
    source, drawn = pairs(random, side), 0
    pool = Pool(max(size, min(_POOL_PIXELS // (2 * side**2), steps * size // 8)), side)
    while True:
        while pool.added < pool.capacity // 4 + size + drawn // _USES:
            pool.add(next(source))
        drawn += size
        yield pool.batch(random.integers(min(pool.added, pool.capacity), size=size), random.integers(8, size=size))
