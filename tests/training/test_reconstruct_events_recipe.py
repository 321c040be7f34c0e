import csv

import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import speckle
from tore_core.simulate.lamps import random_lamps
from tore_core.simulate.still import spark_scene
from tore_studio.cli.main import main

torch = pytest.importorskip("torch")

from tore_training.reconstruct.events import pairs, recipe  # noqa: E402
from tore_training.reconstruct.events.loss import losses  # noqa: E402
from tore_training.reconstruct.fitting import Schedule  # noqa: E402

PHOTO = Image.effect_mandelbrot((90, 70), (-2, -1, 1, 1), 30)


def test_a_stopped_run_exports_and_resumes_and_its_model_sees_the_future(tmp_path):
    for name in "ab":
        PHOTO.save(tmp_path / f"{name}.png")
    model, schedule, seen = tmp_path / "m.onnx", Schedule(4, largest_side=32), []

    def stop_half_way(done, loss):
        seen.append(done)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recipe.train(tmp_path, model, schedule, report=stop_half_way)
    recipe.export_checkpoint(tmp_path / "m.checkpoint.pt", tmp_path / "early.onnx")
    assert tc.Reconstruction(speckle(), tmp_path / "early.onnx").card.training_data.startswith("2 steps")
    recipe.train(tmp_path, model, schedule, resume=True, report=stop_half_way)
    assert seen == [0, 0.25, 0.5, 0.5, 0.75]
    with (tmp_path / "m.validation.csv").open() as file:
        curve = list(csv.DictReader(file))
    assert [row["step"] for row in curve] == ["1", "2", "3", "4"]

    view = tc.Reconstruction(speckle(), model, using="events")
    assert f"step {min(curve, key=lambda row: float(row['loss']))['step']}," in view.card.notes
    assert np.abs(view.at(0) - view.at(-10_000_000)).max() > 1e-3
    with pytest.raises(tc.ToreError, match="for events, not past"):
        tc.Reconstruction(speckle(), model, using="past")


def test_the_command_needs_a_photograph_to_spare(tmp_path, capsys):
    PHOTO.save(tmp_path / "a.png")
    assert main(["train", "reconstruct", str(tmp_path), "--using", "events", "-o", str(tmp_path / "m.onnx")])
    assert "two photographs" in capsys.readouterr().err


def test_a_steady_error_is_no_flicker_and_a_changing_one_is():
    random, pool = np.random.default_rng(0), pairs.Pool(1, 32)
    pair = next(pairs.simulated([PHOTO])(random, 32))
    pool.add(pair._replace(targets=pair.targets[:1].expand(2, -1, -1, -1)))
    batch = pool.batch(np.array([0]), np.array([5]))
    inner = [torch.zeros(2, layers, 8, 8) for layers in (8, 4, 3)]
    assert losses(batch.target / 2, *inner, batch)["flicker"] == 0
    changing = batch.target / 2 + torch.tensor([0, 0.1]).view(2, 1, 1, 1)
    assert losses(changing, *inner, batch)["flicker"] == pytest.approx(0.1)


def test_the_target_for_sparks_is_white_on_neutral_grey():
    scene, times = spark_scene([Image.new("L", (40, 40), 128)], np.random.default_rng(0), 128, 128, 10_000, 20)
    image = scene.render(times[len(times) // 2])
    assert np.median(image) < 0.04
    target = pairs.mid_ranks(image)
    assert np.median(target) == pytest.approx(0.5, abs=0.05)
    assert target.max() > 0.99


def test_a_still_cameras_target_is_neutral_wherever_nothing_made_events():
    stream, still = pairs.simulated([PHOTO], per_clip=1)(np.random.default_rng(0), 64), []
    while len(still) < 4:
        still += [pair.targets.float() for pair in [next(stream)] if not pair.moving]
    shown, known = torch.stack(still)[..., 0], torch.stack(still)[..., 3]
    assert (shown[known < 0.11] - 0.5).abs().max() < 0.06 and (shown[known > 0.9] - 0.5).abs().max() > 0.3


def test_lamps_average_to_their_steady_picture():
    lamps, image = random_lamps(np.random.default_rng(0), 20, 10, 2, 0.3), np.full((10, 20), 0.2)
    seen = np.array([lamps.at(image, t) for t in range(0, 50_000, 500)])  # whole cycles at either frequency
    np.testing.assert_allclose(seen.mean(0), lamps.steady(image), rtol=1e-4)
    assert (np.ptp(seen, axis=0) > 0.01).all()
