"""A user's own networks in the window: the card's form, comparing, reloading, and each type of result."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.bar import ORIGIN
from tests.inference.graphs import VOXELS, Builder, leaky
from tests.inference.small_models import speckle
from tests.tasks.custom_models import OF_EACH, of_counts
from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.tasks.table import TASKS
from tore_studio.panels import editing
from tore_studio.panels.marks import CLASS_COLOURS
from tore_studio.panels.models.kind import content
from tore_studio.viewer.user_models import load_model
from tore_studio.viewer.views import Layout

NOW = 215_000


def titles(app):
    return [editing.title(app.workspace, panel) for panel in app.workspace.panels]


def test_a_recurrent_model_with_no_card_is_compared_with_ours_and_reloaded(app, bar_file, tmp_path):
    model, recording = leaky(tmp_path / "mine.onnx", card=None), tc.open(bar_file)
    app.go(NOW)
    load_model(app.viewer, model)
    app.settle()
    form, first = app.dialog, app.dialog.preview.picture.content.tensor
    app.type(form.form.controls["step"], "20ms")
    previewed = form.preview.picture.content.tensor
    assert not np.array_equal(previewed, first) and json.loads(form.text.toPlainText())["step"] == 20_000
    app.choose(form.form.controls["task"], "flow")
    app.answer("Save the card and show")
    assert "wrong shape" in form.problem.text() and not model.with_suffix(".json").exists()
    app.choose(form.form.controls["task"], "reconstruct")
    app.answer("Save the card and show")
    app.settle()
    assert read_card(model).state == {"memory": "memory_out"}
    assert titles(app) == ["Shipped reconstruction", "mine", "Events", "Difference: mine"]
    step = recording.start + 200_000
    ours, mine = (tc.Reconstruction(recording, each).at(step) for each in (shipped("reconstruct_events"), model))
    for index, expected in enumerate((ours, mine, mine - ours)):
        np.testing.assert_allclose(app.content("model", index).tensor, expected, atol=1e-6)
    assert "a run on CPU" in app.content("model").caption and "a step on CPU" in app.content("model", 1).caption

    model.write_bytes(model.read_bytes()[:99])
    app.until(lambda: "waiting for the model's new file" in app.canvas("model", 1).picture.caveats)
    np.testing.assert_allclose(app.content("model", 1).tensor, mine, atol=1e-6)
    app.until(lambda: app.window.assembly.preparer.error)
    assert "damaged" not in app.notice
    leaky(model, keep=0.1, card=None)
    app.until(lambda: not app.canvas("model", 1).picture.caveats)
    np.testing.assert_allclose(app.content("model", 1).tensor, tc.Reconstruction(recording, model).at(ORIGIN + NOW))

    app.viewer.save(tmp_path / "saved.tore")
    assert str(tmp_path) not in json.dumps(json.loads((tmp_path / "saved.tore").read_text("utf-8"))["panels"])
    assert editing.loaded(tmp_path / "saved.tore").panels == app.workspace.panels


def test_each_type_of_result_has_a_panel_an_overlay_and_an_export(app, bar_file, tmp_path):
    app.go(NOW)
    for task, make in OF_EACH.items():
        app.only("events", results=True)
        app.viewer.set(models={})
        load_model(app.viewer, model := make(tmp_path / f"{task}.onnx")[0])
        app.settle()
        expected = TASKS[task].load()(tc.open(bar_file), model).at(ORIGIN + NOW)
        np.testing.assert_array_equal(app.content("model").tensor, expected)
        overlay = app.canvas("events").picture.overlay
        assert overlay.strokes or overlay.images, task
        if task == "detect":
            assert min(app.count(app.canvas("model"), each) for each in CLASS_COLOURS[:2]) > 50
            app.trigger("A model's results")
            app.export(tmp_path / "boxes.csv", every=100_000)
            app.settle()
            first = next(csv.DictReader((tmp_path / "boxes.csv").read_text().splitlines()))
            assert float(first["width"]) == pytest.approx(expected[0, 2])


def test_two_masks_are_compared_by_where_they_disagree(app, bar_file, tmp_path):
    app.go(NOW)
    for name, kernel in (("on", [[1, 0]]), ("any", [[1, 1]])):
        load_model(app.viewer, of_counts(tmp_path / f"{name}.onnx", "segment", kernel, labels=["none", "some"]))
        app.settle()
    app.window.notices._offer.click()
    app.settle()
    on, off = tc.EventCount(tc.open(bar_file), window=20_000).at(ORIGIN + NOW) > 0
    assert titles(app) == ["on", "any", "Events", "Difference: any"] and (off & ~on).any()
    np.testing.assert_array_equal(app.content("model", 2).values[0, 0], off & ~on)
    app.viewer.select(app.panel("model").id)
    app.choose(app.window.sidebar.panel_tab.control("model"), str(tmp_path / "any.onnx"))
    assert app.content("model", 2).caption.startswith("0.0% of pixels differ")
    app.trigger("Edit the model's card")
    app.dialog.text.setPlainText(app.dialog.text.toPlainText().replace('"some"', '"busy"'))
    app.settle()
    app.answer("Save the card")
    app.until(lambda: app.content("model").legend == [(CLASS_COLOURS[0], "busy")])


def test_a_model_that_waits_for_a_streams_first_frame_says_so(tmp_path):
    node = Builder()
    card = VOXELS | {"inputs": {"f": {"representation": "frame"}}}
    model = node.save(tmp_path / "a.onnx", {"x": [1, 3, "h", "w"], "f": [1, 1, "h", "w"]}, {"y": "f"}, card)
    view = tc.Reconstruction(replace(speckle(), live=True, complete=False), model)
    assert "no camera frame" in content(view, view.result(9_000), 0, None).caveat


def test_a_card_that_is_refused_can_be_mended_in_the_form(app, tmp_path):
    model = leaky(tmp_path / "mine.onnx", standardize=True, author="someone")
    app.go(NOW)
    load_model(app.viewer, model)
    app.settle()
    assert "found standardize" in app.notice and not app.workspace.models
    app.window.notices._offer.click()
    app.settle()
    form = app.dialog
    assert form.text.isVisible() and "found standardize" in form.problem.text()
    form.text.setPlainText(form.text.toPlainText().replace("standardize", "standardise"))
    app.settle()
    app.answer("Save the card")
    app.settle()
    assert read_card(model).standardise and read_card(model).ignored == {"author": "someone"}
    assert app.workspace.models == {"reconstruct": str(model)}


def test_a_model_that_a_view_names_by_a_relative_path_is_listed_once(app, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app.viewer.edit(Layout(["model:model=mine.onnx"], models=[leaky(Path("mine.onnx"))]).applied)
    assert titles(app) == ["mine"]
