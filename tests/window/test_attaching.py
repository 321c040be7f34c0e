"""File ▸ Attach frames…, worked with the mouse and the keys."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.footage import wandering, write_images, write_video
from tore_core.formats.writing import write
from tore_core.recording.frames import Frames
from tore_core.simulate.video import from_video

CORNERS = (8, 6), (56, 6), (56, 42), (8, 42)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """Simulated events, and a red, mirrored video of twice their size that begins 0.4 s after them."""
    folder, scene = tmp_path_factory.mktemp("rig"), wandering(200)
    events = replace(from_video(write_video(folder / "scene.mkv", scene)), frames=Frames())
    write(events, folder / "events.npz")
    larger = (each[:, ::-1].repeat(2, 0).repeat(2, 1) for each in scene[10:])
    write_video(folder / "colour.mkv", [np.dstack([each, each * 0, each * 0]) for each in larger], pix_fmt="bgr0")
    return folder / "events.npz", folder / "colour.mkv", scene


def opened(app, path):
    app.trigger("Attach frames")
    chooser = app.dialog
    chooser.fileSelected.emit(str(path))
    chooser.reject()
    app.settle()
    return app.dialog


def click(app, view, x, y):
    app.click(view, view.on_screen(x, y).toPoint())


def test_frames_are_aligned_attached_stepped_through_and_saved(start, rig, tmp_path):
    events, video, scene = rig
    app = start(events)
    app.only("events", colour_by="hidden")
    dialog = opened(app, video)
    app.choose(dialog.forms[1].controls["align"], "motion")
    assert abs(dialog.values["offset"] + app.viewer.source.recording.start - 400_000) < 10_000
    for x, y in CORNERS:
        click(app, dialog.frame, 126.5 - 2 * x, 2 * y + 0.5)
        app.answer("Attach")
        assert "among the events" in dialog.problem.text()
        click(app, dialog.events, x, y)
    expected = scene[10 + dialog.preview.index]
    assert abs(dialog.preview.placed[..., 0] * 255 - expected)[2:-2, 2:-2].max() < 20  # a quarter of a pixel
    app.answer("Attach")
    app.go(2_020_000)
    app.trigger("Next camera frame")
    recording = app.viewer.context().framed
    index = recording.frames.t.tolist().index(app.viewer.context().t)
    y, x = np.argwhere(scene[10 + index] == 220).mean(0).round().astype(int).tolist()
    assert abs(np.subtract(app.colour("events", x, y), (220, 0, 0))).max() < 5

    app.viewer.save(tmp_path / "rig.tore")
    again = start(tmp_path / "rig.tore")
    assert abs(np.subtract(again.colour("events", x, y), (220, 0, 0))).max() < 5
    again.trigger("Attach frames")
    assert len(again.dialog.events.points) == 4
    again.dialog.reject()
    app.keys("Ctrl+Z")
    assert not app.viewer.context().has_frames


def test_the_offset_is_typed_dragged_and_nudged(start, rig):
    app = start(rig[0])
    dialog = opened(app, rig[1])
    app.type(dialog.forms[1].controls["offset"], "250 ms")
    assert dialog.isVisible() and dialog.values["offset"] == 250_000
    strip, before = dialog.strip, dialog.preview.t
    per_pixel = strip.view.viewPixelSize()[0]
    app.drag(strip.viewport(), QPoint(300, 30), QPoint(340, 30))
    assert abs(dialog.values["offset"] - 250_000 - 40 * per_pixel) < 20
    QTest.keyClick(strip, Qt.Key.Key_Left)
    app.settle()
    assert abs(dialog.preview.t - before - 40 * per_pixel + 1000) < 20


def test_a_folder_without_times_says_so_until_it_has_a_rate(start, rig, tmp_path):
    app = start(rig[0])
    dialog = opened(app, write_images(tmp_path / "images", rig[2][:3]) / "1.png")
    assert "Nothing says when" in dialog.problem.text() and dialog.preview.frame is not None
    app.answer("Attach")
    assert dialog.isVisible() and not app.viewer.context().chain
    app.type(dialog.forms[0].controls["rate"], "25")
    assert not dialog.problem.isVisible()
    app.answer("Attach")
    assert len(app.viewer.context().framed.frames) == 3
