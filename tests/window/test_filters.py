"""The Filters tab, worked with the mouse and the keys."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import tore_core as tc
from tests.bar import ORIGIN
from tests.live.support import free_port, scene, serving
from tore_core.filters.table import find
from tore_core.inference.joint_files import write_joints
from tore_core.inference.skeleton import BONES
from tore_core.pipeline.specs import FilterSpec
from tore_studio.cli.main import main

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def tab(app):
    app.go(215_000)
    app.keys("F")
    return app.window.sidebar.filters_tab


@pytest.fixture
def lens(tmp_path):
    (tmp_path / "lens").mkdir()
    (path := tmp_path / "lens" / "calib.txt").write_text("30 30 19.5 14.5 -0.25 0 0 0 0\n")
    return path


def add(app, name, **typed):
    tab = app.window.sidebar.filters_tab
    tab.menu.aboutToShow.emit()
    next(each for each in tab.menu.actions() if each.text() == find(name).title).trigger()
    app.settle()
    for key, text in typed.items():
        app.type(tab.form.controls[key], str(text))


def pick(app, path):
    dialog = app.dialog
    dialog.fileSelected.emit(str(path))
    dialog.reject()
    app.settle()


def press(app, tab, key, modifier=Qt.KeyboardModifier.NoModifier):
    tab.list.setFocus()
    QTest.keyClick(tab.list, key, modifier)
    app.settle()


def chain(app):
    return [each.name + " off" * (not each.enabled) for each in app.workspace.inputs[0].filters]


def drag(app, first, second, modifier=Qt.KeyboardModifier.NoModifier):
    app.drag(app.canvas("events"), app.point("events", *first), app.point("events", *second), modifier)


def pixels(recording):
    events = recording.events()
    return set(zip(events.x.tolist(), events.y.tolist(), strict=True))


def shown(app, kind="events"):
    return app.viewer.evaluator.node(app.viewer.context(app.panel(kind)).events)


def test_a_chain_built_in_the_window_gives_the_numbers_of_the_command_and_of_python(app, tab, bar_file, lens, tmp_path):
    add(app, "hot")
    add(app, "refractory", period="1500us")
    add(app, "stcf")
    drag(app, (4, 3), (37, 27))
    app.keys("F")
    add(app, "crop")
    add(app, "undistort")
    assert chain(app)[-1] == "undistort off" and "no calibration" in tab.list.rows[-1].problem.text()
    pick(app, lens)
    assert chain(app) == ["hot", "refractory", "stcf", "crop", "undistort"]
    app.window.panel_actions.add("reconstruction")

    steps = {
        "hot": {},
        "refractory": {"period": 1500},
        "stcf": {},
        "crop": {"left": 4, "top": 3, "width": 34, "height": 25},
        "undistort": {"calibration": lens},
    }
    stages = [tc.open(bar_file)]
    for name, values in steps.items():
        stages.append(tc.filter(stages[-1], name, **values))
    for time in (300_000, 90_000, 215_000):
        app.go(time)
        clean, t = stages[-1], ORIGIN + time
        np.testing.assert_array_equal(app.content("tore").tensor, tc.Tore(clean).at(t))
        np.testing.assert_array_equal(app.content("events").dots.x, clean.events(t - 10_000, t).x)
        np.testing.assert_array_equal(
            app.content("reconstruction").values[0, 0], tc.Reconstruction(clean, using="events").at(t)
        )
    counts = np.array([len(each) for each in stages])
    assert (np.diff(counts) < 0).all() and counts[-1] > 300
    assert [each.share.text() for each in tab.list.rows] == [f"keeps {share:.1%}" for share in counts[1:] / counts[:-1]]
    assert app.window.sidebar.facts.text().startswith("40×30 → 34×25")

    crop = "crop:left=4,top=3,width=34,height=25"
    texts = "hot", "refractory:period=1500us", "stcf", crop, f"undistort:calibration={lens}"
    app.click(tab.saving)
    pick(app, tmp_path / "chain.json")
    for options in (
        [word for text in texts for word in ("--filter", text)],
        ["--filters", str(tmp_path / "chain.json")],
    ):
        out = tmp_path / f"{len(options)}.npz"
        assert main(["tensor", str(bar_file), *options, "--at", "215ms", "-o", str(out)]) == 0
        with np.load(out) as saved:
            np.testing.assert_array_equal(saved["data"][0], app.content("tore").tensor)


def test_reordering_switching_and_removing_lose_nothing(app, tab):
    add(app, "crop", left=24, width=12)
    add(app, "downsample")
    app.drag(tab.list, tab.list.rows[1].geometry().center(), tab.list.rows[0].geometry().center())
    assert chain(app) == ["downsample", "crop"]
    assert tab.list.rows[1].problem.text() == app.content("tore").text == "The crop must lie inside the 20×15 sensor."
    press(app, tab, Qt.Key.Key_Down, CONTROL)
    assert app.content("tore").extent == (6, 15) and not tab.list.rows[0].problem.isVisible()
    press(app, tab, Qt.Key.Key_Return)
    assert chain(app) == ["crop", "downsample off"] and app.content("tore").extent == (12, 30)
    press(app, tab, Qt.Key.Key_Up)
    app.type(tab.form.controls["left"], "35")
    assert app.content("tore").extent == (5, 30)
    press(app, tab, Qt.Key.Key_Delete)
    app.click(tab.list.rows[0].switch, QPoint(5, tab.list.rows[0].switch.height() // 2))
    assert chain(app) == ["downsample"]
    app.keys("Ctrl+Z", "Ctrl+Z")
    assert chain(app) == ["crop", "downsample off"]


def test_a_mask_lands_where_it_is_drawn_wherever_it_stands(app, tab, bar_file, lens):
    add(app, "mask")
    add(app, "rotate")
    add(app, "undistort", calibration=lens)
    add(app, "crop", left=5, top=2)
    before = pixels(shown(app))
    app.click(tab.list, tab.list.rows[0].geometry().center())
    app.click(tab.drawing)
    drag(app, (7, 6), (12, 30))
    app.click(app.canvas("events"), app.point("events", 15, 17))
    area = {(x, y) for x in range(7, 13) for y in range(6, 31)}
    assert before - pixels(shown(app)) == before & area | {(15, 17)}
    app.click(app.canvas("events"), app.point("events", 15, 17))
    assert pixels(shown(app)) == before - area
    app.keys("Esc")
    assert not tab.drawing.isChecked()


def test_hot_pixels_are_saved_into_a_mask_and_a_missing_list_is_marked(app, tab, tmp_path):
    add(app, "mask")
    app.click(tab.hot)
    pick(app, path := tmp_path / "hot.txt")
    assert np.loadtxt(path, delimiter=",").tolist() == [35, 25] and (35, 25) not in pixels(shown(app))
    app.viewer.save(tmp_path / "masked.tore")
    path.unlink()
    app.open(tmp_path / "masked.tore")
    assert "hot.txt" in tab.list.rows[0].problem.text()
    assert Path(tab.form.controls["file"].text()) == path


def test_the_pixel_the_region_the_masks_and_the_zoom_stay_on_the_scene(app, tab):
    app.click(app.canvas("events"), app.point("events", 35, 25))
    app.until(lambda: app.workspace.pixel)
    drag(app, (20, 4), (29, 9))
    drag(app, (12, 10), (15, 11), CONTROL)
    app.scroll(app.canvas("events"), app.point("events", 30, 20), 6)
    seen = app.canvas("events").lenses()[0].visible
    app.viewer.set_input(0, filters=(FilterSpec.of("crop", {"left": 10, "top": 2}), FilterSpec.of("flip")))
    app.settle()
    inspect, now = app.window.sidebar.inspect_tab, app.canvas("events").lenses()[0].visible
    assert (now.center().x(), now.center().y()) == pytest.approx((40 - seen.center().x(), seen.center().y() - 2))
    inspect.show_page("Pixel")
    assert (inspect.pixel.heading.text(), inspect.region.heading.text()) == ("Pixel (4, 23)", "Region 10×6 at (10, 2)")
    assert app.viewer.context().model("pose").values["masks"] == ((24, 8, 4, 2),)
    app.keys("0")
    assert app.colour("events", 25, 8)[0] > app.colour("events", 25, 12)[0] + 20
    app.click(app.canvas("events"), app.point("events", 0, 0))
    app.until(lambda: app.workspace.pixel == (39, 2))


def test_d_brings_back_the_same_denoising_and_another_file_keeps_only_that(app, tab, tmp_path):
    for name in ("hot", "crop", "baf"):
        add(app, name)
    press(app, tab, Qt.Key.Key_Return)
    app.keys("D")
    assert chain(app) == ["hot off", "crop", "baf off"]
    app.keys("D")
    assert chain(app) == ["hot", "crop", "baf off"]
    for source, title in (
        ("before", "before denoising"),
        ("raw", "unfiltered"),
        ("chain", "own filters (hot pixels, crop)"),
    ):
        app.choose(app.window.sidebar.panel_tab.control("source"), source)
        assert app.frame("tore").title.text().endswith(title) and app.frame("events").title.text().endswith(
            "· filtered"
        )
    np.savez(small := tmp_path / "small.npz", t=[1, 2, 3], x=[0, 1, 7], y=[0, 1, 5], p=[1, 0, 1], width=8, height=6)
    app.open(small)
    assert "filters that no saved workspace holds" in app.question
    next(each for each in app.dialog.buttons.buttons() if each.text().startswith("Open")).click()
    app.settle()
    assert chain(app) == ["hot", "baf off"] and app.content("tore").extent == app.content("events").extent == (8, 6)


def test_true_joints_follow_the_chain(app, bar_file):
    joints = np.column_stack([np.linspace(3.25, 30, 13), np.linspace(4.5, 28, 13), np.ones(13)])
    write_joints(bar_file.with_suffix(".joints.csv"), [(ORIGIN + 215_000, joints, None)])
    app.viewer.set_input(0, filters=(FilterSpec.of("crop", {"left": 10, "top": 2}), FilterSpec.of("flip")))
    app.only("events", skeleton=True)
    app.go(215_000)
    drawn = [each.points for each in app.canvas("events").picture.overlay.strokes[-len(BONES) :]]
    np.testing.assert_allclose(drawn, (joints[:, :2] * (-1, 1) + (39, -2))[np.array(BONES)], atol=0.01)


def test_a_chain_on_a_stream(start):
    app, url = start(), f"dv://127.0.0.1:{free_port()}"
    tab = app.window.sidebar.filters_tab
    with serving(scene(5_000), url, loop=True):
        app.window.opener.open([url])
        app.until(lambda: app.viewer.sources and app.viewer.span[1] > 600_000)
        app.window.sidebar.show_tab(tab)
        for name in ("baf", "crop"):
            tab.add(name)
        tab.form.edited.emit("left", 7)
        app.window.player.go(250_000)

        def exact():
            picture = app.canvas("tore").picture
            return picture and picture.time == 250_000 and not picture.caveats and picture.placement.steps

        app.until(lambda: exact() and all("%" in each.share.text() for each in tab.list.rows))
        stream = app.viewer.source.recording
        clean = tc.filter(tc.filter(stream, "baf"), "crop", left=7)
        np.testing.assert_array_equal(app.content("tore").tensor, tc.Tore(clean).at(app.viewer.context().t))
