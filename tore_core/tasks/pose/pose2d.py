"""One person's joints as a function of time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import NamedTuple

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.filters.denoise.growing_heat import fixed_heat
from tore_core.filters.denoise.hot_pixels import FACTOR, hot_pixels
from tore_core.inference.carried import memo_for
from tore_core.inference.memo import Memo
from tore_core.inference.skeleton import CONFIDENT, box_around, nobody
from tore_core.live.snapshot import Snapshot
from tore_core.parameters import check_time
from tore_core.recording.recording import Recording
from tore_core.representations.tore import Tore
from tore_core.tasks.pose.crops import Box
from tore_core.tasks.pose.locator import Locator, Sighting

GRID = 40_000  # µs between the evaluations that trails and 3D pose share
LOOK_BACK_STEP, LOOK_BACK_STEPS = 2 * GRID, 4
WITNESS_STEP, WITNESS_STEPS = 12 * GRID, 6
Rectangle = tuple[float, float, float, float]  # left, top, width and height in pixels


@dataclass(frozen=True, eq=False)
class PoseResult:
    t: int
    joints: np.ndarray  # as from `Pose.at`
    found: bool
    held: np.ndarray  # True for a joint that is kept at an earlier place
    box: Box | None  # the crop that was looked at; None if nothing was worth a look
    input: np.ndarray | None  # 2K×S×S, exactly as the network got it
    heat_maps: np.ndarray | None  # 13×M×M over `box`; None with nobody there
    size: tuple[int, int]  # the sensor's height and width

    def heat_on_sensor(self, joint: int | None = None) -> np.ndarray:
        """An H×W image from 0 to 1 of one joint's heat map, or of the largest of them all."""
        from PIL import Image

        if self.heat_maps is None or self.box is None:
            return np.zeros(self.size, np.float32)
        heat = self.heat_maps.max(0) if joint is None else self.heat_maps[joint]
        zoom = len(heat) / self.box.side
        inverse = zoom, 0, -(self.box.left + 0.5) * zoom, 0, zoom, -(self.box.top + 0.5) * zoom
        image = Image.fromarray(heat).transform(
            self.size[::-1], Image.Transform.AFFINE, inverse, Image.Resampling.BILINEAR
        )
        return np.array(image)


class _Glimpse(NamedTuple):
    """What is remembered of a sighting."""

    joints: np.ndarray
    evidence: float

    @classmethod
    def of(cls, sighting: Sighting | None) -> "_Glimpse":
        return cls(sighting.joints, sighting.evidence) if sighting else cls(nobody(), -np.inf)

    def is_near(self, other: "_Glimpse") -> bool:
        a, b = box_around(self.joints[:, :2]), box_around(other.joints[:, :2])
        return bool(np.hypot(a.x - b.x, a.y - b.y) < 0.8 * a.side and 0.55 < b.side / a.side < 1.8)


