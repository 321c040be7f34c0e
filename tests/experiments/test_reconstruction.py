import shutil

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import tore_core as tc
from tests.experiments.sets import rows_of, turning, write_ecd_sequence
from tests.inference.small_models import layer_mean
from tore_core.formats.writing import write
from tore_core.inference.card import read_card
from tore_studio.cli.main import main


@pytest.fixture
def data(tmp_path):
    write_ecd_sequence(tmp_path / "ECD/slider_depth", 3)
    return tmp_path / "ECD"


def matlab_scores(image, frame):
    """`immse` and `ssim` against `mat2gray(frame)`."""
    a, b = image.astype(float), (frame - frame.min()) / np.ptp(frame)
    ma, mb, aa, bb, ab = (gaussian_filter(each, 1.5, mode="nearest", radius=5) for each in (a, b, a * a, b * b, a * b))
    local = (2 * ma * mb + 1e-4) * (2 * (ab - ma * mb) + 9e-4)
    local /= (ma**2 + mb**2 + 1e-4) * (aa - ma**2 + bb - mb**2 + 9e-4)
    return np.mean((a - b) ** 2), local.mean()


def test_each_sequence_is_scored_between_its_own_cuts(data, tmp_path, capsys):
    write_ecd_sequence(tmp_path / "office_zigzag", 14)
    shutil.make_archive(data / "office_zigzag", "zip", tmp_path / "office_zigzag")
    model = layer_mean(tmp_path / "mine.onnx")
    rows, notes = rows_of(capsys, "reconstruction", data, "--model", model)
    assert list(rows) == ["office_zigzag", "slider_depth", "mean", "published, TORE", "published, E2VID"]
    for name, folder, frames in ("slider_depth", data, range(8, 19)), ("office_zigzag", tmp_path, range(9, 20)):
        recording = tc.open(folder / name)
        view, row = tc.Reconstruction(recording, model), rows[name]
        expected = np.mean([matlab_scores(view.at(recording.frames.t[i]), recording.frames[i]) for i in frames], 0)
        assert (row["frames"], row["MSE"], row["SSIM"]) == pytest.approx((len(frames), *expected), abs=2e-4)
    assert rows["mean"]["MSE"] == pytest.approx((rows["slider_depth"]["MSE"] + rows["office_zigzag"]["MSE"]) / 2)
    assert "not here: boxes_6dof, calibration" in notes
    assert main(["experiment", "reconstruction", str(data / "slider_depth"), "--model", str(model)]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split() == ["published,", "E2VID", "0.06", "0.56"]


def test_the_unet_is_trained_once_and_scored(data, tmp_path, capsys):
    pytest.importorskip("torch")
    write(turning(1), tmp_path / "other.npz")
    words = "reconstruction", data, "--train", tmp_path / "models", "--on", tmp_path / "other.npz", "--width", 2
    rows, _ = rows_of(capsys, *words, "--steps", 2)
    card = read_card(tmp_path / "models/unet.onnx")
    assert (card.parameters["k"], card.training_data) == (4, "2 steps on 22 frames of 1 recordings.")
    again, notes = rows_of(capsys, *words)
    assert again == rows and "is there already" in notes and 0 < rows["mean"]["MSE"] < 1


def test_the_unet_has_the_layers_of_the_authors():
    torch = pytest.importorskip("torch")
    from tore_training.reconstruct.unet import UNet

    with torch.device("meta"):
        layers = [each for each in UNet(8, 64).modules() if hasattr(each, "kernel_size") and hasattr(each, "weight")]
    widths = {size: [each.out_channels for each in layers if each.kernel_size == (size, size)] for size in (1, 2, 3)}
    assert widths[3][::2] == widths[3][1::2] == [64, 128, 256, 512, 512, 1024, 64, 128, 256, 512, 512]
    assert (widths[2], widths[1]) == ([64, 128, 256, 512, 1024], [1])


@pytest.mark.parametrize(
    ("words", "message"),
    [(["."], "none of the sequences"), (["nowhere"], "There is no"), (["ECD", "--train", "m"], "--on DATA")],
)
def test_what_is_missing_is_named(data, monkeypatch, capsys, words, message):
    monkeypatch.chdir(data.parent)
    assert main(["experiment", "reconstruction", *words]) == 1 and message in capsys.readouterr().err
