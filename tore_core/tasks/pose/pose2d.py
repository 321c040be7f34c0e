"""People's joints as a function of time."""

import math
import weakref
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import compress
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
from tore_core.inference.skeleton import CONFIDENT, JOINTS, Box, box_around, nobody
from tore_core.parameters import check_time
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording, check_recording
from tore_core.representations.tore import Tore
from tore_core.tasks.pose.identities import Identities
from tore_core.tasks.pose.locator import Sighting, Sightings
from tore_core.tasks.pose.settings import FOLLOW, PEOPLE
from tore_core.tasks.pose.whole_sensor import locator_for
from tore_core.units import format_duration

GRID = 40_000  # µs between the evaluations that trails and 3D pose share
LOOK_BACK_STEP, LOOK_BACK_STEPS = 2 * GRID, 4
WITNESS_STEP, WITNESS_STEPS = 12 * GRID, 10
_SAME, _NEAR, _MOVED = 0.15, 0.8, 2.0  # sides of a box: for lending a joint, for vouching, and for having walked on
Rectangle = tuple[float, float, float, float]  # left, top, width and height in pixels


class _Glimpse(NamedTuple):
    """What is remembered of a sighting."""

    joints: np.ndarray
    evidence: float
    box: Box  # around the joints

    @classmethod
    def of(cls, sightings: list[Sighting]) -> list["_Glimpse"]:
        return [cls(each.joints, each.evidence, box_around(each.joints[:, :2])) for each in sightings]

    def distance(self, other: "_Glimpse") -> float:
        """In sides of its box; infinite for somebody of quite another size."""
        a, b = self.box, other.box
        return math.hypot(a.x - b.x, a.y - b.y) / a.side if 0.55 < b.side / a.side < 1.8 else math.inf


