import threading

import av
import h5py
import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN
from tests.formats.samples import assert_same
from tests.window.driver import rgb
from tore_core.pipeline.specs import FilterSpec
from tore_studio.window.dialogs.export_dialog import ExportDialog
from tore_studio.window.dialogs.previews import PreviewRow


def test_video_for_the_marked_range(app, tmp_path):
    app.viewer.set(mark_in=150_000, mark_out=250_001)
    app.keys("Ctrl+E")
    assert "9 frames" in app.dialog.summary.text()
    app.export(tmp_path / "out.mp4")
    app.settle()
    with av.open(tmp_path / "out.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) == 9


def test_the_video_dialog_previews_each_source_and_a_click_chooses_it(app, tmp_path, bar_file):
    app.keys("Ctrl+E")
    assert "25 frames, lasting 833 ms, 2.67 times slower than life" in app.dialog.summary.text()
    buttons = app.dialog.findChild(PreviewRow).buttons

    def picture(name):
        return rgb(buttons[name].icon().pixmap(buttons[name].iconSize()).toImage())

    app.until(lambda: picture("frames").any())
    assert abs(picture("frames").mean() - picture("past").mean()) > 5
    assert "8× the camera's frame rate is 80 frames/s" in app.dialog.summary.text()
    app.click(buttons["frames"])
    assert app.dialog.path.text().endswith("-video-from-frames.mp4")
    app.dialog.path.setText("mine.mp4")
    app.click(buttons["past"])
    app.click(buttons["frames"])
    assert app.dialog.path.text() == "mine.mp4"
    app.export(tmp_path / "out.npz")
    app.settle()
    with np.load(tmp_path / "out.npz") as saved:
        expected = tc.Reconstruction(tc.open(bar_file), using="frames").at(saved["t"][3])
        np.testing.assert_array_equal(saved["frames"][3], np.rint(255 * expected))


def test_the_panel_names_its_source_and_scores_at_the_frames_own_time(app, bar_file):
    app.only("reconstruction", using="past")
    app.go(170_000)
    mse, ssim = tc.Reconstruction(tc.open(bar_file)).compare(1)
    assert f"from earlier events · MSE {mse:.3f} · SSIM {ssim:.2f} at frame 2" in app.content("reconstruction").caption
    app.viewer.set_value(app.panel("reconstruction").id, "using", "frames")
    app.settle()
    assert app.content("reconstruction").caption == "from frames and events"


def test_a_large_reconstruction_plays_as_a_preview_and_pauses_exact(app, bar_file, monkeypatch):
    monkeypatch.setattr("tore_core.tasks.reconstruct.eight_bit.LEAST_PIXELS", 0)
    monkeypatch.setattr("tore_studio.panels.reconstruction._QUICK_PIXELS", 0)
    app.only("reconstruction", using="past")
    app.window.player.play(1)
    app.until(lambda: "preview" in app.canvas("reconstruction").picture.caveats)
    app.go(170_000)
    assert app.canvas("reconstruction").picture.caveats == ""
    expected = tc.Reconstruction(tc.open(bar_file)).at(ORIGIN + 170_000)
    np.testing.assert_array_equal(app.content("reconstruction").tensor, expected)


def test_a_cancelled_export_leaves_nothing(app, tmp_path, monkeypatch):
    begun, gate, infer = threading.Event(), threading.Event(), tc.Reconstruction.infer
    monkeypatch.setattr(tc.Reconstruction, "infer", lambda *given: (begun.set(), gate.wait(), infer(*given))[2])
    (tmp_path / "out").mkdir()
    app.keys("Ctrl+E")
    app.export(tmp_path / "out" / "video.mp4")
    app.until(begun.is_set)
    app.viewer.jobs[0].cancel()
    gate.set()
    app.settle()
    assert not list((tmp_path / "out").iterdir())
    assert "Cancelled" in app.notice


def test_tensors_and_never_over_the_input_or_without_asking(app, tmp_path, bar_file):
    app.trigger("Tensors")
    original = bar_file.read_bytes()
    app.dialog.replace.setChecked(True)
    app.export(bar_file)
    assert "is the input" in app.dialog.problem.text() and bar_file.read_bytes() == original
    (tmp_path / "out.npz").write_text("mine")
    app.export(tmp_path / "out.npz", every=100_000)
    assert (tmp_path / "out.npz").read_text() == "mine"
    app.dialog.replace.setChecked(True)
    app.dialog.confirm()
    app.settle()
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_allclose(saved["data"][1], oracles.tore(tc.open(bar_file), ORIGIN + 200_000), atol=1e-5)


def test_a_refused_value_holds_the_export_back(app, tmp_path):
    app.trigger("Tensors")
    app.dialog.path.setText(str(tmp_path / "out.npz"))
    app.type(app.dialog.form.controls["every"], "1 sek")
    app.dialog.confirm()
    app.settle()
    assert "not a step" in app.dialog.problem.text()
    assert not (tmp_path / "out.npz").exists()


def test_a_summary_uses_the_controls_words_and_an_unused_setting_is_greyed(app, tmp_path):
    app.viewer.set_input(0, filters=tuple(map(FilterSpec.of, ("flip", "polarity", "hot"))))
    app.trigger("Tensors")
    dialog, step = app.dialog, app.dialog.form.controls["every"]
    assert dialog.summary.text().startswith(
        "TORE, K = 4, τ = 5 s, τ′ = 150 µs, log of the age, after the filters Flip, Polarity and Hot pixels."
    )
    app.type(step, "1 sek")
    app.choose(dialog.form.controls["when"], "now")
    assert not step.isEnabled() and "Now: 1 tensor of 2×4×30×40" in dialog.summary.text()
    app.export(tmp_path / "now.npz")
    app.settle()
    assert (tmp_path / "now.npz").exists()


def test_a_denoised_recording_is_written_and_offered_for_opening(app, tmp_path, bar_file):
    app.keys("D")
    app.trigger("Recording…")
    assert app.dialog.summary.text().endswith("pixels, after the filter Fast network.")
    app.export(tmp_path / "clean.aedat4")
    app.settle()
    np.testing.assert_array_equal(
        tc.open(tmp_path / "clean.aedat4").events().t, tc.Denoiser(tc.open(bar_file)).apply().events().t
    )
    app.click(next(each for each in app.window.notices.findChildren(QPushButton) if each.text() == "Open it"))
    app.until(lambda: app.viewer.source.recording.source.path == tmp_path / "clean.aedat4")


def test_cutting_starts_from_the_marks_and_the_region_and_takes_typed_ones(app, tmp_path, bar_file):
    app.viewer.set(mark_in=100_000, mark_out=200_000)
    app.viewer.set_input(0, region=(10, 5, 8, 6))
    app.click(app.window.transport.cut)
    dialog, fields = app.dialog, app.dialog.form.controls
    assert dialog.summary.text() == "Writes 100 ms of 8×6 pixels at (10, 5)."
    for name, text in ("end", "0.25"), ("left", "12"), ("width", "99"):
        fields[name].selectAll()
        QTest.keyClicks(fields[name], text)
    app.export(tmp_path / "cut.bag", zero=True)
    app.settle()
    run, saved = tc.open(bar_file).events(ORIGIN + 100_000, ORIGIN + 250_000), tc.open(tmp_path / "cut.bag")
    run = run[(run.x >= 12) & (run.y >= 5) & (run.y < 11)]
    assert_same(saved, tc.Events(run.t - run.t[0], run.x - 12, run.y - 5, run.p))
    assert (saved.width, saved.height, len(saved.frames)) == (28, 6, 1)


def test_a_region_is_dragged_on_the_dialogs_picture_and_bad_ones_are_refused(app, tmp_path):
    app.keys("Ctrl+Shift+X")
    dialog, picture = app.dialog, app.dialog.picker.picture
    before = app.pixels(picture)
    app.drag(picture, QPoint(200, 130), QPoint(90, 45))  # 8.5 points to a pixel
    assert [dialog.form.controls[name].text() for name in ("left", "top", "width", "height")] == ["10", "5", "14", "11"]
    after = app.pixels(picture)
    assert (after[50:120, 95:195] == before[50:120, 95:195]).all() and (after[200:] < before[200:]).all()
    for values, words in ({"left": 40}, "outside"), ({"left": 0, "start": 9000, "end": 9000}, "after From"):
        app.export(tmp_path / "cut.npz", **values)
        assert words in dialog.problem.text()
    app.click(dialog.picker.whole_range)
    app.click(dialog.picker.whole_region)
    assert dialog.summary.text().startswith("Writes all 420") and "all 40×30" in dialog.summary.text()
    app.choose(dialog._kind, ".h5 dsec")
    app.export(tmp_path / "cut.h5")
    app.settle()
    with h5py.File(tmp_path / "cut.h5") as file:
        assert file["t_offset"][()] == ORIGIN and "cannot hold frames" in app.notice


def test_a_figure_and_the_clipboard(app, tmp_path):
    app.keys("Ctrl+Shift+E")
    composer = app.dialog
    app.choose(composer.style_form.controls["background"], "transparent")
    app.click(composer.export)
    dialog = composer.findChild(ExportDialog)
    dialog.path.setText(str(tmp_path / "figure.png"))
    dialog.confirm()
    app.settle()
    with Image.open(tmp_path / "figure.png") as figure:
        assert figure.width == 2200
        assert 0.2 < (np.asarray(figure)[..., 3] == 0).mean() < 0.8
    composer.reject()
    app.keys("Ctrl+Shift+C")
    assert QApplication.clipboard().image().width() == 2000
