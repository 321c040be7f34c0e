"""The lane with a row for each of several recordings: its span and rate, and how its clock is aligned and why."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QMenu

from tore_core.export.measurements import Rows
from tore_core.recording.streams import full_name
from tore_core.units import format_count
from tore_studio.document.workspace import Input
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.clocks import Aligner, alignment_of
from tore_studio.viewer.job import Job
from tore_studio.viewer.timeline import curves
from tore_studio.viewer.timeline.curves import EventRates, Stretch
from tore_studio.viewer.timeline.sampler import Steps
from tore_studio.window.controls.plots import faded, round_up
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import DRAG_START, LABEL_WIDTH, LINE, Drag, Lane, Words

_HELP = "Drag it to move it in time, with Shift ten times more finely. Click its name for other ways to align it."

Command = tuple[str, str, Callable[[], object]]  # words, keys and what it does


class Recordings(Lane):
    name, title = "recordings", "Recordings"
    help = "Each open recording's events per second before denoising, its triggers, and how its clock is aligned."
    found: dict[int, EventRates] | None  # on each recording's own clock, so that they move with a drag

    @cached_property
    def aligner(self) -> Aligner:
        return Aligner(self.viewer)

    def commands(self, id: int | None = None) -> list[Command]:
        """For one recording, or for all."""
        aligner = self.aligner
        ways: list[Command] = [
            ("By triggers, or else event rates", "A", partial(aligner.measure, "auto", id)),
            ("By &triggers", "", partial(aligner.measure, "triggers", id)),
            ("By the nearest trigger pulse", "", partial(aligner.measure, "triggers", id, True)),
            ("By event &rates", "", partial(aligner.measure, "rates", id)),
            ("&Start together", "", partial(aligner.start_together, id)),
            ("As when &opened", "", partial(aligner.reset, id)),
        ]
        return ways + [
            ("The selected recording a step earlier", "Alt+Left", partial(self._nudge, -1)),
            ("The selected recording a step later", "Alt+Right", partial(self._nudge, 1)),
        ] * (id is None)

    def words(self, input: Input) -> str:
        workspace, sources = self.viewer.workspace, self.viewer.sources
        name = full_name(sources[input.id].recording.source)
        if input.id == workspace.inputs[0].id:
            return f"The clock that the others follow · {name}"
        grounds = str(alignment_of(workspace, sources, input.id))
        return f"{grounds[0].upper()}{grounds[1:]} · {name}"

    def bar(self, input: Input) -> QRectF:
        source, (top, height) = self.viewer.sources[input.id], self._row(input)
        left, right = self.x_of(np.array([source.recording.start, source.recording.end]) - source.zero(input))
        words = LINE * (height >= LINE + 8)
        return QRectF(left, top + words, max(right - left, 2), height - words - 1)

    def available(self, context: PanelContext) -> bool:
        return len(context.sources) > 1

    def usual_height(self) -> int:
        return 28 * len(self._inputs) + 1

    def measure(self, stretch: Stretch) -> "partial[Steps]":
        return partial(curves.recording_rates, stretch.of_each_recording())

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows]:
        return partial(curves.recording_rows, stretch.of_each_recording(), self.player.step_size)

    def depends_on(self) -> object:
        return self._inputs, self.viewer.input.id

    def draw_label(self, painter: QPainter) -> None:
        viewer, theme = self.viewer, self.viewer.theme
        for input in self._inputs:
            (top, height), name = self._row(input), viewer.workspace.name_of(input)
            colour = theme.text if input.id == viewer.input.id else theme.muted
            words = [(colour, f"{self._fitted(name[0].upper() + name[1:] if not input.name else name, 72)} ▾")]
            self.write(painter, QPointF(7, top + (height - LINE) // 2), words, False)

    def draw(self, painter: QPainter) -> None:
        viewer, theme = self.viewer, self.viewer.theme
        for number, input in enumerate(self._inputs):
            self._draw_bar(painter, input)
            assumed = number and alignment_of(viewer.workspace, viewer.sources, input.id).assumed
            if (top := self._row(input)[0]) < self.bar(input).top():
                text = self._fitted(self.words(input), int(self.plot.width()) - 6)
                words = [(theme.warning if assumed else theme.muted, text)]
                self.write(painter, QPointF(LABEL_WIDTH + 6, top), words, False)

    def values_at(self, time: float) -> Words:
        viewer, words = self.viewer, list[tuple[str, str]]()
        for input in self._inputs:
            if (found := (self.found or {}).get(input.id)) is not None:
                rates = found.rates
                bin = rates.edges.searchsorted(time + viewer.sources[input.id].zero(input), "right") - 1
                rate = format_count(rates.per_second[:, bin].sum() if 0 <= bin < len(rates.edges) - 1 else 0)
                words += [
                    (viewer.theme.muted, viewer.workspace.name_of(input)),
                    (viewer.theme.text, f"{'≈ ' * (not found.exact)}{rate}/s"),
                ]
        return words

    def help_at(self, point: QPointF) -> str:
        return f"{self.words(self._input_at(point))}. {_HELP * self._movable(point)}"

    def cursor_at(self, point: QPointF) -> Qt.CursorShape | None:
        return Qt.CursorShape.SizeHorCursor if self._movable(point) else None

    def press(self, event: QMouseEvent) -> Drag | None:
        if not self._movable(event.position()):
            return None
        id, last_x, moving, owed = self._input_at(event.position()).id, event.position().x(), False, 0.0

        def move(event: QMouseEvent) -> None:
            nonlocal last_x, moving, owed
            x = event.position().x()
            if id in self.viewer.sources and (moving or abs(x - last_x) >= DRAG_START):
                self.range.hold(True)
                fine = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
                wanted = owed + (self.time_at(x) - self.time_at(last_x)) / (10 if fine else 1)
                last_x, moving, owed = x, True, wanted - round(wanted)
                self.aligner.move(id, round(wanted))

        def release(_: QMouseEvent) -> None:
            self.range.hold(False)
            self.viewer.seek(self.viewer.workspace.time)

        return Drag(move, release)

    def fill_menu(self, menu: QMenu, point: QPointF) -> None:
        heading = "Align this to the first" if self._movable(point) else "Align the others to this"
        menu.addAction(heading).setEnabled(False)
        for words, _, act in self.commands(self._input_at(point).id):
            menu.addAction(words, partial(self.viewer.attempt, act))

    @property
    def _inputs(self) -> tuple[Input, ...]:
        return self.viewer.workspace.inputs

    def _draw_bar(self, painter: QPainter, input: Input) -> None:
        source, theme, bar = self.viewer.sources[input.id], self.viewer.theme, self.bar(input)
        zero, (first, last) = source.zero(input), self.range.visible
        painter.fillRect(bar.intersected(self.plot), faded(theme.muted, 45))
        if (found := (self.found or {}).get(input.id)) is not None:
            edges, rate = self.x_of(found.rates.edges - zero), found.rates.per_second.sum(0)
            y = bar.bottom() - bar.height() * rate / max(rate.max(), 1)
            strokes.bars(painter, edges[:-1], edges[1:], bar.bottom(), y, faded(theme.muted, 190))
        edges = source.recording.triggers.between(zero + first, zero + last).t
        nth = round_up(len(edges) * strokes.TICK_SPACING / self.plot.width())  # or they would be one solid bar
        x = self.x_of(edges[::nth] - zero).round()
        strokes.bars(painter, x, x, bar.top(), bar.top() + 4, QColor(strokes.inks(theme)[2]))

    def _nudge(self, steps: int) -> None:
        if self.viewer.sources:
            self.aligner.move(self.viewer.input.id, steps * self.player.step_length)

    def _row(self, input: Input) -> tuple[int, int]:
        """Its top and its height."""
        height = (self.height() - 1) // len(self._inputs)
        return 1 + self._inputs.index(input) * height, height

    def _input_at(self, point: QPointF) -> Input:
        return self._inputs[min(max(int(point.y() * len(self._inputs) / self.height()), 0), len(self._inputs) - 1)]

    def _movable(self, point: QPointF) -> bool:
        return self._input_at(point) != self._inputs[0]

    def _fitted(self, text: str, width: int) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width)
