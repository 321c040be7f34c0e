"""Every command of the window, with its key."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tore_core.formats.cache import entries as cache
from tore_core.units import format_bytes
from tore_studio.document.workspace import DEMO, Zoom
from tore_studio.panels import presets
from tore_studio.viewer.job import Job
from tore_studio.window.controls.parts import menu_text, row, tool
from tore_studio.window.dialogs import help
from tore_studio.window.dialogs import models as model_dialogs
from tore_studio.window.dialogs.connect import ask_stream
from tore_studio.window.sidebar.denoise_tab import denoise_everywhere

if TYPE_CHECKING:
    from tore_studio.window.shell.main_window import Window

Entry = tuple[str, str, Callable[[], object]] | QMenu | None  # words, keys and what it does; a submenu; a separator


def build(window: "Window") -> QMenu:
    """Returns the menu of a panel."""
    bar, studio, actions = window.menuBar(), window.studio, window.panel_actions
    bar.setNativeMenuBar(False)  # the layouts' buttons share its row
    add, change = QMenu("&Add", window), QMenu("Change &to", window)
    actions.fill_kinds(add, actions.add)
    actions.fill_kinds(change, actions.change_kind)
    layouts: list[tuple[str, str, Callable[[], object]]] = [
        (title, f"Ctrl+{n + 1}", partial(window.apply_preset, name))
        for n, (name, (title, _)) in enumerate(presets.PRESETS.items())
    ]
    layouts.append(("Sweep…", "Ctrl+7", actions.sweep))
    panel = _menu(window, "", change, *_panel(window))
    menus: dict[str, list[Entry]] = {
        "&File": _file(window),
        "&Edit": [
            ("&Undo", "Ctrl+Z", studio.undo),
            ("&Redo", "Ctrl+Shift+Z|Ctrl+Y", studio.redo),
            None,
            ("Reset K, τ and τ′", "", window.sidebar.reset),
        ],
        "&View": _view(window),
        "&Time": _time(window),
        "&Panels": [
            add,
            _menu(window, "&Layout", *layouts),
            ("Select the next", "Ctrl+Tab", partial(actions.select_next, 1)),
            None,
        ],
        "&Models": _models(window),
        "E&xport": _export(window),
        "&Help": [
            ("&Keys and mouse", "F1|?", partial(help.show_shortcuts, window)),
            ("&About", "", partial(help.show_about, window)),
        ],
    }
    for title, entries in menus.items():
        menu = _menu(window, title, *entries)
        if title == "&Panels":
            menu.addActions(panel.actions())
        bar.addMenu(menu)
    helps = [make.__doc__ or "" for _, make in presets.PRESETS.values()] + ["One panel for each value of a parameter."]
    buttons = [
        tool(f"{words} ({keys})", act, text=title) for (title, keys, act), words in zip(layouts, helps, strict=True)
    ]
    more = tool("Add a panel", text="+ Panel")
    more.setMenu(add)
    more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    corner = QWidget(bar)
    corner.setLayout(row(*buttons, more, spacing=2, margins=(0, 2, 6, 0)))
    bar.setCornerWidget(corner)
    return panel


def _menu(window: "Window", title: str, *entries: Entry) -> QMenu:
    menu = QMenu(title, window)
    for entry in entries:
        if entry is None:
            menu.addSeparator()
        elif isinstance(entry, QMenu):
            menu.addMenu(entry)
        else:
            words, keys, act = entry
            action = QAction(words, window)
            action.setShortcuts([QKeySequence(key) for key in keys.split("|") if key])
            action.setShortcutContext(Qt.ShortcutContext.WindowShortcut)
            action.triggered.connect(lambda _=False, act=act: act())
            menu.addAction(action)
            window.addAction(action)
    return menu


def _file(window: "Window") -> list[Entry]:
    opener, recent = window.opener, QMenu("Open &recent", window)

    def list_recent() -> None:
        recent.clear()
        for location in window.preferences.recent:
            recent.addAction(menu_text(location), partial(opener.open, [location]))
        if recent.isEmpty():
            recent.addAction("Nothing yet").setEnabled(False)

    def clear_cache() -> None:
        job = Job("Clearing the cache", lambda _: cache.clear())
        job.succeeded.connect(lambda freed: window.studio.told.emit(f"Freed {format_bytes(freed)}."))
        window.studio.run(job)

    recent.aboutToShow.connect(list_recent)
    return [
        ("&Open…", "Ctrl+O", partial(window.choose_recording, lambda path: opener.open([str(path)]))),
        recent,
        ("Open &beside…", "Ctrl+Shift+O", partial(window.choose_recording, lambda path: opener.open_beside(str(path)))),
        ("&Connect to a stream…", "Ctrl+K", partial(ask_stream, window, window.studio, opener)),
        ("Open the &demo", "", partial(opener.open, [DEMO])),
        ("Close the selected panel's recording", "", window.close_recording),
        ("Details and reading options…", "Ctrl+I", window.show_details),
        None,
        ("&Save workspace…", "Ctrl+S", window.save_workspace),
        ("Continue the &last workspace", "Ctrl+L", window.continue_last),
        None,
        ("Clear the cache", "", clear_cache),
        ("&Quit", "Ctrl+Q", window.close),
    ]


def _view(window: "Window") -> list[Entry]:
    studio, sidebar = window.studio, window.sidebar

    def zoom(ratio: float) -> None:
        now = studio.workspace.zoom
        studio.set(zoom=now.about(now.x, now.y, ratio))

    def health() -> None:
        sidebar.turn_to(sidebar.health_tab)
        sidebar.health_tab.list.setFocus()

    return [
        ("Zoom in", "+|=", partial(zoom, 1.5)),
        ("Zoom out", "-", partial(zoom, 1 / 1.5)),
        ("Show the whole sensor", "0", lambda: studio.set(zoom=Zoom())),
        ("Zoom the timeline in", "Ctrl++|Ctrl+=", partial(window.timeline.zoom, 2)),
        ("Zoom the timeline out", "Ctrl+-", partial(window.timeline.zoom, 0.5)),
        None,
        (
            "&Denoise every panel, or none",
            "D",
            lambda: studio.edit(lambda w: denoise_everywhere(w, not all(p.denoised for p in w.panels))),
        ),
        ("Recording &health", "H", health),
        ("Dismiss, restore or let go", "Esc", window.escape),
        None,
        ("Show or hide the side bar", "F9", lambda: sidebar.setVisible(sidebar.isHidden())),
        ("Full screen", "F11", lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)),
        ("Dark or light &theme", "Ctrl+T", window.toggle_theme),
    ]


def _time(window: "Window") -> list[Entry]:
    player, studio, pixel = window.player, window.studio, window.sidebar.inspect_tab.pixel
    return [
        ("Play or pause", "Space", player.toggle),
        ("Play in reverse", "R", partial(player.toggle, -1)),
        ("Loop", "L", window.transport.loop.click),
        ("Faster", "]", partial(player.change_speed, 1)),
        ("Slower", "[", partial(player.change_speed, -1)),
        None,
        ("Step forward", "Right", partial(player.step, 1)),
        ("Step back", "Left", partial(player.step, -1)),
        ("Ten steps forward", "Shift+Right", partial(player.step, 10)),
        ("Ten steps back", "Shift+Left", partial(player.step, -10)),
        ("Next camera frame", ".", partial(player.step_frame, 1)),
        ("Previous camera frame", ",", partial(player.step_frame, -1)),
        ("The pixel's next event", "N", partial(pixel.jump, 1)),
        ("The pixel's previous event", "Shift+N", partial(pixel.jump, -1)),
        ("To the start", "Home", lambda: player.go(studio.span[0])),
        ("To the end, or back to live", "End", window.go_to_end),
        ("To the busiest moment", "P", player.go_to_busiest),
        ("Type a time", "Ctrl+G", window.transport.ask_time),
        None,
        ("Set the in mark", "I", partial(player.mark, "mark_in")),
        ("Set the out mark", "O", partial(player.mark, "mark_out")),
        ("Clear the marks", "X", lambda: studio.set(mark_in=None, mark_out=None)),
        ("Add or remove a bookmark", "B", player.toggle_bookmark),
        ("Next bookmark", "PgDown", partial(player.step_bookmark, 1)),
        ("Previous bookmark", "PgUp", partial(player.step_bookmark, -1)),
    ]


def _panel(window: "Window") -> list[Entry]:
    actions = window.panel_actions
    return [
        ("&Duplicate", "Ctrl+D", actions.duplicate),
        ("&Maximise or restore", "M", actions.toggle_maximised),
        ("&Float or dock", "", actions.toggle_floating),
        ("&Rename…", "F2", actions.rename),
        ("Show model &input", "", actions.show_model_input),
        None,
        ("Copy as &Python", "", partial(actions.copy_code, True)),
        ("Copy as c&ommand", "", partial(actions.copy_code, False)),
        ("Copy as pict&ure", "Ctrl+Shift+C", partial(window.exports.copy_figure, "selected")),
        ("&Export this panel…", "", partial(window.exports.figure, "selected")),
        None,
        ("&Close", "Ctrl+W", actions.close),
    ]


def _models(window: "Window") -> list[Entry]:
    studio = window.studio

    use_cameras = partial(model_dialogs.load_cameras, window, studio)
    return [
        (
            "&Load model…",
            "Ctrl+M",
            partial(
                window.choose, "Load model", {"ONNX models": (".onnx",)}, partial(model_dialogs.load_model, studio)
            ),
        ),
        ("Use the &shipped models", "", lambda: studio.set(models={})),
        ("Model &cards", "", partial(model_dialogs.show_cards, window, studio)),
        None,
        (
            "Load cameras for 3D pose…",
            "",
            partial(window.choose, "Load cameras", {"Projection matrices": (".npy", ".json", ".txt")}, use_cameras),
        ),
        ("Clear the pose masks", "", lambda: studio.set(masks=())),
    ]


def _export(window: "Window") -> list[Entry]:
    exports = window.exports
    return [
        ("Reconstructed &video…", "Ctrl+E", exports.video),
        ("&Figure…", "Ctrl+Shift+E", exports.figure),
        ("&Clip of the panels…", "", exports.clip),
        ("Copy all panels as a &picture", "", partial(exports.copy_figure, "all")),
        None,
        ("&Tensors…", "", exports.tensors),
        ("&Recording…", "", exports.recording),
        None,
        ("Record the stream, or stop", "Ctrl+R", window.live_bar.toggle_recording),
        ("Save the stream's last seconds…", "", window.live_bar.save_last),
        ("Choose the recordings folder…", "", window.live_bar.choose_folder),
    ]
