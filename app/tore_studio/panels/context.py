"""What a panel may ask for while it works out its content."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tore_core.recording.recording import Recording
from tore_core.units import format_clock
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels.toolbox import Toolbox

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

Value = TypeVar("Value")


@dataclass(frozen=True)
class Source:
    """One of the workspace's inputs, as far as it has been read."""

    recording: Recording
    origin: int  # the time on its own clock that the workspace calls 0
    stream: "Stream | None" = None  # where a recording that grows comes from

    @property
    def live(self) -> bool:
        return self.stream is not None

    @property
    def cut(self) -> bool:
        """Whether a stream's oldest events have been dropped."""
        return getattr(self.recording, "dropped", 0) > 0


class Background(Protocol):
    def latest(self, slot: Hashable, version: Hashable, t: int, work: Callable[[int], Any]) -> tuple[Any, int, bool]:
        """Ask for `work(t)`. Returns the slot's newest result, its time, and whether it is the one asked for."""


@dataclass
class Context:
    workspace: Workspace
    sources: Sequence[Source]
    panel: Panel
    toolbox: Toolbox
    background: Background | None  # None: wait for exact values, as exports do
    share: Callable[[Hashable, Callable[[], Any]], Any]  # works a value out once for all the panels of a frame
    caveats: list[str] = field(default_factory=list)  # why the content is not, or not yet, exact
    settled: bool = True  # asking again would give the same
    model_seconds: float = 0.0  # spent on another thread

    @property
    def values(self) -> dict[str, Any]:
        return self.panel.values

    @property
    def exact(self) -> bool:
        return self.background is None

    @property
    def source(self) -> Source:
        return self.sources[self.panel.input]

    @property
    def t(self) -> int:
        return self.time_of(self.panel.input)

    def time_of(self, input: int) -> int:
        """The workspace's time on one recording's own clock."""
        return self.sources[input].origin + self.workspace.time + self.workspace.inputs[input].offset + self.panel.shift

    def recording(self, history: int, input: int | None = None) -> Recording:
        """The panel's events, raw or denoised, of which it is going to read the last `history` µs."""
        input = self.panel.input if input is None else input
        source, t = self.sources[input], self.time_of(input)
        if source.cut and t - history < source.recording.start:
            self.caveat("history cut short")
        if not (source.live or source.recording.complete):
            self.caveat("partial: still loading")
            return source.recording
        if not self.panel.denoised:
            return source.recording
        denoiser = self.toolbox.denoiser(source.recording, self.workspace, self.panel)
        denoised = self.toolbox.denoised(denoiser, self.workspace.denoising.threshold, t - history, t, self.exact)
        if source.cut and t - history - denoiser.history < source.recording.start:
            self.caveat("history cut short")
        if not denoised.is_exact(t - history, t) or (source.live and t > source.recording.end - denoiser.lag):
            self.caveat("partial: still denoising", settled=False)
        return denoised

    def slowly(self, slot: Hashable, version: Hashable, work: Callable[[int], Value]) -> Value | None:
        """A model's result. In the window it is the latest there is, or None, until it catches up."""
        if self.background is None:
            return self.share((slot, version, self.t), lambda: work(self.t))
        panel, recording = self.panel, self.source.recording
        # Never another file's result, which might not even be the same size.
        whose = recording.source.name, self.source.origin, recording.width, recording.height
        slot = slot, whose, panel.input, panel.shift, panel.denoised and self.workspace.denoising_of(panel).method
        timed, t, current = self.background.latest(slot, version, self.t, partial(_timed, work))
        value, seconds = timed or (None, 0.0)
        self.model_seconds += seconds
        if not current and self.source.live and value is not None and t == self.t:
            self.settled = False  # only the snapshot is newer
        elif not current:
            behind = f"model at {format_clock(t - self.t + self.workspace.time)}"
            self.caveat("running the model" if value is None or t == self.t else behind, settled=False)
        return value

    def caveat(self, words: str, settled: bool = True) -> None:
        # One model's time will do.
        if not any(each.split(" at ")[0] == words.split(" at ")[0] for each in self.caveats):
            self.caveats.append(words)
        self.settled &= settled


def _timed(work: Callable[[int], Value], t: int) -> tuple[Value, float]:
    began = time.perf_counter()
    return work(t), time.perf_counter() - began
