"""`tore render` runs in a process of its own, with no display."""

import json
import os
import re
import shutil
import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import label

import tore_core as tc
from tore_core.inference.runner import shipped
from tore_studio.cli.main import main


def render(*words, status=0):
    environment = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    done = subprocess.run(
        [sys.executable, "-m", "tore_studio", "render", *map(str, words)], env=environment, capture_output=True
    )
    assert (done.returncode, bool(done.stderr)) == (status, bool(status)), done.stderr
    return done.stderr.decode()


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


def test_a_model_for_an_unknown_task_is_named(bar_file, tmp_path, capsys):
    shutil.copyfile(shipped("digits"), tmp_path / "mine.onnx")
    card = json.loads(shipped("digits").with_suffix(".json").read_text("utf-8"))
    (tmp_path / "mine.json").write_text(json.dumps(card | {"task": "depth"}))
    assert main(["render", str(bar_file), "--model", str(tmp_path / "mine.onnx"), "-o", str(tmp_path / "a.png")]) == 1
    assert re.fullmatch(r"mine.onnx is for another task: expected .*, found depth\.\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("damage", "sentence"),
    [
        ({"version": "1"}, "version must be a whole number"),
        ({"inputs": [{"location": "bar.npz", "options": {"path": "x"}}]}, "'path'"),
        ({"inputs": [{"location": "bar.npz", "filters": [{"name": "blur"}]}]}, "'blur'"),
        ({"panels": []}, "no panel to draw"),
    ],
)
def test_a_damaged_workspace_gets_one_sentence(bar_file, tmp_path, damage, sentence):
    stored = {"format": "tore-workspace", "version": 2, "inputs": [{"location": "bar.npz"}]}
    (tmp_path / "a.tore").write_text(json.dumps(stored | {"panels": [{"id": 1, "kind": "tore"}]} | damage))
    [line] = render("--workspace", tmp_path / "a.tore", "-o", tmp_path / "a.png", status=1).splitlines()
    assert sentence in line


def test_a_workspace_on_other_recordings_aligns_them_afresh(bar_file, tmp_path):
    """Its own second recording began 90 ms after the first. Here both are one file, so the two panels are alike."""
    inputs = [{"location": "gone.raw", "id": 3, "start": 40_000}, {"location": "too.raw", "id": 5, "start": 130_000}]
    panels = [{"id": id, "kind": "events", "input": id, "label": "Events"} for id in (3, 5)]
    stored = {"format": "tore-workspace", "version": 2, "inputs": inputs, "panels": panels, "time": 243_000}
    (tmp_path / "a.tore").write_text(json.dumps(stored))
    render(bar_file, bar_file, "--workspace", tmp_path / "a.tore", "-o", tmp_path / "a.png")
    views = "--view", "events:title=Events", "--view", "events:title=Events"
    render(bar_file, *views, "--at", "203ms", "-o", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_filters_apply_in_order(bar_file, tmp_path):
    events = tc.open(bar_file).events()
    kept = events[events.x >= 20]
    np.savez(tmp_path / "made.npz", t=kept.t, x=39 - kept.x, y=kept.y, p=kept.p, width=20, height=30)
    filters = "--filter", "flip:axis=x", "--filter", "crop:left=0,top=0,width=20,height=30"
    render(bar_file, *filters, "--view", "iets:title=IETS", "--at", "303ms", "-o", tmp_path / "a.png")
    render(tmp_path / "made.npz", "--view", "iets:title=IETS", "--at", "302500us", "-o", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()
