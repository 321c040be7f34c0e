import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import bar_in_noise, calibration_error, only, pure_noise, scattered
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.filters.denoise.surroundings import surroundings
from tore_core.inference.card import read_card
from tore_core.inference.runner import Model, shipped

LEARNED = ["fast", "ahead", "cnn"]
# The ROC AUC of `fast` in release 0.1.0
FLOORS = {
    "boxes_realnoise": 0.9228,
    "boxes_poisson": 0.9139,
    "slider_depth_realnoise": 0.9141,
    "slider_depth_poisson": 0.9049,
}


def scores_of(recording, method):
    return tc.Denoiser(recording, method).scores()


@pytest.mark.parametrize("method", LEARNED)
def test_scores_are_the_network_on_its_inputs_and_tell_an_edge_from_noise(method):
    recording, model = bar_in_noise(), Model(shipped(f"denoise-{method}"))
    scores, indices = scores_of(recording, method), np.arange(0, len(recording), 50)
    inputs = (tc.patches if method == "cnn" else surroundings)(recording, indices, **model.card.parameters)
    np.testing.assert_allclose(scores[indices], model.run(model.normalise(inputs))[:, -1], atol=2e-4)
    assert np.mean(scores[recording.labels == 1] >= 0.5) > 0.95
    assert np.mean(scores[recording.labels == 0] >= 0.5) < 0.2  # noise that falls on an edge is kept with it


@pytest.mark.parametrize("method", LEARNED)
def test_an_event_with_nothing_around_it_is_noise(method):
    assert scores_of(only(bar_in_noise(), slice(1)), method)[0] < 0.5


@pytest.mark.parametrize("method", LEARNED)
def test_a_score_depends_on_no_more_of_the_future_than_it_says(method):
    recording = bar_in_noise()
    t, ahead = recording.stored.t, 100_000 * (method == "ahead")
    whole, cut = scores_of(recording, method), scores_of(only(recording, t < 300_000), method)
    changed = t[: len(cut)][whole[: len(cut)] != cut]
    assert tc.Denoiser(recording, method).reach.ahead == ahead
    assert len(changed) > 100 and changed[0] >= 300_000 - ahead if ahead else not len(changed)


def test_looking_ahead_saves_the_first_events_of_an_edge():
    bar = bar_in_noise()
    recording = only(bar, sudden := (bar.labels == 0) | (bar.stored.t >= 300_000))
    first = np.flatnonzero(bar.labels[sudden])[:20]
    kept = {method: np.mean(scores_of(recording, method)[first] >= 0.5) for method in ("fast", "ahead")}
    assert kept["ahead"] >= 0.9 and kept["fast"] < 0.6


@pytest.mark.parametrize("method", LEARNED)
@pytest.mark.parametrize(("rate", "on"), [(0.2, 0.5), (5, 0.5), (5, 1), (5, 0)])
def test_noise_is_dropped_whatever_its_rate_and_polarity(method, rate, on):
    assert np.mean(scores_of(pure_noise(rate, on, 20_000), method) >= 0.5) < 0.08


@pytest.mark.parametrize("method", ["fast", "ahead"])
def test_a_faint_slow_outline_is_kept(method):
    """It moves ten pixels a second and fires one pixel in three, in 0.2 Hz of noise."""
    random = np.random.default_rng(0)
    y, x = np.add(np.nonzero(random.random((60, 30)) < 1 / 3), [[34], [50]])
    outline = (x - 50 + random.random(len(x))) * 100_000, x, y, 0 * x
    noise = (random.integers(0, high, 10_000) for high in (3_000_000, 128, 128, 2))
    rows = np.hstack([outline, list(noise)]).astype(np.int64)
    order = rows[0].argsort()
    recording = tc.from_arrays(**dict(zip("txyp", rows[:, order], strict=True)), width=128, height=128)
    kept, signal = scores_of(recording, method) >= 0.5, order < len(x)
    assert kept[signal].mean() > 0.6 and kept[~signal].mean() < 0.08


