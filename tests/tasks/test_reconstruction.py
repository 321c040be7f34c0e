import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import CARD, layer_mean, speckle
from tore_core.simulate.demo import demo
from tore_core.tasks.reconstruct.scores import compare


def reference_scores(image, frame):
    skimage = pytest.importorskip("skimage")
    a, b = skimage.exposure.equalize_hist(image), skimage.exposure.equalize_hist(frame)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 1}
    return np.mean((a - b) ** 2), skimage.metrics.structural_similarity(a, b, **options)


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_scores_match_scikit_image(dtype, flat):
    random = np.random.default_rng(0)
    scene = random.random((40, 57)).cumsum(1) ** 2
    frame = (scene / scene.max() * 200).astype(dtype)
    image = (0.5 + (not flat) * (scene / scene.max() + random.normal(0, 0.03, scene.shape)) / 3).astype(np.float32)
    assert compare(image, frame) == pytest.approx(reference_scores(image, frame), abs=1e-4)


def test_the_model_gets_what_its_card_says(tmp_path):
    recording = speckle()
    reconstruction = tc.Reconstruction(recording, layer_mean(tmp_path / "m.onnx"))
    volume = tc.Tore(recording, **CARD.parameters).at(60_000)
    assert reconstruction.input_at(60_000).shape == (1, 4, 24, 40)
    assert not reconstruction.outside_training
    np.testing.assert_allclose(reconstruction.at(60_000), volume.mean((0, 1)) / 16, rtol=1e-6)


def test_overrides_empty_the_missing_layers_and_drop_extra_ones(tmp_path):
    recording, model = speckle(32, 16), layer_mean(tmp_path / "m.onnx")
    fewer = tc.Reconstruction(recording, model, k=1, tau=20_000)
    layers = fewer.input_at(60_000).reshape(2, 2, 16, 32) * 16
    np.testing.assert_array_equal(layers[:, :1], tc.Tore(recording, 1, 20_000, 100).at(60_000))
    np.testing.assert_allclose(layers[:, 1], np.log(20_000), rtol=1e-6)
    assert fewer.outside_training
    assert not tc.Reconstruction(recording, model, k=9).outside_training


def test_a_model_may_take_another_representation(tmp_path):
    recording = speckle()
    model = layer_mean(tmp_path / "m.onnx", representation="voxel_grid", parameters={"bins": 4}, offset=-8.0)
    expected = tc.VoxelGrid(recording, bins=4).at(60_000).mean(0) / 16 + 0.5
    np.testing.assert_allclose(tc.Reconstruction(recording, model).at(60_000), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parameters": {"k": 3}}, "expected 1×4×any×any, found 1×6×24×40"),
        ({"declared": (1, 4, 64, 64)}, "expected 1×4×64×64, found 1×4×24×40"),
        ({"parameters": {"k": 0}}, "card of m.onnx cannot be used: K must"),
        ({"representation": "graph", "parameters": {}}, "expected an image-like representation, found graph"),
        ({"axis": 2, "output_shape": (None,) * 4}, "expected 1×1×24×40, found 1×4×1×40"),
    ],
)
def test_a_model_that_does_not_fit(tmp_path, changes, message):
    with pytest.raises(tc.ToreError, match=message):
        tc.Reconstruction(speckle(), layer_mean(tmp_path / "m.onnx", **changes)).at(5)


@pytest.mark.parametrize("size", [(1, 1), (34, 34), (345, 259), (300, 7)])
def test_any_size_at_any_time_in_any_order(size):
    recording = speckle(*size, origin=1_700_000_000_000_000)
    reconstruction = tc.Reconstruction(recording)
    times = recording.start + np.array([70_000, -5, 10**10, 20_000, 70_000])
    images = np.array([reconstruction.at(t) for t in times])
    assert images.shape == (5, size[1], size[0])
    assert images.dtype == np.float32
    assert 0 <= images.min() <= images.max() <= 1
    np.testing.assert_array_equal(images[0], images[-1])
    np.testing.assert_array_equal(images[3], tc.Reconstruction(recording).at(times[3]))


def test_the_shipped_model_sees_the_demo():
    recording = demo()
    mse, ssim = tc.Reconstruction(recording).compare(50)
    grey_mse, grey_ssim = compare(np.full((260, 346), 0.5, np.float32), recording.frames[50])
    assert mse < grey_mse / 2
    assert ssim > grey_ssim + 0.2


@pytest.mark.parametrize("clip", ["camerashake", "slider_depth"])
def test_the_shipped_model_scores_what_its_card_says(shared, clip):
    recording = tc.open(shared / "test" / "reconstruct" / f"{clip}.npz")
    reconstruction, frames = tc.Reconstruction(recording), recording.frames
    rows = [reference_scores(reconstruction.at(frames.t[i]), frames[i]) for i in range(3, len(frames))]
    found, stated = np.mean(rows, 0), reconstruction.card.scores[clip]
    assert found == pytest.approx([stated["mse"], stated["ssim"]], abs=5e-4)
