"""Moves the time while playing, one step for each frame shown."""

import time
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from tore_core.analysis.overview import busiest_moment
from tore_core.filters.denoise.methods import METHODS
from tore_studio.document.workspace import Bookmark
from tore_studio.viewer.model import Studio
from tore_studio.viewer.playback import SPEEDS, Playback
from tore_studio.viewer.renderer import Renderer

_FRAME_SECONDS = 1 / 60
_SHORTEST_PLAY = 2_000_000  # µs that a whole recording takes to play at the speed it opens with


class Player(QObject):
    changed = Signal()

    def __init__(self, studio: Studio, renderer: Renderer) -> None:
        super().__init__(studio)
        self.studio, self.renderer = studio, renderer
        self.playback = Playback()
        self.step_length = 1_000
        self._ticked = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        renderer.delivered.connect(self._tick)
        studio.sources_changed.connect(self._follow)
        studio.grew.connect(self._follow)

    def play(self, direction: int) -> None:
        """1 forward, -1 in reverse, 0 to pause."""
        (first, last), now = self.studio.marked, self.studio.workspace.time
        if direction and now == (last if direction > 0 else first):
            self.studio.seek(first if direction > 0 else last)
        self._ticked = time.perf_counter()
        self.set(direction=direction, live=False)
        self._tick()

    def toggle(self, direction: int = 0) -> None:
        """Pause if it is playing that way (or, for 0, at all); otherwise play."""
        moving = self.playback.direction or self.playback.live
        self.play(0 if moving and direction in (0, moving) else direction or 1)

    def set(self, **fields: float) -> None:
        self.playback = replace(self.playback, **fields)  # type: ignore[arg-type]
        self.changed.emit()

    def go_live(self) -> None:
        if any(source.live for source in self.studio.sources):
            self.set(direction=0, live=True)
            self._follow()

    def go(self, time: int) -> None:
        """Pause at a time."""
        self.play(0)
        self.studio.seek(time)

    def step(self, steps: int) -> None:
        self.go(self.studio.workspace.time + steps * self.step_length)

    def step_frame(self, direction: int) -> None:
        """To the camera's next or previous frame."""
        studio = self.studio
        if studio.sources:
            self._to_neighbour(
                direction, (studio.sources[studio.input].recording.frames.t - studio.zero(studio.input)).tolist()
            )

    def step_bookmark(self, direction: int) -> None:
        self._to_neighbour(direction, [bookmark.time for bookmark in self.studio.workspace.bookmarks])

    def go_to_busiest(self) -> None:
        studio = self.studio
        if studio.sources:
            recording, zero = studio.sources[studio.input].recording, studio.zero(studio.input)
            studio.analysis.submit("busiest", lambda: busiest_moment(recording) - zero, self.go)

    def change_speed(self, notches: int) -> None:
        self.set(speed=SPEEDS[min(max(SPEEDS.index(self.playback.speed) + notches, 0), len(SPEEDS) - 1)])

    def suit(self, length: int) -> None:
        """Pause, at a speed at which a recording of this length can be followed."""
        fitting = [speed for speed in SPEEDS if speed <= min(1, length / _SHORTEST_PLAY)]
        self.step_length = 1_000 if length > 100_000 else 100
        self.set(direction=0, live=False, speed=max(fitting, default=SPEEDS[0]))

    def mark(self, which: str, time: int | None = None) -> None:
        """Set `mark_in` or `mark_out`. The other goes if it would be on the wrong side."""
        workspace = self.studio.workspace
        marks = {
            "mark_in": workspace.mark_in,
            "mark_out": workspace.mark_out,
            which: workspace.time if time is None else time,
        }
        if marks["mark_in"] is not None and marks["mark_out"] is not None and marks["mark_in"] >= marks["mark_out"]:
            marks["mark_out" if which == "mark_in" else "mark_in"] = None
        self.studio.set(**marks)

    def toggle_bookmark(self) -> None:
        workspace = self.studio.workspace
        others = [bookmark for bookmark in workspace.bookmarks if bookmark.time != workspace.time]
        added = [Bookmark(workspace.time)] if len(others) == len(workspace.bookmarks) else []
        self.studio.set(bookmarks=tuple(sorted(others + added, key=lambda bookmark: bookmark.time)))

    def _to_neighbour(self, direction: int, times: list[int]) -> None:
        now = self.studio.workspace.time
        ahead = [time for time in times if (time - now) * direction > 0]
        if ahead:
            self.go(ahead[0] if direction > 0 else ahead[-1])

    def _follow(self) -> None:
        self.studio.seek(self.studio.span[1] - self._lag() if self.playback.live else self.studio.workspace.time)

    def _lag(self) -> int:
        """A filter that looks ahead holds the live view back by as much. The networks do not, and are slow to load."""
        studio, workspace = self.studio, self.studio.workspace
        return max(
            (
                studio.toolbox.denoiser(studio.sources[panel.input].recording, workspace, panel).lag
                for panel in workspace.panels
                if panel.uses_scores and not METHODS[workspace.denoising_of(panel).method].learned
            ),
            default=0,
        )

    def _tick(self) -> None:
        if not self.playback.direction or not self.renderer.worker.idle:
            return
        elapsed = time.perf_counter() - self._ticked
        if elapsed < _FRAME_SECONDS - 0.001:
            self._timer.start(round((_FRAME_SECONDS - elapsed) * 1000))
            return
        self._ticked += elapsed
        self.studio.seek(self.playback.advance(self.studio.workspace.time, elapsed, *self.studio.marked))
        self.renderer.request_now()  # before the last frame is painted, so that the two overlap
        if not self.playback.direction:
            self.changed.emit()
