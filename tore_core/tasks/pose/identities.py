"""Gives each person a number that stays with them, and is the same however a time is reached.

Numbers that lasted for ever would make a seek run the model over all that came before. So people are followed on a
fixed grid from the start of a *stretch*, and numbered afresh in the next.
"""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from tore_core.inference.answers import Answers
from tore_core.inference.runner import check_model_runs
from tore_core.inference.skeleton import HIPS, SHOULDERS, box_around
from tore_core.recording.recording import Recording

STEP = 160_000  # µs
_TURN_SECONDS = 0.15
_COASTING, _REMEMBERED, _RESTING = 1.5, 3.0, 30.0  # seconds for which somebody unseen goes on, is expected, or may rest
_AT_REST = 0.25  # sides of their box a second
_STOPPED = 0.45  # the added cost of having stopped rather than gone on
_HIDING = 0.22  # sides: somebody this near to another may be taken for them


class _Track(NamedTuple):
    number: int
    t: int  # when they were last seen
    place: complex  # of the trunk, in pixels
    side: float
    velocity: complex = 0j  # pixels a second
    sightings: int = 1

    def expected(self, t: int) -> complex:
        return self.place + self.velocity * min((t - self.t) / 1e6, _COASTING)

    def lasts(self, t: int) -> bool:
        """Somebody who stands still makes no events, so they are waited for much longer."""
        resting = self.sightings > 2 and abs(self.velocity) < _AT_REST * self.side
        return t - self.t <= 1e6 * (_RESTING if resting else _REMEMBERED)

    def cost(self, t: int, place: complex, side: float) -> float:
        """Below 1 if this may be them."""
        gone = min((t - self.t) / 1e6, _COASTING)
        room = self.side * (0.35 + gone * (0.35 if self.sightings > 1 else 1.5))
        moved = min(abs(place - self.expected(t)) / room, abs(place - self.place) / room + _STOPPED)
        return math.hypot(moved, math.log(side / self.side) / (0.6 + 0.2 * gone)) + 0.1 * gone

    def seen(self, t: int, place: complex, side: float, crowded: bool) -> "_Track":
        """In a crowd the joints may be partly another's, so the course and size are kept."""
        if crowded and self.sightings > 1:
            return self._replace(t=t, place=(place + self.expected(t)) / 2)
        seconds = (t - self.t) / 1e6
        share = max(1 / self.sightings, min(2.2 * seconds, 1))
        velocity = self.velocity + share * ((place - self.place) / seconds - self.velocity)
        return _Track(self.number, t, place, self.side + share * (side - self.side), velocity, self.sightings + 1)


class _Crowd(NamedTuple):
    tracks: tuple[_Track, ...] = ()
    numbered: int = 0

    def after(self, t: int, people: Sequence[np.ndarray]) -> tuple["_Crowd", list[int]]:
        """With the number of each of the `people`. Newcomers are numbered from left to right."""
        tracks = [track for track in self.tracks if track.lasts(t)]
        found = [(complex(*each[SHOULDERS + HIPS, :2].mean(0)), box_around(each[:, :2]).side) for each in people]
        costs = np.array([[track.cost(t, *each) for track in tracks] for each in found])
        known = dict(cheapest_pairs(costs.reshape(len(found), len(tracks)), 1))
        numbers, numbered, before = [0] * len(found), self.numbered, list(tracks)
        for index in sorted(range(len(found)), key=lambda index: found[index][0].real):
            place, side = found[index]
            if (own := known.get(index)) is None:
                tracks.append(_Track(numbered := numbered + 1, t, place, side))
            else:
                others = (each for n, each in enumerate(before) if n != own and t - each.t < 1e6 * _COASTING)
                crowded = any(each.sightings > 2 and abs(each.expected(t) - place) < _HIDING * side for each in others)
                tracks[own] = tracks[own].seen(t, place, side, crowded)
            numbers[index] = tracks[-1 if own is None else own].number
        return _Crowd(tuple(tracks), numbered), numbers


def cheapest_pairs(costs: np.ndarray, limit: float) -> list[tuple[int, int]]:
    """Rows and columns, each used at most once, where leaving a row out costs `limit`."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.fmin(costs, limit))
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if costs[row, column] < limit
    ]


class Identities:
    """`seen(t)` gives everybody's joints. An evaluator that cannot wait catches it up, as it does a model's `Steps`."""

    recurrent = True

    def __init__(self, recording: Recording, key: Hashable, stretch: int, seen: Callable[[int], list]) -> None:
        self.previewing = False  # `numbers` then goes by the latest known step, however far back that is
        self.seconds = 0.0  # that the last step took
        self._recording, self._seen, self._steps = recording, seen, -(-stretch // STEP)
        self._crowds = Answers(recording, ("identities", key, self._steps))

    def numbers(self, t: int, people: Sequence[np.ndarray]) -> list[int]:
        """Of the `people` who are seen at `t`."""
        if not people:
            return []
        crowd = self._known(t)[1] if self.previewing else self._run_to(t)[1]
        return crowd.after(t, people)[1]

    def began(self, t: int) -> int:
        """The time at which the stretch that holds `t` began."""
        return (self._first(t) - 1) * STEP + 1

    def catch_up(self, t: int) -> bool:
        """A short turn of the work that `numbers` needs. True once that is done."""
        return self._run_to(t, time.perf_counter() + _TURN_SECONDS)[0] * STEP >= t

    def progress(self, t: int) -> float:
        return (self._known(t)[0] - self._first(t)) / max(-(-t // STEP) - self._first(t), 1)

    def began_at_start(self, t: int) -> bool:
        """A stream's people were followed while their events were there, so only dropping `t` cuts them short."""
        return not self._recording.dropped or t > self._recording.start

    def _first(self, t: int) -> int:
        """The first step of the stretch."""
        origin = self._recording.origin // STEP + 1
        return origin + max(-(-t // STEP) - origin, 0) // self._steps * self._steps

    def _known(self, t: int) -> tuple[int, _Crowd]:
        """The next step to take on the way to `t`, and the crowd before it."""
        first = self._first(t)
        for step in range((min(t, self._recording.end + 10**7) - 1) // STEP, first - 1, -1):
            if (crowd := self._crowds.peek(step * STEP)) is not None:
                return step + 1, crowd
        return first, _Crowd()

    def _run_to(self, t: int, deadline: float = math.inf) -> tuple[int, _Crowd]:
        step, crowd = self._known(t)
        check_model_runs(t // STEP - step, "steps of following", "a shorter stretch")
        while step * STEP < t and (began := time.perf_counter()) < deadline:
            after = crowd.after(step * STEP, self._seen(step * STEP))[0]
            crowd = self._crowds.get(step * STEP, lambda _: after)  # noqa: B023
            step, self.seconds = step + 1, time.perf_counter() - began
        return step, crowd
