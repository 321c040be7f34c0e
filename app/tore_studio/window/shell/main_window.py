"""The main window: it lays out the widgets that show one viewer."""

import os
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QMainWindow, QSplitter, QWidget

from tore_core.errors import ToreError
from tore_core.formats.registry import FORMATS
from tore_core.recording.streams import full_name, stream_name
from tore_studio.document import storage
from tore_studio.document.workspace import Zoom
from tore_studio.drawing.theme import THEMES
from tore_studio.viewer import user_models
from tore_studio.viewer.assembly import Assembly
from tore_studio.viewer.lenses import LensOffers
from tore_studio.viewer.opening import losses
from tore_studio.window.board.board import Board
from tore_studio.window.board.panel_actions import PanelActions
from tore_studio.window.board.ruling import toggle_ruler
from tore_studio.window.board.tab_bar import LayoutTabs
from tore_studio.window.browser.beside import Beside
from tore_studio.window.controls import style
from tore_studio.window.controls.choosers import choose_file, choose_folder, choose_output
from tore_studio.window.controls.widgets import column, tint_icons, tool, with_properties
from tore_studio.window.dialogs import files as file_dialogs
from tore_studio.window.dialogs import help, unsaved
from tore_studio.window.dialogs.attach import ask_frames
from tore_studio.window.dialogs.card_form import ask_card
from tore_studio.window.dialogs.exports import Exports
from tore_studio.window.shell import menus
from tore_studio.window.shell.focus import Focus
from tore_studio.window.shell.label_commands import LabelCommands
from tore_studio.window.shell.notices import Notices
from tore_studio.window.shell.preferences import Preferences
from tore_studio.window.sidebar.sidebar import Sidebar
from tore_studio.window.timeline.live_bar import LiveBar
from tore_studio.window.timeline.timeline import Timeline
from tore_studio.window.timeline.transport import Transport

_USUAL_SIZE = QSize(1560, 980)
_alive: set["MainWindow"] = set()  # Qt deletes each once it is closed, so no thread's garbage collection ever does


