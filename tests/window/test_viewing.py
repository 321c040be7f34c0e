import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import tore_core as tc
from tests import oracles
from tests.bar import FRAME_TIMES, ORIGIN
from tore_studio.drawing.opengl import Context, NoOpenGL


def inferno(age, tau=5_000_000, tau_prime=150):
    level = np.clip(np.log(tau / (age + 1)) / np.log(tau / tau_prime), 0, 1)
    return pg.colormap.get("inferno").map(np.array([level]))[0, :3]


def test_every_layer_shows_its_slots_age_in_the_colour_map(app):
    app.go(215_000)
    assert len(app.canvas("tore").lenses()) == 8
    # Column 15 fired ON at 150, 151 and 152 ms, and OFF at 180 ms.
    for layer, age in enumerate([63_000, 64_000, 65_000, 1e12, 35_000, 1e12, 1e12, 1e12]):
        np.testing.assert_allclose(app.colour("tore", 15, 10, layer), inferno(age), atol=4)
    np.testing.assert_allclose(app.colour("tore", 30, 10), inferno(1e12), atol=4)


def test_typed_parameters_act_at_once_and_bad_ones_change_nothing(app):
    app.go(215_000)
    fields = app.window.sidebar.volume.form.controls
    app.type(fields["tau"], "100 ms")
    app.type(fields["tau_prime"], "20ms")
    app.type(fields["k"], "2")
    assert len(app.canvas("tore").lenses()) == 4
    np.testing.assert_allclose(app.colour("tore", 15, 10), inferno(63_000, 100_000, 20_000), atol=4)
    for name, text, words in [
        ("k", "0", "from 1 to 32"),
        ("tau_prime", "5 s", "shorter than τ"),
        ("tau", "soon", "not a time"),
    ]:
        before = app.workspace
        app.type(fields[name], text)
        assert words in app.notice
        assert app.workspace == before
        assert fields[name].text() != text
    app.trigger("Reset K")
    assert [fields[name].text() for name in ("k", "tau", "tau_prime")] == ["4", "5 s", "150 µs"]


def test_a_dragged_slider_is_one_undo_step_and_stops_at_the_other(app):
    slider = app.window.sidebar.volume.form.sliders["tau"]
    app.type(app.window.sidebar.volume.form.controls["tau_prime"], "10ms")
    app.drag(slider, QPoint(slider.width() - 30, 5), QPoint(0, 5))
    assert app.panel("tore").values["tau"] == 10_001
    app.keys("Ctrl+Z")
    assert app.panel("tore").values["tau"] == 5_000_000
    app.keys("Ctrl+Shift+Z")
    assert app.panel("tore").values["tau"] == 10_001


def test_hovering_zooming_and_enlarging(app):
    app.go(215_000)
    canvas, point = app.canvas("tore"), app.point("tore", 15, 10, layer=4)
    QTest.mouseMove(canvas, point)
    app.until(lambda: app.viewer.hover == (15, 10))
    app.settle()
    assert canvas.reading(point) == f"(15, 10)  age 35 ms · value {np.log(35_001):.4f}"
    app.scroll(canvas, point, 5)
    assert canvas.lenses()[4].pixel(point) == (15, 10)
    assert app.canvas("iets").lenses()[0].visible.width() < 14
    QTest.mouseDClick(canvas, Qt.MouseButton.LeftButton, pos=point)
    app.settle()
    assert len(canvas.lenses()) == 1
    np.testing.assert_allclose(app.colour("tore", 17, 13), inferno(15_000), atol=4)


def test_scrubbing_playing_and_stepping_all_give_the_oracles_volume(app, bar_file):
    recording, timeline, player = tc.open(bar_file), app.window.timeline, app.window.player

    def check():
        app.settle()
        np.testing.assert_allclose(
            app.content("tore").tensor, oracles.tore(recording, ORIGIN + app.workspace.time), atol=1e-5
        )
        return app.workspace.time

    app.drag(timeline.lanes["rate"], QPoint(1200, 30), QPoint(700, 30))
    dragged = check()
    assert 150_000 < dragged < 270_000
    app.keys("Right", "Shift+Left")
    assert check() == dragged - 9_000
    app.type(app.window.transport.time, "100ms")
    app.keys(".")
    assert check() == FRAME_TIMES[1]
    for key, moved in (("Space", lambda: app.workspace.time > 160_000), ("R", lambda: app.workspace.time < 155_000)):
        player.set(speed=0.03)
        QTest.keySequence(app.window, key)
        app.until(moved)
        app.keys("Space")
        assert player.playback.direction == 0
        check()


def test_the_timeline_zooms_to_microseconds_and_playback_keeps_within_the_marks(app):
    timeline, theme = app.window.timeline, app.viewer.theme
    assert app.count(timeline, theme.on, 70) > 200 < app.count(timeline, theme.off, 70)
    app.scroll(timeline.lanes["rate"], QPoint(700, 30), 40)
    assert timeline.range.visible[1] - timeline.range.visible[0] == 10
    for time, key in ((100_000, "I"), (120_000, "O")):
        app.go(time)
        app.keys(key)
    seen = []
    app.viewer.moved.connect(lambda: seen.append(app.workspace.time))
    app.window.player.play(1)
    app.until(lambda: (np.diff(seen) < 0).any())
    assert min(seen) >= 100_000 and max(seen) <= 120_000