@pytest.mark.parametrize(("method", "mean"), [("fast", 0.918), ("ahead", 0.935)])
def test_real_mixes_are_ranked_well_and_scores_are_chances(shared, method, mean):
    areas = []
    for name, floor in FLOORS.items():
        denoiser = tc.Denoiser(recording := tc.open(shared / f"test/denoise/{name}.npz"), method)
        areas.append(roc_auc(denoiser))
        assert areas[-1] >= floor and calibration_error(denoiser.scores(), recording.labels > 0) < 0.1
        assert read_card(shipped(f"denoise-{method}")).scores["roc_auc"][name] == pytest.approx(areas[-1], abs=1e-3)
    assert np.mean(areas) >= mean


def test_the_cnn_is_not_fooled_by_the_bursts_of_a_davis(shared):
    area = roc_auc(tc.Denoiser(tc.open(shared / "test/denoise/boxes_realnoise.npz"), "cnn"))
    assert area >= FLOORS["boxes_realnoise"]
    assert read_card(shipped("denoise-cnn")).scores["roc_auc"]["boxes_realnoise"] == pytest.approx(area, abs=1e-3)


def test_a_card_of_the_first_release_means_what_it_did(tmp_path):
    """Its network gives the mean of a patch, so the scores follow from the card alone."""
    onnx = pytest.importorskip("onnx")
    graph = """<ir_version: 8, opset_import: ["": 17]> mean (float[n, 2, 9, 9] x) => (float[n, 1] y) {
        rows = Flatten(x) mean = ReduceMean<axes = [1]>(rows) y = Sigmoid(mean) }"""
    onnx.save(onnx.parser.parse_model(graph), path := tmp_path / "mine.onnx")
    values = {"k": 1, "size": 9, "tau": 1_000_000, "tau_prime": 4_000, "scale": "reference"}
    card = {"version": 1, "task": "denoise", "representation": "patches", "parameters": values, "offset": 3.15}
    card |= {"gain": 0.4, "input_shape": [None, 2, 9, 9], "output_shape": [None, 1]}
    path.with_suffix(".json").write_text(json.dumps(card))
    recording = scattered()
    means = (tc.patches(recording, range(len(recording)), **values).mean((1, 2, 3)) - 3.15) * 0.4
    for method in LEARNED:
        denoiser = tc.Denoiser(recording, method, path)
        np.testing.assert_allclose(denoiser.scores(), 1 / (1 + np.exp(-means)), atol=2e-4)
        assert denoiser.reach.ahead == 0


@pytest.mark.parametrize(
    "name", ["mat/rpg_building.mat", "mat/iets_sampleData.mat", "evt3/expelliarmus_evt3_sample.raw"]
)
def test_clean_recordings_keep_most_events(shared, name):
    recording = tc.open(shared / "recordings" / name)
    assert len(tc.Denoiser(recording).apply()) > 0.75 * len(recording)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"task": "pose"}, "another task"),
        ({"representation": "tore"}, "expected one tensor.float., found tensor.uint8"),
        ({"parameters": {"k": 3}}, "wrong shape"),
        ({"parameters": {"size": 4}}, "must be odd"),
        ({"parameters": {"ahead": 5_000}}, "wrong shape"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(tmp_path, change, words):
    path = shutil.copy(shipped("denoise-fast"), tmp_path / "mine.onnx")
    replace(read_card(shipped("denoise-fast")), **change).write(path)
    with pytest.raises(tc.ToreError, match=words):
        tc.Denoiser(bar_in_noise(), model=path)


def test_a_representation_of_whole_pictures_is_refused(tmp_path):
    path = shutil.copy(shipped("denoise-cnn"), tmp_path / "mine.onnx")
    replace(read_card(shipped("denoise-cnn")), representation="tore").write(path)
    with pytest.raises(tc.ToreError, match="must be patches or surroundings"):
        tc.Denoiser(bar_in_noise(), model=path)
