"""How the clocks of two recordings relate, and on what grounds."""

from dataclasses import dataclass
from typing import Literal

from tore_core.errors import ToreError
from tore_core.recording.recording import Recording
from tore_core.recording.streams import camera_streams
from tore_core.units import format_duration

Method = Literal["file", "overlap", "starts", "triggers", "rates", "hand"]
_GROUNDS: dict[Method, str] = {
    "file": "same file, one clock",
    "overlap": "times overlap, so assumed to share a clock",
    "starts": "started together",
    "triggers": "by triggers",
    "rates": "by event rates",
    "hand": "by hand",
}
_LONGEST_GAP = 60_000_000  # µs between two cameras of one file; past it each has a clock of its own


class AlignmentError(ToreError):
    """Nothing in the two recordings matches."""


class AmbiguousAlignmentError(AlignmentError):
    """They match at several offsets."""


@dataclass(frozen=True)
class Alignment:
    """`offset` is added to a time of the first recording to give the same moment in the other, in µs."""

    offset: int
    method: Method
    confidence: float | None = None  # from 0 to 1, if the offset was measured
    evidence: str = ""

    @property
    def assumed(self) -> bool:
        return self.method in ("overlap", "starts")

    def __str__(self) -> str:
        facts = [_GROUNDS[self.method]]
        facts += [f"offset {'+' * (self.offset > 0)}{format_duration(self.offset, 16)}"] if self.offset else []
        facts += [] if self.confidence is None else [f"confidence {self.confidence:.2f}"]
        return " · ".join(filter(None, [*facts, self.evidence]))


def default_alignment(first: Recording, other: Recording) -> Alignment:
    """Cameras of one file share its clock. Others are guessed to if their times overlap, and else to start together."""
    gap = max(other.start - first.end, first.start - other.end)
    if first.source.path and first.source.path == other.source.path:
        rig = {first.source.stream, other.source.stream} <= set(camera_streams(first.source))
        if gap < (_LONGEST_GAP if rig else 0):
            return Alignment(0, "file")
    return Alignment(0, "overlap") if gap < 0 else started_together(first, other)


def started_together(first: Recording, other: Recording) -> Alignment:
    return Alignment(other.origin - first.origin, "starts")
