"""The timeline's lanes, and stepping and playing by events."""

import csv

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

import tore_core as tc
from tests.bar import ORIGIN
from tests.live.support import free_port, scene, serving
from tests.tasks.custom_models import detector
from tore_core.export.moments import EventStep
from tore_core.pipeline.specs import FilterSpec
from tore_studio.window.timeline.lanes import strokes

ON_ONLY = (FilterSpec.of("polarity", {"keep": "on"}),)


@pytest.fixture
def rig_file(tmp_path):
    """Frames, an IMU, 1 kHz on channel 6 that misses the pulse at 1.5 s, and two pulses on channel 1."""
    rng, imu_t = np.random.default_rng(0), np.arange(0, 2_000_000, 500)
    fast = np.delete(np.arange(0, 2_000_000, 1000), 1500)
    edges = [(t + late, 6, not late) for t in fast for late in (0, 400)]
    edges += [(t + late, 1, not late) for t in (300_100, 900_100) for late in (0, 100_000)]
    t, channel, rising = np.array(sorted(edges)).T
    count = 500_000  # too many for a sample to count each bin
    np.savez(
        tmp_path / "rig.npz",
        t=np.linspace(0, 2_000_000, count).astype(int),
        **{name: rng.integers(0, most, count) for name, most in (("x", 16), ("y", 12), ("p", 2))},
        width=16,
        height=12,
        tore_version=1,
        frames=np.zeros((2, 12, 16), np.uint8),
        frame_t=[500_000, 1_200_000],
        frame_exposure=[20_000, 100_000],
        trigger_t=t,
        trigger_channel=channel.astype(np.uint8),
        trigger_rising=rising.astype(bool),
        imu_t=imu_t,
        imu_rotation=np.outer(imu_t / 1e4, [1, -1, 0]).astype(np.float32),
        imu_acceleration=np.ones((len(imu_t), 3), np.float32),
    )
    return tmp_path / "rig.npz"


def shown(app):
    return [name for name, lane in app.window.timeline.lanes.items() if lane.isVisible()]


def values(app, name, time):
    return " ".join(text for _, text in app.window.timeline.lanes[name].values_at(time))


def pick(app, menu, words):
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text().startswith(words)).trigger()
    menu.close()
    app.settle()


def right_click(lane, time):
    QTest.mouseClick(lane, Qt.MouseButton.RightButton, pos=QPoint(round(lane.x_of(time)), 8))
    return next(each for each in lane.findChildren(QMenu) if each.isVisible())


def test_lanes_suit_the_file_read_its_values_and_are_saved(start, rig_file, bar_file, tmp_path):
    app = start()
    app.viewer.set(panels=())
    app.open(rig_file)
    timeline, lanes = app.window.timeline, app.window.timeline.lanes
    assert shown(app) == ["rate", "frames", "triggers", "gyroscope"] and timeline.height() < 768 / 4
    assert values(app, "gyroscope", 1_230_100) == "x: 123 y: −123 z: 0 °/s at 1.23 s"
    assert values(app, "frames", 1_160_000) == "frame 2 of 2 at 1.2 s, exposed for 100 ms, 700 ms after the last"
    assert "channel 6 pulse 1,501 of 1,999 at 1.501 s, 400 µs long, 2 ms after" in values(app, "triggers", 1_501_100)

    triggers = lanes["triggers"]
    pixels = app.pixels(triggers)
    inked = pixels[..., 2] - pixels[..., 1] > 15
    assert inked[10, round(triggers.x_of(350_000))] and not inked[10, round(triggers.x_of(600_000))]
    assert 0.05 < inked[-5, 500:].mean() < 0.2  # ticks, and no solid bar
    (dip,) = np.nonzero(inked[25, 500:])
    assert len(dip) and np.abs(500 + dip - triggers.x_of(1_500_000)).max() < 5  # the missing pulse
    assert app.count(lanes["gyroscope"], strokes.inks(app.viewer.theme)[0], 60) > 300

    pick(app, timeline.menu, "Acceleration")
    pick(app, right_click(lanes["frames"], 0), "Hide")
    before, top = triggers.height(), triggers.mapToGlobal(QPoint(400, 1))
    QTest.mousePress(triggers, Qt.MouseButton.LeftButton, pos=QPoint(400, 1))
    QTest.mouseMove(triggers, triggers.mapFromGlobal(top - QPoint(0, 30)))
    QTest.mouseRelease(triggers, Qt.MouseButton.LeftButton)
    app.viewer.save(tmp_path / "mine.tore")
    app.open(bar_file)
    assert shown(app) == ["rate"]
    pick(app, timeline.menu, "The usual")
    assert shown(app) == ["rate", "frames"]
    app.open(tmp_path / "mine.tore")
    assert shown(app) == ["rate", "triggers", "gyroscope", "acceleration"] and triggers.height() == before + 30


