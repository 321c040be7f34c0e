import shutil
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import bar_in_noise, only
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.inference.card import read_card
from tore_core.inference.runner import Model, shipped

MLPF = {
    "boxes_realnoise": 0.883,
    "boxes_poisson": 0.881,
    "slider_depth_realnoise": 0.881,
    "slider_depth_poisson": 0.861,
}


@pytest.mark.parametrize("method", ["fast", "cnn"])
def test_scores_are_the_network_on_the_patches_and_tell_an_edge_from_noise(method):
    recording, model = bar_in_noise(), Model(shipped(f"denoise-{method}"))
    scores, indices = tc.Denoiser(recording, method).scores(), np.arange(0, len(recording), 50)
    expected = model.run(model.normalise(tc.patches(recording, indices, **model.card.parameters)))[:, -1]
    np.testing.assert_allclose(scores[indices], expected, atol=2e-4)
    assert np.mean(scores[recording.labels == 1] >= 0.5) > 0.95
    assert np.mean(scores[recording.labels == 0] >= 0.5) < 0.2  # noise that falls on an edge is kept with it


@pytest.mark.parametrize("method", ["fast", "cnn"])
def test_an_event_with_nothing_around_it_is_noise(method):
    assert tc.Denoiser(only(bar_in_noise(), slice(1)), method).scores()[0] < 0.5


def test_the_default_beats_mlpf_on_real_mixes(shared):
    found = {name: roc_auc(tc.Denoiser(tc.open(shared / f"test/denoise/{name}.npz"))) for name in MLPF}
    assert all(found[name] > MLPF[name] for name in MLPF)
    assert np.mean(list(found.values())) >= 0.91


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
        ({"representation": "tore"}, "must be patches"),
        ({"parameters": {"k": 3}}, "wrong shape"),
        ({"parameters": {"size": 4}}, "must be odd"),
    ],
)
def test_a_card_that_does_not_fit_is_refused(tmp_path, change, words):
    path = shutil.copy(shipped("denoise-fast"), tmp_path / "mine.onnx")
    replace(read_card(shipped("denoise-fast")), **change).write(path)
    with pytest.raises(tc.ToreError, match=words):
        tc.Denoiser(bar_in_noise(), model=path)
