"""Maps, flow, masks, boxes and keypoints: their values, their files and their scores."""

import csv
import json

import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import speckle
from tests.tasks.custom_models import OF_EACH, detector, fixed, heat_maps, of_counts
from tore_core.formats.writing import write
from tore_core.inference.results import Boxes
from tore_core.tasks.custom.scores import box_scores
from tore_core.tasks.custom.yolo import FORM
from tore_core.tasks.table import TASKS
from tore_studio.cli.main import main

T = 50_000
ON, OFF = tc.EventCount(speckle(), window=20_000).at(T)
KEPT = [[12, 14, 16, 12], [12, 15, 16, 12], [80, 35, 16, 10]]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "m.onnx"


def tore(line, capsys):
    assert main(line.split()) == 0
    return json.loads(capsys.readouterr().out or "null")


def test_a_map_is_scaled_and_transformed(model):
    options = {"scale": 0.5, "shift": 1, "transform": "exp", "unit": "m"}
    result = tc.DenseMap(speckle(), of_counts(model, "map", [[1, -2]], options=options)).result(T)
    np.testing.assert_allclose(result.values, np.exp(0.5 * (ON - 2 * OFF) + 1), rtol=1e-5)
    inverse = tc.DenseMap(speckle(), model, shift=0, transform="inverse").at(T)
    assert result.unit == "m" and (np.isnan(inverse) == (ON == 2 * OFF)).all()


def test_flow_is_in_the_sensors_pixels_a_second(model):
    result = tc.ModelFlow(speckle(), of_counts(model, "flow", [[1, 0], [0, -1]])).result(T)
    np.testing.assert_allclose(result.values, [50 * ON, -50 * OFF])
    np.testing.assert_array_equal(result.active[::-1], np.nonzero(ON + OFF))
    fixed(model, "flow", np.ones((1, 2, 42, 140)), (42, 140), resize="stretch", options={"interval": 10_000})
    np.testing.assert_allclose(tc.ModelFlow(speckle(), model).at(T)[:, 5, 5], [25, 50])


def test_a_mask_comes_from_scores_one_layer_or_numbers(model):
    of_counts(model, "segment", [[0.5, 0.5], [1, 0], [0, 1]], labels=["even", "on", "off"])
    np.testing.assert_array_equal(tc.Segmentation(speckle(), model).at(T), (ON > OFF) + 2 * (OFF > ON))
    of_counts(model, "segment", [[1, 0]], labels=["none", "some"])
    assert tc.Segmentation(speckle(), model).result(T).curves()["some"] == pytest.approx((ON > 0).mean())
    of_counts(model, "segment", [[1, 0]], labels=list("abcdefgh"))
    np.testing.assert_array_equal(tc.Segmentation(speckle(), model).at(T), ON)
    with pytest.raises(tc.ToreError, match="a layer for each of its 3 labels"):
        tc.Segmentation(speckle(), of_counts(model, "segment", [[1, 0], [0, 1]], labels=list("abc"))).at(T)


@pytest.mark.parametrize("form", FORM.choices)
def test_each_form_of_detector_gives_the_same_boxes(model, form):
    found = tc.Detection(speckle(96, 64), detector(model, form)).result(T)
    np.testing.assert_allclose(found.boxes, KEPT, atol=1e-4)
    np.testing.assert_allclose(found.scores, [0.9, 0.7, 0.6], atol=1e-6)
    assert found.labels == ["car", "person", "car"]
    in_letterbox = tc.Detection(speckle(192, 100), model).at(T)  # halved, with 7 rows above
    np.testing.assert_allclose(in_letterbox, 2 * np.subtract(KEPT, [0, 7, 0, 0]), atol=1e-4)


def test_a_detectors_options(model):
    assert len(tc.Detection(speckle(), detector(model), overlap=0.95, confidence=0.15).at(T)) == 5
    for card, message in [({"options": {}}, "the option form"), ({"labels": list("abc")}, "expected 7 numbers")]:
        with pytest.raises(tc.ToreError, match=message):
            tc.Detection(speckle(), detector(model, **card)).at(T)


def test_keypoints_of_any_skeleton_lie_between_the_cells(model):
    places = [(30.3, 20.8, 1), (61, 40.5, 0.5), (10, 10, 0.05)]
    heat_maps(model, places, options={"bones": [["nose", "left paw"], [1, 2]]})
    found = tc.Keypoints(speckle(192, 128), model).result(T)
    np.testing.assert_allclose(found.joints[:2, :2], 2 * np.array(places)[:2, :2] + 0.5, atol=0.01)
    assert found.bones == ((0, 1), (1, 2)) and np.isnan(found.joints[2, 0]) and found.heat[42, 61] > 0.9
    with pytest.raises(tc.ToreError, match="for bones"):
        tc.Keypoints(speckle(), heat_maps(model, places, options={"bones": [["nose", "ear"]]}))