class MainWindow(QMainWindow):
    """Closing it closes its assembly. A `scripted` one leaves what is remembered for the next start alone."""

    closed = Signal()

    def __init__(self, assembly: Assembly | None = None, scripted: bool = False) -> None:
        super().__init__()
        with_properties(self, acceptDrops=True)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        _alive.add(self)
        self.destroyed.connect(lambda: _alive.discard(self))
        self.preferences, self._scripted = (preferences := Preferences()), scripted
        self.assembly = assembly = assembly or Assembly(None if scripted else preferences.layout())
        self.viewer = viewer = assembly.viewer
        self.renderer, self.player, self.opener = assembly.renderer, assembly.player, assembly.opener
        self._apply_theme(str(preferences.value("theme", "dark")))
        self.board = Board(viewer, self.renderer)
        self.notices = Notices(viewer, self.board)
        self.timeline = Timeline(viewer, self.player)
        self.clock_rows = self.timeline.lanes["recordings"]
        self.clock_rows.aligner.doubtful.connect(self.notices.tell)
        region = tool("Choose a region of the sensor, by dragging across an image", self.choose_region, text="Region")
        self.ruler = tool("Ruler: measure a distance or a speed (U)", partial(toggle_ruler, viewer), "ruler")
        self.ruler.setCheckable(True)
        viewer.sketching.connect(lambda: self.ruler.setChecked(viewer.ruler is not None))
        self.transport = Transport(viewer, self.player, self.ruler, region, self.timeline.button)
        self.sidebar = Sidebar(viewer, self.player, self.renderer, self.show_details, self._output_folder)
        self.sidebar.volume.charting.setChecked(bool(preferences.value("ages", True, bool)))
        self.panel_actions = PanelActions(self, viewer)
        self.layouts = LayoutTabs(viewer, self.menuBar())
        self.layouts.switched.connect(self._suit_sidebar)
        self.sidebar.health_tab.add_panel.connect(partial(viewer.attempt, self.panel_actions.add))
        self.exports = Exports(self, viewer, self.player, self.board, self._output_folder, self._offer_opening)
        self.transport.cut.clicked.connect(lambda: viewer.attempt(self.exports.cut))
        self.live_bar = LiveBar(viewer, self.player, assembly.streams, preferences)
        self._halves = QSplitter(childrenCollapsible=False, handleWidth=5)
        self.browser = assembly.browser
        self.browser.moved.connect(self.notices.dismiss)
        self.beside = Beside(self.browser, self.board, self._output_folder)
        self.label_commands = LabelCommands(self)
        self._panel_menu = menus.build(self)
        self._may_ask = True
        self._failed_places: set[tuple] = set()

        below = with_properties(QFrame(), objectName="card")
        strips = self.live_bar, self.transport, self.timeline
        below.setLayout(column(*strips, spacing=0, margins=(1, 1, 8, 3)))
        left = QWidget()
        left.setLayout(column(self.beside, 1, below, spacing=5))
        self._halves.addWidget(left)
        self._halves.addWidget(self.sidebar)
        self._halves.setStretchFactor(0, 1)
        self._halves.setSizes([2000, 290])
        centre = QWidget(focusPolicy=Qt.FocusPolicy.ClickFocus)
        centre.setLayout(column(self._halves, margins=(5, 2, 5, 5)))
        self.setCentralWidget(centre)
        self._focus = Focus(centre)

        self.board.menu_wanted.connect(self._show_panel_menu)
        self.opener.opened.connect(self._remember)
        self.opener.failed.connect(lambda error: viewer.refused.emit(str(error)))
        viewer.failed.connect(self._show_error)
        LensOffers(viewer).offered.connect(self.notices.tell)
        viewer.card_wanted.connect(partial(ask_card, self, viewer))
        viewer.card_refused.connect(self._offer_card)
        viewer.model_loaded.connect(self._offer_comparing)
        self.opener.ambiguous.connect(partial(file_dialogs.ask_reading, self))
        self.opener.adjustable.connect(self._offer_options)
        self.opener.costly.connect(self._ask)
        for refresh in (
            self.timeline.rescored,
            self.sidebar.filters_tab.measure,
            self.sidebar.inspect_tab.rescored,
            self.sidebar.volume.sampler.rescored,
        ):
            assembly.preparer.scored.connect(refresh)
        viewer.sources_changed.connect(self._retitle)
        self._retitle()
        tint_icons(self, viewer.theme)

        if not self.restoreGeometry(preferences.value("geometry", QByteArray(), QByteArray)):  # type: ignore[arg-type]
            room = self.screen().availableSize()
            self.resize(room.boundedTo(_USUAL_SIZE))
            if room.height() < _USUAL_SIZE.height() + 50:
                self.setWindowState(Qt.WindowState.WindowMaximized)
        self._halves.restoreState(preferences.value("halves", QByteArray(), QByteArray))  # type: ignore[arg-type]

    @property
    def idle(self) -> bool:
        return self.assembly.idle

    def choose(self, title: str, filters: Mapping[str, tuple[str, ...]], then: Callable[[Path], object]) -> None:
        choose_file(self, title, self._folder(), filters, partial(self.viewer.attempt, then))

    def choose_recording(self, then: Callable[[Path], object]) -> None:
        each = {format.title: format.extensions for format in FORMATS} | {"Workspaces": (storage.SUFFIX,)}
        self.choose("Open", {"Recordings and workspaces": sum(each.values(), ())} | each, then)

    def open_folder(self) -> None:
        choose_folder(
            self, "Open folder", self._folder(), lambda path: self.viewer.attempt(self.opener.open, [str(path)])
        )

    def _offer_opening(self, path: Path, sentence: str) -> None:
        self.notices.tell(sentence, "Open it", partial(self.viewer.attempt, self.opener.open, [str(path)]))

    def _offer_card(self, sentence: str, model: Path) -> None:
        self.notices.refuse(sentence, "Edit the card…", partial(ask_card, self, self.viewer, model, editing=True))

    def _suit_sidebar(self, preset: str) -> None:
        if preset == "denoise" and self.sidebar.isVisible():
            self.sidebar.show_tab(self.sidebar.filters_tab)
        elif self.sidebar.filters_tab.isVisible():
            self.sidebar.show_tab(self.sidebar.panel_tab)

    def _offer_comparing(self, sentence: str, model: Path) -> None:
        self.notices.tell(sentence, "Compare", partial(user_models.load_model, self.viewer, model, compare=True))

    def _offer_options(self, error: ToreError, retry: Callable[[dict], object]) -> None:
        self.notices.refuse(str(error), "Reading options…", partial(file_dialogs.ask_options, self, error, retry))

    def attach_frames(self) -> None:
        ask_frames(self, self.viewer, self._folder)

    def choose_region(self) -> None:
        self.viewer.measure(None)
        self.sidebar.inspect("Region")
        self.viewer.told.emit(
            "Drag across any image to choose a region, with Shift if it is zoomed in. Its rate then gets a lane."
        )

    def close_recording(self) -> None:
        if self.viewer.sources:
            self.opener.close_input(self.viewer.input.id)

    def show_details(self) -> None:
        file_dialogs.show_details(self, self.viewer, self.opener)

    def save_workspace(self, then: Callable[[], object] = lambda: None) -> None:
        def save(path: Path) -> None:
            self.viewer.save(path)
            self._remember(str(path))
            then()

        if self.viewer.sources:
            source = self._first_path()
            usual = self._output_folder() / f"{source.stem if source else 'workspace'}{storage.SUFFIX}"
            kinds = {storage.SUFFIX: "Workspace"}
            known, attempt = self.viewer.saved_as, partial(self.viewer.attempt, save)
            choose_output(self, "Save workspace", known or usual, kinds, attempt, here=bool(known))

    def continue_last(self) -> None:
        if self.preferences.last_file.exists():
            self.notices.dismiss()
            self.viewer.attempt(self.opener.open_workspace, self.preferences.last_file, True)
        else:
            self.viewer.told.emit("No workspace has been left open yet.")

    def escape(self) -> None:
        workspace = self.viewer.workspace
        if self.viewer.sketch is not None:
            self.viewer.draw_for(None)
        elif self.viewer.ruler is not None:
            self.viewer.measure(None)
        elif not self._focus.at_home:
            self._focus.home.setFocus()
        elif self.viewer.labelling.active and self.sidebar.labels_tab.editor.let_go():
            pass
        elif self.notices.showing:
            self.notices.dismiss()
        elif workspace.maximised:
            self.viewer.set(maximised=None)
        else:
            inputs = tuple(replace(input, region=None) for input in workspace.inputs)
            self.viewer.set(pixel=None, inputs=inputs, zoom=Zoom())

    def toggle_theme(self) -> None:
        name = "light" if self.viewer.theme is THEMES["dark"] else "dark"
        self.preferences.setValue("theme", name)
        self._apply_theme(name)
        tint_icons(self, self.viewer.theme)
        self.viewer.themed.emit()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent) and self._focus.claims(event):
            event.accept()
            return True
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.timeline.follow()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if len(paths) == 1 and paths[0].lower().endswith(".onnx"):
            user_models.load_model(self.viewer, Path(paths[0]))
        elif paths:
            self.viewer.attempt(self.opener.open, paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        viewer = self.viewer
        work = losses.unsaved_work(viewer.workspace, viewer.saved)
        lost = losses.ended_recordings(viewer.sources.values()) + work + losses.cancelled_exports(viewer.jobs)
        if lost and self._may_ask:
            event.ignore()
            self._ask("Quit", lost, bool(work), self.close_without_asking)
            return
        if not self._scripted:
            self.preferences.setValue("geometry", self.saveGeometry())
            self.preferences.setValue("halves", self._halves.saveState())
            self.preferences.setValue("ages", self.sidebar.volume.charting.isChecked())
            self.preferences.keep(viewer.workspace)
        self.hide()
        self.assembly.close()
        self.closed.emit()
        event.accept()

    def close_without_asking(self) -> None:
        self._may_ask = False
        self.close()

    def _ask(self, verb: str, lost: list[str], savable: bool, go_on: Callable[[], object]) -> None:
        if savable and any(each.labels.all.items for each in self.viewer.sources.values()):
            lost = [*lost, "Your labels are saved already."]
        unsaved.ask(self, verb, lost, go_on, self.save_workspace if savable else None)

    def _show_error(self, error: BaseException) -> None:
        """Once for each place that fails: an error in every frame must not bury the window."""
        place = (
            type(error),
            *((each.filename, each.lineno) for each in traceback.extract_tb(error.__traceback__)[-1:]),
        )
        if place not in self._failed_places:
            self._failed_places.add(place)
            traceback.print_exception(error)
            QTimer.singleShot(0, self, lambda: help.error_dialog(self, error).show())  # not while painting

    def _remember(self, location: str) -> None:
        if not self._scripted:
            self.preferences.remember(location)

    def _first_path(self) -> Path | None:
        return next((source.recording.source.path for source in self.viewer.sources.values()), None)

    def _folder(self) -> Path:
        """Beside a data set, so that nothing comes to be written into it."""
        path, catalogue = self._first_path(), self.browser.catalogue
        if catalogue is not None and (path is None or path.is_relative_to(catalogue.root)):
            path = catalogue.root
        return path.parent if path else self.preferences.folder()

    def _output_folder(self) -> Path:
        return next((each for each in (self._folder(), Path.cwd()) if os.access(each, os.W_OK)), Path.home())

    def _apply_theme(self, name: str) -> None:
        self.viewer.theme = THEMES.get(name, THEMES["dark"])
        style.apply_theme(self, self.viewer.theme)

    def _show_panel_menu(self, id: int, where: QPoint) -> None:
        self.viewer.select(id)
        self._panel_menu.popup(where)

    def _retitle(self) -> None:
        sources = [each.recording.source for each in self.viewer.sources.values()]
        names = ", ".join(map(full_name, sources))
        if sources and self.viewer.workspace.is_rig:
            names = f"{sources[0].name} ({', '.join(map(stream_name, sources))})"
        self.setWindowTitle(f"{names} – TORE Studio".replace("[*]", "[*][*]") if names else "TORE Studio")
