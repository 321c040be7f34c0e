import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from tests.live.support import free_port, scene, serving
from tore_studio.drawing.figure.lettering import Text
from tore_studio.window.dialogs.export_dialog import ExportDialog


def words(composer):
    return [part.words for part in composer.preview.drawn.figure.sheet.parts if isinstance(part, Text)]


def test_three_representations_at_three_times(app, tmp_path):
    app.only("tore")
    app.window.panel_actions.add("events")
    app.window.panel_actions.add("iets")
    app.keys("Ctrl+Shift+E")
    composer = app.dialog
    rows = composer.panels.rows
    rows[1].tick.click()
    next(each for each in composer.panels.add.menu().actions() if each.text() == "Voxel grid").trigger()
    app.click(rows[3].up)
    app.choose(composer.repeats.choice.controls["repeat"], "times")
    app.type(rows[0].caption, "Ours")
    assert words(composer)[:6] == ["(a)", "Ours", "ON, k = 1", "OFF, k = 1", "(b)", "Voxel grid"]
    assert sum(each.startswith("t = ") for each in words(composer)) == 3
    assert [panel.kind for panel in app.workspace.panels] == ["tore", "events", "iets", "voxel_grid"]

    preview, place = composer.preview, composer.preview.drawn.figure.sheet.tiles[0].place
    corners = (place.topLeft() + QPointF(x, y) * place.width() / 40 for x, y in ((10.5, 5.5), (19.5, 12.5)))
    app.drag(preview, *(preview.to_screen(each).toPoint() for each in corners))
    assert app.workspace.figure.insets == ((10, 5, 10, 8),)
    app.viewer.undo()
    app.click(composer.columns[88])
    assert not app.workspace.figure.insets and composer.status.text().startswith("88 × ")

    app.click(composer.command)
    assert "--view tore:title=Ours --view voxel_grid --view iets --at=" in QApplication.clipboard().text()
    app.click(composer.export)
    dialog = composer.findChild(ExportDialog)
    dialog.path.setText(str(tmp_path / "a.png"))
    dialog.confirm()
    app.settle()
    shown = app.pixels(preview)[tuple(slice(*map(round, preview.place().getCoords()[n::2])) for n in (1, 0))]
    saved = Image.open(tmp_path / "a.png").convert("RGB").resize(shown.shape[1::-1], Image.Resampling.BOX)
    assert np.abs(shown - np.asarray(saved)).mean() < 8


def test_bad_entries_are_refused_and_an_impossible_figure_says_why(app):
    app.keys("Ctrl+Shift+E")
    composer = app.dialog
    app.choose(composer.repeats.choice.controls["repeat"], "values")
    assert {"K = 2", "K = 4", "K = 8"} <= set(words(composer))
    app.type(composer.repeats.values.controls["values"], "1, 99")
    assert "from 1 to 32" in composer.problem.text() and app.workspace.figure.values == ("2", "4", "8")
    app.type(composer.page.controls["font_size"], "100")
    assert "no room" in composer.preview.problem and not composer.export.isEnabled()
    app.type(composer.page.controls["font_size"], "7")
    assert composer.export.isEnabled() and "7 pt" in composer.status.text()


def test_a_stream_is_held_still_for_its_figure(start, tmp_path):
    app, url = start(), f"dv://127.0.0.1:{free_port()}"
    with serving(scene(5_000), url, loop=True):
        app.window.opener.open([url])
        app.until(lambda: app.viewer.sources and app.workspace.time > 300_000)
        app.window.exports.figure()
        composer, time, drawn = app.dialog, app.workspace.time, []
        app.until(lambda: composer.preview.drawn and not composer.preview.busy)
        composer.preview.shown.connect(lambda: drawn.append(composer.preview.drawn))
        end = app.viewer.span[1]
        app.until(lambda: app.viewer.span[1] > end + 1_000_000)
        assert app.workspace.time == time and not drawn
        composer.export.click()
        (dialog := composer.findChild(ExportDialog)).path.setText(str(tmp_path / "live.pdf"))
        dialog.confirm()
        app.until(lambda: "Saved" in composer.status.text())
        app.window.player.go_live()
        app.until(lambda: len(set(map(id, drawn))) > 2)
        assert not composer.preview.problem
        composer.reject()
