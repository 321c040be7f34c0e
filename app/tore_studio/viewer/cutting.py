"""The range and the region of a recording's export, as they are typed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.parameters import Duration, Integer
from tore_core.recording.recording import MAX_SIDE, Recording
from tore_core.units import format_duration, parse_time
from tore_studio.document.workspace import Box

_PICTURED_EVENTS = 300_000


class Moment(Duration):
    """On the timeline. A bare number is in seconds, as in the time field there."""

    def parse(self, text: str) -> int:
        return self.check(parse_time(text, "s"))


RANGE = (
    Moment("start", "From", 0, "On the timeline, as in 1.5 s or 300ms. The in mark sets it.", -(2**61), 2**61),
    Moment("end", "To", 0, "Events at this very time are left out. The out mark sets it.", -(2**61), 2**61),
)
REGION = (
    Integer("left", "Left", 0, "The first column to keep, from 0.", 0, MAX_SIDE),
    Integer("top", "Top", 0, "The first row to keep, from 0.", 0, MAX_SIDE),
    Integer("width", "Width", 1, "How many columns to keep.", 1, MAX_SIDE),
    Integer("height", "Height", 1, "How many rows to keep.", 1, MAX_SIDE),
)


@dataclass(frozen=True)
class Cutting:
    """Times are the workspace's, and pixels are those after the panel's filters."""

    recording: Recording  # with no slow filter
    zero: int  # the workspace's time 0 on its clock
    playhead: int
    span: tuple[int, int]
    marks: tuple[int | None, int | None]

    @property
    def size(self) -> tuple[int, int]:
        return self.recording.width, self.recording.height

    def range_values(self, span: tuple[int, int] | None = None) -> dict[str, int]:
        return {each.name: value for each, value in zip(RANGE, span or self.span, strict=True)}

    def region_values(self, box: Box | None = None) -> dict[str, int]:
        return {each.name: value for each, value in zip(REGION, box or (0, 0, *self.size), strict=True)}

    def range(self, values: Mapping[str, Any]) -> tuple[int | None, int | None]:
        """None for an end that is left open, which keeps the frames beyond the events too."""
        start, end = values["start"], values["end"]
        if start >= self.span[1]:
            raise ParameterError(f"From is past the end, which is at {format_duration(self.span[1])}.")
        if end <= start:
            raise ParameterError("To must come after From.")
        opened = start == self.span[0] != self.marks[0], end == self.span[1] != self.marks[1]
        return None if opened[0] else start, None if opened[1] else end

    def region(self, values: Mapping[str, Any]) -> Box | None:
        """None for the whole picture. What reaches past an edge ends there, so the corner can be typed first."""
        left, top, width, height = (values[each.name] for each in REGION)
        if left >= self.size[0] or top >= self.size[1]:
            raise ParameterError("The region lies outside the picture, which has {}×{} pixels.".format(*self.size))
        box = left, top, min(width, self.size[0] - left), min(height, self.size[1] - top)
        return None if box == (0, 0, *self.size) else box

    def in_words(self, values: Mapping[str, Any]) -> str:
        box, length = self.region(values), min(values["end"], self.span[1]) - max(values["start"], self.span[0])
        whole = "all " * (length == self.span[1] - self.span[0])
        pixels = "{2}×{3} pixels at ({0}, {1})".format(*box) if box else "all {}×{} pixels".format(*self.size)
        return f"Writes {whole}{format_duration(max(length, 0), 6)} of {pixels}"

    def picture(self, values: Mapping[str, Any]) -> np.ndarray:
        """From 0 to 1: where the events lie that are in the range and nearest to the playhead."""
        (width, height), recording = self.size, self.recording
        first, last = recording.positions(self.zero + values["start"], self.zero + values["end"])
        count = min(_PICTURED_EVENTS, max(width * height // 2, 2000))
        first = max(first, min(recording.position(self.zero + self.playhead), last) - count)
        events = recording.run(first, min(first + count, last)).events
        counts = np.bincount(events.y.astype(np.intp) * width + events.x, minlength=width * height)
        white = np.percentile(counts[counts > 0], 90) if len(events) else 1
        return np.sqrt(np.minimum(counts / white, 1)).reshape(height, width)
