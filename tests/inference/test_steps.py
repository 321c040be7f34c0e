"""Recurrent networks against a plain loop."""

import json
import pickle
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import tore_core as tc
from tests.inference.graphs import VOXELS, Builder, leaky, leaky_loop, onnx
from tests.inference.small_models import speckle
from tests.live.support import scene, snapshots
from tests.pipeline.test_evaluator import CLEAN, RAW, SOURCE, Waiting, reconstruction
from tests.tasks import people
from tore_core.inference.card import model_files
from tore_core.inference.runner import Model, shipped
from tore_core.inference.running import steps
from tore_core.pipeline import evaluator
from tore_core.pipeline.evaluation import CUT_SHORT, REWRITTEN, Status
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.cli.main import main

ORIGIN = 7_000_123


def plain(recording, times, window=2_000, **more):
    return leaky_loop(map(tc.VoxelGrid(recording, bins=3, window=window).at, times), **more)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.fixture
def runs(monkeypatch):
    """Gains an item for each pass through a network."""
    seen, advance = [], Model.advance
    monkeypatch.setattr(Model, "advance", lambda *given: seen.append(1) or advance(*given))
    return seen


@pytest.mark.parametrize("memory", ["8", "0.0005"])
@pytest.mark.parametrize("origin", [0, 700, -1_500])
def test_any_order_of_times_gives_the_plain_run(tmp_path, monkeypatch, memory, origin):
    monkeypatch.setenv("TORE_MEMORY", memory)
    recording = speckle(origin=ORIGIN)
    view = tc.Reconstruction(recording, leaky(tmp_path / "a.onnx", step_origin=origin))
    times = ORIGIN + origin + 2_000 * np.arange(1, 56)
    expected = plain(recording, times)
    for n in np.random.default_rng(0).permutation(55)[:20]:
        close(view.at(times[n]), expected[n])
        close(view.at(times[n] + 1_999), expected[n])
    assert not view.at(times[0] - 1).any() and view.result(times[3] + 5).t == times[3]
    assert view.steps._kept().nbytes <= float(memory) * 1e9 / 8
    close(pickle.loads(pickle.dumps(view)).at(times[9]), expected[9])


def test_checkpoints_spare_the_run_from_the_start_and_are_shared(tmp_path, runs):
    recording, model = speckle(), leaky(tmp_path / "a.onnx")
    for t, count in [(100_000, 50), (100_000, 0), (102_000, 1), (70_000, 3)]:
        runs.clear()
        tc.Reconstruction(recording, model).at(t)
        assert len(runs) == count
    leaky(model, keep=0.5)
    close(tc.Reconstruction(recording, model).at(70_000), plain(recording, range(2_000, 70_001, 2_000), keep=0.5)[-1])
    assert sum(isinstance(key, steps._Key) for key in recording.cache._entries) == 1


