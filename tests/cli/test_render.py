"""`tore render` runs in a process of its own, with no display."""

import os
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import label

from tore_studio.cli.main import main


def render(*words):
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    done = subprocess.run(
        [sys.executable, "-m", "tore_studio", "render", *map(str, words)], env=environment, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_figure_has_the_events_in_2d_and_all_of_them_in_3d(bar_file, tmp_path):
    views = "--view", "events:backdrop=none,window=5ms", "--view", "cloud:colour_by=polarity,look=front,points=1000"
    render(bar_file, *views, "--at", "203ms", "--resolution", "1000x420", "-o", tmp_path / "out.png")
    image = np.asarray(Image.open(tmp_path / "out.png").convert("RGB"), int)
    assert image.shape == (420, 1000, 3) and (image[0, 0] == 255).all()
    flat, cloud = image[25:-25, :500], image[25:-25, 500:]
    black, on = ((flat == colour).all(2) for colour in ([0, 0, 0], [0xFF, 0xB0, 0x2E]))
    assert on.sum() / black.sum() == pytest.approx(16 / (1200 - 31), rel=0.15)  # a column of 15 and the hot pixel
    assert (
        label((np.abs(cloud - [0xD9, 0x7A, 0x00]).max(2) < 4) | (np.abs(cloud - [0x14, 0x74, 0xD4]).max(2) < 4))[1]
        == 21 * 15 + 1
    )


def test_a_pdf_keeps_its_labels_as_text(bar_file, tmp_path):
    render(bar_file, "--strip", "--at", "160ms", "-o", tmp_path / "strip.pdf")
    written = (tmp_path / "strip.pdf").read_bytes()
    assert written.startswith(b"%PDF") and b"/FontFile" in written and b"DCTDecode" not in written


@pytest.mark.parametrize("name", ["clip.mp4", "clip.gif"])
def test_a_clip_covers_its_range_and_orbits(bar_file, tmp_path, name):
    options = "--start", "100ms", "--end", "300ms", "--speed", "1", "--orbit", "90", "--resolution", "401x301"
    render(bar_file, "--view", "surface", *options, "-o", tmp_path / name)
    with av.open(tmp_path / name) as clip:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in clip.decode(video=0)]
    assert len(frames) == 5
    assert frames[0][2, 200].min() > 240 and np.abs(frames[0] - frames[-1]).mean() > 3


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        (["--view", "hologram"], "no view 'hologram'"),
        (["-p", "k=0"], "from 1 to 32"),
        (["-p", "bins=3"], "no parameter 'bins'"),
        (["--view", "cloud:look=under"], "front, side, top"),
        (["--start", "1ms"], "one time"),
    ],
)
def test_bad_options_get_a_sentence(bar_file, tmp_path, capsys, words, sentence):
    assert main(["render", str(bar_file), *words, "-o", str(tmp_path / "out.png")]) == 1
    assert sentence in capsys.readouterr().err
    assert not (tmp_path / "out.png").exists()
