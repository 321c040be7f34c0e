import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QLineEdit

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN, write_bar
from tore_studio.document import arrange
from tore_studio.panels import presets
from tore_studio.panels.content import Message


@pytest.mark.parametrize("name", presets.PRESETS)
def test_every_preset_fills_its_panels_at_one_time(app, name):
    app.window.layouts.show_preset(name)
    app.go(215_000)
    for frame in app.window.board.frames.values():
        picture = frame.canvas.picture
        assert isinstance(picture.content, Message) == (frame.kind.name == "model_input")  # the bar is no person
        assert (picture.time, picture.caveats) == (215_000, "")
        assert app.pixels(frame.canvas).std() > 5


def test_linked_panels_move_together_and_others_do_not(app):
    app.keys("Ctrl+D", "Ctrl+D")
    app.click(app.window.sidebar.panel_tab.control("linked"), QPoint(6, 8))
    app.viewer.select(app.panel("tore", 1).id)
    app.type(app.window.sidebar.volume.form.controls["k"], "2")
    assert [app.content("tore", index).tensor.shape[1] for index in range(3)] == [4, 2, 2]
    assert app.content("tore", 1).tensor is app.content("tore", 2).tensor  # worked out once


def test_a_sweep_and_a_difference(app, bar_file):
    app.go(215_000)
    app.keys("Ctrl+7")
    app.choose(app.dialog.findChild(type(app.window.transport.speed)), 1)
    app.dialog.findChild(QLineEdit).setText("20ms, 1 s")
    app.dialog.confirm()
    app.settle()
    assert [app.frame("tore", index).title.text() for index in range(2)] == [
        "TORE · K = 4 · τ = 20 ms",
        "TORE · K = 4 · τ = 1 s",
    ]
    app.type(app.window.sidebar.volume.form.controls["k"], "3")
    assert [(panel.values["k"], panel.values["tau"]) for panel in app.workspace.panels] == [(3, 20_000), (3, 10**6)]
    tab = app.window.sidebar.panel_tab
    app.choose(tab.control("compare"), str(app.panel("tore", 1).id))
    np.testing.assert_array_equal(app.colour("tore", 5, 10), app.colour("tore", 30, 2))  # left of the wipe: expired
    canvas, place = app.canvas("tore"), app.canvas("tore").lenses()[0].place
    app.drag(canvas, place.center().toPoint(), QPoint(int(place.left()), int(place.center().y())))
    np.testing.assert_array_equal(app.colour("tore", 15, 7), app.colour("tore", 15, 7, index=1))
    app.choose(tab.control("mode"), "difference")
    short, long = (oracles.tore(tc.open(bar_file), ORIGIN + 215_000, k=3, tau=tau) for tau in (20_000, 10**6))
    np.testing.assert_allclose(app.content("tore").tensor, short - long, atol=2e-5)


def test_hidden_panels_are_not_worked_out_and_moved_ones_still_draw(app):
    app.keys("M")
    assert list(app.window.renderer.pictures) == [app.panel("tore").id]
    app.keys("M")
    app.viewer.edit(lambda workspace: arrange.place(workspace, app.panel("events"), app.panel("tore").id, "left"))
    app.viewer.select(app.panel("cloud").id)
    app.trigger("Float")
    assert [[panel.kind for panel in row] for row in app.workspace.rows] == [["events", "tore"], ["iets"]]
    assert [panel.kind for row in app.window.board.rows for panel in row] == ["events", "tore", "iets"]
    assert app.frame("cloud").isWindow()
    assert app.count(app.canvas("cloud"), "#fde725", 30) > 10
    app.trigger("Float")
    assert not app.frame("cloud").isWindow() and app.canvas("cloud").picture


