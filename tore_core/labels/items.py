"""The kinds of label, as frozen values. Times are on the recording's own clock, and places in the sensor's pixels."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from tore_core.inference.skeleton import JOINTS

Time = Annotated[int, Meta(gt=-(2**62), lt=2**62)]
Rectangle = tuple[float, float, float, float]  # left, top, width and height; the first pixel runs from 0 to 1
Point = tuple[float, float]  # a pixel's centre has whole coordinates, as in a pose

FARTHEST = 1e6  # pixels
LEFT_OUT = "left out"  # the class of a segment that nothing is learnt from


class Item(Struct, frozen=True, dict=True, omit_defaults=True, forbid_unknown_fields=True, tag_field="kind"):
    @property
    def span(self) -> tuple[int, int]:
        """Its first and last time."""
        raise NotImplementedError


class Bookmark(Item, tag="bookmark", frozen=True):
    t: Time
    name: str = ""

    @property
    def span(self) -> tuple[int, int]:
        return self.t, self.t


class Segment(Item, tag="segment", frozen=True):
    """`[start, end)`. `name` is its class."""

    start: Time
    end: Time
    name: str = ""

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise ValueError("A segment must end after it starts")

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def left_out(self) -> bool:
        return self.name.casefold() == LEFT_OUT


class Key(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    box: Rectangle
    leaves: bool = False  # the object is out of view from here until the next key
    score: float = 1.0  # a data set's confidence in it

    def __post_init__(self) -> None:
        left, top, width, height = self.box
        if not (abs(left) + abs(top) + width + height < FARTHEST and width > 0 and height > 0):
            raise ValueError("A box needs a place, and a width and a height above 0")


class Track(Item, tag="box", frozen=True):
    """One object's box. It is there from its first key to its last, and moves in straight lines between them."""

    keys: dict[Time, Key]
    name: str = ""  # its class
    identity: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    held: bool = False  # it is also there before its first key and after its last

    def __post_init__(self) -> None:
        if not self.keys:
            raise ValueError("A box needs at least one key")

    @cached_property
    def times(self) -> list[int]:
        return sorted(self.keys)

    @property
    def span(self) -> tuple[int, int]:
        return self.times[0], self.times[-1]

    def at(self, t: int) -> Key | None:
        if t in self.keys:
            return self.keys[t]
        index = bisect_left(self.times, t)
        before, after = self.times[max(index - 1, 0)], self.times[min(index, len(self.times) - 1)]
        first, second = self.keys[before], self.keys[after]
        if first.leaves and before < t:
            return None
        if before == after:
            return Key(first.box, score=first.score) if self.held else None
        share = (t - before) / (after - before)
        left, top, width, height = (a + share * (b - a) for a, b in zip(first.box, second.box, strict=True))
        return Key((left, top, width, height), score=min(first.score, second.score))

    def nearest(self, t: int) -> int:
        """The time of the nearest key."""
        index = bisect_left(self.times, t)
        return min(self.times[max(index - 1, 0) : index + 1], key=lambda time: abs(time - t))

    def keyed(self, t: int, box: Rectangle) -> "Track":
        return replace(self, keys=self.keys | {t: Key(box, t in self.keys and self.keys[t].leaves)})

    def unkeyed(self, t: int) -> "Track | None":
        keys = {time: key for time, key in self.keys.items() if time != t}
        return replace(self, keys=keys) if keys else None


class Joints(Item, tag="joints", frozen=True):
    """One person at one time: the pose that was `found`, by a model or in a file, and what was `corrected` in it."""

    t: Time
    corrected: dict[str, Point | None]  # by the joint's name; None for one that cannot be seen
    found: dict[str, Point] = {}

    def __post_init__(self) -> None:
        for name, point in (*self.found.items(), *self.corrected.items()):
            if name not in JOINTS:
                raise ValueError(f"There is no joint {name!r}, only {', '.join(JOINTS)}")
            if point is not None and not math.hypot(*point) < FARTHEST:
                raise ValueError("A joint needs a place")

    @property
    def span(self) -> tuple[int, int]:
        return self.t, self.t


Label = Bookmark | Segment | Track | Joints
Changes = dict[str, Label | None]  # by id; None removes one


def in_natural_order(names: Iterable[str]) -> list[str]:
    """Each once, with 2 before 10."""
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda match: match[0].zfill(12), name), name))
