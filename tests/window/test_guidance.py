"""The command palette, the manual in the window, and what dialogs remember."""

import re

import h5py
import numpy as np
import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tests.bar import write_bar
from tore_studio.window.dialogs import manual, palette


def run(app, typed, down=0):
    app.keys("Ctrl+Shift+P")
    field = app.dialog.field
    QTest.keyClicks(field, typed)
    for key in [Qt.Key.Key_Down] * down + [Qt.Key.Key_Return]:
        QTest.keyClick(field, key)
    app.settle()


def test_the_palette_runs_what_menus_and_tabs_do(app):
    listed = {(each.words, each.keys) for each in palette.commands(app.window)}
    keyed = [each for each in app.window.actions() if each.shortcuts() and each.isEnabled()]
    assert len(keyed) > 80 and {(palette.plain(each.text()), each.shortcut().toString()) for each in keyed} <= listed
    app.go(200_000)
    run(app, "mark", down=1)
    assert (app.workspace.mark_in, app.workspace.mark_out) == (None, 200_000)
    run(app, "overlay flow")
    assert app.viewer.selection.values["flow"]
    run(app, "add voxel")
    assert app.panel("voxel_grid")
    run(app, "add hot pix")
    assert [each.name for each in app.viewer.input.filters] == ["hot"]
    run(app, "notebook")
    shown = app.window.findChild(manual.Manual)
    assert shown.name == "scripting" and shown.isVisible()
    shown.close()
    run(app, "no such words")
    assert not app.dialog.shown


def test_searching_the_manual_reads_no_page_twice(app, monkeypatch):
    app.keys("Shift+F1")
    shown = app.window.findChild(manual.Manual)
    shown.search.setText("f")
    monkeypatch.setattr(manual, "_text", pytest.fail)
    shown.search.setText("flicker")
    assert 0 < sum(map(shown.contents.isRowHidden, range(shown.contents.count()))) < shown.contents.count()


def test_the_manual_follows_links_and_finds_words(app):
    app.keys("Shift+F1")
    shown = app.window.findChild(manual.Manual)
    page, bar = shown.page, shown.page.verticalScrollBar()
    assert page.toPlainText().startswith(manual.pages()["window"])
    picture = re.search(r"\]\((images/.*?)\)", (manual.FOLDER / "window.md").read_text("utf-8"))[1]
    assert page.document().resource(2, QUrl(picture)).width() == 720
    page.anchorClicked.emit(QUrl("formats.md#converting"))
    assert page.cursorForPosition(page.viewport().rect().topLeft()).block().text() == "Converting" and bar.value()
    app.click(shown.back)
    assert shown.name == "window"
    app.type(shown.search, "numba_cache_dir")
    assert (shown.name, page.textCursor().selectedText()) == ("install", "NUMBA_CACHE_DIR")


def test_an_export_starts_from_last_times_choices_after_a_restart(start, bar_file, tmp_path):
    (out := tmp_path / "out").mkdir()
    app = start(bar_file)
    app.trigger("Tensors…")
    app.export(out / "a.h5", dtype="float16", every=100_000)
    app.settle()
    app.trigger("Cut out")
    app.export(out / "cut.npz", start=100_000, zero=True)
    app.settle()
    app = start(write_bar(tmp_path / "other.npz"))
    app.trigger("Tensors…")
    assert app.dialog.path.text() == str(out / "other-tensors.h5")
    app.dialog.confirm()
    app.settle()
    with h5py.File(out / "other-tensors.h5") as file:
        assert file["data"].dtype == np.float16 and set(np.diff(file["t"])) == {100_000}
    app.trigger("Cut out")
    assert app.dialog.form.values["zero"] and app.dialog.form.values["start"] == 0  # a range is one recording's
    app.dialog.reject()
    out.rename(tmp_path / "moved")
    app.trigger("Tensors…")
    assert app.dialog.path.text() == str(tmp_path / "other-tensors.h5")


def test_each_file_dialog_has_its_own_folder(app, bar_file, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    app.trigger("Open beside")
    app.dialog.findChild(QLineEdit).setText(str(write_bar(elsewhere / "b.npz")))
    app.dialog.accept()
    app.settle()
    for words, folder in ("Open beside", elsewhere), ("Load model", bar_file.parent):
        app.trigger(words)
        assert app.dialog.directory().path() == str(folder)
        app.dialog.reject()
