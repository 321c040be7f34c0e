import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import layer_mean, speckle
from tore_core.export.movie import add_h264, h264_frame, movie
from tore_core.export.video import export_video
from tore_core.export.video_plan import VideoSettings
from tore_core.recording.frames import Frames
from tore_studio.panels.camera import frame_levels

RAMP = np.linspace(0, 1, 64 * 48).reshape(48, 64)
SCENE = np.stack([RAMP / 20, RAMP, RAMP / 5])


def tags(path):
    with av.open(str(path)) as container:
        context = container.streams.video[0].codec_context
        return context.colorspace, context.color_primaries, context.color_trc, context.color_range


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("bits", "shift"), [(8, 0), (10, 0), (12, 0), (14, 0), (16, 0), (10, 6), (12, 4)])
def test_frames_of_any_depth_export_and_show_alike(tmp_path, bits, shift, colour):
    images = np.rint(SCENE * (2**bits - 1)).astype(np.uint16) << shift
    events = {"t": [0, 20, 40], "x": [0, 1, 2], "y": [0, 1, 2], "p": [1, 0, 1], "width": 64, "height": 48}
    recording = tc.from_arrays(**events, frames=np.stack([images] * 3, -1) if colour else images, frame_t=[0, 20, 40])
    model = tc.Reconstruction(recording, layer_mean(tmp_path / "m.onnx"))
    export_video(model, tmp_path / "v.npz", VideoSettings("1x", side_by_side=True))
    with np.load(tmp_path / "v.npz") as arrays:
        np.testing.assert_allclose(arrays["frames"][:, :, 64:], 255 * SCENE, atol=1)
    np.testing.assert_allclose([frame_levels(recording, index)[0] for index in range(3)], SCENE, atol=1 / 255)


def test_a_dark_scene_from_a_davis_stays_dark():
    frames = Frames(np.rint(RAMP[None] * 100).astype(np.uint16) << 6, np.array([0]))
    assert frames.grey(0).max() == pytest.approx(100 / 1023, abs=1e-3)


def test_a_wrapped_pixel_does_not_darken_the_rest():
    images = np.rint(SCENE * 1023).astype(np.uint16)
    images[:, 0, 0] = 65533
    expected = RAMP.copy()
    expected[0, 0] = 1
    np.testing.assert_allclose(Frames(images, np.arange(3)).grey(1), expected, atol=1e-3)


@pytest.mark.parametrize("shape", [(33, 47), (720, 1280)])
@pytest.mark.parametrize("rgb", [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255), (0, 0, 0), (230, 120, 30)])
def test_colours_are_stored_as_bt709_and_say_so(tmp_path, shape, rgb):
    with movie(tmp_path / "v.mp4") as container:
        stream = add_h264(container, Fraction(25), shape, {"crf": "16"})
        container.mux(stream.encode(h264_frame(np.full((*shape, 3), rgb, np.uint8))))
        container.mux(stream.encode())
    with av.open(str(tmp_path / "v.mp4")) as container:
        frame = next(container.decode(video=0))
    red, green, blue = np.array(rgb) / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    expected = 16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748
    assert [bytes(plane)[4] for plane in frame.planes] == pytest.approx(expected, abs=1.5)
    assert tags(tmp_path / "v.mp4") == (1, 1, 1, 1)


def test_reconstructed_video_states_its_levels(tmp_path):
    model = tc.Reconstruction(speckle(), layer_mean(tmp_path / "m.onnx"))
    for name in ("v.mp4", "v.mkv"):
        export_video(model, tmp_path / name)
    assert tags(tmp_path / "v.mp4") == (1, 1, 1, 1)
    assert tags(tmp_path / "v.mkv")[3] == 2


def test_a_clip_decodes_to_the_colours_of_the_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = np.full((1, 48, 64, 3), (30, 200, 60), np.uint8)
    np.savez(
        "in.npz",
        t=[0, 50_000],
        x=[0, 1],
        y=[0, 1],
        p=[0, 1],
        width=64,
        height=48,
        tore_version=1,
        frames=frame,
        frame_t=[0],
    )
    words = ["render", "in.npz", "--view", "events:backdrop=frame", "--resolution", "320x240"]
    for more in (["--at", "40ms", "-o", "f.png"], ["-o", "v.mp4"]):  # each in a process, as it starts Qt
        subprocess.run(
            [sys.executable, "-c", "from tore_studio.cli.main import main; main()", *words, *more], check=True
        )
    with av.open("v.mp4") as container:
        played = next(container.decode(video=0)).to_ndarray(format="rgb24", src_colorspace="ITU709")[120, 160]
    drawn = np.asarray(Image.open("f.png"))[120, 160, :3]
    assert np.ptp(drawn) > 50
    np.testing.assert_allclose(played.astype(int), drawn, atol=3)
    assert tags("v.mp4") == (1, 1, 1, 1)
