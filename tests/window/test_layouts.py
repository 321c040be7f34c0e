import colorsys
import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRectF
from PySide6.QtWidgets import QLineEdit

from tore_core.errors import ParameterError
from tore_core.inference.skeleton import SIDE_COLOURS
from tore_studio.document import chains, storage
from tore_studio.drawing.shading import shade
from tore_studio.drawing.theme import THEMES
from tore_studio.panels import colouring, editing, marks
from tore_studio.panels.content import Layers
from tore_studio.panels.layouts import tabs


def kinds(app):
    return [panel.kind for panel in app.workspace.panels]


def choose_tab(app, name):
    bar = app.window.layouts.bar
    app.click(bar, bar.tabRect([bar.tabData(n) for n in range(bar.count())].index(name)).center())


def test_tabs_keep_their_panels_and_hidden_ones_are_not_worked_out(app):
    app.keys("Ctrl+D")
    built = app.workspace.panels
    choose_tab(app, "Events")
    assert kinds(app) == ["events"]
    assert list(app.window.renderer.pictures) == list(app.window.board.frames) == [app.panel("events").id]
    choose_tab(app, "Overview")
    assert app.workspace.panels == built
    choose_tab(app, "Events")
    app.keys("Ctrl+Z")  # going to a tab is no edit
    assert (app.workspace.tab, kinds(app)) == ("Overview", ["tore", "iets", "cloud", "events"])


def test_a_tab_of_ones_own_is_renamed_closed_brought_back_and_saved(app, tmp_path):
    app.type(app.window.sidebar.volume.form.controls["k"], "2")
    app.keys("Ctrl+N")
    app.window.panel_actions.add("tore")
    assert app.panel("tore").values["k"] == 2
    app.viewer.set_value(app.panel("tore").id, "k", 3)
    app.trigger("Rename this layout")
    for name in ("Pose", "<b>R&D"):
        app.dialog.findChild(QLineEdit).setText(name)
        app.dialog.confirm()
    app.keys("Ctrl+Shift+W")
    assert app.workspace.tab == "Overview" and app.panel("tore").values["k"] == 3
    app.keys("Ctrl+W")
    app.trigger("Reset this layout")
    assert len(kinds(app)) == 4
    app.keys("Ctrl+Z", "Ctrl+Z", "Ctrl+Z", "Ctrl+1")
    app.viewer.save(tmp_path / "a.tore")
    assert kinds(app)[0] == "tore"
    app.open(tmp_path / "a.tore")
    choose_tab(app, "<b>R&D")
    assert kinds(app) == ["events", "tore"] and app.content("tore").tensor.shape[1] == 3


def test_a_look_at_denoising_leaves_the_other_tabs_raw_unless_it_is_tuned(app):
    def filters(*names):
        for name in names:
            app.viewer.workspace = tabs.show(app.viewer.workspace, name)
        return [(each.name, each.enabled) for each in app.viewer.workspace.inputs[0].filters]

    assert filters("Denoise") == filters("Events", "Denoise") == [("fast", True)]
    assert filters("Overview") == []
    filters("Denoise")
    tuned = chains.with_threshold(app.viewer.input.filters, 0.7)
    app.viewer.workspace = app.viewer.workspace.with_input(0, filters=tuned)
    assert filters("Overview") == [("fast", True)]


def test_version_1_opens_in_a_tab_of_its_own_at_its_sizes(start, bar_file):
    panels = [{"id": 1, "kind": "iets", "width": 3}, {"id": 2, "kind": "events"}]
    stored = {"format": "tore-workspace", "version": 1, "inputs": [{"location": str(bar_file)}], "panels": panels}
    (path := bar_file.with_suffix(".tore")).write_text(json.dumps(stored))
    app = start(path)
    app.keys("Ctrl+0", "Ctrl+[")
    assert app.frame("iets").width() / app.frame("events").width() == pytest.approx(3, rel=0.02)
    assert not app.content("iets").tints
    storage.save(app.workspace, path)
    path.write_text(path.read_text().replace('"tab": "My layout"', '"tab": "gone"'))
    with pytest.raises(ParameterError, match="layouts"):
        editing.loaded(path)


