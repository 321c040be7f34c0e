import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import speckle
from tore_core.formats.writing import write
from tore_core.inference.runner import shipped
from tore_studio.cli.main import main

torch = pytest.importorskip("torch")

from tore_training.exporting import load_weights  # noqa: E402
from tore_training.reconstruct import fitting, recipe  # noqa: E402
from tore_training.reconstruct.network import Network  # noqa: E402
from tore_training.reconstruct.poisson import REACHES, integrate, integrate_weighted  # noqa: E402


@pytest.fixture
def data(tmp_path):
    write(speckle(32, 32, range(10_000, 100_000, 20_000)), tmp_path / "in.npz")
    return tmp_path / "in.npz"


@pytest.mark.parametrize("size", [(16, 16), (150, 70)])
def test_the_shipped_model_agrees_with_pytorch(size):
    network, reconstruction = Network().eval(), tc.Reconstruction(speckle(*size))
    load_weights(network, shipped("reconstruct"))
    tensor = reconstruction.input_at(80_000)
    with torch.no_grad():
        np.testing.assert_allclose(reconstruction.model.run(tensor), network(torch.from_numpy(tensor)), atol=2e-4)


def test_integration_solves_the_screened_least_squares_problem():
    height, width = 5, 7
    across, down = np.random.default_rng(0).normal(size=(2, 4, height, width))
    pixels = np.eye(height * width).reshape(height, width, -1)
    steps = np.vstack([np.diff(pixels, axis=axis).reshape(-1, height * width) for axis in (1, 0)])
    wanted = np.r_[across[1, :, :-1].ravel(), down[1, :-1].ravel()]
    field = np.linalg.solve(steps.T @ steps + np.eye(height * width) / 16**2, steps.T @ wanted)
    found = integrate(torch.tensor(np.r_[across, down][None], dtype=torch.float32), REACHES)[0, 1]
    np.testing.assert_allclose(found.ravel(), field / np.sqrt(np.mean(field**2) + 0.05), atol=1e-3)


def test_weighted_integration_comes_near_the_weighted_least_squares_solution():
    height, width, random = 6, 9, np.random.default_rng(0)
    gradients, trust = random.normal(size=(2, height, width)), random.uniform(0.3, 1, (2, height, width))
    trust[1] /= 10
    pixels = np.eye(height * width).reshape(height, width, -1)
    steps = np.vstack([np.diff(pixels, axis=axis).reshape(-1, height * width) for axis in (1, 0)])
    wanted, weights = (np.r_[both[0, :, :-1].ravel(), both[1, :-1].ravel()] for both in (gradients, trust))
    screening = np.eye(height * width) * trust.mean() / 20**2
    field = np.linalg.solve(steps.T * weights @ steps + screening, steps.T @ (weights * wanted))
    given = torch.tensor(np.r_[gradients, trust][None], dtype=torch.float32).split([1, 1, 2], 1)
    found = integrate_weighted(*given, 20)
    np.testing.assert_allclose(found.ravel(), field / np.sqrt(np.mean(field**2) + 0.05), atol=0.02)


def test_fine_tuning_learns_a_recordings_frames(data):
    model = data.with_name("m.onnx")
    assert main(["train", "reconstruct", str(data), "-o", str(model), "--fine-tune", "--steps", "25"]) == 0
    before, after = (tc.Reconstruction(tc.open(data), which) for which in (None, model))
    assert "in.npz" in after.card.training_data
    assert not after.card.scores
    ramp = np.add.outer(np.arange(32), np.arange(32)) / 62
    assert np.abs(after.at(70_000) - ramp).mean() < np.abs(before.at(70_000) - ramp).mean()


def test_a_stopped_run_on_photographs_resumes(tmp_path, monkeypatch):
    Image.effect_mandelbrot((90, 70), (-2, -1, 1, 1), 30).save(tmp_path / "a.PNG")
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    model, schedule, seen = tmp_path / "m.onnx", fitting.Schedule(4, largest_side=32), []

    def stop_half_way(done, loss):
        seen.append(done)
        if len(seen) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        recipe.train(tmp_path, model, schedule, report=stop_half_way)
    assert not model.exists()
    recipe.train(tmp_path, model, schedule, resume=True, report=stop_half_way)
    assert seen == [0, 0.25, 0.5, 0.75]
    assert "simulated" in tc.Reconstruction(speckle(), model).card.training_data
    assert sorted(file.name for file in tmp_path.iterdir()) == ["a.PNG", "m.json", "m.onnx"]
