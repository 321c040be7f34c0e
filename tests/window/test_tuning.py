"""The ages under the sliders, the Suggest buttons, and colours that fit a short recording."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

import tore_core as tc
from tests.analysis.test_tuning import changed, moving
from tore_core.formats.writing import write
from tore_studio.document import arrange
from tore_studio.drawing.shading import shade
from tore_studio.viewer import tuning
from tore_studio.window.browser.pane import BrowserPane
from tore_studio.window.sidebar.volume.age_chart import COLOUR


@pytest.fixture
def app(start, tmp_path):
    write(moving(), tmp_path / "a.npz")
    app = start(tmp_path / "a.npz")
    app.viewer.set(panels=(app.panel("tore"), app.panel("iets")))
    app.go(200_000)
    return app


def test_the_handles_move_tau_and_the_ages_follow_the_time_and_the_filters(app):
    chart = app.window.sidebar.volume.chart

    def place(age):
        return QPoint(round(float(chart.x_of(age))), 40)

    def shows(recording):
        values = {name: app.panel("tore").values[name] for name in ("k", "tau", "tau_prime")}
        expected = tc.measure_ages(recording, app.viewer.context().t, **values)
        app.until(lambda: chart.ages and np.array_equal(chart.ages.classes, expected.classes))
        return expected.shares()

    empty = shows(moving())["empty"]
    assert chart.words.startswith(f"{empty:.0%} empty · 0% at τ")
    coloured = app.count(chart, COLOUR)
    app.drag(chart, place(5e6), place(20_000))
    assert app.panel("tore").values["tau"] == pytest.approx(20_000, rel=0.1)
    assert shows(moving())["at_tau"] > 0.1 and 0 < app.count(chart, COLOUR) < coloured / 2
    app.drag(chart, place(150), place(10**6))
    assert app.panel("tore").values["tau_prime"] == app.panel("tore").values["tau"] - 1 and not app.notice
    app.click(chart, QPoint(5, round(chart.plot.bottom()) - 4))
    assert app.panel("tore").values["k"] == 5
    app.go(100_000)
    app.window.sidebar.filters_tab.editor.cure("hot")
    app.window.sidebar.filters_tab.editor.cure("baf")
    shows(tc.filter(tc.filter(moving(), "hot"), "baf"))
    app.until(lambda: not chart.partial)


def test_a_suggestion_is_one_click_and_one_step_back(app):
    before, found, sidebar = app.workspace.panels, tc.suggest(moving()), app.window.sidebar
    app.click(sidebar.volume.suggester)
    assert found.tore.items() <= app.panel("tore").values.items() and found.reason in app.notice
    assert not sidebar.panel_tab.suggester.isVisible()
    app.keys("Ctrl+Z")
    assert app.workspace.panels == before
    app.viewer.select(app.panel("iets").id)
    app.click(sidebar.panel_tab.suggester)
    assert found.iets.items() <= app.panel("iets").values.items() and app.panel("tore") == before[0]


def test_colours_fit_a_short_recording_and_hold_still(start, tmp_path):
    events = moving().events()
    short = tc.from_arrays(t=events.t // 34, x=events.x, y=events.y, p=events.p, width=80, height=60)
    write(short, tmp_path / "a.npz")
    app, shown = start(tmp_path / "a.npz"), []
    for fit, time in (False, 8_000), (True, 2_000), (True, 8_000):
        app.only("tore", fit_colours=fit)
        app.go(time)
        shown.append(app.content("tore"))
    plain, early, fitted = shown
    assert plain.ticks[0][1] == "5 s" and fitted.ticks[0][1] == "10 ms"
    assert (early.ticks, early.low, early.high) == (fitted.ticks, fitted.low, fitted.high)
    np.testing.assert_array_equal(fitted.tensor, plain.tensor)
    assert len(np.unique(shade(fitted, 1, None))) > 1.5 * len(np.unique(shade(plain, 1, None)))
    for step in (1, 4):  # no event looks like none, even alone in its block
        filled = (fitted.tensor != fitted.empty).reshape(8, 60 // step, step, 80 // step, step).any((2, 4))
        pixels = shade(fitted, step, None)
        np.testing.assert_array_equal(pixels != pixels[~filled][0], filled)
    app.viewer.set_panel(app.panel("tore").id, shift=100_000)  # past its end, the events are older than it is long
    app.settle()
    pixels, filled = shade(late := app.content("tore"), 1, None), (late.tensor != late.empty).reshape(8, 60, 80)
    assert filled.any() and np.array_equal(pixels != pixels[~filled][0], filled)


def test_the_browser_suggests_for_the_samples_that_it_lists(start, tmp_path):
    for name, slower in ("quick", 1), ("slow", 10):
        (tmp_path / "set" / name).mkdir(parents=True)
        write(changed(moving(), slower), tmp_path / "set" / name / "a.npz")
    app = start(tmp_path / "set")
    for label, source in ("", tmp_path / "set"), ("slow", changed(moving(), 10)):
        app.window.browser.ask(label=label)
        app.click(app.window.findChild(BrowserPane).suggester)
        assert tc.suggest(source).tore.items() <= app.panel("tore").values.items()


def test_the_browser_adds_a_tore_panel_to_take_its_suggestion(start, tmp_path):
    (tmp_path / "set").mkdir()
    for name in "ab":
        write(moving(), tmp_path / "set" / f"{name}.npz")
    app = start(tmp_path / "set")
    app.window.viewer.edit(lambda workspace: arrange.remove(workspace, app.panel("tore").id))
    app.window.viewer.select(app.panel("events").id)
    app.click(app.window.findChild(BrowserPane).suggester)
    assert tc.suggest(tmp_path / "set").tore.items() <= app.panel("tore").values.items()


def test_one_slow_measurement_does_not_freeze_the_ages_during_playback(app, monkeypatch):
    times, ages = [], tuning._ages

    def measured(context, *arguments):
        times.append(context.t)
        return *ages(context, *arguments)[:2], 3600.0 * (len(times) == 1)

    monkeypatch.setattr(tuning, "_ages", measured)
    monkeypatch.setattr(tuning, "_STALE", 3600.0)
    app.window.player.play(1)
    app.until(lambda: len(set(times)) >= 3)
