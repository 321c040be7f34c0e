"""The selected panel's chain of filters, and the controls of one of them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tore_core.errors import ToreError
from tore_core.filters.attach.filter import FramesFilter
from tore_core.filters.attach.settings import OFFSET
from tore_core.filters.denoise.methods import METHODS, THRESHOLD
from tore_core.filters.table import FILTERS, find
from tore_core.parameters import Integer, Parameter
from tore_core.pipeline.chains import SUFFIX
from tore_studio.document.workspace import Chain
from tore_studio.viewer.chain_editor import CROP, HERTZ, HOT, MASK, ChainEditor, Report, filters_by_job, reports
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.choosers import choose_file, choose_output
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import ElidedLabel, button, column, label, menu_text, row, tip, tool
from tore_studio.window.dialogs.attach import ask_frames
from tore_studio.window.sidebar.filter_list import FilterList
from tore_studio.window.sidebar.score_histogram import ScoreHistogram

_NONE = "No filters. Add some to cure flicker, denoise, crop or undistort; each gets what the one above it keeps."
_DRAWING = {True: "Drag across a panel to crop to that.", False: "Drag across a panel, or click pixels. Esc ends."}
_OWN_CONTROLS: dict[str, tuple[Parameter, ...]] = {FramesFilter.name: (OFFSET,), "flicker": (HERTZ,)}
_LABEL_WIDTH = 64
_STREAM_MS = 1000  # between counts of a stream, whose shares can never be remembered


class FiltersTab(QWidget):
    def __init__(self, viewer: ViewerModel, folder: Callable[[], Path]) -> None:
        super().__init__()
        self.viewer, self.editor, self._folder = viewer, ChainEditor(viewer), folder
        self.selected = 0
        self._worker = viewer.new_worker("filters")
        self._measured: object = None
        self._rest = QTimer(self, singleShot=True, interval=_STREAM_MS)
        self._rest.timeout.connect(self.measure)
        self._chain: Chain = ()  # as it is shown
        self._reports: list[Report] = []
        self._sketched: object = None  # the filter that is drawn for
        self._whose, self.help = ElidedLabel("heading"), label(role="muted", wrap=True)
        self.help.setStyleSheet("font-size: 11px")
        self.list, self.histogram, self.form = FilterList(), ScoreHistogram(), Form(())
        self.menu = QMenu(self, toolTipsVisible=True)
        self.menu.aboutToShow.connect(self._fill_menu)
        self.adding = tool("Add a filter at the end", text="+ Add")
        self.adding.setMenu(self.menu)
        self.adding.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.loading = tool("Load a chain in place of this one", self._load, "folder-open-outline")
        self.saving = tool("Save this chain of filters, to use on other recordings", self._save, "content-save-outline")
        self.drawing, self.hot = button("Draw", self._toggle_drawing), button("Save hot pixels…", self._save_hot)
        self.aligning = button("Align…", lambda: ask_frames(self.window(), viewer, folder, self.selected))
        self.drawing.setCheckable(True)
        self.resetting = button("Reset", lambda: viewer.attempt(self.editor.reset, self.selected))
        self._body = column(
            row(self._whose, 1, self.adding, self.loading, self.saving, spacing=0),
            self.list,
            self.histogram,
            self.form,
            row(self.drawing, self.hot, self.aligning, 0, self.resetting, spacing=4),
            self.help,
            0,
            margins=(10, 6, 10, 4),
        )
        self.setLayout(self._body)
        self.list.chosen.connect(self.select)
        self.list.switched.connect(partial(viewer.attempt, self.editor.switch))
        self.list.removed.connect(partial(viewer.attempt, self.editor.remove))
        self.list.reordered.connect(self._move)
        self.histogram.dragged.connect(partial(self._tune, THRESHOLD.name))
        for signal in (viewer.changed, viewer.themed, viewer.sources_changed, viewer.selected):
            signal.connect(self._follow)
        viewer.sketching.connect(self._show)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self.viewer.draw_for(None)

    def add(self, name: str) -> None:
        if name == FramesFilter.name:
            ask_frames(self.window(), self.viewer, self._folder)
            return
        self.editor.add(name)
        self.select(len(self.editor.chain) - 1)
        if name == MASK and (sketch := self.editor.sketch(self.selected)) and not sketch.areas:
            self._toggle_drawing()
        elif not self.editor.chain[-1].enabled and self.form.choosers:  # it waits for a file
            next(iter(self.form.choosers.values())).click()

    def select(self, index: int) -> None:
        self.selected = index
        self._follow()

    def measure(self) -> None:
        if self.isVisible() and self.viewer.sources:
            context = self.viewer.context()
            asked = context.source.stream, context.chain
            if context.source.stream is None or asked != self._measured or not self._rest.isActive():
                self._measured = asked
                self._rest.start()
                work = partial(reports, context, self.viewer.evaluator)
                self._worker.submit("reports", work, partial(self._receive, context.chain))

    def _follow(self) -> None:
        if not self.isVisible():
            return
        chain = self.editor.chain
        if _outline(chain) != _outline(self._chain):  # otherwise the last numbers stay until the next come
            self._reports = [Report()] * len(chain)
        self._chain, self.selected = chain, max(min(self.selected, len(chain) - 1), 0)
        if self.viewer.sketch is not None:
            self.viewer.draw_for(self.editor.sketch(self.selected) if self._identity() == self._sketched else None)
        self._show()
        self.measure()

    def _receive(self, chain: Chain, found: list[Report] | ToreError) -> None:
        if isinstance(found, list) and _outline(chain) == _outline(self._chain):
            self._reports = found
            self._show()

    def _show(self) -> None:
        viewer, chain = self.viewer, self._chain
        if chain != self.editor.chain:  # `_follow` is about to run
            return
        own = bool(viewer.sources) and viewer.context().panel.filters is not None
        self._whose.setText("For this panel only" if own else "For the recording")
        self._whose.setToolTip(tip("Input, in the Panel tab, gives a panel its own filters, or none."))
        for each in (self.adding, self.loading):
            each.setEnabled(bool(viewer.sources))
        self.saving.setEnabled(bool(chain))
        self.list.show_chain(chain, self._reports, self.selected, viewer.theme)
        name = chain[self.selected].name if chain else ""
        self._show_form(self._parameters(name) if chain else ())
        self.list.setVisible(bool(chain))
        self.form.setVisible(bool(self.form.parameters))
        self.resetting.setVisible(bool(self.form.parameters) and name != FramesFilter.name)
        self.histogram.setVisible(name in METHODS)
        self.aligning.setVisible(name == FramesFilter.name)
        self.hot.setVisible(name in (MASK, HOT))
        self.drawing.setVisible(bool(chain) and self.editor.sketch(self.selected) is not None)
        self.drawing.setChecked(viewer.sketch is not None)
        if not chain:
            self.help.setText(_NONE)
            return
        spec, report, words = chain[self.selected], self._reports[self.selected], find(name).help
        self.form.show_values(spec.keywords)
        if name in METHODS:
            self.histogram.show_scores(report.histogram, spec.values[THRESHOLD.name], viewer.theme)
        progress = f" Still at work: {int(100 * report.progress)}% done." * (report.progress < 1)
        self.help.setText(_DRAWING[name == CROP] if viewer.sketch else words[:1].upper() + words[1:] + progress)

    def _parameters(self, name: str) -> tuple[Parameter, ...]:
        """A crop's sliders end where the sensor does. Attached frames have the rest of theirs in a dialog."""
        declared = _OWN_CONTROLS.get(name) or find(name).parameters
        if name != CROP:
            return declared
        width, height = self.editor.placement(self.selected).size
        ends = {"left": width - 1, "top": height - 1, "width": width, "height": height}
        return tuple(replace(each, high=ends[each.name]) for each in declared if isinstance(each, Integer))

    def _show_form(self, parameters: tuple[Parameter, ...]) -> None:
        if self.form.parameters != parameters:  # only then, so that a dragged slider lives on
            old, self.form = self.form, Form(parameters, sliders=parameters != (OFFSET,))  # an offset has no range
            self.form.folder = self._folder
            self.form.align_labels(_LABEL_WIDTH)
            self.form.edited.connect(self._tune)
            self.form.refused.connect(self.viewer.refused)
            self._body.replaceWidget(old, self.form)
            old.blockSignals(True)
            old.hide()
            old.deleteLater()

    def _fill_menu(self) -> None:
        """When first opened, as listing the filters imports other packages' ones."""
        if not self.menu.isEmpty():
            return
        for job, names in filters_by_job().items():
            self.menu.addAction(job).setEnabled(False)
            for name in names:
                kind = find(name)
                action = self.menu.addAction(menu_text(kind.title), partial(self.viewer.attempt, self.add, name))
                action.setToolTip(tip(kind.help[:1].upper() + kind.help[1:]))
            self.menu.addSeparator()
        if FILTERS.notes:
            self.viewer.refused.emit(" ".join(FILTERS.notes))

    def _identity(self) -> object:
        panel = self.viewer.context().panel
        return panel.input, panel.filters is not None and panel.id, self.selected, [each.name for each in self._chain]

    def _toggle_drawing(self) -> None:
        self._sketched = self._identity()
        self.viewer.draw_for(None if self.viewer.sketch else self.editor.sketch(self.selected))

    def _tune(self, name: str, value: Any) -> None:
        self.viewer.attempt(self.editor.tune, self.selected, name, value)

    def _move(self, index: int, to: int) -> None:
        self.selected = to
        self.viewer.attempt(self.editor.move, index, to)

    def _load(self) -> None:
        load = partial(self.viewer.attempt, self.editor.load)
        choose_file(self.window(), "Load filters", self._folder(), {"Chains of filters": (SUFFIX,)}, load)

    def _save(self) -> None:
        save = partial(self.viewer.attempt, self.editor.save)
        choose_output(self.window(), "Save filters", self._folder() / f"filters{SUFFIX}", {SUFFIX: "Filters"}, save)

    def _save_hot(self) -> None:
        save = partial(self.viewer.attempt, self.editor.save_hot_pixels, self.selected)
        choose_output(self.window(), "Save hot pixels", self._folder() / "hot-pixels.txt", {".txt": "Pixel list"}, save)


def _outline(chain: Chain) -> list[tuple[str, bool]]:
    return [(each.name, each.enabled) for each in chain]
