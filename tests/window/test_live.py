import numpy as np
from PySide6.QtWidgets import QFileDialog, QLineEdit

import tore_core as tc
from tests.live.support import free_port, scene, serving


def test_watch_rewind_record_and_save_a_stream(start, tmp_path):
    app, url = start(), f"dv://127.0.0.1:{free_port()}"
    bar, playback = app.window.live_bar, lambda: app.window.player.playback
    app.keys("Ctrl+K")
    next(each for each in app.dialog.findChildren(QLineEdit) if each.accessibleName() == "URL").setText(url)
    with serving(scene(5_000), url, loop=True):
        app.dialog.confirm()
        app.until(lambda: app.canvas("tore").picture and app.canvas("tore").picture.time > 300_000)
        assert playback().live and "events/s" in bar.status.text()
        bar.record.click()
        app.window.player.go(250_000)
        end = app.viewer.span[1]
        app.until(lambda: app.viewer.span[1] > end + 300_000 and app.canvas("tore").picture.time == 250_000)
        past = app.content("tore").tensor
        app.window.player.toggle_bookmark()
        assert [each.time for each in app.workspace.bookmarks] == [250_000]
        app.window.player.toggle_bookmark()
        app.viewer.attempt(app.window.sidebar.labels_tab.editor.label_whole)
        assert "cannot be labelled" in app.notice
        bar.save_last()
        app.export(tmp_path / "last.npz", duration=600_000_000)
        app.until(lambda: "Saved" in app.notice)
        saved = tc.open(tmp_path / "last.npz")
        np.testing.assert_array_equal(past, tc.Tore(saved).at(saved.start + 250_000))
        app.window.player.go_to_end()
        app.until(lambda: app.canvas("tore").picture.time > end + 300_000)
        written = app.assembly.streams.current.status().recorder.events
        app.window.close()
        assert "ends the recording" in app.question
        app.answer("Quit")
    (recorded,) = (tmp_path / "Documents" / "TORE Studio recordings").glob("stream-*.aedat4")
    assert len(tc.open(recorded)) >= written > 0
    assert not tc.open(recorded).notes


def test_recordings_go_in_the_chosen_folder_and_end_only_when_the_user_agrees(start, bar_file, tmp_path):
    app, url, folder = start(bar_file), f"dv://127.0.0.1:{free_port()}", tmp_path / "R&D takes"
    bar = app.window.live_bar
    app.trigger("Choose the recordings folder")
    app.window.findChild(QFileDialog).fileSelected.emit(str(folder))
    app.dialog.reject()
    assert "R&&D takes" in bar.folder.text() and start().window.preferences.recordings_folder == folder
    with serving(scene(5_000), url, loop=True):
        app.window.opener.open_beside(url)
        app.until(lambda: app.assembly.streams.current and not app.viewer.jobs)
        stream = app.assembly.streams.current
        bar.record.click()
        app.until(lambda: stream.status().recorder.events)
        for leave in (lambda: app.window.opener.close_input(1), lambda: app.window.opener.open([str(bar_file)])):
            leave()
            assert str(stream.status().recorder.path) in app.question
            app.answer("Cancel")
            assert stream.status().recorder.active and not app.viewer.jobs
        leave()
        app.answer("Open")
        app.until(lambda: f"It is in {folder}" in app.notice)
    (recorded,) = tmp_path.rglob("stream-*")
    assert recorded.parent == folder and len(tc.open(recorded)) == stream.status().recorder.events


def test_a_sender_that_is_not_there_can_be_given_up(app):
    before = app.viewer.sources
    app.window.opener.open([f"dv://127.0.0.1:{free_port()}"])
    app.until(app.window.notices.isVisible)
    app.viewer.jobs[0].cancel()
    app.settle()
    assert app.viewer.sources == before
