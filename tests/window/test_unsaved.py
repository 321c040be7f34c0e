import shutil

import pytest
from PySide6.QtWidgets import QDialog, QFileDialog

from tore_core.pipeline.specs import DEMO
from tore_studio.document import storage
from tore_studio.document.workspace import Bookmark


def asks(app):
    return any(each.isVisible() for each in app.window.findChildren(QDialog))


def test_every_way_of_leaving_asks_about_bookmarks_and_masks(app, bar_file, tmp_path):
    other = shutil.copy(bar_file, tmp_path / "other.npz")
    storage.save(app.workspace, tmp_path / "plain.tore")
    app.window.preferences.store(app.workspace, app.window.preferences.last_file)
    app.viewer.set(bookmarks=(Bookmark(5), Bookmark(9)))  # as a stream's are, and those of an older workspace
    app.viewer.set_input(0, masks=((1, 2, 3, 4),))
    before = app.workspace
    ways = [lambda each=each: app.open(each) for each in (other, tmp_path / "plain.tore", DEMO, "dv://127.0.0.1:1")]
    for leave in (*ways, app.window.continue_last, app.window.close):
        leave()
        assert "2 bookmarks and 1 pose mask" in app.question
        app.answer("Cancel")
        assert app.workspace == before and app.window.isVisible() and not app.viewer.jobs
    app.window.opener.open_beside(str(other))
    app.settle()
    assert not asks(app) and app.workspace.bookmarks == before.bookmarks
    app.open(other)
    app.answer("Open without saving")
    app.settle()
    assert app.workspace.inputs[0].location == str(other) and not app.workspace.bookmarks


@pytest.mark.parametrize("folder", [".", "missing"])
def test_saving_first_goes_on_only_if_it_worked(app, bar_file, tmp_path, folder):
    other, path = shutil.copy(bar_file, tmp_path / "other.npz"), tmp_path / folder / "work.tore"
    app.viewer.set(bookmarks=(Bookmark(5),))
    before = app.workspace
    app.open(other)
    app.answer("Save workspace…")
    chooser = app.window.findChild(QFileDialog)
    chooser.fileSelected.emit(str(path))
    chooser.reject()
    app.settle()
    if folder == "missing":
        assert app.workspace == before
        return
    assert app.workspace.inputs[0].location == str(other)
    app.open(path)
    assert app.workspace.bookmarks == before.bookmarks
    app.open(other)
    assert not asks(app) and app.workspace.inputs[0].location == str(other)
