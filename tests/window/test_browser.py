"""A data set beside the panels."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

import tore_core as tc
from tests import rigs
from tests.datasets.sets import FAULTS, contents, digit, digits, gestures, put, zipped
from tore_core.inference.runner import shipped
from tore_core.pipeline.specs import FilterSpec
from tore_studio.viewer import user_models


@pytest.fixture
def folder(tmp_path):
    return digits(tmp_path / "set")


def on_show(app):
    return Path(app.workspace.inputs[0].location).name


def listed(app):
    browser = app.window.browser
    return [browser.catalogue.entries[row].name for row in browser.rows]


def test_the_next_sample_keeps_the_panels_and_filters(start, folder, bar_file):
    before, app = contents(folder), start(folder)
    assert on_show(app) == "13.bin" and app.window.preferences.recent == [str(folder)]
    app.only("tore", k=2)
    app.viewer.set_input(0, filters=(FilterSpec.of("crop", {"width": 20, "height": 10}),))
    app.viewer.set(pixel=(3, 4))
    panels = app.workspace.panels
    app.keys("Down")
    assert (on_show(app), len(app.viewer.source.recording), app.workspace.pixel) == ("16.bin", 616, (3, 4))
    assert app.workspace.panels == panels and app.viewer.evaluator.node(app.viewer.context().events).width == 20
    app.window.opener.open_beside(str(bar_file))
    app.settle()
    app.keys("Up", "Up")
    assert [len(each.recording) for each in app.viewer.sources.values()] == [613, len(tc.open(bar_file))]
    assert contents(folder) == before and app.window._output_folder() == folder.parent


def test_bad_samples_are_one_click_away(start, folder):
    app = start(zipped(folder))
    pane = app.window.beside.pane
    assert pane.problems.text() == "8 with problems"
    assert app.count(pane.gallery, app.viewer.theme.on) > 500
    app.click(pane.problems)
    assert set(listed(app)) == set(FAULTS) and app.count(pane.gallery, "#ff6b6b") > 2400
    app.click(pane.gallery.viewport(), pane.gallery.tile(0).center())
    assert "web page" in app.notice and on_show(app) == "13.bin"
    app.keys("Ctrl+PgDown", "Ctrl+PgDown")
    assert on_show(app) == "cut.bin" and not app.notice and "cut off" in pane.trouble.text()
    app.click(pane.problems)
    app.type(pane.search, "sparse")
    assert listed(app) == ["Train/10/sparse.bin"] and on_show(app) == "sparse.bin"
    app.viewer.save(folder.parent / "saved.tore")
    assert len(start(folder.parent / "saved.tore").viewer.source.recording) == 60


def test_the_table_sorts_and_a_thumbnail_plays(start, folder):
    app = start(folder)
    pane = app.window.beside.pane
    tile, seen = pane.gallery.tile(1), set()
    QTest.mouseMove(pane.gallery.viewport(), tile.center())
    app.until(lambda: seen.add(app.pixels(pane.gallery)[:60, tile.left() : tile.right()].tobytes()) or len(seen) > 3)
    app.keys("F7")
    header = pane.table.horizontalHeader()
    section = next(
        n for n in range(header.count()) if pane.table.model().headerData(n, header.orientation()) == "Events"
    )
    for _ in range(2):
        header.sectionClicked.emit(section)
    app.click(pane.table.viewport(), QPoint(20, 10))
    assert on_show(app) == "18.bin" and pane.table.model().index(0, section).data() == "618"
    app.choose(pane.menus["label"], "1")
    app.keys("Down")
    assert on_show(app) == "17.bin"


def test_a_cell_of_the_confusion_matrix_leads_to_its_samples(start, tmp_path):
    app = start(folder := digits(tmp_path / "set", False))
    for suffix in ".onnx", ".json":
        shutil.copy(shipped("digits").with_suffix(suffix), tmp_path / f"mine{suffix}")
    user_models.load_model(app.viewer, tmp_path / "mine.onnx")
    app.settle()
    odds = {path: tc.Classification(tc.open(path)).overall() for path in folder.glob("*/1/*")}
    answers = {path.relative_to(folder).as_posix(): max(each, key=each.get) for path, each in odds.items()}
    answer, matrix = answers["Test/1/14.bin"], app.window.beside.pane.matrix
    app.click(matrix, matrix.cell(1, int(answer)).center().toPoint())
    assert set(listed(app)) == {name for name in answers if answers[name] == answer} and on_show(app) == "14.bin"
    assert matrix.confusion.counts[1, int(answer)] == len(listed(app)) and matrix.confusion.counts.sum() == 18
    app.viewer.set_input(0, filters=(FilterSpec.of("polarity", {"keep": "on"}),))
    app.settle()
    filtered = tc.Classification(tc.filter(tc.open(folder / "Test/1/14.bin"), "polarity", keep="on")).overall()
    assert app.window.browser.predictions.odds[2] == pytest.approx(max(filtered.values()))
    app.trigger("Use the shipped models")
    assert len(listed(app)) == 6 and not matrix.isVisible()


def test_cut_samples_get_marks_and_the_listed_ones_are_exported(start, tmp_path):
    app = start(gestures(tmp_path / "set"))
    app.keys("Down")
    assert (app.workspace.mark_in, app.workspace.mark_out) == (150_000, 250_000)
    app.choose(app.window.beside.pane.menus["split"], "test")
    app.viewer.set_value(app.panel("tore").id, "tau", 40_000)
    app.trigger("Tensors of the data set")
    assert "only the last 40 ms of this one's 100 ms" in app.dialog.summary.text()
    assert not app.dialog.form.controls["every"].isEnabled()
    app.export(tmp_path / "set/out")
    assert "inside the data set" in app.dialog.problem.text()
    app.export(tmp_path / "out")
    app.settle()
    assert "2 written" in app.notice
    expected = tc.Tore(tc.open(tmp_path / "set/user02_led.npz"), tau=40_000).at(90_000)
    np.testing.assert_equal(np.load(tmp_path / "out/user02_led-1-clap.npz")["data"][0], expected)


def test_one_recording_opens_as_one_and_a_bad_first_sample_is_passed(start, tmp_path, folder):
    put(tmp_path / "one/events.txt", "".join(f"{n / 1000:.6f} {n % 30} {n % 20} {n % 2}\n" for n in range(200)))
    app = start(zipped(tmp_path / "one"))
    assert len(app.viewer.source.recording) == 200 and app.window.beside.pane is None
    put(folder / "Test/0/0.bin", b"")
    app.open(folder)
    assert on_show(app) == "13.bin"
    app.trigger("Close the data set")
    app.keys("Down")
    assert not app.window.beside.pane.isVisible() and on_show(app) == "13.bin"


@pytest.mark.parametrize("packed", [Path, zipped], ids=["folder", "zip"])
def test_labels_are_counted_and_follow_their_sample(start, folder, packed):
    tc.Labels(tc.open((path := packed(folder)) / "Test/0/16.bin")).add_segment("seen", 2000, 9000)
    app = start(path)
    pane = app.window.beside.pane
    app.choose(pane.menus["only"], "labelled")
    assert listed(app) == ["Test/0/16.bin"]
    app.choose(pane.menus["only"], "unlabelled")
    app.keys("B")
    assert listed(app)[0] == "Test/0/leaked.bin" and "2 labelled" in pane.counts.text()
    app.keys("Down")
    assert on_show(app) == "leaked.bin" and not app.viewer.source.labels.all.items
    assert [each.labels for each in tc.Catalogue(path)[:3]] == ["1 bookmark", "1 segment", ""]


def test_no_key_labels_the_last_sample_while_an_unreadable_one_is_current(start, folder):
    app, before = start(folder), contents(folder)
    app.click(app.window.beside.pane.problems)
    app.keys("Down", "Shift+S")  # while it is being opened
    app.keys("B", "Shift+S")
    assert "page.bin is not open" in app.notice and on_show(app) == "13.bin" and contents(folder) == before


def test_the_list_follows_the_users_classes_and_what_is_left_out(start, folder):
    tc.Labels(tc.open(folder / "Test/0/16.bin")).add_segment("smudge", 2000, 9000)
    app = start(folder)
    pane = app.window.beside.pane
    app.keys("Shift+Delete")
    app.choose(pane.menus["only"], "left out")
    assert listed(app) == ["Test/0/13.bin"] and "left out" in pane.current.text()
    app.keys("Shift+Delete")
    assert listed(app) == []
    app.choose(pane.menus["only"], "")
    app.choose(pane.menus["label"], "smudge")
    assert listed(app) == ["Test/0/16.bin"]
    app.keys("Down", "E", "Delete")
    assert listed(app) == [] and "class 0" in pane.current.text()


@pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")
def test_a_classifier_is_trained_without_what_is_left_out_and_loaded(start, tmp_path):
    app = start(digits(tmp_path / "set", False))
    app.keys("Shift+Delete")
    app.trigger("Train a classifier")
    app.export(tmp_path / "mine.onnx", minutes=0.01)
    app.settle()
    assert "of 5 samples right" in app.notice and "you have left out: 1" in app.notice
    assert app.window.browser.predictions.labels == ("0", "1", "10")


def test_filters_stay_through_a_sample_of_two_cameras(start, tmp_path, bar_file):
    (folder := tmp_path / "set").mkdir()
    rigs.write_rig(folder / "b.aedat4")
    for name in "a.npz", "c.npz":
        shutil.copy(bar_file, folder / name)
    app, flip = start(folder), (FilterSpec.of("flip"),)
    app.viewer.set_input(0, filters=flip)
    kinds = [panel.kind for panel in app.workspace.panels]
    app.keys("Down")
    assert app.workspace.is_rig and all(each.filters == flip for each in app.workspace.inputs)
    app.keys("Down")
    assert [each.filters for each in app.workspace.inputs] == [flip] and on_show(app) == "c.npz"
    assert [panel.kind for panel in app.workspace.panels] == kinds
    app.open(bar_file)
    app.answer("Open without saving")
    app.settle()
    assert app.window.browser.current is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8(start, tmp_path):
    put(tmp_path / os.fsdecode(b"set/<b>caf\xe9/\xe9.bin"), digit(1))
    app = start(tmp_path / "set")
    assert len(app.viewer.source.recording) == 600 and "class <b>caf?" in app.window.beside.pane.current.text()
