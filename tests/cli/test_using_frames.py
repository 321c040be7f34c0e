import json

import av
import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import speckle
from tests.tasks.filmed import filmed
from tore_core.formats.writing import write
from tore_studio.cli.main import main


def tore(words):
    return main(words.split())


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(filmed(stated=False, develop=lambda image, index: image[..., None] * [1.4, 0.9, 0.4]), tmp_path / "in.npz")
    return tc.open("in.npz")


@pytest.mark.parametrize(("name", "error"), [("v.npz", 0.3), ("v", 0.3), ("v.mkv", 0.3), ("v.mp4", 4)])
def test_colour_reaches_every_output(recording, name, error):
    assert tore(f"reconstruct in.npz -o {name} --using frames --rate 2x --side-by-side --timestamp") == 0
    if name == "v.npz":
        picture = np.load(name)["frames"][3]
    elif name == "v":
        picture = np.asarray(Image.open("v/frame_000003.png"))
    else:
        with av.open(name) as video:
            picture = [frame.to_ndarray(format="rgb24") for frame in video.decode()][3]
    expected = np.hstack([255 * tc.Reconstruction(recording, using="frames").at(100_000), recording.frames[1]])
    assert picture.shape == (64, 128, 3)
    assert abs(picture[:48] - expected).mean() < error


def test_an_exposure_can_be_given(recording):
    assert tore("reconstruct in.npz -o v.npz --using frames --exposure 0 --rate 1x") == 0
    expected = recording.frames.levels(1)
    np.testing.assert_allclose(np.load("v.npz")["frames"][1], 255 * expected, atol=0.51)


def test_evaluate_hides_frames(capsys):
    assert tore("evaluate in.npz --using frames --json") == 0
    (file,) = json.loads(capsys.readouterr().out)
    assert all(row["psnr"] > row["blend_psnr"] + 5 for row in file["hidden"])
    assert tore("evaluate in.npz --using frames") == 0
    heading, one, three = (line.split() for line in capsys.readouterr().out.splitlines())
    assert (heading[:4], one[:3], three[:3]) == (
        ["file", "hidden", "frames", "PSNR"],
        ["in.npz", "1", "2"],
        ["in.npz", "3", "3"],
    )
    assert float(one[-2]) == pytest.approx(file["flicker"], abs=0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("reconstruct bare.npz -o v.mp4 --using frames", "no camera frames"),
        ("reconstruct in.npz -o v.mp4 --exposure 5ms", "only when using frames"),
        ("evaluate bare.npz --using frames", "0 camera frames"),
        ("evaluate in.npz --using frames --task pose", "--using is for reconstruction"),
    ],
)
def test_bad_input_gets_one_sentence(tmp_path, capsys, words, message):
    write(speckle(), tmp_path / "bare.npz")
    assert tore(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
