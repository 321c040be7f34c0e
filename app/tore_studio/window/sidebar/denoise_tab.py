"""The denoising method, and its threshold on a histogram of the scores."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QMouseEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from tore_core.errors import ToreError
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.parameters import Switch
from tore_studio.document.workspace import OWN_MODEL, Denoising, Panel
from tore_studio.panels import colouring, editing
from tore_studio.panels.denoising import methods
from tore_studio.viewer import analyses
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.plots import Plot, show_steps
from tore_studio.window.controls.widgets import column, label, tip

EVERYWHERE = Switch("everywhere", "Denoise every panel", False, "The recording itself is never altered (D).")
_BINS = 50
_OFF = "Denoising is off. Switch it on above, or for one panel in the Panel tab."


class Histogram(Plot):
    """Dragging on it moves the threshold."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(110, left=None)
        self.viewer = viewer
        self.counts = np.zeros(_BINS)
        self._dropped, self._kept, self._line = (
            self.add(item) for item in (pg.PlotCurveItem(), pg.PlotCurveItem(), pg.InfiniteLine())
        )
        self.view.setRange(xRange=(-0.03, 1.03), yRange=(0, 1.05), padding=0)
        self.getAxis("bottom").setTicks([[(0.02, "0"), (0.25, "noise"), (0.5, "0.5"), (0.75, "signal"), (0.98, "1")]])
        self.setToolTip(tip("How many events have each score; heights are square roots. Drag to move the threshold."))

    def redraw(self) -> None:
        threshold, edges = self.viewer.workspace.denoising.threshold, np.linspace(0, 1, _BINS + 1)
        heights, (noise, signal, _) = np.sqrt(self.counts / max(self.counts.max(), 1)), colouring.palette("noise")
        self.apply_theme(self.viewer.theme)
        show_steps(self._dropped, np.minimum(edges, threshold), heights * (edges[:-1] < threshold), noise)
        show_steps(self._kept, np.maximum(edges, threshold), heights * (edges[1:] > threshold), signal)
        self._line.setPen(self.viewer.theme.text, width=2)
        self._line.setValue(threshold)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            threshold = round(min(max(self.view.mapSceneToView(event.position()).x(), 0), 1), 2)
            self.viewer.set("threshold", denoising=replace(self.viewer.workspace.denoising, threshold=threshold))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pass


class DenoiseTab(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.viewer = viewer
        self.choice, self.threshold, self._own = Form((EVERYWHERE, METHOD)), Form((THRESHOLD,)), Form(())
        self._help, self.share = label(role="muted", wrap=True), label(wrap=True)
        self.histogram = Histogram(viewer)
        self._methods = METHOD.choices
        self._body = column(
            self.choice, self._help, self._own, self.histogram, self.threshold, self.share, 0, margins=(10, 10, 10, 6)
        )
        self.setLayout(self._body)
        for form in (self.choice, self.threshold):
            self._connect(form)
        for signal in (viewer.changed, viewer.themed, viewer.sources_changed, viewer.selected):
            signal.connect(self.refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        if not self.isVisible():
            return
        viewer, workspace = self.viewer, self.viewer.workspace
        denoising = workspace.denoising_of(panel := self._panel_with_own_method())
        method = METHODS[METHOD.default if denoising.method == OWN_MODEL else denoising.method]
        if self._methods != (known := methods(workspace)):
            self._methods = known
            self.choice.controls["method"].offer(known)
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
        self._own.setEnabled(denoising is workspace.denoising)  # a panel's own method keeps its defaults
        words = "Your own network." if denoising.method == OWN_MODEL else method.help[:1].upper() + method.help[1:]
        self._help.setText(f"For {editing.title(workspace, panel)} alone. {words}" if panel else words)
        self.histogram.redraw()
        context = viewer.scoring()
        work = partial(analyses.scores, context, viewer.evaluator, _BINS) if context else lambda: None
        viewer.analysis.submit("scores", work, self._show)

    def _panel_with_own_method(self) -> Panel | None:
        context = self.viewer.scoring()
        return context.panel if context and context.panel.denoiser else None

    def _connect(self, form: Form) -> None:
        form.edited.connect(self._edit)
        form.refused.connect(self.viewer.refused)

    def _edit(self, name: str, value: Any) -> None:
        denoising = self.viewer.workspace.denoising
        if name == "everywhere":
            self.viewer.edit(lambda workspace: editing.denoise_everywhere(workspace, value))
        elif name == "method" and (panel := self._panel_with_own_method()):
            self.viewer.set_panel(panel.id, denoiser=value)
        elif name == "method":
            self.viewer.set(denoising=Denoising(value, {}, denoising.threshold))
        elif name == "threshold":
            self.viewer.set(name, denoising=replace(denoising, threshold=value))
        else:
            self.viewer.set(name, denoising=replace(denoising, values=denoising.values | {name: value}))

    def _show(self, scores: tuple[np.ndarray, float, float] | ToreError | None) -> None:
        if isinstance(scores, tuple):
            self.histogram.counts, kept, done = scores
            so_far = "" if done == 1 else f" so far ({int(100 * done)}% scored)"
            self.share.setText("Scoring…" if np.isnan(kept) else f"Keeps {kept:.1%} of the events{so_far}.")
        else:
            self.histogram.counts = np.zeros(_BINS)
            self.share.setText(_OFF if scores is None else str(scores))
        self.histogram.redraw()
