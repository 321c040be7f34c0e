import os
import threading

import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN, write_bar
from tore_studio.document.workspace import Bookmark
from tore_studio.viewer.opening import loading


def rewrite(path, **changes):
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | {name: change(arrays[name]) for name, change in changes.items()})
    os.utime(path, (1e9, 1e9))
    return path


@pytest.mark.parametrize("way", ["beside", "workspace"])
def test_a_replaced_file_shows_its_new_events(app, bar_file, tmp_path, way):
    old = app.tensor(1)
    app.viewer.save(tmp_path / "work.tore")
    rewrite(bar_file, p=lambda p: 1 - p)
    app.opener.open_beside(str(bar_file)) if way == "beside" else app.open(tmp_path / "work.tore")
    app.settle()
    np.testing.assert_array_equal(app.tensor(app.viewer.workspace.panels[-1].id), old[::-1])


def test_closing_the_first_recording_moves_no_mark_or_bookmark(app, tmp_path):
    later = rewrite(write_bar(tmp_path / "later.npz"), t=lambda t: t + 70_000, frame_t=lambda t: t + 70_000)
    app.opener.open_beside(str(later))
    app.settle()
    app.viewer.set(bookmarks=(Bookmark(app.viewer.workspace.time),))
    app.player.mark("mark_in")
    app.opener.close_input(0)
    app.settle()
    workspace = app.viewer.workspace
    for time in (workspace.time, workspace.mark_in, workspace.bookmarks[0].time):
        app.go(time)
        expected = oracles.tore(tc.open(later), ORIGIN + 215_000)
        np.testing.assert_allclose(app.tensor(workspace.panels[0].id), expected, atol=1e-5)


def test_undo_brings_back_nothing_of_the_file_before(app, tmp_path):
    app.viewer.set_input(0, masks=((1, 2, 3, 4),))
    app.viewer.set(bookmarks=(Bookmark(5),))
    app.viewer.set_value(1, "k", 2)
    app.open(write_bar(tmp_path / "other.npz"))
    assert app.viewer.source.recording.source.name == "other.npz"
    for _ in range(4):
        app.viewer.undo()
        assert not app.viewer.input.masks and not app.viewer.workspace.bookmarks


@pytest.mark.parametrize("beside", [False, True])
def test_edits_during_a_slow_open_are_kept(app, tmp_path, monkeypatch, beside):
    gates, real = [threading.Event(), threading.Event()], loading.snapshots

    def slow(input, waiting):
        *_, (source, _) = real(input, waiting)
        for gate, fraction in zip(gates, (0.5, 1.0), strict=True):
            gate.wait(200)
            yield source, fraction

    monkeypatch.setattr(loading, "snapshots", slow)
    other = str(write_bar(tmp_path / "other.npz"))
    app.opener.open_beside(other) if beside else app.opener.open([other])
    app.viewer.set_value(1, "k", 2)
    gates[0].set()
    app.until(lambda: app.viewer.workspace.inputs[-1].location == other)
    app.viewer.set_value(1, "tau", 90_000)
    gates[1].set()
    app.settle()
    assert {(panel.values["k"], panel.values["tau"]) for panel in app.viewer.workspace.panels} == {(2, 90_000)}