@pytest.mark.parametrize("task", OF_EACH)
def test_a_result_is_empty_before_the_first_step(model, task):
    OF_EACH[task](model)
    card = model.with_suffix(".json")
    card.write_text(json.dumps(json.loads(card.read_text()) | {"step": 30_000}))
    view = TASKS[task].load()(speckle(), model)
    early, later = view.result(29_999), view.result(45_000)
    assert (type(early), early.t, later.t) == (type(later), None, 30_000)
    assert not (early.array > 0).any() and (later.array > 0).any() and early.curves().keys() == later.curves().keys()


def test_arrays_are_written_and_scored(model, capsys):
    write(speckle(), "a.npz")
    of_counts(model, "map", [[1, 1]], options={"shift": 4}, step=25_000)
    tore("run a.npz --model m.onnx -o a.map.npz -p scale=2", capsys)
    with np.load("a.map.npz") as written:
        assert written["t"].tolist() == [25_000, 50_000, 75_000, 100_000]
        np.testing.assert_array_equal(written["data"][1], 2 * (ON + OFF) + 4)
    np.savez("a.map.npz", t=[T], data=[np.where(ON, np.nan, 2 * OFF + 4)])
    error, scores = OFF[ON == 0], tore("evaluate . --model m.onnx --json", capsys)
    expected = [1, 1, error.mean(), np.sqrt((error**2).mean()), (error / (2 * error + 4)).mean(), (error < 2).mean()]
    assert list(scores.values()) == pytest.approx(expected)

    of_counts(model, "flow", [[1, 0], [0, 0]])
    np.savez("a.flow.npz", t=[T], data=[np.stack([50 * ON + 120, 0 * ON + 160], -1)])
    assert list(tore("evaluate a.npz --model m.onnx --json", capsys).values()) == pytest.approx([1, 1, 200, 4, 1])

    of_counts(model, "segment", [[1, 0]], labels=["none", "some"])
    assert main(["evaluate", ".", "--model", "m.onnx"]) == 1 and "NAME.mask.npz" in capsys.readouterr().err
    np.savez("a.mask.npz", t=[T], data=[np.where(OFF > 1, 255, OFF).astype(np.uint8)])
    found, true, scores = ON[OFF < 2] > 0, OFF[OFF < 2] > 0, tore("evaluate . --model m.onnx --json", capsys)
    assert scores["accuracy"] == pytest.approx((found == true).mean())
    assert scores["iou"]["some"] == pytest.approx((found & true).sum() / (found | true).sum())


def test_boxes_are_written_and_scored_against_the_recordings_labels(model, capsys):
    write(speckle(96, 64), "a.npz")
    detector(model)
    assert main(["run", "a.npz", "--model", "m.onnx", "-o", "b.npz"]) == 1 and "as .csv" in capsys.readouterr().err
    tore("run a.npz --model m.onnx -o b.csv --every 60ms", capsys)
    rows = list(csv.reader((model.parent / "b.csv").read_text().splitlines()))
    assert len(rows) == 4 and rows[2] == ["60000", "person", "0.7", "12", "15", "16", "12"]
    (model.parent / "b.csv").unlink()
    labels = tc.Labels(tc.open("a.npz"))
    labels.add_box("car", T, KEPT[2])
    labels.add_box("person", T, [12, 15, 16, 12 * 0.72])
    scores = tore("evaluate a.npz --model m.onnx --json", capsys)
    assert scores["ap"] == pytest.approx({"car": 0.5, "person": 0.5}) and scores["map_50"] == pytest.approx(0.75)


def test_a_true_box_is_taken_only_once_and_a_missed_one_counts():
    box, other = [0, 0, 10, 10], [30, 0, 10, 10]
    twice = Boxes(np.array([box, box]), ["a", "a"], np.array([0.9, 0.8]))
    nothing = Boxes(np.empty((0, 4)), [], np.empty(0))
    pairs = [(twice, Boxes(np.array([box, other]), ["a", "a"])), (nothing, Boxes(np.array([box]), ["b"]))]
    assert box_scores([*pairs, (twice, nothing)])["ap"] == pytest.approx({"a": 51 / 101, "b": 0})


def test_keypoints_are_written_and_scored(model, capsys):
    write(speckle(96, 64), "a.npz")
    heat_maps(model, [(30, 20, 1), (60, 40, 1), (80, 10, 1)])
    tore("run a.npz --model m.onnx -o a.joints.csv", capsys)
    heat_maps(model, [(30, 21, 1), (66, 48, 1), (80, 10, 0)])
    scores = tore("evaluate . --model m.onnx --json", capsys)
    assert list(scores.values()) == pytest.approx([1, 2, 2 / 3, 5.5, 1 / 3], abs=1e-3)


def test_a_misspelt_option_is_refused(tmp_path):
    model = of_counts(tmp_path / "a.onnx", "map", [[1, 0]], options={"units": "m"})
    with pytest.raises(tc.ToreError, match="no parameter 'units'"):
        tc.DenseMap(speckle(), model)
