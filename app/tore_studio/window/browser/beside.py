"""Puts the browser beside the panels, and opens its dialogs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSplitter, QWidget

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.errors import ToreError
from tore_core.export.measurements import sample_rows, write_csv
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.viewer.job import Job
from tore_studio.window.controls.choosers import choose_output
from tore_studio.window.controls.widgets import tint_icons
from tore_studio.window.dialogs.export_dialog import ExportDialog

if TYPE_CHECKING:
    from tore_studio.window.browser.pane import BrowserPane


class Beside(QSplitter):
    """The pane is made with the first data set, and has a width for each of its two views."""

    def __init__(self, browser: Browser, rest: QWidget, folder: Callable[[], Path]) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=5)
        self.browser, self._folder = browser, folder
        self.pane: BrowserPane | None = None
        self._widths = {False: 336, True: 600}
        self.addWidget(rest)
        browser.opened.connect(self._begin)
        QTimer.singleShot(0, self, self._begin)  # a script opens its data set before the window

    def toggle(self) -> None:
        self._pane().setVisible(self._pane().isHidden())

    def toggle_view(self) -> None:
        self._pane().show()
        self._pane().toggle_view()

    def search(self) -> None:
        self._pane().show()
        self._pane().find_sample()

    def export_tensors(self) -> None:
        from tore_studio.viewer.browsing import export

        tensors = export.tensors(self.browser)
        ExportDialog(self.window(), self.browser.viewer, tensors, self._output("tensors")).open()

    def train(self) -> None:
        from tore_studio.viewer.browsing import training

        stem = self._output("classifier") if self.browser.catalogue else self._folder() / "classifier"
        ExportDialog(self.window(), self.browser.viewer, training.classifier(self.browser), stem).open()

    def save_table(self) -> None:
        viewer, catalogue, rows = self.browser.viewer, self._catalogue(), self.browser.rows.tolist()
        if self.browser.survey and not self.browser.survey.finished:
            raise ToreError("The data set is still being read: save its list once that has finished.")

        def save(path: Path) -> None:
            lines, inputs = sample_rows(map(catalogue.sample, rows)), map(catalogue.path, range(len(catalogue)))
            job = Job(f"Saving {path.name}", lambda _: write_csv(lines, path, True, inputs), writes=True)
            job.succeeded.connect(lambda _: viewer.told.emit(f"Saved {path}."))
            viewer.run(job)

        choose_output(
            self.window(), "Save the list", self._output("samples.csv"), {".csv": "CSV"}, partial(viewer.attempt, save)
        )

    def _catalogue(self) -> Catalogue:
        if self.browser.catalogue is None:
            raise ToreError("No data set is open: choose File ▸ Open folder.")
        return self.browser.catalogue

    def _pane(self) -> "BrowserPane":
        self._catalogue()
        assert self.pane is not None
        return self.pane

    def _output(self, what: str) -> Path:
        name = self._catalogue().root.name.removesuffix(".zip").replace(".", "_")
        return self._folder() / f"{name}-{what}"

    def _begin(self) -> None:
        if self.pane is None and self.browser.catalogue is not None:
            from tore_studio.window.browser.pane import BrowserPane

            self.pane = BrowserPane(self.browser, self.export_tensors, self.save_table)
            self.pane.view_changed.connect(self._resize)
            self.insertWidget(0, self.pane)
            self.setStretchFactor(1, 1)
            tint_icons(self.pane, self.browser.viewer.theme)
            self.browser.opened.emit()  # which the pane has missed
            self.setSizes([self._widths[False], self.width() - self._widths[False] - self.handleWidth()])

    def _resize(self, as_table: bool) -> None:
        self._widths[not as_table] = self.sizes()[0]
        self.setSizes([self._widths[as_table], sum(self.sizes()) - self._widths[as_table]])
