import numpy as np
from PySide6.QtWidgets import QLineEdit

import tore_core as tc
from tests.live.support import free_port, scene, serving


def test_watch_rewind_record_and_save_a_stream(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
        end = app.studio.span[1]
        app.until(lambda: app.studio.span[1] > end + 300_000 and app.canvas("tore").picture.time == 250_000)
        past = app.content("tore").tensor
        bar.save_last()
        app.export(tmp_path / "last.npz", duration=600_000_000)
        app.until(lambda: "Saved" in app.notice)
        saved = tc.open(tmp_path / "last.npz")
        np.testing.assert_array_equal(past, tc.Tore(saved).at(saved.start + 250_000))
        app.window.go_to_end()
        app.until(lambda: app.canvas("tore").picture.time > end + 300_000)
        written = bar.stream.status().recorder.events
        app.window.close()
    (recorded,) = tmp_path.glob("stream-*.aedat4")
    assert len(tc.open(recorded)) >= written > 0
    assert not tc.open(recorded).notes


def test_a_sender_that_is_not_there_can_be_given_up(app):
    before = app.studio.sources
    app.window.opener.open([f"dv://127.0.0.1:{free_port()}"])
    app.until(app.window.notices.isVisible)
    app.studio.jobs[0].cancel()
    app.settle()
    assert app.studio.sources == before
