import json
from pathlib import Path

import av
import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import speckle
from tore_core.formats.writing import write
from tore_core.tasks.reconstruct.flicker import steadiness
from tore_studio.cli.main import main


def tore(words):
    return main(words.split())


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(speckle(frame_t=range(10_000, 100_000, 20_000)), "in.npz")


def film(name, codec="ffv1", pixels="gray", rotation=0):
    """Ten frames at 25 frames/s of a bright bar that moves right by two pixels a frame."""
    images = np.full((10, 24, 48), 30, np.uint8)
    with av.open(name, "w") as container:
        stream = container.add_stream(codec, 25, width=48, height=24, pix_fmt=pixels)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, image in enumerate(images):
            image[:, 2 * index : 2 * index + 8] = 220
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([image] * 3), "rgb24")))
        container.mux(stream.encode())
    return images


def test_a_video_becomes_events_and_keeps_its_frames():
    images = film("bar.mkv")
    assert tore("simulate bar.mkv -o out.npz -p noise_rate=0 -p leak_rate=0 -p lag=0") == 0
    recording = tc.open("out.npz")
    np.testing.assert_array_equal(recording.frames.images, images)
    assert recording.frames.t.tolist() == list(range(0, 400_000, 40_000))
    events = recording.events(120_000, 160_000)
    assert (set(events.x[events.p == 1]), set(events.x[events.p == 0])) == ({14, 15}, {6, 7})


def test_size_range_and_the_grey_levels_of_ordinary_video():
    film("bar.mp4", "libx264", "yuv420p")
    assert tore("simulate bar.mp4 -o out.npz --size 24x12 --start 80ms --end 200ms") == 0
    frames = tc.open("out.npz").frames
    assert frames.t.tolist() == [80_000, 120_000, 160_000]
    assert frames[0].shape == (12, 24)
    assert frames[0][5, [4, 20]] == pytest.approx([220, 30], abs=4)


@pytest.mark.skipif(not hasattr(av.VideoStream, "set_display_rotation"), reason="PyAV cannot write a rotation")
def test_a_phones_video_is_turned_upright():
    film("bar.mp4", "libx264", "yuv420p", rotation=90)  # anticlockwise, so the bar starts at the bottom
    assert tore("simulate bar.mp4 -o out.npz") == 0
    assert tc.open("out.npz").frames[0][[3, 44], 10] == pytest.approx([30, 220], abs=4)


def test_reconstruct_and_evaluate(capsys):
    assert tore("reconstruct in.npz -o out.npz --using past") == 0
    reconstruction = tc.Reconstruction(tc.open("in.npz"))
    with np.load("out.npz") as video:
        assert video["frames"].shape == (33, 21, 35)
        assert np.abs(video["frames"][9] - 255 * reconstruction.at(video["t"][9])).max() < 0.51
    assert tore("evaluate . --task reconstruct --json") == 0
    output = capsys.readouterr()
    mse, ssim = np.mean([reconstruction.compare(3), reconstruction.compare(4)], 0)
    steady = steadiness(reconstruction.at, reconstruction.recording.frames.t)
    assert json.loads(output.out) == [{"file": "in.npz", "frames": 2, "mse": mse, "ssim": ssim, **steady}]
    assert "out.npz" in output.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate none.mp4 -o out.npz", "no video"),
        ("simulate in.npz -o out.npz", "cannot be read as a video"),
        ("simulate -o in.npz", "already exists"),
        ("simulate -o out.npz -p threshold_on=0", "ON threshold must"),
        ("reconstruct in.npz -o in.npz --force", "is the input"),
        ("reconstruct in.npz -o out.avi", ".mp4"),
        ("reconstruct in.npz -o out.mp4 --rate 8", "8x"),
        ("reconstruct in.npz -o out.mp4 --model in.npz", "has no card"),
        ("evaluate in.npz", "--model"),
    ],
)
def test_bad_input_gets_one_sentence(capsys, words, message):
    assert tore(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [file.name for file in Path().iterdir()] == ["in.npz"]


def test_training_without_the_extra_says_so(capsys, monkeypatch):
    monkeypatch.setattr("tore_core.tasks.extras.find_spec", lambda name: None)
    assert tore("train reconstruct in.npz -o m.onnx") == 1
    assert "tore-studio[train]" in capsys.readouterr().err