@pytest.mark.parametrize("size", [(128, 128), (346, 260), (320, 90)])
def test_no_panel_of_the_overview_is_mostly_empty(start, tmp_path, size):
    t = np.arange(500)
    np.savez(tmp_path / "a.npz", t=t, x=t % 90, y=t % 70, p=t % 2, width=size[0], height=size[1], tore_version=1)
    app = start(tmp_path / "a.npz")
    for kind in ("tore", "iets", "events"):
        canvas, lenses = app.canvas(kind), app.canvas(kind).lenses()
        images = QRectF(lenses[0].place.topLeft(), lenses[-1].place.bottomRight())
        assert images.width() * images.height() > 0.5 * canvas.width() * (canvas.height() - 40)


def test_sizes_that_are_dragged_stay_until_fitted_again(app):
    handle, before = app.window.board._rows.handle(1), app.frame("tore").height()
    app.drag(handle, QPoint(50, 2), QPoint(50, -40))
    app.keys("Ctrl+0", "Ctrl+1")
    assert app.frame("tore").height() < before - 30
    app.keys("Ctrl+9")
    assert app.frame("tore").height() == pytest.approx(before, abs=2)


def test_palettes_and_contrast(start, tmp_path):
    events = {"t": [0, 1, 2, 3, 9], "x": [1, 3, 5, 5, 7], "y": [1] * 5, "p": [1, 0, 1, 1, 1]}
    np.savez(tmp_path / "a.npz", **events, width=8, height=4, tore_version=1)
    app = start(tmp_path / "a.npz")
    app.keys("Ctrl+0")
    app.go(5)
    tab = app.window.sidebar.panel_tab

    def colours(*columns):
        return [app.colour("events", x, 1).tolist() for x in columns]

    for name, expected in {  # none, ON and OFF, from each program's source
        "metavision": [[30, 37, 52], [255, 255, 255], [64, 126, 200]],
        "dv": [[255, 255, 255], [0, 93, 183], [43, 43, 43]],
        "jaer-red-green": [[0, 0, 0], [0, 255, 0], [255, 0, 0]],
    }.items():
        app.choose(tab.control("palette"), name)
        assert colours(0, 1, 3) == expected
    app.type(tab.control("contrast"), "0.5")
    assert colours(0, 1, 5) == [[0, 0, 0], [0, 128, 0], [0, 192, 0]]


def test_the_side_bar_has_only_the_selected_panels_controls_and_the_whole_inspector(app):
    sidebar = app.window.sidebar
    assert sidebar.volume.isVisible()
    app.viewer.select(app.panel("cloud").id)
    assert not (sidebar.volume.isVisible() or sidebar.panel_tab.overlays.isVisible())
    assert "tau_minus" not in sidebar.panel_tab.forms[0].controls
    app.choose(sidebar.panel_tab.control("colour_by"), "label")
    assert sidebar.panel_tab.control("tau_minus").isVisible()
    app.viewer.set(pixel=(15, 10))
    app.viewer.set_input(0, region=(10, 6, 4, 2))
    for page in ("Pixel", "Region", "Spectrum"):
        sidebar.inspect(page)
        app.settle()
        assert getattr(sidebar.inspect_tab, page.lower()).isVisible()
        assert sidebar.tabs.currentWidget().verticalScrollBar().maximum() == 0


def test_a_lone_event_stays_bright_in_a_reduced_sparse_image():
    values = np.zeros((1, 3, 720, 1280), np.float32)
    values[0, 2, 13, 8] = 1
    pixels = shade(Layers(values=values, rgb=True, tints=("off", "#30d040", "on")), 4, None)[0]
    assert f"#{pixels[3, 2] & 0xFFFFFF:06x}" == THEMES["dark"].on and np.count_nonzero(pixels & 0xFFFFFF) == 1


def test_only_polarity_is_orange_or_blue():
    from tore_studio.panels import overlays
    from tore_studio.panels.labels import marks as labels
    from tore_studio.window.timeline.lanes import strokes

    def near(colour, other):
        hue, saturation, _ = colorsys.rgb_to_hsv(*bytes.fromhex(colour[1:]))
        return saturation > 0.3 and abs(hue - colorsys.rgb_to_hsv(*bytes.fromhex(other[1:]))[0]) < 22 / 360

    dark, used = THEMES["dark"], [*marks.CLASS_COLOURS, *overlays._COLOURS, *labels._COLOURS, *strokes._INKS]
    used += [*SIDE_COLOURS.values(), *colouring.palette("label"), *colouring.palette("noise")]
    used += [colour for theme in THEMES.values() for colour in (theme.accent, theme.warning)]
    assert near("#ffc857", dark.on) and near("#5aa9ff", dark.off)
    assert not [each for each in used if near(each, dark.on) or near(each, dark.off)]