def test_iets_and_its_mesh(app, bar_file):
    app.go(215_000)
    expected = oracles.iets(tc.open(bar_file), ORIGIN + 215_000)
    tinted = expected[:, 10, 17] @ [[0x3F, 0xA7, 0xFF], [0x1A, 0x7A, 0x2C], [0xFF, 0xB0, 0x2E]]
    np.testing.assert_allclose(app.colour("iets", 17, 10), tinted.clip(0, 255), atol=1.5)
    app.viewer.set_value(app.panel("iets").id, "channels", "rgb")
    app.settle()
    np.testing.assert_allclose(app.colour("iets", 17, 10), expected[:, 10, 17] * 255, atol=1)
    app.click(app.frame("iets").choices["all"])
    assert app.content("iets").caption.startswith(
        f"All {len(tc.open(bar_file).events(ORIGIN + 115_000, ORIGIN + 215_000))} "
    )
    app.viewer.select(app.panel("iets").id)
    app.window.panel_actions.change_kind("surface")
    app.settle()
    assert app.panel("surface").values["events"] == "all"
    assert app.count(app.canvas("surface"), "#3a0148", 16) > 300  # the flat part, in viridis's darkest


def test_the_cloud_puts_events_where_they_are_from_each_side(app):
    app.only("cloud", colour_by="polarity", window=100_000)
    app.go(215_000)
    canvas = app.canvas("cloud")

    def extent(view):
        app.click(app.frame("cloud").views[view])
        image = app.pixels(canvas)[:-22]
        rows, columns = np.nonzero(np.abs(image - [0x3F, 0xA7, 0xFF]).max(2) < 5)  # OFF: columns 9 to 18, rows 5 to 19
        return np.ptp(columns), np.ptp(rows), np.corrcoef(columns, rows)[0, 1], rows.mean() / len(image)

    width, height, _, middle = extent("Front")
    assert abs(width / height - 9 / 14) < 0.03
    assert middle < 0.47  # y = 0 is at the top
    assert extent("Top")[2] > 0.99  # later events lie further right, and nearer
    before = app.pixels(canvas)
    app.drag(canvas, QPoint(300, 200), QPoint(400, 160))
    assert app.panel("cloud").orbit.azimuth == -40
    assert (app.pixels(canvas) != before).any()


def test_the_cameras_frame_stands_in_the_cloud(app):
    app.only("cloud", plane=True)
    app.go(260_000)
    app.click(app.frame("cloud").views["Front"])
    panel = np.array([int(app.viewer.theme.panel[n : n + 2], 16) for n in (1, 3, 5)])
    seen = "#" + "".join(f"{round(level):02x}" for level in 0.8 * 180 + 0.2 * panel)  # frame 3, a little see-through
    assert app.count(app.canvas("cloud"), seen, 2) > 100_000


def test_the_cloud_keeps_a_short_recordings_events_past_its_end(app, bar_file):
    app.only("cloud", window=10_000_000)
    app.go(400_000)
    app.viewer.set_panel(app.panel("cloud").id, shift=1_000_000)
    app.settle()
    assert len(app.content("cloud").points) == len(tc.open(bar_file))


def test_a_thinned_cloud_says_so_and_keeps_its_points(app):
    app.only("cloud", points=1000, window=400_000)
    shown = []
    for time in (400_000, 410_000):
        app.go(time)
        points = app.content("cloud").points
        shown.append({(x, y, round(z * 400_000 + time)) for x, y, z, _ in points.astype(float).round(7).tolist()})
        assert " of " in app.content("cloud").caption
    assert {point for point in shown[0] if point[2] >= 410_000} == {point for point in shown[1] if point[2] < 800_000}


def test_events_lie_over_the_nearest_frame(app):
    app.go(245_000)
    np.testing.assert_allclose(app.colour("events", 2, 25), [120] * 3, atol=1)  # frame 3, dimmed
    assert list(app.colour("events", 24, 10)) == [0xFF, 0xB0, 0x2E]
    assert list(app.colour("events", 21, 10)) == [0x3F, 0xA7, 0xFF]


def test_without_opengl_a_mesh_says_so_and_the_default_panels_work(start, bar_file, monkeypatch):
    def refuse(_):
        raise NoOpenGL

    monkeypatch.setattr(Context, "make_current", refuse)
    app = start(bar_file)
    assert (np.ptp(app.pixels(app.canvas("cloud")), axis=2) > 80).sum() > 1000
    assert app.pixels(app.canvas("tore")).max() > 200
    app.window.panel_actions.add("surface")
    app.settle()
    assert "OpenGL" in app.content("surface").text


def test_space_plays_after_typing_and_dialogs_but_works_a_button_reached_by_tab(app):
    app.type(app.window.transport.time, "100ms")
    app.keys("Ctrl+3", "Ctrl+E")
    app.dialog.reject()
    app.activate()
    handle, panels = app.window.windowHandle(), app.workspace.panels
    QTest.keyClick(handle, Qt.Key.Key_Space)
    assert app.window.player.playback.direction == 1 and app.workspace.panels == panels
    QTest.keyClick(handle, Qt.Key.Key_Space)
    for _ in range(100):
        if not app.window.transport.loop.hasFocus():
            QTest.keyClick(handle, Qt.Key.Key_Tab)
    QTest.keyClick(handle, Qt.Key.Key_Space)
    assert (app.window.player.playback.loop, app.window.player.playback.direction) == (False, 0)


def test_the_light_theme(app):
    app.keys("Ctrl+T")
    assert app.pixels(app.window).mean() > 150
