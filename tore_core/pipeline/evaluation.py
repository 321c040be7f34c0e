"""A value, with how far it can be trusted."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple


class Status(Enum):
    """From the best to the worst."""

    EXACT = 0
    PROVISIONAL = 1  # events that are yet to come may change it
    PARTIAL = 2  # made from only some of what it depends on
    LAGGING = 3  # it is for another time or other parameters, or there is none yet


class Caveat(NamedTuple):
    status: Status
    words: str


LOADING = Caveat(Status.PARTIAL, "partial: still loading")
FILTERING = Caveat(Status.PARTIAL, "partial: still denoising")
CUT_SHORT = Caveat(Status.PARTIAL, "history cut short")
PROVISIONAL = Caveat(Status.PROVISIONAL, "provisional")
RUNNING = Caveat(Status.LAGGING, "running the model")
REWRITTEN = Caveat(Status.LAGGING, "waiting for the model's new file")


def catching_up(done: float) -> Caveat:
    """Of a recurrent model that has taken this share of the steps to its time."""
    return Caveat(Status.PARTIAL, f"preview: catching up, {int(100 * done)}%")


def measuring(done: float) -> Caveat:
    return Caveat(Status.PARTIAL, f"partial: measuring, {int(100 * done)}%")


@dataclass(frozen=True)
class Evaluation:
    """Two are equal if they hold the same value: one node's, for one time."""

    node: Any
    t: int
    value: Any = field(default=None, compare=False)
    caveats: tuple[Caveat, ...] = field(default=(), compare=False)
    seconds: float = field(default=0.0, compare=False)  # that the value took
    unfinished: bool = field(default=False, compare=False)  # asking again brings the exact value nearer
    done: float = 1.0  # the share of the events that a value has taken in, if it is worked out in turns

    @property
    def status(self) -> Status:
        return Status(max((caveat.status.value for caveat in self.caveats), default=0))
