"""The main window: it puts the parts together, and remembers them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QMainWindow, QSplitter, QWidget

from tore_core.errors import ToreError
from tore_core.formats.registry import FORMATS
from tore_studio.document import storage
from tore_studio.document.workspace import Workspace, Zoom, is_file
from tore_studio.drawing.theme import THEMES
from tore_studio.panels import presets
from tore_studio.viewer.model import Studio
from tore_studio.viewer.opener import Opener
from tore_studio.viewer.player import Player
from tore_studio.viewer.preparer import Chores
from tore_studio.viewer.renderer import Renderer
from tore_studio.window.board.board import Board
from tore_studio.window.board.panel_actions import PanelActions
from tore_studio.window.controls import style
from tore_studio.window.controls.parts import column, having, tint_icons
from tore_studio.window.dialogs import files as file_dialogs
from tore_studio.window.dialogs import models as model_dialogs
from tore_studio.window.dialogs import unsaved
from tore_studio.window.dialogs.base import choose_file, choose_output
from tore_studio.window.dialogs.exports import Exports
from tore_studio.window.shell import menus
from tore_studio.window.shell.collector import Collector
from tore_studio.window.shell.focus import Focus
from tore_studio.window.shell.notices import Notices
from tore_studio.window.shell.preferences import Preferences
from tore_studio.window.sidebar.sidebar import Sidebar
from tore_studio.window.timeline.live_bar import LiveBar
from tore_studio.window.timeline.timeline import Timeline
from tore_studio.window.timeline.traces import Traces
from tore_studio.window.timeline.transport import Transport

_USUAL_SIZE = QSize(1560, 980)


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        having(self, acceptDrops=True)
        self._collector = Collector(self)
        self.preferences = preferences = Preferences()
        layout = preferences.stored(preferences.layout_file)
        panels = Workspace(panels=layout.panels) if layout and layout.panels else presets.apply(Workspace(), "overview")
        self.studio = studio = Studio(panels, self)
        self._wear(str(preferences.value("theme", "dark")))
        self.renderer = Renderer(studio)
        self.player = Player(studio, self.renderer)
        self.opener, self.chores = Opener(studio, self.player), Chores(studio)
        self.board = Board(studio, self.renderer)
        self.notices = Notices(studio, self.board)
        self.timeline = Timeline(studio, self.player)
        self.traces = Traces(studio, self.timeline)
        self.transport = Transport(studio, self.player, self.traces.menu)
        self.sidebar = Sidebar(studio, self.player, self.renderer, self.show_details)
        self.panel_actions = PanelActions(self, studio)
        self.exports = Exports(self, studio, self.player, self.board, self._output_folder)
        self.live_bar = LiveBar(studio, self.player, self.renderer, preferences)
        self._panel_menu = menus.build(self)
        self._saved_as: Path | None = None
        self._leaving = False

        self._halves = QSplitter(childrenCollapsible=False, handleWidth=5)
        self._halves.addWidget(self.board)
        self._halves.addWidget(self.sidebar)
        self._halves.setStretchFactor(0, 1)
        self._halves.setSizes([2000, 290])
        below = having(QFrame(), objectName="card")
        below.setLayout(
            column(self.live_bar, self.transport, self.timeline, self.traces, spacing=0, margins=(1, 1, 8, 3))
        )
        centre = QWidget(focusPolicy=Qt.FocusPolicy.ClickFocus)
        centre.setLayout(column(self._halves, 1, below, spacing=5, margins=(5, 2, 5, 5)))
        self.setCentralWidget(centre)
        self._focus = Focus(centre)

        self.board.menu_wanted.connect(self._show_panel_menu)
        self.opener.opened.connect(preferences.remember)
        self.opener.ambiguous.connect(partial(file_dialogs.ask_reading, self))
        self.opener.costly.connect(self._ask)
        for refresh in (self.renderer.request, self.timeline.survey, self.sidebar.denoise_tab.refresh):
            self.chores.scored.connect(refresh)
        studio.sources_changed.connect(self._retitle)
        self._retitle()
        tint_icons(self, studio.theme)

        if not self.restoreGeometry(preferences.value("geometry", QByteArray(), QByteArray)):  # type: ignore[arg-type]
            room = self.screen().availableSize()
            self.resize(room.boundedTo(_USUAL_SIZE))
            if room.height() < _USUAL_SIZE.height() + 50:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        self._halves.restoreState(preferences.value("halves", QByteArray(), QByteArray))  # type: ignore[arg-type]

    @property
    def idle(self) -> bool:
        """Nothing is being read, worked out or drawn."""
        workers = self.studio.analysis, self.chores.worker, self.traces.worker
        return not self.studio.jobs and self.renderer.idle and all(worker.idle for worker in workers)

    def apply_preset(self, name: str) -> None:
        self.studio.edit(lambda workspace: presets.apply(workspace, name, self.studio.selection))
        self.sidebar.turn_to(self.sidebar.denoise_tab if name == "denoise" else self.sidebar.panel_tab)

    def choose(self, title: str, filters: Mapping[str, tuple[str, ...]], then: Callable[[Path], object]) -> None:
        choose_file(self, title, self._folder(), filters, then)

    def choose_recording(self, then: Callable[[Path], object]) -> None:
        each = {format.title: format.extensions for format in FORMATS} | {"Workspaces": (storage.SUFFIX,)}
        self.choose("Open", {"Recordings and workspaces": sum(each.values(), ())} | each, then)

    def close_recording(self) -> None:
        if len(self.studio.sources) > 1:
            self.opener.close_input(self.studio.input)
        else:
            self.studio.refused.emit("This is the only recording: open another to replace it.")

    def show_details(self) -> None:
        file_dialogs.show_details(self, self.studio, self.opener)

    def save_workspace(self, then: Callable[[], object] = lambda: None) -> None:
        def save(path: Path) -> None:
            try:
                storage.save(self.studio.workspace, path)
            except ToreError as error:
                self.studio.refused.emit(str(error))
            else:
                self._saved_as, self.studio.saved = path, self.studio.workspace
                self.preferences.remember(str(path))
                self.studio.told.emit(f"Saved {path}.")
                then()

        if self.studio.sources:
            source = self.studio.sources[0].recording.source.path
            suggested = (
                self._saved_as
                if self._saved_as and self.studio.saved.inputs[:1] == self.studio.workspace.inputs[:1]
                else self._output_folder() / f"{source.stem if source else 'workspace'}{storage.SUFFIX}"
            )
            choose_output(self, "Save workspace", suggested, {storage.SUFFIX: "Workspace"}, save)

    def continue_last(self) -> None:
        if self.preferences.last_file.exists():
            self.notices.dismiss()
            self.opener.open_workspace(self.preferences.last_file, remember=False)
        else:
            self.studio.told.emit("No workspace has been left open yet.")

    def go_to_end(self) -> None:
        self.player.go(self.studio.span[1])
        self.player.go_live()

    def escape(self) -> None:
        workspace = self.studio.workspace
        if not self._focus.at_home:
            self._focus.home.setFocus()
        elif self.notices.showing:
            self.notices.dismiss()
        elif workspace.maximised:
            self.studio.set(maximised=None)
        else:
            self.studio.set(pixel=None, region=None, zoom=Zoom())

    def toggle_theme(self) -> None:
        name = "light" if self.studio.theme is THEMES["dark"] else "dark"
        self.preferences.setValue("theme", name)
        self._wear(name)
        tint_icons(self, self.studio.theme)
        self.studio.themed.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._focus.claims(event):
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1 and paths[0].lower().endswith(".onnx"):
            model_dialogs.load_model(self.studio, Path(paths[0]))
        elif paths:
            self.opener.open(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        work = unsaved.unsaved_work(self.studio)
        losses = unsaved.ended_recordings(self.studio.sources) + work
        if any(job.writes for job in self.studio.jobs):
            losses.append("An export is still running. Quitting cancels it, and leaves no part of its file.")
        if losses and not self._leaving:
            event.ignore()
            self._ask("Quit", losses, bool(work), self.leave)
            return
        preferences, workspace = self.preferences, self.studio.workspace
        preferences.setValue("geometry", self.saveGeometry())
        preferences.setValue("halves", self._halves.saveState())
        if workspace.inputs:
            own = [panel for panel in workspace.panels if panel.input == 0]
            raw = tuple(replace(panel, denoised=False, compare=None, shift=0) for panel in own)
            preferences.store(Workspace(workspace.inputs[:1], raw), preferences.layout_file)
        if any(map(is_file, workspace.inputs)):
            preferences.store(workspace, preferences.last_file)
        preferences.sync()
        self.player.play(0)
        self.hide()
        for part in (
            self.live_bar,
            self.studio,
            self.renderer,
            self.chores.worker,
            self.traces.worker,
            self._collector,
        ):
            part.close()
        event.accept()

    def leave(self) -> None:
        """Close without asking."""
        self._leaving = True
        self.close()

    def _ask(self, verb: str, losses: list[str], savable: bool, go_on: Callable[[], object]) -> None:
        unsaved.ask(self, verb, losses, go_on, self.save_workspace if savable else None)

    def _folder(self) -> Path:
        path = self.studio.sources[0].recording.source.path if self.studio.sources else None
        return path.parent if path else self.preferences.folder()

    def _output_folder(self) -> Path:
        return next((each for each in (self._folder(), Path.cwd()) if os.access(each, os.W_OK)), Path.home())

    def _wear(self, name: str) -> None:
        self.studio.theme = THEMES.get(name, THEMES["dark"])
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        style.wear(application, self.studio.theme)

    def _show_panel_menu(self, id: int, where: QPoint) -> None:
        self.studio.select(id)
        self._panel_menu.popup(where)

    def _retitle(self) -> None:
        names = ", ".join(source.recording.source.name for source in self.studio.sources)
        self.setWindowTitle(f"{names} – TORE Studio".replace("[*]", "[*][*]") if names else "TORE Studio")