def test_a_second_recording_with_an_offset(app, tmp_path):
    app.window.opener.open_beside(str(write_bar(tmp_path / "second.npz")))
    app.go(100_000)
    app.viewer.select(app.panel("tore", 1).id)
    app.type(app.window.sidebar.panel_tab.control("offset"), "50ms")
    np.testing.assert_allclose(
        app.content("tore", 1).tensor[..., 5:20, 5:], app.content("tore").tensor[..., 5:20, :-5], atol=1e-6
    )
    app.trigger("Close the selected panel's recording")
    assert len(app.viewer.sources) == 1 and len(app.workspace.panels) == 4


def test_the_inspector_lists_a_pixels_slots_and_jumps_between_its_events(app):
    app.go(215_000)
    app.click(app.canvas("tore"), app.point("tore", 15, 10))
    app.until(lambda: app.workspace.pixel == (15, 10))
    app.settle()
    inspector = app.window.sidebar.inspect_tab.pixel
    assert inspector.isVisible()
    assert all(f">{age} ms<" in inspector.slots.text() for age in (63, 64, 65, 35))
    assert f"{np.log(63_001):.4f}" in inspector.values.text()
    assert app.count(inspector, "#a6e05a") > 10  # the inceptive event's tick
    app.keys("Shift+N")
    assert app.workspace.time == 180_001
    app.keys("Shift+N")
    assert app.workspace.time == 152_001
    app.keys("N")
    app.keys("N")
    assert "no later event" in app.notice


def test_the_inspector_follows_a_panels_time_shift(app):
    app.go(115_000)
    app.type(app.window.sidebar.panel_tab.control("shift"), "100ms")
    app.viewer.set(pixel=(15, 10))
    app.viewer.inspecting.emit()
    app.settle()
    assert all(f">{age} ms<" in app.window.sidebar.inspect_tab.pixel.slots.text() for age in (63, 64, 65, 35))
    app.keys("Shift+N")
    assert app.workspace.time == 80_001


def test_a_sweep_keeps_the_panels_own_denoising(app, bar_file):
    app.go(215_000)
    app.choose(app.window.sidebar.panel_tab.control("source"), "baf")
    app.keys("Ctrl+7")
    app.dialog.confirm()
    app.settle()
    clean = tc.Denoiser(tc.open(bar_file), "baf").apply()
    assert [panel.filters[0].name for panel in app.workspace.panels] == ["baf"] * 4
    np.testing.assert_allclose(app.content("tore").tensor, oracles.tore(clean, ORIGIN + 215_000, k=1), atol=1e-5)


def test_masks_and_the_region_go_to_the_recording_that_they_were_drawn_on(app, tmp_path):
    app.window.opener.open_beside(str(write_bar(tmp_path / "second.npz")))
    app.settle()
    for modifier in (Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier):
        start, end = app.point("iets", 10, 6, index=1), app.point("iets", 13, 7, index=1)
        app.drag(app.canvas("iets", 1), start, end, modifier)
    box = 10, 6, 4, 2
    assert [(each.region, each.masks) for each in app.workspace.inputs] == [(None, ()), (box, (box,))]


def test_a_dragged_region_crops_the_cloud(app):
    app.go(215_000)
    app.drag(app.canvas("iets"), app.point("iets", 10, 6), app.point("iets", 13, 7))
    assert app.viewer.input.region == (10, 6, 4, 2)
    assert len(app.content("cloud").points) == 32
    assert app.window.sidebar.inspect_tab.region.summary.text().startswith("32 raw events")


def test_a_key_goes_to_the_busiest_moment(app, tmp_path):
    t = np.sort(np.append(np.arange(0, 10**6, 50), np.arange(300_000, 300_400)))
    np.savez(tmp_path / "burst.npz", t=t, x=t % 8, y=t % 6, p=t % 2, width=8, height=6)
    app.open(tmp_path / "burst.npz")
    app.keys("Home", "P")
    assert 300_000 < app.workspace.time < 306_000


def test_health_by_keyboard_leads_to_the_hot_pixel(app):
    app.keys("H")
    tab = app.window.sidebar.health_tab
    assert "1 hot pixel," in tab.summary.text()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        app.qtbot.keyClick(tab.list, key)
    assert app.workspace.pixel == (35, 25)
    assert app.workspace.zoom.x > 0.49
