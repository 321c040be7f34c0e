"""Every command of the main window, with its key."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from tore_core.formats.cache import entries as cache
from tore_core.formats.calibration.files import SUFFIXES
from tore_core.pipeline.specs import DEMO
from tore_core.units import format_bytes
from tore_studio.document.workspace import Zoom
from tore_studio.drawing.tiling import zoom_from, zoom_in
from tore_studio.panels import presets, rigs
from tore_studio.panels.layouts import tabs
from tore_studio.viewer import user_models
from tore_studio.viewer.job import Job
from tore_studio.window.board.ruling import toggle_ruler
from tore_studio.window.controls.widgets import menu_text, with_properties
from tore_studio.window.dialogs import help, manual
from tore_studio.window.dialogs import models as model_dialogs
from tore_studio.window.dialogs.card_form import ask_card
from tore_studio.window.dialogs.connect import ask_stream
from tore_studio.window.dialogs.palette import Palette

_MODELS = {"ONNX models": (".onnx",)}
Entry = tuple[str, str, Callable[[], object]] | QMenu | None  # words, keys and what it does; a submenu; a separator


def build(window: Any) -> QMenu:
    """Returns the menu of a panel."""
    bar, viewer, actions = window.menuBar(), window.viewer, window.panel_actions
    bar.setNativeMenuBar(False)  # the layouts' tabs share its row
    add, change = QMenu("&Add", window), QMenu("Change &to", window)
    actions.fill_kinds(add, actions.add)
    actions.fill_kinds(change, actions.change_kind)
    layouts = _menu(window, "&Layout", *_layouts(window))
    panel = _menu(window, "", change, *_panel(window))
    menus: dict[str, list[Entry]] = {
        "&File": _file(window),
        "&Edit": [
            ("&Undo", "Ctrl+Z", viewer.undo),
            ("&Redo", "Ctrl+Shift+Z|Ctrl+Y", viewer.redo),
            None,
            ("&Suggest K, τ and τ′", "", window.sidebar.volume.suggest),
            ("Reset K, τ and τ′", "", window.sidebar.volume.reset),
        ],
        "&View": _view(window),
        "&Time": _time(window),
        "&Samples": _samples(window),
        "&Panels": [
            add,
            layouts,
            ("Select the next panel", "Ctrl+Tab", partial(actions.select_next, 1)),
            None,
        ],
        "&Labels": _labels(window),
        "&Models": _models(window),
        "E&xport": _export(window),
        "&Help": [
            ("&Find a command…", "Ctrl+Shift+P", lambda: Palette(window).open()),
            None,
            ("&Manual", "Shift+F1", partial(manual.show_page, window, "window")),
            ("&Tutorial", "", partial(manual.show_page, window, "tutorial")),
            ("&Glossary", "", partial(manual.show_page, window, "glossary")),
            ("&Keys and mouse", "F1|?", partial(help.show_shortcuts, window)),
            ("&About", "", partial(help.show_about, window)),
        ],
    }
    for title, entries in menus.items():
        menu = _menu(window, title, *entries)
        if title == "&Panels":
            menu.addActions(panel.actions())
        bar.addMenu(menu)
    window.layouts.offer(layouts, add)
    return panel


def _menu(window: Any, title: str, *entries: Entry) -> QMenu:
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
            action.triggered.connect(lambda _=False, act=act: window.viewer.attempt(act))
            menu.addAction(action)
            window.addAction(action)
    return menu


def _file(window: Any) -> list[Entry]:
    opener, recent = window.opener, QMenu("Open &recent", window)

    def list_recent() -> None:
        recent.clear()
        for location in window.preferences.recent:
            recent.addAction(menu_text(location), partial(window.viewer.attempt, opener.open, [location]))
        if recent.isEmpty():
            recent.addAction("Nothing yet").setEnabled(False)

    def clear_cache() -> None:
        job = Job("Clearing the cache", lambda _: cache.clear())
        job.succeeded.connect(lambda freed: window.viewer.told.emit(f"Freed {format_bytes(freed)}."))
        window.viewer.run(job)

    recent.aboutToShow.connect(list_recent)
    return [
        ("&Open…", "Ctrl+O", partial(window.choose_recording, lambda path: opener.open([str(path)]))),
        ("Open &folder…", "Ctrl+Alt+O", window.open_folder),
        recent,
        ("Open &beside…", "Ctrl+Shift+O", partial(window.choose_recording, lambda path: opener.open_beside(str(path)))),
        ("&Attach frames…", "Ctrl+Shift+A", window.attach_frames),
        ("&Connect to a stream…", "Ctrl+K", partial(ask_stream, window, window.viewer, opener)),
        ("Open the &demo", "", partial(opener.open, [DEMO])),
        ("Close the selected panel's recording", "", window.close_recording),
        ("Details and reading options…", "Ctrl+I", window.show_details),
        None,
        ("&Save workspace…", "Ctrl+S", window.save_workspace),
        ("Continue the &last workspace", "Ctrl+L", window.continue_last),
        None,
        ("Clear the cache of large recordings", "", clear_cache),
        ("&Quit", "Ctrl+Q", window.close),
    ]


def _view(window: Any) -> list[Entry]:
    viewer, sidebar = window.viewer, window.sidebar

    def zoom(ratio: float) -> None:
        placement = viewer.context().placement if viewer.sources else None
        now = zoom_in(placement, viewer.workspace.zoom)
        viewer.set(zoom=zoom_from(placement, now.about(now.x, now.y, ratio)))

    def filters() -> None:
        sidebar.show_tab(sidebar.filters_tab)
        sidebar.filters_tab.list.setFocus()

    def undistort() -> None:
        sidebar.show_tab(sidebar.filters_tab)
        sidebar.filters_tab.add("undistort")

    def health() -> None:
        sidebar.show_tab(sidebar.health_tab)
        sidebar.health_tab.list.setFocus()

    return [
        ("Zoom in", "+|=", partial(zoom, 1.5)),
        ("Zoom out", "-", partial(zoom, 1 / 1.5)),
        ("Show the whole sensor", "0", lambda: viewer.set(zoom=Zoom())),
        ("Zoom the timeline in", "Ctrl++|Ctrl+=", partial(window.timeline.range.zoom, 2)),
        ("Zoom the timeline out", "Ctrl+-", partial(window.timeline.range.zoom, 0.5)),
        window.timeline.menu,
        None,
        ("Show the &filters", "F", filters),
        ("&Denoise, or stop denoising", "D", sidebar.filters_tab.editor.toggle_denoising),
        ("&Undistort with a calibration…", "", undistort),
        ("Check the recording's &health", "H", health),
        ("Choose a re&gion of the sensor", "", window.choose_region),
        ("&Ruler: measure a distance or a speed", "U", partial(toggle_ruler, viewer)),
        ("Cancel the tool, or clear the selection and zoom", "Esc", window.escape),
        None,
        ("Show or hide the side bar", "F9", lambda: sidebar.setVisible(sidebar.isHidden())),
        ("Full screen", "F11", lambda: window.setWindowState(window.windowState() ^ Qt.WindowState.WindowFullScreen)),
        ("Switch to the dark or light &theme", "Ctrl+T", window.toggle_theme),
    ]


def _time(window: Any) -> list[Entry]:
    player, viewer, pixel = window.player, window.viewer, window.sidebar.inspect_tab.pixel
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
        ("To the start", "Home", lambda: player.go(viewer.span[0])),
        ("To the end, or back to live", "End", player.go_to_end),
        ("To the busiest moment", "P", player.go_to_busiest),
        ("Type a time", "Ctrl+G", window.transport.ask_time),
        None,
        ("Mark in: start the range here", "I", partial(player.mark, "mark_in")),
        ("Mark out: end the range here", "O", partial(player.mark, "mark_out")),
        ("Clear the marks", "X", lambda: viewer.set(mark_in=None, mark_out=None)),
        ("Add or remove a bookmark", "B", window.label_commands.bookmark),
        ("Next bookmark", "PgDown", partial(player.step_bookmark, 1)),
        ("Previous bookmark", "PgUp", partial(player.step_bookmark, -1)),
        None,
        _menu(window, "&Align the clocks", *window.clock_rows.commands()),
    ]


def _samples(window: Any) -> list[Entry]:
    browser, beside = window.browser, window.beside
    return [
        ("&Next sample", "Down|Ctrl+PgDown", partial(browser.step, 1)),
        ("&Previous sample", "Up|Ctrl+PgUp", partial(browser.step, -1)),
        ("&Search the samples", "Ctrl+F", beside.search),
        None,
        ("Show a &table, or thumbnails", "F7", beside.toggle_view),
        ("Show or hide the browser", "F8", beside.toggle),
        ("&Classify every sample, or stop", "", lambda: browser.predict(not browser.predicting)),
        ("T&rain a classifier…", "", beside.train),
        ("Save the &list…", "", beside.save_table),
        None,
        ("Close the data set", "", browser.close),
    ]


def _layouts(window: Any) -> list[Entry]:
    viewer, layouts = window.viewer, window.layouts
    ready_made: list[Entry] = [
        (f"{preset.title} layout", f"Ctrl+{n}", partial(layouts.show_preset, name))
        for n, (name, preset) in enumerate(presets.PRESETS.items())
    ]
    return [
        ("&New layout", "Ctrl+N", partial(viewer.edit, tabs.add)),
        ("&Duplicate this layout", "", partial(viewer.edit, tabs.duplicate)),
        ("Sweep a parameter…", "Ctrl+7", window.panel_actions.sweep),
        ("A column for each recording", "Ctrl+8", partial(viewer.edit, rigs.laid_out)),
        None,
        ("&Rename this layout…", "", layouts.rename),
        ("&Fit the panels to the sensor", "Ctrl+9", lambda: (layouts.fit(), window.board.refit())),
        ("Re&set this layout", "", partial(viewer.edit, tabs.reset)),
        ("&Close this layout", "Ctrl+Shift+W", layouts.close_tab),
        None,
        *ready_made,
        ("Next layout", "Ctrl+]", partial(layouts.step, 1)),
        ("Previous layout", "Ctrl+[", partial(layouts.step, -1)),
    ]


def _panel(window: Any) -> list[Entry]:
    actions = window.panel_actions
    return [
        ("&Duplicate", "Ctrl+D", actions.duplicate),
        ("&Maximise or restore", "M", actions.toggle_maximised),
        ("&Float or dock", "", actions.toggle_floating),
        ("&Rename…", "F2", actions.rename),
        ("Use its parameters in all linked panels", "", actions.share_values),
        ("Show model &input", "", actions.show_model_input),
        None,
        ("Copy as &Python", "", partial(actions.copy_code, True)),
        ("Copy as c&ommand", "", partial(actions.copy_code, False)),
        ("Copy as pict&ure", "Ctrl+Shift+C", partial(window.exports.copy_figure, "selected")),
        ("&Export this panel…", "", partial(window.exports.figure, "selected")),
        None,
        ("&Close", "Ctrl+W", actions.close),
    ]


def _labels(window: Any) -> list[Entry]:
    commands = window.label_commands
    window.sidebar.labels_tab.files.setMenu(files := _menu(window, "&Files", *commands.files()))
    keyed = [
        with_properties(_menu(window, title, *entries), keys=keys)
        for title, entries, keys in (
            ("Set the label's class", commands.classes(), "1 to 9"),
            ("&Move the label", commands.nudges(False), "Ctrl+arrows"),
            ("&Resize the label", commands.nudges(True), "Ctrl+Shift+arrows"),
        )
    ]
    return [*commands.making(), None, *commands.selecting(), None, *commands.editing(), *keyed, None, files]


def _models(window: Any) -> list[Entry]:
    viewer = window.viewer

    def clear_masks() -> None:
        viewer.set(inputs=tuple(replace(input, masks=()) for input in viewer.workspace.inputs))

    use_cameras = partial(model_dialogs.ask_cameras, window, viewer)
    return [
        (
            "&Load model…",
            "Ctrl+M",
            partial(window.choose, "Load model", _MODELS, partial(user_models.load_model, viewer)),
        ),
        (
            "Compare a model with the shipped &one…",
            "Ctrl+Shift+M",
            partial(window.choose, "Compare a model", _MODELS, partial(user_models.load_model, viewer, compare=True)),
        ),
        (
            "&Edit the model's card…",
            "",
            lambda: ask_card(window, viewer, user_models.selected_model(viewer), editing=True),
        ),
        ("Use the &shipped models", "", partial(user_models.use_shipped, viewer)),
        ("Show the models' &cards", "", partial(model_dialogs.show_cards, window, viewer)),
        None,
        (
            "Load cameras for 3D pose…",
            "",
            partial(window.choose, "Load cameras", {"Calibrations and matrices": (*SUFFIXES, ".npy")}, use_cameras),
        ),
        ("Clear the pose masks", "", clear_masks),
    ]


def _export(window: Any) -> list[Entry]:
    exports = window.exports
    return [
        ("Reconstructed &video…", "Ctrl+E", exports.video),
        ("&Figure…", "Ctrl+Shift+E", exports.figure),
        ("&Clip of the panels…", "", exports.clip),
        ("Copy all panels as a &picture", "", partial(exports.copy_figure, "all")),
        None,
        ("&Tensors…", "", exports.tensors),
        ("Tensors of the &data set…", "", window.beside.export_tensors),
        ("A &model's results…", "", exports.results),
        ("Optical flow as C&SV…", "", exports.flow),
        ("A m&ap as CSV…", "", exports.map),
        ("The r&uler's reading as CSV…", "", exports.ruler),
        ("&Recording…", "", exports.recording),
        ("Cut &out a range and a region…", "Ctrl+Shift+X", exports.cut),
        ("&Boxes for training…", "", exports.boxes),
        ("&Labels as CSV…", "", exports.labels),
        None,
        ("Record the stream, or stop", "Ctrl+R", window.live_bar.toggle_recording),
        ("Save the stream's last seconds…", "", window.live_bar.save_last),
        ("Choose the recordings folder…", "", window.live_bar.choose_folder),
    ]
