import json

import numpy as np
import pytest

import tore_core as tc
from tests.inference.graphs import VOXELS, Builder, onnx
from tests.inference.small_models import CARD, layer_mean
from tore_core.errors import UnreadableModelError
from tore_core.inference.card import read_card
from tore_core.inference.runner import Model


@pytest.fixture
def path(tmp_path):
    return layer_mean(tmp_path / "m.onnx")


def edit_card(path, **changes):
    card = path.with_suffix(".json")
    stored = json.loads(card.read_text("utf-8")) | changes
    card.write_text(json.dumps({key: value for key, value in stored.items() if value is not None}), "utf-8-sig")


def test_a_card_survives_a_byte_order_mark_and_unknown_keys(path):
    edit_card(path, author="someone")
    assert read_card(path) == CARD


def test_a_model_runs(path):
    batch = np.random.default_rng(0).random((1, 4, 3, 5), np.float32)
    np.testing.assert_allclose(Model(path).run(batch), batch.mean(1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "expected a version up to 2, found 3"),
        ({"task": "pose"}, "expected reconstruct, found pose"),
        ({"input_shape": None}, "for input_shape, found nothing"),
        ({"gain": "2"}, 'expected a number for gain, found "2"'),
        ({"size_multiple": 0}, "for size_multiple, found 0"),
        ({"input_shape": [1, 8, None, None]}, "expected 1×8×any×any, found 1×4×any×any"),
    ],
)
def test_a_wrong_card_names_expected_and_found(path, changes, message):
    edit_card(path, **changes)
    with pytest.raises(tc.ToreError, match=message):
        Model(path, "reconstruct")


def test_missing_and_damaged_files(path):
    Model(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(tc.ToreError, match=r"m\.onnx is damaged: expected an ONNX model, found [^\n]*$"):
        Model(path)
    path.with_suffix(".json").write_text("{")
    with pytest.raises(tc.ToreError, match="expected JSON"):
        Model(path)
    path.with_suffix(".json").unlink()
    with pytest.raises(tc.ToreError, match="has no card"):
        Model(path)
    with pytest.raises(tc.ToreError, match="no model at"):
        Model(path.with_name("other.onnx"))


def test_a_wrong_output_is_refused(tmp_path):
    model = Model(layer_mean(tmp_path / "m.onnx", axis=2))
    with pytest.raises(tc.ToreError, match="expected 1×1×any×any, found 1×4×1×5"):
        model.run(np.zeros((1, 4, 3, 5), np.float32))


def test_a_loaded_model_outlives_the_rewriting_of_its_file_of_weights(tmp_path):
    node, path, data = Builder(), tmp_path / "a.onnx", tmp_path / "a.onnx.data"
    image = node("Mul", node("ReduceMean", "x", axes=[1]), np.full((128, 128), 2.0))
    node.save(path, {"x": [1, 3, 128, 128]}, {"y": image}, VOXELS)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=data.name)
    model, batch = Model(path), np.ones((1, 3, 128, 128), np.float32)
    with data.open("r+b") as file:  # had it been mapped, cutting it short would end the process
        file.write(np.full((128, 128), 3, np.float32).tobytes())
    assert (model.run(batch) == 2).all() and (Model(path).run(batch) == 3).all()
    data.write_bytes(b"half")
    with pytest.raises(UnreadableModelError):
        Model(path)
    data.unlink()
    with pytest.raises(UnreadableModelError, match=r"needs a\.onnx\.data"):
        Model(path)