class Pose:
    """Hot pixels and the `masks` (left, top, width, height) are left out. Several threads may call it at once.

    It looks for up to `people`, who are numbered afresh every `follow` µs.
    """

    def __init__(
        self,
        recording: Recording,
        model: str | PathLike[str] | None = None,
        masks: Iterable[Rectangle] = (),
        people: int = PEOPLE.default,
        follow: int = FOLLOW.default,
    ) -> None:
        self.most, self.follow = PEOPLE.check(people), FOLLOW.check(follow)
        self.recording = check_recording(recording, "Pose")
        self.locator = locator_for(model)
        self.model, self.card = self.locator.placer, self.locator.card
        if self.most > 1 and self.card.state:
            raise ModelError(f"{self.model.path.name} carries one person's state, so it cannot look for several.")
        try:
            self._tore = Tore(recording, **Tore.check(self.card.parameters))
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        self._masks = [_pixels(mask) for mask in masks]
        self.reach = self._tore.reach + Reach(WITNESS_STEP * WITNESS_STEPS + 2 * LOOK_BACK_STEP * LOOK_BACK_STEPS)
        if self.steps:
            self.reach += self.steps.reach
        if self.most > 1:
            self.reach += Reach(self.follow)

    def __reduce__(self) -> tuple:
        boxes = ((x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in self._masks)
        masks = [mask for mask in boxes if all(mask[2:])]
        return type(self), (self.recording, self.model.portable_path, masks, self.most, self.follow)

    def at(self, t: int) -> np.ndarray:
        """13×3: the likeliest person's x, y and confidence. With nobody there, every x and y is NaN, and the rest 0."""
        t = self._latest(t)
        return next((self._hold(t, each)[0] for each in self._believed(t)), nobody())

    def people(self, t: int, hold: bool = True) -> dict[int, np.ndarray]:
        """Everybody's joints by their number, the likeliest first. Unless `hold`, no joint keeps an earlier place."""
        believed = self._believed(t := self._latest(t))
        joints = (self._hold(t, each)[0] if hold else each.joints.copy() for each in believed)
        return self._numbered(t, believed, joints)

    def result(self, t: int) -> Skeleton:
        """`at`, with what the network got and gave; and `people`, if several are looked for."""
        t = self._latest(t)
        sightings, size = self._sightings(t), (self.recording.height, self.recording.width)
        if not self.steps:
            self._glimpses.get(t, lambda _: _Glimpse.of(sightings))
        believed = self._believed(t)
        holding = [self._hold(t, each) for each in believed]
        joints, held = holding[0] if holding else (nobody(), np.zeros(len(JOINTS), bool))
        people = self._numbered(t, believed, (each for each, _ in holding)) if self.most > 1 else None
        if not sightings:
            return Skeleton(joints, held, size=size, people=people)
        shown = [each for each in sightings if any(each.evidence == other.evidence for other in believed)]
        first, others = (shown or sightings)[0], [(each.box, each.heat_maps) for each in shown[1:]]
        heat_maps = first.heat_maps if shown else None
        return Skeleton(joints, held, first.box, heat_maps, size, people=people, others=others, input=first.input)

    def prepare(self) -> bool:
        return self._tore.prepare()

    def seen(self, t: int) -> np.ndarray:
        """`at` with no joint held."""
        return next((each.joints.copy() for each in self._believed(self._latest(t))), nobody())

    def trail(self, t: int, duration: int = 400_000) -> tuple[np.ndarray, np.ndarray]:
        """The grid's times in `[t − duration, t)` and then `t`, and the likeliest one's joints (N×13×3) at each."""
        times = _trail_times(t, duration)
        return times, np.array([self.at(time) for time in times])

    def trails(self, t: int, duration: int = 400_000) -> dict[int, np.ndarray]:
        """The joints of `trail` for everybody by their number, or for the one person that is looked for."""
        if self.most == 1:
            return {1: self.trail(t, duration)[1]}
        return as_tracks([self.people(time) for time in _trail_times(t, duration)])

    def renumbering(self, first: int, last: int) -> list[str]:
        """A note, if a number may mean different people between those times."""
        if self.most == 1 or self.identities.began(first) == self.identities.began(last):
            return []
        every = format_duration(self.follow)
        return [f"People are numbered afresh every {every}: tore pose --follow keeps their numbers for longer."]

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
    def identities(self) -> Identities:
        own = weakref.proxy(self)  # or a stream's snapshot would wait for the garbage collector
        return Identities(
            self.recording, self._key, self.follow, lambda t: [each.joints for each in own._believed(own._latest(t))]
        )

    @property
    def following(self) -> Identities | None:
        """What `result` has to catch up with."""
        return self.identities if self.most > 1 else None

    @cached_property
    def _key(self) -> tuple:
        return self.locator.key, self.most, repr(self._masks), np.array(self._hot).tobytes()

    @cached_property
    def _glimpses(self) -> Answers:
        return Answers(self.recording, self._key)

    def _latest(self, t: int) -> int:
        return self.steps.latest(t) if self.steps else check_time(t)

    def _step(self, moment: Moment, state: State) -> tuple[Sightings, State]:
        sightings = self._look(moment.t, state)
        after = (sightings[0].state or {}) if sightings else state
        return Sightings(replace(each, state=None) for each in sightings), after

    def _sightings(self, t: int) -> list[Sighting]:
        if not self.steps:
            return self._look(t)
        return step.value if (step := self.steps.at(t)) else []

    def _look(self, t: int, state: State | None = None) -> list[Sighting]:
        first, last = self.recording.positions(t - self._tore.tau, t)
        if first == last:
            return []
        found, sure = self.locator.everybody(volume := self.volume(t), self.most, state), self.locator.sure
        unsure = found and all(each.evidence <= sure for each in found)
        # Clutter can mislead the finder. The witnesses' own times are left out, or each would wait for the one before.
        if unsure and t % WITNESS_STEP and not self.steps:
            for time in _before(t, WITNESS_STEP, WITNESS_STEPS):
                if witnesses := self._surely_seen(time):
                    return self.locator.also_at(volume, found, [each.box for each in witnesses], self.most)
        return found

    def _surely_seen(self, t: int) -> list[_Glimpse]:
        return [each for each in self._glimpse(t) if each.evidence > self.locator.sure]

    def _glimpse(self, t: int) -> list[_Glimpse]:
        if self.steps and self.steps.previewing:
            return _Glimpse.of(self._sightings(t))
        return self._glimpses.get(self._latest(t), lambda time: _Glimpse.of(self._sightings(time)))

    def _believed(self, t: int) -> list[_Glimpse]:
        """Weak evidence counts only where a person was surely seen a moment ago, and has not been found elsewhere."""
        sure = self.locator.sure
        now = [each for each in self._glimpse(t) if each.evidence > min(sure, self.locator.plausible)]
        believed = [each.evidence > sure for each in now]
        times = [*_before(t, WITNESS_STEP, WITNESS_STEPS)]
        if any(sure / 2 < each.evidence <= sure for each in now):  # or a newcomer flickers until the next such time
            times += _before(t, LOOK_BACK_STEP, LOOK_BACK_STEPS)
        for time in times:
            if all(believed):
                break
            witnesses = self._surely_seen(time)
            nearest = [min(map(each.distance, witnesses), default=math.inf) for each in now]
            for index in sorted(range(len(now)), key=lambda index: (not believed[index], nearest[index])):
                distances = [now[index].distance(each) for each in witnesses]
                if distances and min(distances) < (_MOVED if believed[index] else _NEAR):
                    believed[index] = True
                    del witnesses[int(np.argmin(distances))]
        return list(compress(now, believed))

    def _numbered(self, t: int, believed: list[_Glimpse], joints: Iterable[np.ndarray]) -> dict[int, np.ndarray]:
        return dict(zip(self.identities.numbers(t, [each.joints for each in believed]), joints, strict=True))

    def _hold(self, t: int, person: _Glimpse) -> tuple[np.ndarray, np.ndarray]:
        """Doubtful joints take their latest confident place on a fixed grid, so seeking and playing agree."""
        joints = person.joints.copy()
        doubtful = joints[:, 2] < CONFIDENT
        missing = doubtful.copy()
        for time in _before(t, LOOK_BACK_STEP, LOOK_BACK_STEPS):
            if not missing.any():
                break
            earlier = min(self._believed(self._latest(time)), key=person.distance, default=None)
            if earlier and person.distance(earlier) < _SAME:
                known = missing & (earlier.joints[:, 2] >= CONFIDENT)
                joints[known, :2] = earlier.joints[known, :2]
                missing &= ~known
        return joints, doubtful & ~missing


def as_tracks(moments: list[dict[int, np.ndarray]]) -> dict[int, np.ndarray]:
    """Each person's joints (T×13×3) over moments, with nobody where they are not seen."""
    numbers = dict.fromkeys(number for people in moments for number in people)
    return {number: np.array([people.get(number, nobody()) for people in moments]) for number in numbers}


def _trail_times(t: int, duration: int) -> np.ndarray:
    t = check_time(t)
    return np.array([*range(-((check_time(duration) - t) // GRID) * GRID, t, GRID), t])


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
