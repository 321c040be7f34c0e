"""One person's joints as a function of time."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import NamedTuple

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.filters.denoise.hot_pixels import FACTOR, heat
from tore_core.inference.answers import Answers
from tore_core.inference.results import Skeleton
from tore_core.inference.runner import State
from tore_core.inference.running.grids import Moment
from tore_core.inference.running.steps import Steps
from tore_core.inference.skeleton import CONFIDENT, box_around, nobody
from tore_core.parameters import check_time
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.tore import Tore
from tore_core.tasks.pose.locator import Sighting
from tore_core.tasks.pose.whole_sensor import locator_for

GRID = 40_000  # µs between the evaluations that trails and 3D pose share
LOOK_BACK_STEP, LOOK_BACK_STEPS = 2 * GRID, 4
WITNESS_STEP, WITNESS_STEPS = 12 * GRID, 6
Rectangle = tuple[float, float, float, float]  # left, top, width and height in pixels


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
        self.locator = locator_for(model)
        self.model, self.card = self.locator.placer, self.locator.card
        try:
            self._tore = Tore(recording, **Tore.check(self.card.parameters))
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        self._masks = [_pixels(mask) for mask in masks]
        self.reach = self._tore.reach + Reach(WITNESS_STEP * WITNESS_STEPS + LOOK_BACK_STEP * LOOK_BACK_STEPS)
        if self.steps:
            self.reach += self.steps.reach

    def __reduce__(self) -> tuple:
        masks = [(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in self._masks]
        return type(self), (self.recording, self.model.portable_path, [mask for mask in masks if all(mask[2:])])

    def at(self, t: int) -> np.ndarray:
        """13×3: x, y and confidence. With nobody there, every x and y is NaN and every confidence is 0."""
        t = self._latest(t)
        return self._hold(t, self.seen(t))[0]

    def result(self, t: int) -> Skeleton:
        """`at`, with what the network got and gave."""
        t = self._latest(t)
        sighting = self._sighting(t)
        if not self.steps:
            self._glimpses.get(t, lambda _: _Glimpse.of(sighting))
        joints, held = self._hold(t, self.seen(t))
        size = self.recording.height, self.recording.width
        if sighting is None:
            return Skeleton(joints, held, size=size)
        heat_maps = sighting.heat_maps if joints[:, 2].any() else None
        return Skeleton(joints, held, sighting.box, heat_maps, size, input=sighting.input)

    def prepare(self) -> bool:
        return self._tore.prepare()

    def seen(self, t: int) -> np.ndarray:
        """`at` with no joint held. Weak evidence counts only where a person was surely seen a moment ago."""
        t = self._latest(t)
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
        """Found before any denoising, which would otherwise have to go through the whole recording first."""
        return np.nonzero(heat(self.recording.unjudged) > FACTOR.default)

    @cached_property
    def steps(self) -> Steps | None:
        """Those on its card. With no crop worth a look, a recurrent network's state stays as it is."""
        return Steps(self.recording, self.model, self._key, self._tore.reach, self._step) if self.card.stepped else None

    @cached_property
    def _key(self) -> tuple:
        return self.model.key, repr(self._masks), np.array(self._hot).tobytes()

    @cached_property
    def _glimpses(self) -> Answers:
        return Answers(self.recording, self._key)

    def _latest(self, t: int) -> int:
        return self.steps.latest(t) if self.steps else check_time(t)

    def _step(self, moment: Moment, state: State) -> tuple[Sighting | None, State]:
        sighting = self._look(moment.t, state)
        return (replace(sighting, state=None), sighting.state or {}) if sighting else (None, state)

    def _sighting(self, t: int) -> Sighting | None:
        if not self.steps:
            return self._look(t)
        return step.value if (step := self.steps.at(t)) else None

    def _look(self, t: int, state: State | None = None) -> Sighting | None:
        first, last = self.recording.positions(t - self._tore.tau, t)
        return self.locator.locate(self.volume(t), state) if first < last else None

    def _glimpse(self, t: int) -> _Glimpse:
        if self.steps and self.steps.previewing:
            return _Glimpse.of(self._sighting(t))
        return self._glimpses.get(self._latest(t), lambda time: _Glimpse.of(self._sighting(time)))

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
