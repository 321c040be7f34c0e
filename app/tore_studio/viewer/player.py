"""Moves the time while playing, one step for each frame shown."""

import time
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from tore_core.analysis.overview import busiest_moment
from tore_core.errors import ToreError
from tore_core.export.moments import STEP, EventStep, Step
from tore_studio.viewer.labelling.editor import LabelEditor
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer
from tore_studio.viewer.timeline.event_stepper import EventStepper
from tore_studio.viewer.timeline.playback import PACES, SPEEDS, Playback

_FRAME_SECONDS = 1 / 60
_SHORTEST_PLAY = 2_000_000  # µs that a whole recording takes to play at the speed it opens with


class Player(QObject):
    changed = Signal()

    def __init__(self, viewer: ViewerModel, renderer: Renderer) -> None:
        super().__init__(viewer)
        self.viewer, self.renderer = viewer, renderer
        self.playback = Playback()
        self._usual_step = 1_000  # µs, until one is chosen
        self._stepper = EventStepper(viewer, self._stepped)
        self._ticked = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        renderer.delivered.connect(self._tick)
        viewer.sources_changed.connect(self._follow)
        viewer.grew.connect(self._follow)

    def play(self, direction: int) -> None:
        """1 forward, -1 in reverse, 0 to pause."""
        (first, last), now = self.viewer.marked, self.viewer.workspace.time
        if direction and now == (last if direction > 0 else first):
            self.viewer.seek(first if direction > 0 else last)
        self._ticked = time.perf_counter()
        self._stepper.cancel()
        self.set(direction=direction, live=False)
        self._tick()

    def toggle(self, direction: int = 0) -> None:
        """Pause if it is playing that way (or, for 0, at all); otherwise play."""
        moving = self.playback.direction or self.playback.live
        self.play(0 if moving and direction in (0, moving) else direction or 1)

    def set(self, **fields: float) -> None:
        self.playback = replace(self.playback, **fields)  # type: ignore[arg-type]
        self.renderer.set_playing(bool(self.playback.direction or self.playback.live))
        self.changed.emit()

    def go_live(self) -> None:
        if any(source.stream for source in self.viewer.sources.values()):
            self._stepper.cancel()
            self.set(direction=0, live=True)
            self._follow()

    def go(self, time: int) -> None:
        """Pause at a time."""
        self.play(0)
        self.viewer.seek(time)

    def go_to_end(self) -> None:
        self.go(self.viewer.span[1])
        self.go_live()

    @property
    def step_size(self) -> Step:
        return STEP.check(self.viewer.workspace.step or self._usual_step)

    @property
    def step_events(self) -> EventStep | None:
        """It steps and plays by these, in place of time."""
        return step if isinstance(step := self.step_size, EventStep) else None

    @property
    def step_length(self) -> int:
        """For what moves only by time."""
        return self._usual_step if isinstance(step := self.step_size, EventStep) else step

    def set_step(self, step: Step | str) -> None:
        if (step := STEP.check(step)) != self.step_size:
            self.viewer.set(step=STEP.format(step))
            self.changed.emit()

    def step(self, steps: int) -> None:
        if self.step_events is None:
            self.go(self.viewer.workspace.time + steps * self.step_length)
            return
        if self.playback.direction or self.playback.live:
            self.play(0)
        self._stepper.step(steps * self.step_events.count)

    def step_frame(self, direction: int) -> None:
        """To the camera's next or previous frame."""
        viewer = self.viewer
        if viewer.sources:
            with suppress(ToreError):  # the panels say why frames cannot be attached
                self._to_neighbour(direction, (viewer.context().framed.frames.t - viewer.context().zero).tolist())

    def step_bookmark(self, direction: int) -> None:
        self._to_neighbour(direction, LabelEditor(self.viewer).bookmark_times())

    def step_key(self, direction: int) -> None:
        self._to_neighbour(direction, LabelEditor(self.viewer).key_times())

    def go_to_busiest(self) -> None:
        viewer = self.viewer
        if viewer.sources:
            recording, zero = viewer.source.recording, viewer.context().zero
            viewer.analysis.submit("busiest", lambda: busiest_moment(recording) - zero, self.go)

    def change_speed(self, notches: int) -> None:
        name = "pace" if self.step_events else "speed"
        choices: tuple[float, ...] = PACES if self.step_events else SPEEDS
        place = choices.index(getattr(self.playback, name)) + notches
        self.set(**{name: choices[min(max(place, 0), len(choices) - 1)]})

    def suit(self, length: int) -> None:
        """Pause, at a speed at which a recording of this length can be followed."""
        fitting = [speed for speed in SPEEDS if speed <= min(1, length / _SHORTEST_PLAY)]
        self._stepper.cancel()
        self._usual_step = 1_000 if length > 100_000 else 100
        self.set(direction=0, live=False, speed=max(fitting, default=SPEEDS[0]))

    def mark(self, which: str, time: int | None = None) -> None:
        """Set `mark_in` or `mark_out`. The other goes if it would be on the wrong side."""
        workspace = self.viewer.workspace
        marks = {
            "mark_in": workspace.mark_in,
            "mark_out": workspace.mark_out,
            which: workspace.time if time is None else time,
        }
        if marks["mark_in"] is not None and marks["mark_out"] is not None and marks["mark_in"] >= marks["mark_out"]:
            marks["mark_out" if which == "mark_in" else "mark_in"] = None
        self.viewer.set(**marks)

    def mark_range(self, one: int, other: int) -> None:
        if one != other:
            self.viewer.set(mark_in=min(one, other), mark_out=max(one, other))

    def toggle_bookmark(self) -> None:
        self.viewer.attempt(LabelEditor(self.viewer).toggle_bookmark)

    def _to_neighbour(self, direction: int, times: list[int]) -> None:
        now = self.viewer.workspace.time
        ahead = [time for time in times if (time - now) * direction > 0]
        if ahead:
            self.go(ahead[0] if direction > 0 else ahead[-1])

    def _follow(self) -> None:
        """A filter that looks ahead holds the live view back by as much."""
        newest = self.viewer.span[1] - max(frame.look_ahead for frame in self.renderer.frames)
        self.viewer.seek(newest if self.playback.live else self.viewer.workspace.time)

    def _tick(self) -> None:
        if not self.playback.direction or not self.renderer.ready or self._stepper.busy:
            return
        elapsed, due = (
            time.perf_counter() - self._ticked,
            1 / self.playback.pace if self.step_events else _FRAME_SECONDS,
        )
        if elapsed < due - 0.001:
            self._timer.start(round((due - elapsed) * 1000))
            return
        self._ticked += elapsed
        if self.step_events:  # no step is skipped, however slow the panels are
            self._stepper.step(self.playback.direction * self.step_events.count)
        else:
            self._play_to(self.playback.advance(self.viewer.workspace.time, elapsed, *self.viewer.marked))

    def _stepped(self, found: int | ToreError | None) -> None:
        if found is None:
            self._tick()
        elif isinstance(found, ToreError):
            self.play(0)
            self.viewer.refused.emit(str(found))
        elif self.playback.direction:
            self._play_to(self.playback.step_to(self.viewer.workspace.time, found, *self.viewer.marked))
        else:
            self.viewer.seek(found)

    def _play_to(self, time: int) -> None:
        self.viewer.seek(time)
        self.renderer.request_now()  # before the last frame is painted, so that the two overlap
        if not self.playback.direction:
            self.changed.emit()
