"""The playback clock."""

from dataclasses import dataclass

SPEEDS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
PACES = (1, 2, 5, 10, 20, 30, 60)  # steps a second, when playing by events


@dataclass
class Playback:
    direction: int = 0  # 1 forward, -1 in reverse, 0 paused
    speed: float = 1.0
    pace: int = 30
    loop: bool = True
    live: bool = False  # the time follows a stream's newest event
    _remainder: float = 0.0  # at the slowest speeds a frame lasts less than a microsecond

    def advance(self, time: int, seconds: float, first: int, last: int) -> int:
        """The time after playing for `seconds` within `[first, last]`. Without a loop it pauses at the end."""
        step, self._remainder = divmod(seconds * 1e6 * self.speed + self._remainder, 1)
        if not first <= time <= last:
            return first if self.direction > 0 else last
        time += self.direction * int(step)
        if first <= time <= last:
            return time
        if self.loop:
            return first + (time - first) % max(last - first, 1)
        self.direction = 0
        return min(max(time, first), last)

    def step_to(self, time: int, wanted: int, first: int, last: int) -> int:
        """The same for a step from `time` to `wanted`. The end is shown before a loop begins again."""
        begin, end = (first, last) if self.direction > 0 else (last, first)
        if not first <= time <= last or (time == end and self.loop):
            return begin
        reached = end if wanted == time else min(max(wanted, first), last)  # there may be no more events
        if reached == end and not self.loop:
            self.direction = 0
        return reached