@pytest.mark.parametrize("filtered", [False, True])
def test_steps_of_so_many_events_take_exactly_those(tmp_path, filtered):
    events = speckle().events()
    recording = tc.from_arrays(t=events.t // 300 * 300, x=events.x, y=events.y, p=events.p, width=35, height=21)
    recording = tc.filter(recording, "polarity", keep="on") if filtered else recording
    parameters = {"bins": 3, "span": "events"}
    model = leaky(tmp_path / "a.onnx", step=None, step_events=100, since_last_step=True, parameters=parameters)
    events, grids, times = recording.events(), [], []
    for first in range(0, len(events) - 99, 100):
        own, grid = events[first : first + 100], np.zeros((3, 21, 35))
        place = 2 * (own.t - own.t[0]) / (own.t[-1] - own.t[0])
        for bin in range(3):
            np.add.at(grid[bin], (own.y, own.x), np.where(own.p, 1, -1) * np.maximum(1 - abs(place - bin), 0))
        grids.append(grid)
        times.append(int(own.t[-1]) + 1)
    view, expected = tc.Reconstruction(recording, model), leaky_loop(grids)
    for n in (12, 3, len(times) - 2, 0):
        close(view.at(times[n]), expected[n])
        close(view.at(times[n + 1] - 1), expected[n])
    close(view.at(10**9), expected[-1])


def test_steps_at_the_cameras_frames_take_the_events_between_them(tmp_path):
    frames = [9_000, 20_000, 26_000, 51_000, 90_000]
    model = leaky(tmp_path / "a.onnx", step=None, step_frames=1, since_last_step=True)
    recording = speckle(frame_t=frames)
    expected = leaky_loop(tc.VoxelGrid(recording, bins=3, window=b - a).at(b) for a, b in pairwise([0, *frames]))
    for n in (3, 0, 4):
        close(tc.Reconstruction(recording, model).at(frames[n] + 10), expected[n])
    with pytest.raises(tc.ToreError, match="the recording has none"):
        tc.Reconstruction(speckle(), model)


@pytest.mark.parametrize("grid", [{"step": 10_000}, {"step": None, "step_events": 700}])
@pytest.mark.parametrize("chain", [None, "ie"])
def test_a_stream_gives_the_files_values_after_dropping_its_start(tmp_path, grid, chain):
    whole, model = scene(80_000, 800_000), leaky(tmp_path / "a.onnx", keep=0.99, **grid)

    def view(recording):
        return tc.Reconstruction(tc.filter(recording, chain) if chain else recording, model)

    for snapshot in snapshots(whole, 5_777):
        view(snapshot).at(snapshot.end + 30_000)  # provisional, and so must not be kept
        live, t = view(snapshot), snapshot.end - 25_000
        close(live.at(t), view(whole).at(t))
    assert snapshot.dropped and live.steps.began_at_start(t)
    assert Evaluator({SOURCE: snapshot}).evaluate(reconstruction(model), t).caveats == () or chain
    late = leaky(tmp_path / "late.onnx", **grid)
    assert Evaluator({SOURCE: snapshot}).evaluate(reconstruction(late), t).caveats == (CUT_SHORT,)


@pytest.mark.parametrize("events", [RAW, CLEAN])
def test_a_marked_preview_stands_in_until_the_state_has_caught_up(tmp_path, monkeypatch, events):
    for name in ("_TURN_SECONDS", "_SHORT_TURN_SECONDS"):
        monkeypatch.setattr(steps, name, 0)
    waiting, spec, seen = Waiting(speckle()), reconstruction(leaky(tmp_path / "a.onnx"), events), []
    while (found := waiting.evaluator.evaluate(spec, 90_000)).caveats:
        seen += [found] * found.unfinished
        waiting.evaluator.prepare([(spec, 90_000)])
        waiting.catch_up()
    expected = plain(waiting.evaluator.node(events), range(2_000, 90_001, 2_000))[-1]
    close(found.value.values, expected)
    assert seen[0].status is Status.PARTIAL and seen[0].caveats[-1].words.startswith("preview: catching up, ")
    assert seen[0] != found and 1e-3 < np.abs(seen[0].value.values - expected).max() < 0.5


def test_a_half_written_model_leaves_its_last_result_for_a_while(tmp_path, monkeypatch):
    waiting, model = Waiting(speckle()), leaky(tmp_path / "a.onnx")

    def shown():
        waiting.evaluator.evaluate(reconstruction(model), 9_000)
        waiting.catch_up()
        return waiting.evaluator.evaluate(reconstruction(model), 9_000)

    before = shown()
    model.write_bytes(model.read_bytes()[:90])
    assert shown().value is before.value and shown().caveats == (REWRITTEN,)
    monkeypatch.setattr(evaluator, "REWRITING_SECONDS", 0)
    with pytest.raises(tc.ToreError, match="damaged"):
        shown()
    leaky(model, keep=0.2)
    close(shown().value.values, plain(speckle(), range(2_000, 9_000, 2_000), keep=0.2)[-1])


def test_the_command_writes_the_same_video(tmp_path):
    recording, model = speckle(), leaky(tmp_path / "a.onnx")
    np.savez(tmp_path / "a.npz", **dict(zip("txyp", recording.events().columns, strict=True)), width=35, height=21)
    words = ["reconstruct", tmp_path / "a.npz", "--model", model, "--rate", "100fps", "-o", tmp_path / "out.npz"]
    assert main(list(map(str, words))) == 0
    expected = plain(recording, range(2_000, 100_000, 2_000))
    with np.load(tmp_path / "out.npz") as video:
        np.testing.assert_allclose(video["frames"][1:] / 255, expected[4::5], atol=0.5 / 255 + 1e-5)


def test_a_recurrent_classifier_gives_its_latest_steps_verdict(tmp_path):
    node = Builder()
    total = node("Add", "total", node("ReduceMean", "x", axes=[2, 3], keepdims=0))
    card = VOXELS | {"task": "classify", "labels": list("abc"), "output_shape": [1, 3], "gain": 50.0}
    card |= {"state": {"total": "next"}, "step": 2_000, "options": {"softmax": True}}
    shapes = {"x": ["n", 3, "h", "w"], "total": ["n", 3]}
    view = tc.Classification(speckle(), node.save(tmp_path / "a.onnx", shapes, {"odds": total, "next": total}, card))
    grids = map(tc.VoxelGrid(speckle(), bins=3, window=2_000).at, range(2_000, 100_001, 2_000))
    odds = np.exp(np.cumsum([50 * grid.mean((1, 2)) for grid in grids], 0))
    odds /= odds.sum(1, keepdims=True)
    for n in (30, 4):
        close(view.result(2_000 * n + 2_500).array, odds[n])
    close(list(view.overall().values()), odds.mean(0))
    assert not any(view.at(1_999).values())


def with_counter(name, folder, step):
    """A shipped model whose state counts its runs, and whose output fades with them."""
    for file in model_files(shipped(name)):
        shutil.copy(file, folder)
    path = folder / f"{name}.onnx"
    model, make = onnx.load(path), onnx.helper
    graph, main = model.graph, model.graph.output[0].name
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(1), "one"))
    graph.initializer.append(onnx.numpy_helper.from_array(np.float32(0.9), "fade"))
    graph.node.append(make.make_node("Add", ["count", "one"], ["counted"]))
    graph.node.append(make.make_node("Pow", ["fade", "count"], ["share"]))
    graph.node.append(make.make_node("Mul", [main, "share"], ["faded"]))
    graph.output[0].name = "faded"
    graph.input.append(make.make_tensor_value_info("count", onnx.TensorProto.FLOAT, [1]))
    graph.output.append(make.make_tensor_value_info("counted", onnx.TensorProto.FLOAT, [1]))
    onnx.save(model, path)
    card = json.loads(path.with_suffix(".json").read_text("utf-8"))
    path.with_suffix(".json").write_text(json.dumps(card | {"version": 2, "state": {"count": "counted"}} | step))
    return path