def test_a_regions_rate_is_counted_after_the_filters_and_saved(start, rig_file, tmp_path, monkeypatch):
    monkeypatch.setattr("tore_studio.viewer.timeline.curves._COUNTED_AT_ONCE", 1000)
    app = start()
    app.viewer.set(panels=())
    app.open(rig_file)
    app.viewer.set_input(0, filters=ON_ONLY, region=(2, 3, 4, 2))
    app.settle()
    lane, events = app.window.timeline.lanes["region"], tc.open(rig_file).events()
    t = events.t[(events.p == 1) & (events.x >= 2) & (events.x < 6) & (events.y >= 3) & (events.y < 5)]
    rates = lane.found.rates
    assert lane.isVisible() and lane.found.exact and not rates.counts[1].any()
    np.testing.assert_array_equal(rates.counts[0], np.histogram(t, rates.edges)[0])

    monkeypatch.setattr("tore_studio.window.sidebar.csv_button.choose_output", lambda *a: a[-1](tmp_path / "a.csv"))
    app.type(app.window.transport.step.lineEdit(), "0.25 s")
    pick(app, right_click(lane, 1_000_000), "Set the in mark")
    pick(app, right_click(lane, 1_200_000), "Save")
    with (tmp_path / "a.csv").open() as file:
        row = next(csv.DictReader(file))
    mark = app.workspace.mark_in
    assert (int(row["start"]), int(row["on"])) == (mark, np.count_nonzero((t >= mark) & (t < mark + 250_000)))


def test_marks_are_dragged_out_and_the_shading_explains_itself(app):
    lane = app.window.timeline.lanes["rate"]
    ends = [QPoint(round(lane.x_of(time)), 20) for time in (300_000, 100_000)]
    app.drag(lane, *ends, Qt.KeyboardModifier.ShiftModifier)
    assert app.viewer.marked == pytest.approx((100_000, 300_000), abs=400)
    app.viewer.set_value(app.panel("tore").id, "tau", 150_000)

    def tip(time):
        return lane.explain(QPointF(lane.x_of(time), 20))

    assert "first τ (150 ms) is shaded" in tip(120_000) and "shaded" not in tip(200_000)
    assert "outside the marks" in tip(350_000) and "The out mark" in tip(300_000) and "underline" not in tip(200_000)
    app.viewer.set_input(0, filters=(FilterSpec.of("baf"),))
    app.settle()
    assert "underline shows where denoising" in tip(200_000) and "denoising keeps" in values(app, "rate", 200_000)


def test_playing_draws_no_lane_again(app, monkeypatch):
    drawn = []
    for lane in app.window.timeline.shown:
        monkeypatch.setattr(lane, "draw", drawn.append)
    app.go(0)
    app.window.player.play(1)
    app.until(lambda: app.workspace.time > 30_000)
    app.keys("Space")
    assert not drawn
    app.window.timeline.range.zoom(2)
    app.settle()
    assert drawn