class Pose:
    """Hot pixels and the `masks` (left, top, width, height) are left out. Several threads may call it at once."""

    def __init__(
        self, recording: Recording, model: str | PathLike[str] | None = None, masks: Iterable[Rectangle] = ()
    ) -> None:
        self.recording = recording
        self.locator = Locator(model)
        self.model, self.card = self.locator.placer, self.locator.card
        try:
            self._tore = Tore(recording, **Tore.check(self.card.parameters))
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        self._masks = [_pixels(mask) for mask in masks]
        self._heat = fixed_heat(recording) if isinstance(recording, Snapshot) else None
        self._glimpses: Memo[_Glimpse] = memo_for(recording, self.model, (repr(self._masks), self._heat is None))

    def __reduce__(self) -> tuple:
        masks = [(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in self._masks]
        return type(self), (self.recording, self.model.portable_path, [mask for mask in masks if all(mask[2:])])

    def at(self, t: int) -> np.ndarray:
        """13×3: x, y and confidence. With nobody there, every x and y is NaN and every confidence is 0."""
        t = check_time(t)
        return self._hold(t, self.seen(t))[0]

    def result(self, t: int) -> PoseResult:
        """`at`, with what the network got and gave."""
        t = check_time(t)
        sighting = self._sighting(t)
        self._glimpses.get(t, lambda _: _Glimpse.of(sighting))
        joints, held = self._hold(t, self.seen(t))
        found, size = bool(joints[:, 2].any()), (self.recording.height, self.recording.width)
        if sighting is None:
            return PoseResult(t, joints, found, held, None, None, None, size)
        return PoseResult(
            t, joints, found, held, sighting.box, sighting.input, sighting.heat_maps if found else None, size
        )

    def seen(self, t: int) -> np.ndarray:
        """`at` with no joint held. Weak evidence counts only where a person was surely seen a moment ago."""
        t = check_time(t)
        now = self._glimpse(t)
        earlier = map(self._glimpse, _before(t, WITNESS_STEP, WITNESS_STEPS))
        believed = now.evidence > self.locator.sure or (
            now.evidence > self.locator.plausible
            and any(each.evidence > self.locator.sure and each.is_near(now) for each in earlier)
        )
        return now.joints.copy() if believed else nobody()

    def trail(self, t: int, duration: int = 400_000) -> tuple[np.ndarray, np.ndarray]:
        """The grid's times in `[t − duration, t)` and then `t`, and the joints (N×13×3) at each."""
        t = check_time(t)
        times = np.array([*range(-((check_time(duration) - t) // GRID) * GRID, t, GRID), t])
        return times, np.array([self.at(time) for time in times])

    def volume(self, t: int) -> np.ndarray:
        """The 2K×H×W volume that both networks see parts of, with the masked pixels empty."""
        layers = self._tore.at(t).reshape(-1, self.recording.height, self.recording.width)
        layers[:, self._hot[0], self._hot[1]] = self.card.offset
        for rows, columns in self._masks:
            layers[:, rows, columns] = self.card.offset
        return layers

    @cached_property
    def _hot(self) -> tuple[np.ndarray, ...]:
        recording = self.recording
        if isinstance(recording, Snapshot):
            return np.nonzero(np.zeros((0, 0)) if self._heat is None else self._heat > FACTOR.default)
        count = len(recording.stored)
        stage = count if recording.complete else -count.bit_length()  # a growing recording: once per doubling
        known = recording.derived.entries.get("pose hot pixels")
        if known is None or known[0] != stage:
            known = recording.derived.entries["pose hot pixels"] = stage, np.nonzero(hot_pixels(recording))
        return known[1]

    def _sighting(self, t: int) -> Sighting | None:
        first, last = self.recording.positions(t - self._tore.tau, t)
        return self.locator.locate(self.volume(t)) if first < last else None

    def _glimpse(self, t: int) -> _Glimpse:
        return self._glimpses.get(t, lambda time: _Glimpse.of(self._sighting(time)))

    def _hold(self, t: int, joints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Doubtful joints take their latest confident place on a fixed grid, so seeking and playing agree."""
        doubtful = (joints[:, 2] < CONFIDENT) & joints[:, 2].any()
        missing = doubtful.copy()
        for time in _before(t, LOOK_BACK_STEP, LOOK_BACK_STEPS):
            if not missing.any():
                break
            earlier = self.seen(time)
            known = missing & (earlier[:, 2] >= CONFIDENT)
            joints[known, :2] = earlier[known, :2]
            missing &= ~known
        return joints, doubtful & ~missing


def _before(t: int, step: int, count: int) -> range:
    """The last `count` multiples of `step` before `t`, the latest first."""
    latest = (t - 1) // step * step
    return range(latest, latest - count * step, -step)


def _pixels(mask: Rectangle) -> tuple[slice, slice]:
    try:
        left, top, width, height = map(float, mask)
        if min(width, height) > 0:
            spans = (top, top + height), (left, left + width)
            rows, columns = (slice(max(int(np.floor(a)), 0), max(int(np.ceil(b)), 0)) for a, b in spans)
            return rows, columns
    except (TypeError, ValueError, OverflowError):
        pass
    raise ParameterError(f"A mask must be (left, top, width, height) with a width and a height above 0, not {mask!r}.")
