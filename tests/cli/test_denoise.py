import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.filters.denoise.samples import bar_in_noise, only, same_events
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.formats.writing import write
from tore_core.inference.card import read_card
from tore_core.recording.frames import Frames
from tore_studio.cli.main import main


@pytest.fixture
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = bar_in_noise()
    made.frames = Frames(np.arange(2 * 48 * 64, dtype=np.uint8).reshape(2, 48, 64), np.array([0, 500_000]))
    write(made, "in.npz")
    return made


def test_it_writes_the_kept_events_the_frames_and_the_scores(recording, capsys):
    assert main(["denoise", "in.npz", "-o", "out.npz", "--scores", "scores.npy"]) == 0
    denoiser, out = tc.Denoiser(recording), tc.open("out.npz")
    assert np.array_equal(np.load("scores.npy"), denoiser.scores())
    assert same_events(out.events(), recording.events()[denoiser.scores() >= 0.5])
    assert np.array_equal(list(out.frames), recording.frames.images)
    printed = capsys.readouterr().out
    assert f"Kept {len(out):,} of {len(recording):,}" in printed and f"ROC AUC: {roc_auc(denoiser):.4f}" in printed


def test_a_range_is_scored_with_its_history(recording):
    options = ["--method", "BAF", "-p", "window=5ms", "--threshold", "0.7", "--start", "100ms", "--end", "200ms"]
    assert main(["denoise", "in.npz", "-o", "out.npz", "--scores", "scores.npy", *options]) == 0
    span = recording.start + 100_000, recording.start + 200_000
    scores = tc.Denoiser(recording, "baf", window=5_000).scores()[slice(*recording.positions(*span))]
    assert np.array_equal(np.load("scores.npy"), scores)
    assert same_events(tc.open("out.npz").events(), recording.events(*span)[scores >= 0.7])


def test_other_commands_denoise_and_count_time_from_the_start_of_the_file(recording):
    options = ["--denoise", "stcf", "--denoise-threshold", "0.6"]
    assert main(["tensor", "in.npz", "-r", "tore", "--at", "300ms", "-o", "out.npz", *options]) == 0
    plain, t = only(recording, tc.Denoiser(recording, "stcf").scores() >= 0.6), recording.start + 300_000
    with np.load("out.npz") as out:
        assert out["t"].tolist() == [t] and np.array_equal(out["data"][0], tc.Tore(plain).at(t))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["denoise", "in.npz", "-o", "in.npz", "--force"], "is the input"),
        (["denoise", "in.npz", "--scores", "s.txt"], "end the name in .npy"),
        (["denoise", "in.npz", "--scores", "s.npy", "-o", "out.xyz"], "cannot be written"),
        (["denoise", "in.npz", "--threshold", "50"], "from 0 to 1"),
        (["convert", "in.npz", "-o", "out.npz", "--denoise-threshold", "0.3"], "needs a method"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(recording, capsys, words, message):
    assert main(words) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["in.npz"]


def test_evaluate_scores_each_labelled_file_of_a_folder(recording, capsys):
    write(only(recording, slice(None)), "unlabelled.npz")
    assert main(["evaluate", ".", "--task", "denoise", "--method", "stcf", "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) == [{"file": "in.npz", "roc_auc": roc_auc(tc.Denoiser(recording, "stcf"))}]
    assert "unlabelled.npz has no labels" in printed.err


@pytest.mark.parametrize("method", ["fast", "ahead"])
def test_a_network_learns_a_users_labels(recording, method):
    pytest.importorskip("torch")
    other = bar_in_noise(seed=1)
    other.labels = 1 - other.labels  # so that only learning can pass
    write(other, "other.npz")
    assert main(["train", "denoise", "other.npz", "-o", "mine.onnx", "--steps", "60", "--method", method]) == 0
    denoiser = tc.Denoiser(recording, model="mine.onnx")
    assert roc_auc(denoiser) < 0.1 and denoiser.reach.ahead == 100_000 * (method == "ahead")


def test_the_cnn_trains_on_photographs(recording):
    pytest.importorskip("torch")
    Path("photos").mkdir()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (12, 16), np.uint8)).save("photos/one.png")
    options = ["--method", "cnn", "--events", "8000", "--steps", "40"]
    assert main(["train", "denoise", "photos", "-o", "mine.onnx", *options]) == 0
    assert roc_auc(tc.Denoiser(recording, "cnn", "mine.onnx")) > 0.8
    assert min(read_card(Path("mine.onnx")).scores["validation_loss"]) < 0.65  # a coin has 0.69
