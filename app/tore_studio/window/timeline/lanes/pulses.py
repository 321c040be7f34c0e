"""The lanes of pulses: triggers by channel, and frames with their exposures."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from tore_core.export.measurements import Rows
from tore_core.units import format_duration, format_hz
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job
from tore_studio.viewer.timeline import curves
from tore_studio.viewer.timeline.curves import Stretch, Train
from tore_studio.viewer.timeline.sampler import Steps
from tore_studio.window.controls.plots import faded, round_up
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, LINE, Lane, Words

_DENSE = "Where they are too close to tell apart, the line is their rate, and it dips at a missing one."


class _PulseLane(Lane):
    found: list[Train] | None
    ink, noun = 0, ""

    def draw(self, painter: QPainter) -> None:
        colour = strokes.inks(self.viewer.theme)[self.ink]
        for row, area in self._rows():
            top, base = area.top() + 2, area.bottom() - 2
            if len(row.edges):
                self._draw_crowd(painter, row, top, base, colour)
            else:
                shown = row.pulses.between(*(row.zero + each for each in self.range.visible))
                left, right = self.x_of(shown.start - row.zero), self.x_of(shown.end - row.zero)
                painter.fillRect(QRectF(area.left(), base - 1, area.width(), 1), faded(colour, 70))
                strokes.bars(painter, left, right, base, top, faded(colour, 110))
                strokes.bars(painter, left, left, base, top, QColor(colour))

    def values_at(self, time: float) -> Words:
        theme, words = self.viewer.theme, list[tuple[str, str]]()
        for row in self.found or ():
            if len(pulses := row.pulses):
                t = row.zero + time
                after = min(int(pulses.t.searchsorted(round(t))), len(pulses) - 1)
                index = after - bool(after and t - pulses.end[after - 1] <= pulses.start[after] - t)
                facts = [f"at {format_duration(pulses.t[index] - row.zero)}"]
                if length := int(pulses.end[index] - pulses.start[index]):
                    facts.append(self.length_words(length))
                if index:
                    facts.append(f"{format_duration(pulses.t[index] - pulses.t[index - 1])} after the last")
                name = f"{row.name} {self.noun} {index + 1:,} of {len(pulses):,}".strip()
                words += [(strokes.inks(theme)[self.ink], name), (theme.text, ", ".join(facts))]
        return words

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows]:
        return partial(curves.lane_rows, stretch, self.name)

    def length_words(self, length: int) -> str:
        return f"{format_duration(length)} long"

    def _rows(self) -> list[tuple[Train, QRectF]]:
        plot, rows = self.plot, self.found or []
        height = plot.height() / max(len(rows), 1)
        return [(row, QRectF(plot.left(), round(1 + n * height), plot.width(), height)) for n, row in enumerate(rows)]

    def _draw_crowd(self, painter: QPainter, row: Train, top: float, base: float, colour: str) -> None:
        """Their rate as a line, over a tick for every so many."""
        first, last = row.pulses.t.searchsorted([row.edges[0], row.edges[-1] + 1]).tolist()
        t, nth = row.pulses.t[first:last], round_up((last - first) * strokes.TICK_SPACING / self.plot.width())
        x, y = self.x_of(t[-first % nth :: nth] - row.zero), base - (base - top) * row.hz / max(row.hz.max(), 1e-9)
        strokes.bars(painter, x, x, base, (base + top) // 2, faded(colour, 170))
        strokes.steps(painter, self.x_of(row.edges - row.zero), y + 0.5, colour)
        hz = 1e6 / max(float(np.median(np.diff(t[:10_000]))), 1)
        text = f"{len(t):,} {self.noun}s at {format_hz(hz)}, with a tick for every {nth:,}"
        self.write(painter, QPointF(LABEL_WIDTH + 3, base - LINE + 2), [(self.viewer.theme.muted, text)])


class FrameLane(_PulseLane):
    name, title, help = "frames", "Frames", f"The camera's frames, each as wide as its exposure. {_DENSE}"
    ink, noun = 4, "frame"

    def available(self, context: PanelContext) -> bool:
        return context.has_frames

    def usual_height(self) -> int:
        return 16

    def measure(self, stretch: Stretch) -> "partial[Steps]":
        return partial(curves.frame_trains, stretch)

    def length_words(self, length: int) -> str:
        return f"exposed for {format_duration(length)}"


class TriggerLane(_PulseLane):
    name, title = "triggers", "Triggers"
    help = f"Trigger pulses, from the rising edge to the falling one, with a row for each channel. {_DENSE}"
    ink, noun = 2, "pulse"

    def available(self, context: PanelContext) -> bool:
        return bool(len(context.source.recording.triggers))

    def usual_height(self) -> int:
        channels = np.unique(self.viewer.source.recording.triggers.channel[:10_000])
        return 2 + 18 * min(max(len(channels), len(self.found or ())), 4)

    def measure(self, stretch: Stretch) -> "partial[Steps]":
        return partial(curves.trigger_trains, stretch)

    def draw_label(self, painter: QPainter) -> None:
        rows = self._rows()
        if not rows or rows[0][1].height() < LINE - 2:
            super().draw_label(painter)
            return
        for row, area in rows:
            words = [(self.viewer.theme.text, f"Trigger {row.name.split()[-1]}")]
            self.write(painter, QPointF(7, round(area.center().y() - LINE / 2)), words, False)
