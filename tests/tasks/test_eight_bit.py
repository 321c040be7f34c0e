import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import events_mean, speckle
from tore_core.inference.card import model_files
from tore_core.inference.runner import shipped
from tore_core.pipeline.evaluation import Status
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, ModelSpec, SourceSpec
from tore_core.simulate.photos import photo_scene
from tore_core.simulate.sensor import Sensor
from tore_core.tasks.reconstruct import eight_bit
from tore_core.tasks.reconstruct.using import SHIPPED

PHOTO = Image.effect_mandelbrot((200, 150), (-2, -1, 1, 1), 30)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(eight_bit, "LEAST_PIXELS", 0)


def assert_close_to_float(model):
    random = np.random.default_rng(0)
    scene, times = photo_scene([PHOTO], random, 100, 70, 200_000, 40, 8, False, 0)
    events, _ = Sensor(100, 70, random).watch(scene.images(times))
    view = tc.Reconstruction(
        tc.from_arrays(t=events.t, x=events.x, y=events.y, p=events.p, width=100, height=70), model
    )
    exact = view.infer(view.input_at(120_000))
    assert view.eight_bit and view.gather(120_000).shape == view.input_at(120_000).shape
    assert 0 < np.abs(view.at(120_000) - exact).mean() < 0.1 * exact.std()
    preview, levels = view.source.preview(120_000), partial(eight_bit.levels, view.source._source, 120_000)
    assert np.corrcoef(preview.ravel(), exact.ravel())[0, 1] > 0.6
    np.testing.assert_array_equal(levels(step=2), levels()[::2, ::2])


@pytest.mark.parametrize("using", SHIPPED)
def test_a_shipped_twin_gives_nearly_its_networks_picture(any_size, using):
    assert_close_to_float(shipped(SHIPPED[using]))


def test_a_twin_can_be_made_again(any_size, tmp_path):
    pytest.importorskip("torch")
    from tore_training.reconstruct.quantising import write_twin

    for file in model_files(shipped("reconstruct"))[:2]:
        shutil.copy(file, tmp_path)
    assert not tc.Reconstruction(speckle(), tmp_path / "reconstruct.onnx").eight_bit
    write_twin(tmp_path / "reconstruct.onnx", [PHOTO], clips=3)
    assert_close_to_float(tmp_path / "reconstruct.onnx")


def test_the_twin_of_past_is_only_for_large_sensors_and_its_own_input_and_weights(tmp_path):
    large, model = speckle(640, 480), tmp_path / "reconstruct.onnx"
    for file in model_files(shipped("reconstruct")):
        shutil.copy(file, tmp_path)
    assert tc.Reconstruction(large, model).eight_bit
    assert not tc.Reconstruction(speckle(346, 260), model).eight_bit
    assert tc.Reconstruction(speckle(346, 260), using="events").eight_bit
    assert not tc.Reconstruction(large, model, tau=100_000).eight_bit
    model.write_bytes(model.read_bytes().replace(b"pytorch", b"another"))
    assert not tc.Reconstruction(large, model).eight_bit


def test_events_is_provisional_until_a_stream_has_its_future(tmp_path):
    stream, source = replace(speckle(), live=True, complete=False), SourceSpec("stream")
    spec = ModelSpec("reconstruct", (EventsSpec(source),), {}, {"model": str(events_mean(tmp_path / "m.onnx"))})
    statuses = [Evaluator({source: stream}).evaluate(spec, t).status for t in (79_000, 81_000)]
    assert statuses == [Status.EXACT, Status.PROVISIONAL]
