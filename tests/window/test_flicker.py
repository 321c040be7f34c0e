import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from tests.cli.test_tensor import save
from tests.filters.flicker.scenes import bar, lamp, mixed, noise
from tore_core.analysis import activity
from tore_core.filters.table import FILTERS
from tore_core.pipeline.specs import FilterSpec
from tore_studio.viewer.chain_editor import ChainEditor


@pytest.fixture
def app(start, tmp_path):
    save(tmp_path / "lamp.npz", mixed(lamp(100, 2), lamp(730, 1, (2, 2, 3, 3), since=1), bar(100, 2), noise(0.3, 2))[0])
    return start(tmp_path / "lamp.npz")


def saved(app, button, index, path):
    button.findChild(QMenu).actions()[index].trigger()
    dialog = app.dialog
    dialog.fileSelected.emit(str(path))
    dialog.reject()
    app.settle()
    return list(csv.DictReader(path.read_text().splitlines()))


def test_health_names_the_flicker_and_a_button_removes_it(app, tmp_path):
    app.only("events")
    app.go(200_000)
    before = len(app.content("events").dots.x)
    app.keys("H")
    tab = app.window.sidebar.health_tab
    assert "flicker at 100 Hz" in tab.verdict.text()
    assert saved(app, tab.save, 0, tmp_path / "findings.csv")[0]["kind"] == "flicker"
    app.click(tab.cures["flicker"])
    assert [each.name for each in app.viewer.input.filters] == ["flicker"]
    app.until(lambda: len(app.content("events").dots.x) < before / 20 and tab.map.health is not None)
    assert "flicker" not in tab.cures and "after the filter Flicker:" in tab.summary.text()
    app.viewer.undo()
    app.settle()
    app.click(tab.enlarge)
    assert app.content("activity").tensor[20, 25] == pytest.approx(4 * 100 + 3, abs=2)  # the lamp and the bar
    assert app.colour("activity", 25, 20).sum() > app.colour("activity", 50, 40).sum()


def test_a_cure_goes_before_the_denoising_and_is_not_added_twice(app):
    off = FilterSpec.of("hot", enabled=False)
    app.viewer.set_input(app.viewer.input.id, filters=(FilterSpec.of("flip"), off, FilterSpec.of("baf")))
    for name in ("flicker", "hot"):
        ChainEditor(app.viewer).cure(name)
    assert app.viewer.input.filters == tuple(map(FilterSpec.of, ("flip", "hot", "flicker", "baf")))


def test_every_filter_is_offered_once_and_a_frequency_reads_as_one(app):
    app.keys("F")
    tab = app.window.sidebar.filters_tab
    tab.menu.aboutToShow.emit()
    offered = [each for each in tab.menu.actions() if each.isEnabled() and each.text()]
    assert sorted(each.text() for each in offered) == sorted(each.title for each in FILTERS.values())
    offered[0].trigger()
    field = tab.form.controls["frequency"]
    assert field.text() == "auto"
    for text, hz, shown in ("120hz", 120, "120 Hz"), ("Auto", 0, "auto"):
        app.type(field, text)
        assert (app.viewer.input.filters[0].values["frequency"], field.text()) == (hz, shown)


def test_a_gap_is_listed_with_its_time(start, tmp_path):
    events = noise(10, 2)
    save(tmp_path / "gap.npz", mixed(events[(events[:, 0] < 700_000) | (events[:, 0] > 1_200_000)])[0])
    app = start(tmp_path / "gap.npz")
    app.keys("H")
    findings = app.window.sidebar.health_tab.list
    [gap] = findings.findItems("No events", Qt.MatchFlag.MatchContains)
    assert gap.text().startswith(("At 699", "At 700 ms"))


def test_a_long_group_unfolds(start, tmp_path):
    t, x = np.indices((500, 5)).reshape(2, -1)
    save(tmp_path / "hot.npz", mixed(np.column_stack([t * 1999 + x, 9 * x, 9 * x, x % 2]), noise(0.3))[0])
    app = start(tmp_path / "hot.npz")
    app.keys("H")
    findings = app.window.sidebar.health_tab.list
    assert findings.item(findings.count() - 1).text() == "Show 3 more…"
    for key in (Qt.Key.Key_End, Qt.Key.Key_Return, Qt.Key.Key_End, Qt.Key.Key_Return):
        app.qtbot.keyClick(findings, key)
    assert findings.count() == 7 and app.workspace.pixel == (36, 36)


def test_the_spectrum_follows_what_is_picked(app, tmp_path):
    sidebar = app.window.sidebar
    sidebar.inspect("Spectrum")
    app.settle()
    spectrum = sidebar.inspect_tab.spectrum
    assert spectrum.peak.text() == "Peak at 100 Hz"
    app.viewer.set_input(app.viewer.input.id, filters=(FilterSpec.of("flip"),))
    app.viewer.set(pixel=(3, 3))
    app.settle()
    assert (spectrum.place.currentText(), spectrum.peak.text()) == ("Pixel", "Peak at 730 Hz")
    assert "in the pixel, after the filter Flip." in spectrum.summary.text()
    assert spectrum.plot.height() + spectrum.over_time.height() > 0.65 * sidebar.tabs.height()
    rows = saved(app, spectrum.save, 1, tmp_path / "spectrogram.csv")
    assert (rows[0]["peak_hz"], float(rows[-1]["peak_hz"])) == ("", pytest.approx(730, rel=0.01))
    app.click(
        spectrum.over_time.viewport(),
        spectrum.over_time.mapFromScene(spectrum.over_time.view.sceneBoundingRect().center()),
    )
    assert app.workspace.time == pytest.approx(1_000_000, abs=30_000)


def test_the_frequency_map_is_a_panel(app):
    app.only("frequency")
    app.go(1_900_000)
    content = app.content("frequency")
    assert [content.read(*pixel)[0] for pixel in ((25, 20), (3, 3), (50, 40))] == [
        "100 Hz",
        "730 Hz",
        "nothing repeats",
    ]
    assert content.bar_title == "Hz" and {"100", "1 k"} <= {text for _, text in content.ticks}
    dark, slow, fast = (app.colour("frequency", *pixel).sum() for pixel in ((50, 40), (25, 20), (3, 3)))
    assert np.diff([dark, slow, fast]).min() > 50


def test_a_long_recordings_activity_map_comes_in_turns_and_ends_exact(app, monkeypatch):
    recording, shares, so_far = app.viewer.source.recording, [], activity.Activity.so_far
    monkeypatch.setattr(activity, "TURN_EVENTS", len(recording) // 4 + 1)
    monkeypatch.setattr(activity.Activity, "so_far", lambda self: shares.append(part := so_far(self)) or part)
    app.only("activity")
    app.until(lambda: shares and shares[-1] is None and not app.canvas("activity").picture.caveats)
    assert [round(part[1], 2) for part in shares if part] == [0.25, 0.5, 0.75]
    events, counts = recording.events(), np.zeros((recording.height, recording.width))
    np.add.at(counts, (events.y, events.x), 1e6 / (recording.end - recording.start))
    np.testing.assert_allclose(app.content("activity").tensor, counts, rtol=1e-5)
    assert shares[0][0][20, 25] == pytest.approx(counts[20, 25], rel=0.05)  # the lamp is as busy from the start
