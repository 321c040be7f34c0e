import json
import shutil
import threading

import numpy as np
from PySide6.QtCore import QPoint

import tore_core as tc
from tests.bar import ORIGIN
from tests.tasks import people
from tore_core.filters.denoise.store import ScoreStore
from tore_core.formats.writing import write
from tore_core.inference.joint_files import write_joints
from tore_core.inference.runner import shipped
from tore_core.pipeline.specs import DEMO
from tore_core.simulate.demo import demo
from tore_studio.panels.marks import SIDE_COLOURS
from tore_studio.viewer.user_models import load_model
from tore_studio.window.dialogs.models import ask_cameras


def test_the_reconstruction_keeps_its_cards_parameters_unless_told(app, bar_file):
    app.only("reconstruction", using="past", tau=50_000)
    app.go(250_000)
    expected = tc.Reconstruction(tc.open(bar_file)).at(ORIGIN + 250_000)
    np.testing.assert_allclose(app.colour("reconstruction", 12, 9), [expected[9, 12] * 255] * 3, atol=1)
    assert "τ = 5 s" in app.content("reconstruction").caption and "SSIM" in app.content("reconstruction").caption
    for name in ("sliders", "wipe"):
        app.click(app.window.sidebar.panel_tab.control(name), QPoint(6, 8))
    assert app.canvas("reconstruction").picture.caveats == "not trained for these K, τ, τ′"
    assert list(app.colour("reconstruction", 30, 9)) == [180] * 3
    app.trigger("Show model input")
    fed = tc.Reconstruction(tc.open(bar_file), k=4, tau=50_000).input_at(ORIGIN + 250_000)
    np.testing.assert_array_equal(app.content("model_input").tensor, fed)


def test_a_slow_model_says_its_time_while_the_rest_moves_on(app, monkeypatch):
    app.window.layouts.show_preset("reconstruction")
    app.go(100_000)
    app.keys("+")  # a frame that asks the model for nothing
    gate, infer = threading.Event(), tc.Reconstruction.infer
    monkeypatch.setattr(tc.Reconstruction, "infer", lambda *given: gate.wait() and infer(*given))
    try:
        app.window.player.go(200_000)
        app.until(lambda: app.canvas("tore").picture.time == 200_000)
        assert app.canvas("reconstruction").picture.caveats == "model at 0.100 000 s"
    finally:
        gate.set()
    app.settle()
    assert app.canvas("reconstruction").picture.caveats == ""


def test_a_wrong_card_is_refused_and_a_right_one_adopted(app, tmp_path):
    model, card = (
        shutil.copy(shipped("reconstruct"), tmp_path / "mine.onnx"),
        json.loads(shipped("reconstruct").with_suffix(".json").read_text("utf-8")),
    )
    model.with_suffix(".json").write_text(json.dumps(card | {"parameters": {"k": 3}}))
    load_model(app.viewer, model)
    app.settle()
    assert "expected" in app.notice and "found" in app.notice
    assert not app.workspace.models
    model.with_suffix(".json").write_text(json.dumps(card))
    load_model(app.viewer, model)
    app.settle()
    assert app.workspace.models == {"reconstruct": str(model)}


