import json

import numpy as np
import pytest

import tore_core as tc
from tests.inference.graphs import Builder, leaky, leaky_loop
from tests.inference.small_models import speckle
from tests.tasks.custom_models import fixed, yolo_output
from tore_core.inference.runner import Model
from tore_core.tasks.custom.suggesting import suggest
from tore_core.tasks.custom.yolo import FORM
from tore_core.tasks.table import TASKS
from tore_studio.cli.main import main


def tried(path, recording=None):
    card = suggest(path).card
    TASKS[card.task].load()(recording or speckle(), Model(path, card=card)).result(90_000)
    return card


def test_the_command_suggests_a_card_that_runs_a_recurrent_network(tmp_path, capsys):
    model = leaky(tmp_path / "a.onnx", card=None)
    assert main(["card", str(model)]) == 0 and not model.with_suffix(".json").exists()
    printed = capsys.readouterr()
    assert json.loads(printed.out)["state"] == {"memory": "memory_out"} and "Takes voxels: 1×3×any×any" in printed.err
    assert [main(["card", str(model), "--write"]) for _ in range(2)] == [0, 1]
    grids = map(tc.VoxelGrid(speckle(), bins=3, window=40_000, span="events").at, (40_000, 80_000))
    np.testing.assert_allclose(tc.Reconstruction(speckle(), model).at(90_000), leaky_loop(grids)[1], atol=1e-6)


@pytest.mark.parametrize(
    ("inputs", "outputs", "misnamed"),
    [("h0 c0 h1 c1", "h0_out c0_out h1_out c1_out", True), ("input.1 input.2 input.3 input.4", "71 72 73 74", False)],
)
def test_the_states_of_an_encoder_are_paired_and_sized(tmp_path, inputs, outputs, misnamed):
    node, x, shapes, given = Builder(), "events", {"events": [1, 4, "h", "w"]}, {}
    for n, (name, output) in enumerate(zip(inputs.split(), outputs.split(), strict=True)):
        if n % 2 == 0:
            x = node("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
        x = node("Conv", node("Concat", x, name, axis=1), np.full((4, 8, 1, 1), 0.1))
        shapes[name], given[output] = [1, 4, "h", "w"] if misnamed else [1, 4, f"a{n}", f"b{n}"], x
    image = node("Resize", node("ReduceMean", x, axes=[1]), "", [1.0, 1.0, 4.0, 4.0])
    card = tried(node.save(tmp_path / "a.onnx", shapes, {"70": image} | given))
    assert card.state == dict(zip(inputs.split(), outputs.split(), strict=True)) and card.size_multiple == 4
    assert [shape[2] for shape in card.state_shapes.values()] == ["height/2"] * 2 + ["height/4"] * 2


@pytest.mark.parametrize("form", FORM.choices)
def test_a_detectors_form_and_stored_names_are_recognised(tmp_path, form):
    card = tried(fixed(tmp_path / "a.onnx", None, yolo_output(form), metadata={"names": "{0: 'car', 1: 'bus'}"}))
    assert (card.task, card.options["form"], card.labels) == ("detect", form, ("car", "bus"))


@pytest.mark.parametrize(
    ("name", "layers", "task"),
    [("y", 1, "reconstruct"), ("depth", 1, "map"), ("y", 2, "flow"), ("y", 6, "segment"), ("y", 13, "keypoints")],
)
def test_the_task_follows_from_the_output_and_a_picture_is_the_cameras(tmp_path, name, layers, task):
    node, shapes = Builder(np.float16), {"image": [1, 1, 32, 48], "tore": [1, 8, 32, 48]}
    output = node("Conv", node("Concat", "image", "tore", axis=1), np.full((layers, 9, 1, 1), 0.01))
    card = suggest(path := node.save(tmp_path / "a.onnx", shapes, {name: output})).card
    assert (card.task, card.representation, card.parameters) == (task, "tore", {"k": 4})
    assert card.inputs["image"].representation == "frame" and tried(path, speckle(frame_t=[5]))


def test_a_classifier_and_a_graph_that_takes_no_image(tmp_path):
    card = tried(fixed(tmp_path / "a.onnx", None, [[2.0, -1, 0]]))
    assert (card.task, card.labels, card.options) == ("classify", ("0", "1", "2"), {"softmax": True})
    node = Builder()
    with pytest.raises(tc.ToreError, match=r"expected an input like 1×C×H×W, found x \(1×7\)"):
        suggest(node.save(tmp_path / "b.onnx", {"x": [1, 7]}, {"y": node("Relu", "x")}))
