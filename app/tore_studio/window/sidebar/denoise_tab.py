"""The denoising method, and its threshold on a histogram of the scores."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.parameters import Switch
from tore_studio.document.workspace import Denoising, Workspace
from tore_studio.panels import colouring
from tore_studio.viewer.model import Studio
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.parts import column, label, tip
from tore_studio.window.controls.plots import Plot, show_steps

EVERYWHERE = Switch("everywhere", "Denoise every panel", False, "The recording itself is never altered (D).")
_BINS = 50
_OFF = "Denoising is off. Switch it on above, or for one panel in the Panel tab."


def denoise_everywhere(workspace: Workspace, on: bool) -> Workspace:
    return replace(workspace, panels=tuple(replace(panel, denoised=on, denoiser="") for panel in workspace.panels))


class Histogram(Plot):
    """Dragging on it moves the threshold."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(110, left=None)
        self.studio = studio
        self.counts = np.zeros(_BINS)
        self._dropped, self._kept, self._line = (
            self.add(item) for item in (pg.PlotCurveItem(), pg.PlotCurveItem(), pg.InfiniteLine())
        )
        self.view.setRange(xRange=(-0.03, 1.03), yRange=(0, 1.05), padding=0)
        self.getAxis("bottom").setTicks([[(0.02, "0"), (0.25, "noise"), (0.5, "0.5"), (0.75, "signal"), (0.98, "1")]])
        self.setToolTip(tip("How many events have each score; heights are square roots. Drag to move the threshold."))

    def redraw(self) -> None:
        threshold, edges = self.studio.workspace.denoising.threshold, np.linspace(0, 1, _BINS + 1)
        heights, (noise, signal, _) = np.sqrt(self.counts / max(self.counts.max(), 1)), colouring.palette("noise")
        self.wear(self.studio.theme)
        show_steps(self._dropped, np.minimum(edges, threshold), heights * (edges[:-1] < threshold), noise)
        show_steps(self._kept, np.maximum(edges, threshold), heights * (edges[1:] > threshold), signal)
        self._line.setPen(self.studio.theme.text, width=2)
        self._line.setValue(threshold)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            threshold = round(min(max(self.view.mapSceneToView(event.position()).x(), 0), 1), 2)
            self.studio.set("threshold", denoising=replace(self.studio.workspace.denoising, threshold=threshold))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pass


class DenoiseTab(QWidget):
    def __init__(self, studio: Studio) -> None:
        super().__init__()
        self.studio = studio
        self.choice, self.threshold, self._own = Form((EVERYWHERE, METHOD)), Form((THRESHOLD,)), Form(())
        self._help, self.share = label(role="muted", wrap=True), label(wrap=True)
        self.histogram = Histogram(studio)
        self._body = column(
            self.choice, self._help, self._own, self.histogram, self.threshold, self.share, 0, margins=(10, 10, 10, 6)
        )
        self.setLayout(self._body)
        for form in (self.choice, self.threshold):
            self._connect(form)
        for signal in (studio.changed, studio.themed, studio.sources_changed, studio.selected):
            signal.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        studio, workspace = self.studio, self.studio.workspace
        denoising, method = workspace.denoising, METHODS[workspace.denoising.method]
        if self._own.parameters != method.parameters:
            old, self._own = self._own, Form(method.parameters)
            self._connect(self._own)
            self._body.replaceWidget(old, self._own)
            old.hide()
            old.deleteLater()
        everywhere = bool(workspace.panels) and all(panel.denoised for panel in workspace.panels)
        self.choice.show_values({"everywhere": everywhere, "method": denoising.method})
        self.threshold.show_values({"threshold": denoising.threshold})
        self._own.show_values(denoising.values)
        self._help.setText(method.help[:1].upper() + method.help[1:])
        self.histogram.redraw()
        source = studio.sources[studio.input] if studio.sources else None
        if source is None or not workspace.uses_scores or not (source.live or source.recording.complete):
            studio.analysis.submit("scores", lambda: None, self._show)
            return

        def work() -> tuple[np.ndarray, float, float]:
            denoiser = studio.toolbox.denoiser(source.recording, workspace)
            return denoiser.histogram(_BINS), denoiser.kept_share(denoising.threshold), denoiser.progress

        studio.analysis.submit("scores", work, self._show)

    def _connect(self, form: Form) -> None:
        form.edited.connect(self._edit)
        form.refused.connect(self.studio.refused)

    def _edit(self, name: str, value: Any) -> None:
        denoising = self.studio.workspace.denoising
        if name == "everywhere":
            self.studio.edit(lambda workspace: denoise_everywhere(workspace, value))
        elif name == "method":
            self.studio.set(denoising=Denoising(value, {}, denoising.threshold))
        elif name == "threshold":
            self.studio.set(name, denoising=replace(denoising, threshold=value))
        else:
            self.studio.set(name, denoising=replace(denoising, values=denoising.values | {name: value}))

    def _show(self, scores: tuple[np.ndarray, float, float] | ToreError | None) -> None:
        if isinstance(scores, tuple):
            self.histogram.counts, kept, done = scores
            so_far = "" if done == 1 else f" so far ({int(100 * done)}% scored)"
            self.share.setText("Scoring…" if np.isnan(kept) else f"Keeps {kept:.1%} of the events{so_far}.")
        else:
            self.histogram.counts = np.zeros(_BINS)
            self.share.setText(_OFF if scores is None else str(scores))
        self.histogram.redraw()
