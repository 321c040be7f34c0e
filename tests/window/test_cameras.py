"""A file's several cameras in the window, and aligning clocks on the timeline."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

import tore_core as tc
from tests import rigs
from tore_core.formats.writing import write, write_several
from tore_studio.cli.main import main
from tore_studio.panels import editing
from tore_studio.viewer.clocks import offset_of

LATER = 1_700_000_000_000_000
PERIODIC = np.arange(10_000, 3_000_000, 100_000)


def titles(app):
    return [editing.title(app.workspace, panel) for panel in app.workspace.panels]


def grounds(app):
    return app.window.clock_rows.words(app.workspace.inputs[1])


def offset(app):
    return offset_of(app.workspace, app.viewer.sources, app.workspace.inputs[1].id)


@pytest.fixture
def pair(start, tmp_path):
    """Two files of one simulated scene. The second starts 420 ms later, on another clock."""
    scene = rigs.activity(1, 3)
    write(rigs.view(scene, 0, pulses=PERIODIC), tmp_path / "a.npz")
    write(rigs.view(scene, LATER, 420_000, seed=1, pulses=PERIODIC), tmp_path / "b.npz")
    return start(tmp_path / "a.npz", tmp_path / "b.npz")


def test_a_stereo_file_opens_as_both_and_the_layout_of_before_comes_back(app, start, tmp_path, bar_file):
    app.only("sae")
    before, views = app.workspace.panels, rigs.write_rig(tmp_path / "rig.aedat4")
    app.open(tmp_path / "rig.aedat4")
    assert titles(app) == ["Events · left", "Events · right", "TORE · K = 4 · left", "TORE · K = 4 · right"]
    assert app.window.windowTitle().startswith("rig.aedat4 (left, right)")
    assert grounds(app).startswith("Same file") and offset(app) == 0
    app.go(500_000)
    assert np.array_equal(app.content("tore", 1).tensor, tc.Tore(views[1]).at(views[0].start + 500_000))
    assert not any(each.recording.notes for each in app.viewer.sources.values())
    app.window.panel_actions.close()
    app.open(tmp_path / "rig.aedat4")
    assert len(app.workspace.panels) == 3
    app.open(bar_file)
    assert app.workspace.panels == before and not app.window.clock_rows.isVisible()
    app.open(tmp_path / "rig.aedat4")
    app.window.close_without_asking()
    assert [panel.kind for panel in start().workspace.panels] == ["sae"]


def test_large_cameras_are_read_by_turns_and_shown_meanwhile(start, tmp_path, monkeypatch):
    views = [rigs.view(np.ones(1000), 0, gain=150, seed=n) for n in range(2)]
    write_several(views, tmp_path / "rig.aedat4", [0, 0])
    monkeypatch.setattr("tore_core.formats.inivation.aedat4.BLOCK_BYTES", 1)
    monkeypatch.setattr("tore_core.formats.opening.SNAPSHOT_SECONDS", -1)
    monkeypatch.setattr("tore_core.formats.cache.store.MEMORY_BYTES", 1000)
    app, whole = start(), []
    app.viewer.sources_changed.connect(
        lambda: whole.append([each.recording.complete for each in app.viewer.sources.values()])
    )
    app.open(tmp_path / "rig.aedat4")
    assert (whole[0], whole[-1]) == ([False, False], [True, True])
    for source, view in zip(app.viewer.sources.values(), views, strict=True):
        assert np.array_equal(source.recording.events().x, view.events().x)


def test_which_streams_open(start, tmp_path):
    app = start()

    def opened(name, **options):
        app.viewer.attempt(app.window.opener.open, [str(tmp_path / name)], options)
        app.settle()
        return [each.name for each in app.workspace.inputs]

    app.only("events")
    rigs.write_tables(tmp_path / "sets.mat", ["train", "test"])
    assert opened("sets.mat") == ["train"]
    rigs.write_dhp19(tmp_path / "six.mat", 6)
    assert opened("six.mat", stream="4") == ["camera 4"]
    app.window.opener.open_beside(str(tmp_path / "six.mat"))
    app.settle()
    assert [each.name for each in app.workspace.inputs] == ["camera 4", "camera 0", "camera 1", "camera 2"]
    assert opened("six.mat", stream="5,1") == ["camera 5", "camera 1"]
    assert opened("six.mat") == [f"camera {n}" for n in range(4)] and "has 6 cameras" in app.notice
    assert len(opened("six.mat", stream="all")) == 4 and "no room for 6 streams" in app.notice
    views = [rigs.view(np.ones(100), 0, end=end) for end in (0, None, None)]
    write_several(views, tmp_path / "dead.aedat4", [0] * 3)
    assert opened("dead.aedat4") == ["camera_1", "camera_2"] and "“camera_0” is left out" in app.notice


def test_dragging_is_undone_and_ambiguous_triggers_snap_to_the_nearest(pair):
    app, rows = pair, pair.window.clock_rows
    assert grounds(app).startswith("Started together") and app.count(rows, app.viewer.theme.warning, 60)
    at_first, bar = offset(app), rows.bar(app.workspace.inputs[1])
    pixels = round(400_000 / (app.viewer.span[1] - app.viewer.span[0]) * rows.plot.width())
    app.drag(rows, bar.center().toPoint(), bar.center().toPoint() + QPoint(pixels, 0))
    assert abs(at_first - offset(app) - 400_000) < 3000 and grounds(app).startswith("By hand")
    assert rows.bar(app.workspace.inputs[1]).left() == pytest.approx(bar.left() + pixels, abs=2)
    dragged = offset(app)
    app.click(rows, QPoint(30, int(bar.top())))
    menu = next(each for each in rows.findChildren(QMenu) if each.isVisible())
    next(each for each in menu.actions() if each.text() == "By &triggers").trigger()
    menu.close()
    app.settle()
    assert "ambiguous" in app.notice and offset(app) == dragged
    app.click(app.window.notices._offer)
    assert offset(app) == LATER and grounds(app).startswith("By triggers")
    app.keys("Ctrl+Z")
    assert offset(app) == dragged
    app.keys("Ctrl+Z")
    assert offset(app) == at_first and grounds(app).startswith("Started together")


def test_a_measured_offset_is_saved_and_reaches_3d_pose_and_exports(pair, tmp_path):
    app = pair
    app.keys("A")
    assert offset(app) == LATER and "confidence" in grounds(app)
    app.viewer.save(tmp_path / "scene.tore")
    app.trigger("Start together")
    assert offset(app) != LATER
    app.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Shift+Z")
    assert offset(app) == LATER
    app.viewer.attempt(app.window.clock_rows.aligner.move, 1, 500)
    app.open(tmp_path / "scene.tore")
    assert "1 aligned clock" in app.question
    app.dialog.confirm()
    app.settle()
    assert offset(app) == LATER and grounds(app).startswith("By triggers")
    app.trigger("Recording…")
    app.export(tmp_path / "both.aedat4", every=True)
    app.settle()
    assert np.array_equal(
        tc.open(tmp_path / "both.aedat4", stream=1).events().t, tc.open(tmp_path / "b.npz").events().t - LATER
    )
    np.save(tmp_path / "cameras.npy", np.random.default_rng(0).normal(size=(2, 3, 4)))
    app.viewer.set(panels=(), cameras=str(tmp_path / "cameras.npy"))
    assert app.viewer.context(editing.new_panel(app.workspace, "pose3d")).lift().offsets == [0, LATER]


def test_render_draws_each_view_for_each_stream(qapp, tmp_path, monkeypatch):
    rigs.write_rig(tmp_path / "rig.aedat4")
    drawn = []
    monkeypatch.setattr("tore_studio.cli.render.FigureExport.run", lambda export, *_: drawn.append(export))
    words = ["render", str(tmp_path / "rig.aedat4"), "--view", "events", "-o", str(tmp_path / "x.png")]
    assert main([*words, "--stream", "right,left", "--offsets", "0,-20ms"]) == main(words) == 0
    both, first = (each.workspace for each in drawn)
    assert [editing.title(both, panel) for panel in both.panels] == ["Events · right", "Events · left"]
    assert offset_of(both, drawn[0].sources, both.inputs[1].id) == -20_000 and len(first.inputs) == 1
