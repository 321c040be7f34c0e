"""The lanes of events per second: of the whole sensor, and of the region."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from tore_core.analysis.region import Region
from tore_core.export.measurements import Rows
from tore_core.representations.tore import TAU
from tore_core.units import format_count, format_duration
from tore_studio.panels.context import PanelContext
from tore_studio.viewer.job import Job
from tore_studio.viewer.timeline import curves
from tore_studio.viewer.timeline.curves import EventRates, Stretch
from tore_studio.viewer.timeline.sampler import Steps
from tore_studio.window.controls.plots import faded
from tore_studio.window.timeline.lanes import strokes
from tore_studio.window.timeline.lanes.lane import Lane, Words

_SCORED, _BOOKMARK = "#2fc9b0", "#3ecf8e"
_UNDERLINE = 3  # pixels


class _RateLane(Lane):
    found: EventRates | None
    follows_scores = True

    def label_lines(self) -> list[Words]:
        if self.found is None:
            return []
        theme, peak = self.viewer.theme, format_count(self.found.rates.per_second.max())
        return [
            [(theme.muted, f"up to {'≈' * (not self.found.exact)}{peak}/s")],
            [(theme.on, "ON"), (theme.off, "OFF")],
        ]

    def draw(self, painter: QPainter) -> None:
        if (found := self.found) is None:
            self.note(painter, "Counting…")
            return
        theme, plot = self.viewer.theme, self.plot.adjusted(0, 2, 0, -_UNDERLINE)
        edges, rate = self.x_of(found.rates.edges - found.zero), found.rates.per_second
        heights, middle = rate / max(rate.max(), 1) * plot.height() / 2, round(plot.center().y())
        for height, colour in ((-heights[0], theme.on), (heights[1], theme.off)):
            strokes.bars(painter, edges[:-1], edges[1:], middle, middle + height, faded(colour, 150))
            strokes.steps(painter, edges, middle + height, colour)
            if found.kept is not None:  # drawn as the same share of each polarity's rate
                strokes.steps(painter, edges, middle + height * found.kept, theme.text)

    def values_at(self, time: float) -> Words:
        if (found := self.found) is None:
            return []
        theme, edges = self.viewer.theme, found.rates.edges - found.zero
        if not 0 <= (bin := int(edges.searchsorted(time, "right")) - 1) < len(edges) - 1:
            return []
        on, off = ("≈ " * (not found.exact) + format_count(each) for each in found.rates.per_second[:, bin])
        words = [(theme.on, f"ON {on}/s"), (theme.off, f"OFF {off}/s")]
        words.append((theme.muted, f"over {format_duration(edges[bin + 1] - edges[bin], 3)}"))
        if found.kept is not None and self._is_scored(time):
            words.append((theme.text, f"denoising keeps {found.kept[bin]:.0%}"))
        return words

    def _rows(self, stretch: Stretch, region: Region | None) -> Callable[[Job], Rows]:
        return partial(curves.lane_rows, stretch, "rate", every=self.player.step_size, region=region)

    def _is_scored(self, time: float) -> bool:
        return self.found is not None and any(a <= time + self.found.zero < b for a, b in self.found.scored)


class EventRate(_RateLane):
    name, title, help = "rate", "Events", "Events per second, with ON above the line and OFF below."

    def usual_height(self) -> int:
        return 54

    def measure(self, stretch: Stretch) -> "partial[Steps]":
        scoring = self.viewer.scoring()
        return partial(curves.event_rates, stretch, scoring.scored if scoring else None)

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows]:
        return self._rows(stretch, None)

    def depends_on(self) -> object:
        return self._filling(), self.viewer.workspace.bookmarks

    def draw(self, painter: QPainter) -> None:
        plot, (left, right) = self.plot, self.x_of(np.array(self._filling()))
        painter.fillRect(QRectF(left, 0, right - left, self.height()), faded(self.viewer.theme.muted, 32))
        super().draw(painter)
        if self.found is not None and self.found.scored:
            left, right = self.x_of(np.array(self.found.scored) - self.found.zero).T
            strokes.bars(painter, left, right, plot.bottom(), plot.bottom() - _UNDERLINE, QColor(_SCORED))
        x = self.x_of(np.array([each.time for each in self.viewer.workspace.bookmarks]))
        strokes.bars(painter, x - 2, x + 2, 0, 15, QColor(_BOOKMARK))

    def values_at(self, time: float) -> Words:
        first, last = self._filling()
        filling = [(self.viewer.theme.muted, "· shaded: TORE is still filling")] * (first <= time < last)
        return [*super().values_at(time), *filling]

    def help_at(self, point: QPointF) -> str:
        time, (first, last) = self.time_at(point.x()), self._filling()
        words = []
        if first <= time < last:
            words.append(
                f"The first τ ({format_duration(self._tau(), 3)}) is shaded. TORE looks back that far, and here there "
                "is less history than that, so its volumes are still filling."
            )
        if self.found is not None and self.found.kept is not None:
            words.append(
                "The green underline shows where denoising has judged the events, and the outline is the rate it keeps."
                if self._is_scored(time)
                else "There is no green underline here, because denoising has not judged these events yet."
            )
        return " ".join(words)

    def _tau(self) -> int:
        return next((each.values["tau"] for each in self.viewer.workspace.panels if each.kind == "tore"), TAU.default)

    def _filling(self) -> tuple[int, int]:
        context = self.viewer.context()
        recording = context.source.recording
        return recording.start - context.zero, min(recording.start + self._tau(), recording.end) - context.zero


class RegionRate(_RateLane):
    name, title, help = "region", "Region", "Events per second in the region that you drag across an image."

    def usual(self, context: PanelContext) -> bool:
        return context.input.region is not None

    def measure(self, stretch: Stretch) -> "partial[Steps] | None":
        region = stretch.context.region
        return None if region is None else partial(curves.region_rates, stretch, region)

    def rows(self, stretch: Stretch) -> Callable[[Job], Rows] | None:
        return stretch.context.region and self._rows(stretch, stretch.context.region)

    def depends_on(self) -> object:
        return self.viewer.input.region, self.viewer.context().region

    def draw(self, painter: QPainter) -> None:
        if self.viewer.input.region is None:
            self.note(painter, "Drag across any image to choose a region.")
        elif self.viewer.context().region is None:
            self.note(painter, "The region lies outside what this panel's filters keep.")
        else:
            super().draw(painter)