def test_stepping_playing_and_exporting_by_filtered_events(app, bar_file, tmp_path):
    events, player, field = tc.open(bar_file).events(), app.window.player, app.window.transport.step.lineEdit()
    t = events.t[events.p == 1] - ORIGIN
    app.viewer.set_input(0, filters=ON_ONLY)
    app.type(field, "5000")
    assert "is not a step" in app.notice and field.text() == "1 ms"
    app.type(field, "500ev")
    assert field.text() == "500 events" and app.window.transport.speed.currentText() == "30 steps/s"
    expected = [0]
    while len(later := t[t >= expected[-1]]) >= 500:
        expected.append(int(later[499]) + 1)
    app.keys("Home", "Right", "Right", "Right", "Left")
    assert app.workspace.time == t[t < t[t < expected[3]][-500]][-1] + 1

    app.go(0)
    seen = []
    app.viewer.moved.connect(lambda: seen.append(app.workspace.time))
    player.set(loop=False)
    player.play(1)
    app.until(lambda: not player.playback.direction)
    assert seen == [*expected[1:], app.viewer.span[1]]

    app.trigger("Tensors")
    assert "about 4 tensors" in app.question
    app.export(tmp_path / "out.npz")
    app.settle()
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["t"] - ORIGIN, t[499::500] + 1)
    app.trigger("Clip")
    app.export(tmp_path / "out.gif", width=200, every=EventStep(800))
    app.settle()
    with Image.open(tmp_path / "out.gif") as clip:
        assert clip.n_frames == len(t) // 800


def test_lanes_and_steps_of_events_on_a_stream(start):
    app, url = start(), f"dv://127.0.0.1:{free_port()}?frames={free_port()}"
    app.viewer.set(panels=())
    with serving(scene(5_000, frames=2), url, loop=True):
        app.window.opener.open([url])
        app.until(lambda: app.viewer.sources and app.viewer.span[1] > 300_000 and not app.viewer.jobs)
        app.viewer.set_input(0, filters=ON_ONLY, region=(0, 0, 9, 9))
        lanes, player = app.window.timeline.lanes, app.window.player
        app.until(lambda: lanes["region"].found and lanes["region"].found.exact and lanes["frames"].found)
        rates, recording = lanes["region"].found.rates, app.viewer.source.recording
        events = recording.events(*rates.edges[[0, -1]])
        assert rates.counts.sum() == np.count_nonzero((events.p == 1) & (events.x < 9) & (events.y < 9)) > 0
        player.set_step("100 events")
        player.go(100_000)
        player.step(2)
        app.until(lambda: app.workspace.time != 100_000)
        t = events.t[events.p == 1] - recording.origin
        assert app.workspace.time == t[t >= 100_000][199] + 1


def test_a_users_model_has_a_lane_that_outlives_its_file(app, bar_file, tmp_path):
    model, timeline = detector(tmp_path / "cars.onnx"), app.window.timeline
    app.viewer.set(panels=(), models={"detect": str(model)})
    timeline.show_only(["model"])
    app.settle()
    recording = tc.open(bar_file)
    boxes = len(tc.Detection(recording, model).at(ORIGIN + 200_000))
    assert boxes and values(app, "model", 200_000) == f"boxes: {boxes} at 200 ms"
    assert tc.lane(recording, "model", every="200ms", model=model)["boxes"].tolist() == [boxes] * 2
    model.unlink()
    timeline.range.zoom(20)
    app.settle()
    assert timeline.lanes["model"].isVisible() and not app.errors


@pytest.mark.parametrize(("typed", "step"), [("2.5 ms", 2_500), ("5k events", EventStep(5_000))])
def test_the_step_is_saved_in_the_workspace(app, bar_file, tmp_path, typed, step):
    player, field = app.window.player, app.window.transport.step
    app.type(field.lineEdit(), typed)
    shown = field.currentText()
    app.viewer.save(tmp_path / "a.tore")
    app.open(bar_file)
    assert player.step_size == 1_000
    app.open(tmp_path / "a.tore")
    assert (player.step_size, field.currentText()) == (step, shown)


def test_a_recordings_many_triggers_are_no_solid_bar(start, rig_file):
    app = start(rig_file, rig_file)
    lane = app.window.timeline.lanes["recordings"]
    row = app.pixels(lane)[round(lane.bar(app.workspace.inputs[0]).top()) + 2].astype(int)
    inked = abs(row - QColor(strokes.inks(app.viewer.theme)[2]).getRgb()[:3]).max(1) < 12
    assert 0.03 < inked.mean() < 0.3
