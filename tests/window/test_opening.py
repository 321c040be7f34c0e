import gc
import shutil
import signal
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import shiboken6
from PySide6.QtCore import QMimeData, QObject, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QPushButton, QRadioButton

from tore_core.recording.cache import Cache
from tore_studio.document import storage
from tore_studio.viewer.opening import loading
from tore_studio.window.controls import style
from tore_studio.window.controls.form import Settings
from tore_studio.window.shell import application


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gone.raw", None, "does not exist"),
        ("empty.raw", b"", "is empty"),
        ("page.raw", b"<html>", "web page"),
        ("a.tore", b"[1", "not a workspace"),
    ],
)
def test_a_bad_file_gets_a_sentence_and_the_recording_stays(app, tmp_path, name, content, words):
    before = app.pixels(app.canvas("tore")).sum(), app.workspace
    if content is not None:
        (tmp_path / name).write_bytes(content)
    app.open(tmp_path / name)
    assert words in app.notice
    app.keys("Esc")
    assert (app.pixels(app.canvas("tore")).sum(), app.workspace) == before


def test_a_dropped_file_opens_paused_on_something_to_see_and_its_name_stays_text(start, bar_file, tmp_path):
    app, path = start(), bar_file.rename(tmp_path / "a&b [1] 'x'.npz")
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path)])
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPointF(200, 200), *how), QDropEvent(QPointF(200, 200), *how)):
        QApplication.sendEvent(app.window, event)
    app.settle()
    assert app.window.sidebar.name.text() == path.name
    assert app.window.preferences.recent == [str(path)]
    assert not app.window.player.playback.direction
    assert (app.content("tore").tensor < 12).mean() > 0.05


def test_cancelling_a_load_brings_the_old_recording_back(app, bar_file, monkeypatch):
    before, gate, real = (app.viewer.sources, app.workspace), threading.Event(), loading.snapshots

    def slow(input, waiting):
        source, _ = next(real(input, waiting))
        yield source, 0.3
        gate.wait(200)
        yield source, 0.6

    monkeypatch.setattr(loading, "snapshots", slow)
    app.window.opener.open([str(shutil.copy(bar_file, bar_file.with_name("other.npz")))])
    app.until(lambda: app.window.sidebar.name.text() == "other.npz" and app.window.notices.isVisible())
    app.viewer.jobs[0].cancel()
    gate.set()
    app.settle()
    assert (app.viewer.sources, app.workspace) == before


def test_a_workspace_reaches_its_time_once_that_has_been_read(app, tmp_path, monkeypatch):
    app.go(400_000)
    storage.save(app.workspace, tmp_path / "late.tore")
    whole = app.viewer.sources[0]
    app.open(shutil.copy(app.workspace.inputs[0].location, tmp_path / "other.npz"))

    def in_parts(*_):
        for count in (100, 900):
            part = replace(whole.recording, stored=whole.recording.stored[:count], complete=False, cache=Cache())
            yield replace(whole, recording=part), 0.5
        yield whole, 1.0

    monkeypatch.setattr(loading, "snapshots", in_parts)
    app.open(tmp_path / "late.tore")
    assert app.workspace.time == 400_000


def test_an_ambiguous_table_asks(app, tmp_path):
    random = np.random.default_rng(0)
    rows = np.column_stack(
        [np.arange(3000) * 10.5 + 1000, random.integers(0, 64, (3000, 2)), random.integers(0, 2, 3000)]
    )
    np.savetxt(tmp_path / "table.txt", rows, "%.1f %d %d %d")
    app.open(tmp_path / "table.txt")
    assert "1010.5" in app.dialog.findChild(QPlainTextEdit).toPlainText()
    next(each for each in app.dialog.findChildren(QRadioButton) if "milli" in each.text()).click()
    app.dialog.confirm()
    app.settle()
    assert app.viewer.source.recording.start == 1_000_000


def test_reading_again_flips_the_picture(app):
    app.go(215_000)
    before = app.content("tore").tensor
    app.keys("Ctrl+I")
    app.click(app.dialog.findChild(Settings).controls["flip_y"], QPoint(6, 8))
    app.dialog.confirm()
    app.settle()
    np.testing.assert_array_equal(app.content("tore").tensor, before[:, :, ::-1])


def test_a_workspace_moved_with_its_recordings_opens_whole(start, bar_file, tmp_path):
    (tmp_path / "here").mkdir()
    app = start(bar_file.rename(tmp_path / "here" / "bar.npz"))
    app.keys("Ctrl+3", "B", "I", "Right", "+")
    storage.save(app.workspace, tmp_path / "here" / "work.tore")
    (tmp_path / "here").rename(tmp_path / "there")
    other = start(tmp_path / "there" / "work.tore")
    assert other.workspace.inputs[0].location == str(tmp_path / "there" / "bar.npz")
    assert vars(other.workspace) | {"inputs": ()} == vars(app.workspace) | {"inputs": ()}


