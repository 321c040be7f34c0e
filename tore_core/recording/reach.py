"""Which events a value at a time depends on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reach:
    back: int = 0  # µs before the time
    ahead: int = 0  # µs after it
    events: int = 0  # the latest so many, and `back` before the first of them

    def __add__(self, other: "Reach") -> "Reach":
        """Of one step that is built on another."""
        return Reach(min(self.back + other.back, EVERYTHING.back), self.ahead + other.ahead, self.events + other.events)


EVERYTHING = Reach(2**58)
