"""The composer's window. Its settings are the workspace's, so closing it loses none and Undo takes one back."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication, QHideEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QScrollArea, QTabWidget, QWidget

from tore_core.errors import ToreError
from tore_core.parameters import Choice, Parameter
from tore_studio.document import figure as settings
from tore_studio.document.workspace import Box, Workspace
from tore_studio.panels.content import Layers
from tore_studio.viewer.figures import edits
from tore_studio.viewer.figures.command import as_command
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.composer.panel_list import PanelList
from tore_studio.window.composer.preview import Preview
from tore_studio.window.composer.repeats import LABELS, Repeats
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import button, column, label, row, tint_icons, with_properties
from tore_studio.wording import for_window

_SIDE = 350


class FigureComposer(QDialog):
    """It does not block the window, where the time, the zoom and each panel's controls can be changed."""

    def __init__(
        self, parent: QWidget, viewer: ViewerModel, export: Callable[[QWidget], object], copy: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Figure")
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.viewer, self.preview = viewer, Preview(viewer)
        self.panels, self.repeats = PanelList(self._edit), Repeats(viewer, self._edit)
        self.columns = {
            width: with_properties(button(text, partial(self._set, "width", width)), checkable=True)
            for text, width in zip(("One column", "Two columns"), settings.COLUMNS.values(), strict=True)
        }
        self.page = self._form(settings.WIDTH, settings.FONT_SIZE)
        self.layers, self.across = self._form(settings.LAYERS), self._form(settings.ACROSS)
        self.insets = self._form(settings.INSETS)
        self.insets.controls["insets"].setPlaceholderText("drag on a picture")
        self.clear = button("Remove", partial(self._set, "insets", ()))
        self.style_form = self._form(
            *(settings.CAPTIONS, _fonts(), settings.COLOUR_BARS, settings.TILES, settings.INSET_SIZE, settings.HEIGHT),
            *(settings.GROUND, settings.DPI, settings.LETTERS, settings.TIMESTAMP),
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(
            _page(self.panels, self.repeats, self.layers, self.across, row(self.insets, 1, self.clear)), "Content"
        )
        self.tabs.addTab(_page(self.style_form), "Style")
        side = with_properties(QWidget(), minimumWidth=_SIDE, maximumWidth=_SIDE)
        side.setLayout(column(row(*self.columns.values()), self.page, self.tabs, 1, spacing=8))

        self.status, self.problem = label(role="muted", wrap=True), label(role="warning", wrap=True)
        self.command = button("Copy as command", partial(self._attempt, self._copy_command))
        self.picture = button("Copy as picture", partial(self._attempt, copy))
        self.export = button("Export…", partial(self._attempt, lambda: export(self)))
        self.export.setProperty("role", "main")
        close = button("Close", self.reject)
        foot = row(column(self.status, self.problem, spacing=2), 1, self.command, self.picture, close, self.export)
        self.setLayout(column(row(self.preview, 1, side, spacing=12), 1, foot, spacing=10, margins=(12, 12, 12, 10)))
        self.problem.hide()

        self.forms = self.findChildren(Form)
        for form in self.forms:
            form.refused.connect(self._refuse)
        for key, act in (QKeySequence.StandardKey.Undo, viewer.undo), (QKeySequence.StandardKey.Redo, viewer.redo):
            QShortcut(key, self).activated.connect(partial(viewer.attempt, act))
        for signal in viewer.changed, viewer.themed:
            signal.connect(self._follow)
        self._recordings: list[object] = []
        viewer.sources_changed.connect(self._follow_recordings)
        viewer.moved.connect(self._moved)
        viewer.told.connect(self.status.setText)
        viewer.refused.connect(self._refuse)
        self.preview.shown.connect(self._show_result)
        self.preview.dragged.connect(self._add_inset)
        self.resize(self.screen().availableSize().boundedTo(parent.size()) * 0.92)

    def bring_up(self) -> None:
        self.problem.hide()
        self.show()
        self.raise_()
        self.activateWindow()
        self.preview.setFocus()
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._recordings = []
            self.preview.forget()

    def _form(self, *parameters: Parameter) -> Form:
        form = Form(parameters, sliders=False)
        form.align_labels(LABELS)
        form.edited.connect(self._set)
        return form

    def _set(self, name: str, value: Any) -> None:
        self._edit(partial(edits.with_settings, **{name: value}))

    def _add_inset(self, box: Box) -> None:
        self._set("insets", (*self.viewer.workspace.figure.insets, box))

    def _edit(self, change: Callable[[Workspace], Workspace], gesture: Hashable = None) -> None:
        self.problem.hide()
        try:
            self.viewer.edit(change, gesture)
        except ToreError as error:
            self._refuse(str(error))
            self._follow()

    def _attempt(self, act: Callable[[], object]) -> None:
        try:
            if all(form.finish_typing() for form in self.forms):
                act()
        except ToreError as error:
            self._refuse(str(error))

    def _refuse(self, sentence: str) -> None:
        self.problem.setText(for_window(sentence))
        self.problem.show()

    def _copy_command(self) -> None:
        QGuiApplication.clipboard().setText(as_command(self.viewer.workspace, self.viewer.sources))
        self.viewer.told.emit("The command is on the clipboard.")

    def _moved(self) -> None:
        figure = self.viewer.workspace.figure
        if not (figure.repeat == "times" and figure.times):
            self.preview.refresh(patient=True)

    def _open_recordings(self) -> list[object]:
        """A stream counts as one, however it grows."""
        return [each.stream or each.recording for each in self.viewer.sources.values()]

    def _follow_recordings(self) -> None:
        if self._recordings != self._open_recordings():
            self._follow()

    def _follow(self) -> None:
        if not self.isVisible():
            return
        self._recordings = self._open_recordings()
        workspace, figure = self.viewer.workspace, self.viewer.workspace.figure
        for form in self.page, self.layers, self.across, self.insets, self.style_form:
            form.show_values(vars(figure) | {"font": figure.font.lower()})
        for width, each in self.columns.items():
            each.setChecked(width == figure.width)
        alone = sum(panel.figure.shown for panel in workspace.panels) == 1
        self.across.setVisible(alone == (figure.repeat != "none"))
        self.clear.setVisible(bool(figure.insets))
        self.repeats.show_figure(workspace)
        self._show_panels()
        tint_icons(self, self.viewer.theme)
        self.preview.refresh()

    def _show_panels(self) -> None:
        tiles = self.preview.drawn.figure.sheet.tiles if self.preview.drawn else []
        contents = {tile.cell.panel: tile.cell.picture.content for tile in tiles}
        labels = {id: content.labels for id, content in contents.items() if isinstance(content, Layers)}
        self.panels.show_panels(self.viewer.workspace, labels)

    def _show_result(self) -> None:
        drawn = self.preview.drawn
        for each in self.export, self.picture, self.command:
            each.setEnabled(not self.preview.problem)
        if self.preview.busy or drawn is None:
            self.status.setText("Drawing…" * self.preview.busy)
            return
        (width, height), size = drawn.figure.size, drawn.figure.settings.font_size
        self.status.setText(
            " ".join([f"{width:.4g} × {height:.0f} mm, with text at {size:g} pt.", *drawn.figure.notes])
        )
        self._show_panels()


def _fonts() -> Choice:
    families = {each.lower(): each for each in QFontDatabase.families(QFontDatabase.WritingSystem.Latin)}
    return Choice(
        "font", "Font", "sans", "The font of all the text.", {"sans": "Sans serif", "serif": "Serif"} | families
    )


def _page(*parts: Any) -> QScrollArea:
    inner, area = QWidget(), QScrollArea(widgetResizable=True)
    inner.setLayout(column(*parts, 0, spacing=5, margins=(0, 8, 0, 0)))
    area.setWidget(inner)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area