def test_denoising_is_partial_until_scored_and_the_threshold_scores_nothing_again(app, bar_file, monkeypatch):
    gate, put, calls = threading.Event(), ScoreStore.put, []
    monkeypatch.setattr(ScoreStore, "put", lambda *given: gate.wait() and (calls.append(1), put(*given)))
    app.go(215_000)
    assert not calls
    try:
        app.window.layouts.show_preset("denoise")
        app.until(
            lambda: (
                app.canvas("tore", 1).picture and app.canvas("tore", 1).picture.caveats == "partial: still denoising"
            )
        )
    finally:
        gate.set()
    app.settle()
    scored, histogram = len(calls), app.window.sidebar.filters_tab.histogram
    app.click(histogram.viewport(), QPoint(histogram.width() * 3 // 4, 30))
    threshold = app.workspace.inputs[0].filters[0].values["threshold"]
    assert len(calls) == scored and 0.7 < threshold < 0.8
    clean = tc.Denoiser(tc.open(bar_file)).apply(threshold)
    assert len(clean) < len(tc.open(bar_file))
    np.testing.assert_array_equal(app.content("tore", 1).tensor, tc.Tore(clean).at(ORIGIN + 215_000))
    assert (
        f"keeps {len(clean) / len(tc.open(bar_file)):.1%}" == app.window.sidebar.filters_tab.list.rows[0].share.text()
    )


def test_the_skeleton_is_drawn_on_the_joints_and_a_mask_hides_the_person(start):
    app = start(DEMO)
    app.only("events", skeleton=True, backdrop="none", colour_by="hidden")
    recording = demo()
    joints = tc.Pose(recording).at(recording.start + app.workspace.time)
    for index, side in ((9, "right"), (10, "left")):
        colour = app.colour("events", *joints[index, :2])
        assert np.corrcoef(colour, [int(SIDE_COLOURS[side][n : n + 2], 16) for n in (1, 3, 5)])[0, 1] > 0.98
    app.viewer.set_input(0, masks=((0, 0, 346, 260),))
    app.settle()
    assert app.canvas("events").picture.overlay.words == ["nobody seen"]


def test_two_cameras_give_the_librarys_3d_pose_and_true_joints_are_drawn(start, tmp_path):
    bearings, paths = (-0.6, 0.6), [tmp_path / "left.npz", tmp_path / "right.npz"]
    for bearing, path in zip(bearings, paths, strict=True):
        write(people.filmed(bearing), path)
    truth = np.column_stack([people.true_joints(people.NOW, bearings[0]), np.ones(13)])
    write_joints(tmp_path / "left.joints.csv", [(people.NOW, truth, None)])
    cameras = np.array([people.camera(bearing) for bearing in bearings])
    np.save(tmp_path / "rig.npy", cameras)
    app = start(*paths)
    app.window.layouts.show_preset("pose")
    app.go(people.NOW - app.viewer.context().zero)
    ask_cameras(app.window, app.viewer, tmp_path / "rig.npy")
    app.dialog.confirm()
    app.settle()
    scene, expected = app.content("pose3d"), tc.Pose3d([tc.open(path) for path in paths], cameras).at(people.NOW)
    assert scene.caption == "2 cameras"
    heights = [stroke.points[0, 1] * 2200 for stroke in scene.strokes[-13:]]
    np.testing.assert_allclose(heights, expected[:, 2], atol=0.01)
    assert app.count(app.canvas("events"), "#c8f050", 25) > 10


def test_a_users_denoising_model_is_listed_beside_the_shipped_ones(start, tmp_path):
    recording = people.filmed(0.6)
    write(recording, tmp_path / "person.npz")
    app = start(tmp_path / "person.npz")
    for suffix in (".json", ".onnx"):
        model = shutil.copy(shipped("denoise-cnn").with_suffix(suffix), tmp_path / f"mine{suffix}")
    load_model(app.viewer, model)
    app.settle()
    sidebar = app.window.sidebar
    sidebar.show_tab(sidebar.filters_tab)
    inputs, (row,) = sidebar.panel_tab.control("source"), sidebar.filters_tab.list.rows
    assert (row.title.text(), row.share.text()) == ("mine.onnx", "off") and "Switch it on" in app.notice
    assert inputs.itemText(inputs.count() - 1) == "Denoised by mine.onnx"
    app.go(people.NOW - recording.start)
    shown = []
    for choice, method in (("fast", "fast"), ("own", "cnn")):
        app.choose(inputs, choice)
        shown.append(app.content("tore").tensor)
        clean = tc.Denoiser(recording, method).apply()
        np.testing.assert_array_equal(shown[-1], tc.Tore(clean).at(people.NOW))
    assert (shown[0] != shown[1]).any()
    app.trigger("Use the shipped models")
    np.testing.assert_array_equal(app.content("tore").tensor, shown[0])


def test_the_filters_tab_and_the_timeline_show_a_panels_own_method(app, bar_file):
    sidebar, recording = app.window.sidebar, tc.open(bar_file)
    app.choose(sidebar.panel_tab.control("source"), "baf")
    sidebar.show_tab(sidebar.filters_tab)
    app.settle()
    share = len(tc.Denoiser(recording, "baf").apply()) / len(recording)
    assert [each.share.text() for each in sidebar.filters_tab.list.rows] == [f"keeps {share:.1%}"]
    assert app.frame("tore").title.text().endswith("denoised (BAF)")
    assert app.count(app.window.timeline, "#2fc9b0") > 1000  # the line under what is scored
    app.choose(sidebar.panel_tab.control("source"), "hot")
    assert ([each.name for each in app.panel("tore").filters], app.workspace.inputs[0].filters) == (["hot"], ())
    app.keys("H")
    assert "no hot pixels" in sidebar.health_tab.summary.text()
