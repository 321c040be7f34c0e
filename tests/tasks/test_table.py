import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import scene
from tore_core.inference.card import model_files, read_card
from tore_core.inference.runner import shipped
from tore_core.tasks.table import SHIPPED_TASKS, TASKS


def copied(task, folder):
    for file in model_files(shipped(TASKS[task].weights)):
        shutil.copy(file, folder)
    return folder / f"{TASKS[task].weights}.onnx"


@pytest.mark.parametrize("task", SHIPPED_TASKS)
def test_a_result_holds_what_at_gives(task, tmp_path):
    kind = TASKS[task].load()
    assert kind is getattr(tc, TASKS[task].class_name)
    model = kind(scene(4000), model=copied(task, tmp_path))
    result, value = model.result(60_000), model.at(60_000)
    np.testing.assert_allclose(result.array, list(value.values()) if task == "classify" else value, rtol=1e-6)
    assert result.curves() and model.card.task == task and model.prepare() in (True, False)


@pytest.mark.parametrize(("task", "beyond_tau"), [("reconstruct", 0), ("classify", 225_000), ("pose", 5_440_000)])
def test_the_reach_follows_the_models_own_card(task, beyond_tau, tmp_path):
    card = read_card(path := copied(task, tmp_path))
    replace(card, parameters=card.parameters | {"tau": 9_000_000}).write(path)
    model = TASKS[task].load()(scene(400), model=path)
    assert (model.reach.back, model.reach.ahead) == (9_000_000 + beyond_tau, 0)
    if task == "pose":
        reach = tc.Pose3d(model).reach
        assert (reach.back, reach.ahead) == (model.reach.back + 560_000, 560_000)


def test_a_changed_model_is_not_answered_from_memory(tmp_path):
    recording, path = scene(4000), copied("classify", tmp_path)
    before, card, status = tc.Classification(recording, path).at(60_000), read_card(path), path.stat()
    replace(card, gain=card.gain / 2).write(path)
    after = tc.Classification(recording, path).at(60_000)
    assert after != before and after == tc.Classification(scene(4000), path).at(60_000)
    path.write_bytes(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(tc.ToreError, match="damaged"):
        tc.Classification(recording, path)


def test_a_models_files_include_its_finder_its_twins_and_its_weights(tmp_path):
    onnx = pytest.importorskip("onnx")
    path, weights = copied("pose", tmp_path), "w" * 140
    onnx.save(onnx.load(path), path, save_as_external_data=True, location=weights)
    others = (f"pose-{name}.{suffix}" for name in ("finder", "finder-8bit", "8bit") for suffix in ("onnx", "json"))
    names = ["pose.onnx", "pose.json", weights, *others]
    assert model_files(path) == [tmp_path / name for name in names]
    assert model_files(Path("gone.onnx")) == [Path("gone.onnx")]
