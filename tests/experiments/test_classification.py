import sys
from collections import OrderedDict
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tore_core as tc
from tests.experiments.sets import bar, rows_of, write_long_recordings, write_short_samples
from tore_core.datasets.class_sets import find_samples
from tore_core.experiments.classification import DATA_SETS, find_data_sets, smoothed
from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.recording.recording import Recording
from tore_core.tasks.classify.inputs import layers_at
from tore_studio.cli.main import main

SMALL = "--network", "small", "--input-size", 16


def write_set(root, name):
    return (write_long_recordings if DATA_SETS[name].streamed else write_short_samples)(root, name)


@pytest.fixture(scope="module")
def all_six(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    (root / "Caltech101_annotations").mkdir()
    return root, {name: write_set(root, name) for name in DATA_SETS}


def test_each_data_set_is_found_and_split_in_its_own_way(all_six):
    root, folders = all_six
    assert find_data_sets(root) == folders
    splits = {name: DATA_SETS[name].split(find_samples(folder, []), 0) for name, folder in folders.items()}
    counts = {name: tuple(map(len, sides)) for name, sides in splits.items()}
    assert list(counts.values()) == [(6, 6), (4, 4), (4, 30), (2, 2), (2, 2), (8, 2)]
    assert [splits[name][1][0].path.name for name in ("gesture", "sl-animals")] == [
        "user24_led.aedat",
        "user14_led.aedat",
    ]
    assert all("test" in sample.path.parent.parent.name for sample in splits["n-cars"][1])
    assert DATA_SETS["n-caltech101"].split(find_samples(folders["n-caltech101"], []), 1) != splits["n-caltech101"]


def test_a_short_sample_is_cropped_to_the_least_square_around_its_events():
    card = replace(read_card(shipped("digits")), offset=0, gain=1, options={"crop": True})
    run = bar(1, 0)
    run = run[run.y < 10]
    moved = replace(run, x=run.x + np.uint16(30), y=run.y + np.uint16(7))
    expected = tc.Tore(Recording(run, 24, 24), k=3).at(100_000).reshape(6, 24, 24)
    np.testing.assert_array_equal(layers_at(tc.Tore(Recording(moved, 64, 48), k=3), 100_000, card), expected)


def test_a_verdict_is_smoothed_with_the_eight_before_it():
    verdicts = np.random.default_rng(0).dirichlet([1, 1, 1], 20)
    np.testing.assert_allclose(smoothed(verdicts), [verdicts[max(i - 8, 0) : i + 1].mean(0) for i in range(20)])


def test_every_verdict_of_a_long_clip_counts(all_six, tmp_path, capsys):
    model = tmp_path / "mine.onnx"
    model.write_bytes(shipped("digits").read_bytes())
    read_card(shipped("digits")).write(model)
    folder = all_six[1]["gesture"]
    view = tc.Classification(tc.open(folder / "user24_led.aedat"), model)
    ends = [(start, start + 25_000 * step) for start in (1000, 400_000) for step in range(1, 13)]
    odds = [view.overall(max(start, end - 225_000), end) for start, end in ends]
    answers = [max(each, key=each.get) for each in odds]
    best = max(answers[:12], key=answers.count)  # named so that the first clip is often right
    others = iter("23456789a")
    labels = {digit: "1" if digit == best else next(others) for digit in view.labels}
    replace(view.card, labels=tuple(labels.values())).write(model)
    right = np.mean([labels[each] == true for each, true in zip(answers, "1" * 12 + "2" * 12, strict=True)])
    row = rows_of(capsys, "classification", folder, "--model", model)[0]["DVS128 Gesture"]
    assert (row["samples"], row["verdicts"], row["accuracy"]) == (2, 24, pytest.approx(right)) and 0 < right < 1


def test_one_command_trains_and_scores_all_six(all_six, tmp_path, capsys):
    pytest.importorskip("torch")
    rows, _ = rows_of(capsys, "classification", all_six[0], "--train", tmp_path, "--steps", 1, *SMALL)
    assert [row["verdicts"] for row in rows.values()] == [6, 4, 30, 24, pytest.approx(23, abs=1), 2]
    assert [row["published"] for row in rows.values()] == [0.977, 0.994, 0.798, 0.962, 0.851, 0.996]
    cropped = [read_card(tmp_path / f"{name}-tore.onnx").options.get("crop") for name in DATA_SETS]
    assert cropped == [True, True, True, None, None, True]


def test_one_network_learns_from_fsae_hats_and_iets(all_six, tmp_path, capsys):
    pytest.importorskip("torch")
    rows, _ = rows_of(capsys, "iets", all_six[1]["n-cars"], "--train", tmp_path, "--steps", 20, *SMALL)
    assert {name: row["AUC"] for name, row in rows.items()} == {"FSAE": 1, "HATS": 1, "IETS": 1}
    assert [row["published accuracy"] for row in rows.values()] == [None, None, 0.976]
    recording = Recording(bar(1, 7, corner=(30, 9)), 120, 100)
    view = tc.Classification(recording, tmp_path / "n-cars-iets.onnx")
    assert list(view.overall().values()) == view.verdict(recording.end).tolist()


@pytest.mark.parametrize("representation", ["tore", "hats"])
def test_googlenet_starts_from_torchvisions_weights(all_six, tmp_path, monkeypatch, representation):
    """Random weights stand in for ImageNet's, in the place where torchvision keeps what it has downloaded."""
    models, torch = pytest.importorskip("torchvision.models"), pytest.importorskip("torch")
    from tore_training.classify.networks import Transfer

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (folder := tmp_path / "hub/checkpoints").mkdir(parents=True)
    weights = models.googlenet(init_weights=False).state_dict()
    torch.save(weights, folder / models.GoogLeNet_Weights.IMAGENET1K_V1.url.rpartition("/")[2])
    name = "inception5b.branch1.conv.weight"
    assert torch.equal(Transfer("googlenet", 6, 2, 2).backbone.state_dict()[name], weights[name])
    words = ["-r", representation, "--network", "googlenet", "--input-size", "64", "--steps", "1"]
    assert main(["train", "classify", str(all_six[1]["n-cars"]), "-o", str(tmp_path / "a.onnx"), *words]) == 0
    assert read_card(tmp_path / "a.onnx").scores["samples"] == 6


def test_what_is_missing_is_named(all_six, capsys):
    root, folders = all_six
    for words, message in (
        ([root], "add --train FOLDER"),
        ([root, "--model", shipped("digits")], "one data set"),
        ([folders["n-cars"], "--model", shipped("digits")], "does not know the class"),
        ([folders["asl-dvs"], "--set", "gesture", "--model", shipped("digits")], "users 24 to 29"),
        ([folders["asl-dvs"] / "a"], "--set"),
    ):
        assert main(["experiment", "classification", *map(str, words)]) == 1 and message in capsys.readouterr().err


@pytest.mark.parametrize("layers", [1, 3, 6])
def test_googlenets_first_layer_takes_any_number_of_layers(monkeypatch, layers):
    """A stand-in with torchvision's names, for where that is not installed."""
    torch = pytest.importorskip("torch")
    from tore_training.classify import networks

    def googlenet(weights, progress):
        first = torch.nn.Conv2d(3, 4, 1, bias=False)
        torch.nn.init.ones_(first.weight)
        parts = {"conv1": torch.nn.Sequential(OrderedDict(conv=first)), "flat": torch.nn.Flatten()}
        return torch.nn.Sequential(OrderedDict(**parts, fc=torch.nn.Linear(4, 1000)))

    monkeypatch.setitem(sys.modules, "torchvision.models", SimpleNamespace(googlenet=googlenet))
    monkeypatch.setattr(networks, "find_spec", bool)
    network = networks.Transfer("googlenet", 2 * layers, 2, 5)
    assert network(torch.ones(1, 2 * layers, 1, 1)).shape == (1, 5)
    assert network.backbone(torch.ones(1, layers, 1, 1)).tolist() == [[3 if layers == 3 else 1.5] * 4]