def test_the_next_start_has_the_layout_and_offers_the_rest(start, bar_file):
    app = start(bar_file)
    app.keys("Ctrl+W", "B")
    left = app.workspace
    app.window.close_without_asking()
    again = start()
    assert [panel.kind for panel in again.workspace.panels] == ["iets", "cloud", "events"]
    application.start(again.window, [], {})
    again.settle()
    assert "simulated" in again.window.sidebar.name.text()
    again.keys("Ctrl+L")
    assert again.workspace == left


def test_an_unexpected_error_shows_details_once_and_the_window_lives(app):
    for _ in range(2):
        app.viewer.analysis.submit("fault", lambda: 1 / 0, print)
        app.settle()
    (details,) = app.window.findChildren(QPlainTextEdit)
    assert "ZeroDivisionError" in details.toPlainText() and len(app.errors) == 2
    app.errors.clear()
    app.go(15_000)
    assert app.canvas("tore").picture.time == 15_000


def test_a_real_recording_fills_every_panel(start, shared):
    app = start(shared / "recordings/aedat4/aestream_davis.aedat4")
    for kind in ("tore", "iets", "cloud", "events"):
        assert len(np.unique(app.pixels(app.canvas(kind))[30:-45].reshape(-1, 3), axis=0)) > 40
    assert len(app.window.timeline.lanes["gyroscope"].found.t) > 50


def test_a_scripted_window_leaves_what_is_remembered_alone(start, bar_file, tmp_path):
    start(bar_file).window.close_without_asking()
    remembered = {path: path.read_bytes() for path in (tmp_path / "config").iterdir()}
    assert {"layout.tore", "last.tore"} <= {path.name for path in remembered}
    app = start(shutil.copy(bar_file, tmp_path / "other.npz"), scripted=True)
    app.keys("Ctrl+3")
    app.window.close_without_asking()
    assert {path: path.read_bytes() for path in (tmp_path / "config").iterdir()} == remembered


def test_a_window_leaves_its_hosts_interpreter_and_application_alone(qapp, start, bar_file):
    def state():
        interpreter = gc.isenabled(), sys.excepthook, sys.getswitchinterval(), signal.getsignal(signal.SIGINT)
        return *interpreter, qapp.styleSheet(), qapp.palette().window().color().name()

    qapp.setProperty(style.OURS, False)
    try:
        before, app = state(), start(bar_file, scripted=True)
        app.keys("Ctrl+T")
        assert app.pixels(app.window).mean() > 150 and state() == before
    finally:
        qapp.setProperty(style.OURS, True)


def test_a_collection_finds_no_qt_object_of_ours_to_destroy(start, bar_file):
    """In a script's process it may run on any thread."""
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        app = start(bar_file, scripted=True)
        app.keys("Ctrl+4", "H", "Ctrl+W", "Ctrl+Shift+C", "Ctrl+E")
        app.dialog.reject()
        app.window.close_without_asking()
        app.qtbot.wait(20)
        assert not shiboken6.isValid(app.window) and not shiboken6.isValid(app.viewer)
        gc.collect()
        found = [each for each in gc.garbage if isinstance(each, QObject) and shiboken6.isValid(each)]
        assert not [each for each in found if shiboken6.ownedByPython(each)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_a_file_that_needs_a_reading_option_offers_them(start, tmp_path):
    words = np.array([8 << 28, *(1 << 28 | n << 22 | n << 11 | n for n in range(40))], "<u4")  # EVT2, with no header
    (path := tmp_path / "bare.raw").write_bytes(words.tobytes())
    app = start(path)
    assert "“EVT version" in app.notice and "--" not in app.notice
    app.click(app.window.notices.findChild(QPushButton))
    app.choose(app.dialog.findChild(Settings).controls["evt"], "2")
    app.answer("Open")
    app.settle()
    assert list(app.viewer.source.recording.events().x) == list(range(40))


def test_the_first_picture_does_not_wait_for_the_other_panels(start, bar_file):
    app, shown = start(), []
    renderer = app.window.renderer
    renderer.delivered.connect(lambda: shown.append([app.workspace.panel(id).kind for id in renderer.pictures]))
    app.open(bar_file)
    assert next(filter(None, shown)) == ["events"]
    assert len(shown[-1]) == len(app.workspace.panels) == 4
