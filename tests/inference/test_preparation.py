"""What a card of version 2 does to a network's inputs, and that one of version 1 is read as before."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.inference.graphs import VOXELS, Builder, leaky
from tests.inference.small_models import layer_mean, speckle
from tore_core.formats.writing import write
from tore_core.inference.card import read_card, save_card
from tore_studio.cli.main import main

T = 50_000
GRID = tc.VoxelGrid(speckle(), bins=3, window=2_000).at(T)


def mean(path, declared=(1, 3, "h", "w"), axis=1, **card):
    node = Builder()
    return node.save(path, {"x": declared}, {"y": node("ReduceMean", "x", axes=[axis])}, VOXELS | card)


def test_a_stored_card_of_version_1_means_what_it_did(tmp_path):
    model, stored = layer_mean(tmp_path / "a.onnx"), Path(__file__).with_name("version-1.json")
    shutil.copy(stored, tmp_path / "a.json")
    expected = tc.Tore(speckle(), k=2, tau=1_000_000, tau_prime=100).at(T).mean((0, 1)) / 16
    np.testing.assert_allclose(tc.Reconstruction(speckle(), model).at(T), expected, atol=1e-6)
    assert json.loads(read_card(model).text()) == json.loads(stored.read_text("utf-8"))
    (tmp_path / "a.json").write_text(json.dumps(json.loads(stored.read_text("utf-8")) | {"step": "a note"}))
    assert not read_card(model).stepped


def test_a_card_of_version_2_comes_back_from_its_file(tmp_path):
    card = read_card(
        model := leaky(tmp_path / "a.onnx", step=2e3, inputs={"f": {"representation": "frame", "shift": -5}})
    )
    card.write(model)
    assert read_card(model) == card and card.version == 2 and card.inputs["f"].shift == -5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": None}, "expected one of step, step_events and step_frames, to say when it runs, found none"),
        ({"step_events": 5}, "found step and step_events"),
        ({"step": -4}, "above 0 for step, found -4"),
        ({"step": 0.04}, "whole number of microseconds"),
        ({"state": {"memory": "nothing"}}, "expected an output called nothing, found memory_out, image"),
        ({"state": {"h": "memory_out"}}, "expected an input called h, found voxels, memory"),
        ({"state": ["memory"]}, "an output's name for each input"),
        ({"version": 1}, "card of version 2 lists under state and inputs, found voxels, memory"),
        ({"state_shapes": {"memory": [1, 1]}}, "expected 4 axes for memory"),
        ({"state_shapes": {"memory": ["h*2"]}}, "for state_shapes"),
        ({"standardize": True}, "expected standardise, found standardize"),
        ({"Step_Origin": 5}, "expected step_origin, found Step_Origin"),
        ({"version": None}, "version up to 2, found nothing"),
        ({"padding": "wrap"}, "one of mirror, reflect, zero for padding"),
        ({"representation": "lif", "parameters": {}, "since_last_step": True}, "a representation of a window"),
    ],
)
def test_a_wrong_card_gets_a_sentence(tmp_path, changes, message):
    with pytest.raises(tc.ToreError, match=message):
        tc.Reconstruction(speckle(), leaky(tmp_path / "a.onnx", **changes)).at(T)


@pytest.mark.parametrize(
    ("card", "widths", "mode"),
    [
        ({}, [(1, 2), (2, 3)], "symmetric"),
        ({"padding": "zero", "pad_sides": "both_odd_first"}, [(2, 1), (3, 2)], "constant"),
        ({"padding": "reflect", "pad_sides": "end"}, [(0, 3), (0, 5)], "reflect"),
    ],
)
def test_standardising_and_padding(tmp_path, card, widths, mode):
    model = mean(tmp_path / "a.onnx", size_multiple=8, standardise=True, options={"range": [-2, 2]}, **card)
    cells = GRID[GRID != 0]
    standard = np.where(GRID != 0, (GRID - cells.mean()) / cells.std(), 0)
    result = tc.Reconstruction(speckle(), model).result(T)
    np.testing.assert_allclose(result.input[0], np.pad(standard, [(0, 0), *widths], mode), atol=1e-5)
    np.testing.assert_allclose(result.values, (standard.mean(0) / 4 + 0.5).clip(0, 1), atol=1e-5)
    assert (tc.Reconstruction(speckle(), model).at(-5) == 0.5).all()


@pytest.mark.parametrize(("resize", "size", "widths"), [("stretch", (42, 105), (0, 0)), ("fit", (50, 70), (4, 4))])
def test_resizing_is_undone(tmp_path, resize, size, widths):
    card = {"input_shape": [1, 3, *size], "resize": resize, "interpolation": "nearest", "padding": "zero"}
    result = tc.Reconstruction(speckle(), mean(tmp_path / "a.onnx", (1, 3, *size), **card)).result(T)
    enlarged = GRID.repeat(2, 1).repeat(size[1] // 35, 2)
    np.testing.assert_array_equal(result.input[0], np.pad(enlarged, [(0, 0), widths, (0, 0)]))
    assert np.corrcoef(result.values.ravel(), GRID.mean(0).clip(0, 1).ravel())[0, 1] > 0.95


def test_channels_may_come_last(tmp_path):
    shapes = {"input_shape": [1, None, None, 3], "output_shape": [1, None, None, 1], "channels_last": True}
    model = mean(tmp_path / "a.onnx", (1, "h", "w", 3), 3, **shapes)
    np.testing.assert_allclose(tc.Reconstruction(speckle(), model).at(T), GRID.mean(0).clip(0, 1), atol=1e-6)


def test_half_precision_is_taken_from_the_graph(tmp_path):
    half, full = (tc.Reconstruction(speckle(), leaky(tmp_path / f"{each}.onnx", dtype=each)) for each in ("f2", "f4"))
    assert half.at(T).dtype == np.float32 and 0 < np.abs(half.at(T) - full.at(T)).max() < 3e-3


def test_several_inputs_with_a_camera_frame_give_a_colour_image(tmp_path):
    node, recording = Builder(), speckle(frame_t=[10_000, 45_000, 52_000])
    inputs = {
        "picture": {"representation": "frame", "gain": 2.0},
        "earlier": {"representation": "voxel_grid", "parameters": VOXELS["parameters"], "shift": -2_000, "gain": 0.1},
        "level": {"representation": "constant", "parameters": {"value": 0.125}},
    }
    shapes = {"picture": [1, 1, "h", "w"], "x": [1, 3, "h", "w"], "earlier": [1, 3, "h", "w"], "level": []}
    total = node("Sum", "picture", node("Mul", "x", "level"), "earlier")
    card = VOXELS | {"inputs": inputs, "output_shape": [1, 3, None, None], "output_name": "y", "size_multiple": 4}
    model = node.save(tmp_path / "a.onnx", shapes, {"other": "x", "y": total}, card)
    earlier = tc.VoxelGrid(recording, bins=3, window=2_000).at(T - 2_000)
    expected = 2 * recording.frames[1].astype(float) / 255 + GRID / 8 + earlier / 10
    np.testing.assert_allclose(
        tc.Reconstruction(recording, model).at(T), expected.transpose(1, 2, 0).clip(0, 1), 0, 1e-6
    )
    with pytest.raises(tc.ToreError, match="the recording has none"):
        tc.Reconstruction(speckle(), model)


def test_keys_that_are_no_misspelt_settings_are_ignored_and_kept(tmp_path):
    own = {"license": "MIT", "author": "x", "steps": 9_000, "input": "voxels", "description": ""}
    card = read_card(model := leaky(tmp_path / "a.onnx", **own))
    save_card(card, model, force=True)
    assert read_card(model) == card and json.loads(model.with_suffix(".json").read_text()).items() >= own.items()


def test_a_card_of_version_1_with_later_keys_says_that_they_are_ignored(tmp_path, capsys):
    write(speckle(), tmp_path / "a.npz")
    model = mean(tmp_path / "a.onnx", version=1, standardise=True)
    assert main(["run", str(tmp_path / "a.npz"), "--model", str(model), "-o", str(tmp_path / "b.npz")]) == 0
    assert "version 1, which ignores standardise" in capsys.readouterr().err
    assert json.loads(read_card(model).draft())["version"] == 2 and "standardise" not in read_card(model).draft()


def test_a_graph_that_needs_padding_names_the_multiple(tmp_path):
    node = Builder()
    small = node("AveragePool", "x", kernel_shape=[4, 4], strides=[4, 4])
    image = node("ReduceMean", node("Add", "x", node("Resize", small, "", [1.0, 1.0, 4.0, 4.0])), axes=[1])
    model = node.save(tmp_path / "a.onnx", {"x": [1, 3, "h", "w"]}, {"y": image}, VOXELS)
    with pytest.raises(tc.ToreError, match="needs a size_multiple of 4"):
        tc.Reconstruction(speckle(), model).at(T)