def test_pose_models_carry_their_state_too(tmp_path, monkeypatch):
    monkeypatch.setattr("tore_core.tasks.pose.locator.twin_of", lambda _: None)  # the changed copy has none
    recording = people.filmed()
    step = {"step": 40_000, "step_origin": people.NOW - 120_000 - recording.start}
    usual, pose = tc.Pose(recording), tc.Pose(recording, with_counter("pose", tmp_path, step))
    assert not pose.at(people.NOW - 80_001)[:, 2].any()
    np.testing.assert_allclose(pose.at(people.NOW + 9)[:, 2], 0.81 * usual.at(people.NOW)[:, 2], rtol=1e-3)
    lifted = tc.Pose3d(usual, model=with_counter("lift", tmp_path, step)).at(people.NOW + 9)
    np.testing.assert_allclose(lifted[:, :3], 0.81 * tc.Pose3d(usual).at(people.NOW)[:, :3], atol=0.1)


def test_a_denoiser_cannot_have_steps(tmp_path):
    with pytest.raises(tc.ToreError, match="a model for denoise cannot have state, step"):
        tc.Denoiser(speckle(), model=with_counter("denoise-fast", tmp_path, {"step": 1_000}))


def test_a_state_that_the_graph_leaves_open_is_sized_by_trial_or_by_the_card(tmp_path):
    node = Builder()
    half = node("Add", "half", node("AveragePool", "x", kernel_shape=[2, 2], strides=[2, 2]))
    card = VOXELS | {"state": {"half": "next"}, "step": 2_000, "size_multiple": 2}
    shapes, outputs = {"x": [1, 3, "h", "w"], "half": ["n", 3, "a", "b"]}, {"y": node("ReduceMean", half, axes=[1])}
    model = node.save(tmp_path / "a.onnx", shapes, outputs | {"next": half}, card)
    tried = tc.Reconstruction(speckle(), model).at(5_000)
    given = replace(Model(model).card, state_shapes={"half": [1, None, "height/2", "width/2"]})
    view = tc.Reconstruction(speckle(), Model(model, card=given))
    assert view.steps.at(5_000).state["half"].shape == (1, 3, 11, 18) and view.at(5_000).shape == (21, 35)
    np.testing.assert_array_equal(tried, view.at(5_000))


def test_a_state_whose_size_no_trial_finds_is_asked_for(tmp_path):
    node = Builder()
    third = node("Add", "third", node("AveragePool", "x", kernel_shape=[3, 3], strides=[3, 3]))
    third = node("Slice", node("Concat", third, "third", axis=1), [0], [3], [1])  # so that nothing is broadcast
    shapes, card = {"x": [1, 3, "h", "w"], "third": [1, 3, "a", "b"]}, VOXELS | {"state": {"third": "next"}, "step": 9}
    model = node.save(tmp_path / "a.onnx", shapes, {"y": node("ReduceMean", "x", axes=[1]), "next": third}, card)
    with pytest.raises(tc.ToreError, match="add state_shapes"):
        tc.Reconstruction(speckle(), model).at(50)
