"""Labelling with the mouse and with the keys alone."""

import json
import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import tore_core as tc
from tests.bar import ORIGIN
from tore_core.inference.skeleton import JOINTS
from tore_core.labels.items import Bookmark, Segment
from tore_core.pipeline.specs import FilterSpec
from tore_studio.panels.labels.marks import class_colours
from tore_studio.viewer.labelling.editor import refresh_labels


@pytest.fixture
def start_one(start):
    def opened(path):
        app = start()
        app.only("events")
        app.open(path)
        app.tab, app.lane = app.window.sidebar.labels_tab, app.window.timeline.lanes["labels"]
        return app

    return opened


@pytest.fixture
def app(start_one, bar_file):
    return start_one(bar_file)


def on_disk(path):
    return tc.Labels(tc.open(path))


def enter(app, text, key=Qt.Key.Key_Return):
    assert QApplication.focusWidget() is app.tab.name
    QTest.keyClicks(app.tab.name, text)
    if key:
        QTest.keyClick(app.tab.name, key)
    app.settle()


def corner(app, x, y):
    return app.point("events", x - 0.5, y - 0.5)


def drag(app, start, end):
    app.drag(app.canvas("events"), corner(app, *start), corner(app, *end))


def along(app, time):
    return QPoint(round(float(app.lane.x_of(time))), 13)


def drag_segments(app, spans):
    """With the Labels tab open, each is dragged on the lane and then named."""
    app.window.sidebar.show_tab(app.tab)
    app.settle()
    for name, (start, end) in spans.items():
        app.drag(app.lane, along(app, start), along(app, end))
        enter(app, name)


def test_a_newcomer_labels_two_segments_and_a_box_and_finds_them_again(app, start_one, bar_file):
    drag_segments(app, {"slow": (50_000, 150_000), "fast": (300_000, 200_000)})
    app.click(app.tab.box)
    app.go(100_000)
    drag(app, (14, 22), (6, 4))
    enter(app, "bar", key=None)  # and quits with it still being typed
    app.window.close()
    assert app.assembly.closed

    again = start_one(bar_file)
    labels = again.viewer.source.labels.all
    assert [each.name for each in labels.segments.values()] == ["slow", "fast"] and again.lane.isVisible()
    spans = np.array([each.span for each in labels.segments.values()]) - ORIGIN
    np.testing.assert_allclose(spans, [[50_000, 150_000], [200_000, 300_000]], atol=400)
    assert on_disk(bar_file).boxes(ORIGIN + 100_000).boxes.tolist() == [[6, 4, 8, 18]]
    ink = class_colours(labels)["bar"]
    assert not again.count(again.canvas("events"), ink)
    again.keys("Home", "E", "E")
    assert again.workspace.time == 100_000 and again.count(again.canvas("events"), ink) > 500


def test_after_a_label_takes_the_last_class_only_a_letter_begins_another(app, bar_file):
    drag_segments(app, {"slow": (20_000, 60_000), "Fast 2": (100_000, 140_000)})
    app.drag(app.lane, along(app, 200_000), along(app, 240_000))
    QTest.keyClick(app.window.windowHandle(), Qt.Key.Key_1)
    app.drag(app.lane, along(app, 280_000), along(app, 320_000))
    before = app.workspace.time
    QTest.keyClick(app.window.windowHandle(), Qt.Key.Key_Right)
    assert app.workspace.time == before + 1000
    assert [each.name for each in on_disk(bar_file).segments] == ["slow", "Fast 2", "slow", "slow"]
    QTest.mouseDClick(app.lane, Qt.MouseButton.LeftButton, pos=along(app, 300_000))
    enter(app, "7")
    assert on_disk(bar_file).segments[-1].name == "7"


def test_the_tool_taken_last_gets_the_mouse(app, bar_file):
    app.go(100_000)
    app.click(app.window.ruler)
    app.keys("W")
    drag(app, (6, 4), (14, 22))
    enter(app, "bar")
    assert len(on_disk(bar_file)) == 1 and not app.window.ruler.isChecked()
    app.keys("U")
    drag(app, (20, 4), (30, 22))
    assert len(app.viewer.ruler.ends) == 2 and app.window.ruler.isChecked() and not app.tab.box.isChecked()
    app.window.choose_region()
    drag(app, (20, 4), (30, 22))
    assert app.viewer.input.region


def test_exported_labels_are_imported_in_the_panels_pixels_and_undone(app, bar_file, tmp_path):
    table = tmp_path / "theirs.csv"
    header = "recording,kind,name,identity,t_us,end_us,x,y,width,height"
    table.write_text(f"{header}\nbar,box,bar,1,{ORIGIN + 1000},,30,5,6,10\n")
    app.viewer.set_input(0, filters=(FilterSpec.of("flip", {"axis": "x"}),))
    app.tab.editor.show_file(table)
    assert on_disk(bar_file).boxes(ORIGIN + 1000).boxes.tolist() == [[4, 5, 6, 10]] and "1 label from" in app.notice
    app.window.close()
    assert "labels are saved already" in app.question
    app.answer("Cancel")
    app.keys("Ctrl+Z")
    assert not len(on_disk(bar_file))


def test_boxes_are_moved_and_resized_behind_a_flip_and_undone_among_other_edits(app, bar_file):
    def saved(time):
        return on_disk(bar_file).boxes(ORIGIN + time).boxes.tolist()

    app.viewer.set_input(0, filters=(FilterSpec.of("flip", {"axis": "x"}),))
    app.go(100_000)
    app.keys("W")
    drag(app, (30, 5), (36, 15))
    enter(app, "bar")
    app.keys("Esc")
    app.go(200_000)
    drag(app, (33, 10), (23, 12))
    app.viewer.set_panel(app.panel("events").id, label="Mine")
    drag(app, (26, 17), (28, 21))
    assert (saved(100_000), saved(200_000), saved(150_000)) == ([[4, 5, 6, 10]], [[12, 7, 8, 14]], [[8, 6, 7, 12]])
    app.keys("Ctrl+Z")
    assert saved(200_000) == [[14, 7, 6, 10]] and app.panel("events").label == "Mine"
    app.keys("Ctrl+Z", "Ctrl+Z")
    assert not saved(200_000) and not app.panel("events").label
    app.keys("Ctrl+Y", "Ctrl+Y", "Ctrl+Y")
    assert saved(200_000) == [[12, 7, 8, 14]]
    app.window.sidebar.show_tab(app.window.sidebar.panel_tab)
    drag(app, (23, 12), (26, 15))  # chooses a region again
    assert saved(200_000) == [[12, 7, 8, 14]] and app.viewer.input.region


def test_the_keys_alone(app, bar_file):
    t = ORIGIN + 100_000
    app.go(100_000)
    app.keys("S", "Shift+Right", "S")
    enter(app, "a")
    app.keys("Ctrl+Right", "Ctrl+Shift+Right", "Right", "Shift+S", "C")
    enter(app, "b")
    app.keys("Q", "Q", "1", "Shift+W")
    enter(app, "box")
    app.keys("Ctrl+Left", "Ctrl+Left", "Ctrl+Shift+Down", "Shift+Right", "Shift+K", "B", "C")
    enter(app, "here")
    labels = on_disk(bar_file)
    assert labels.segments == [Segment(ORIGIN, labels.recording.end, "a"), Segment(t + 1_000, t + 12_000, "a")]
    (track,) = labels.all.tracks.values()
    first, last = track.times
    assert (last - first, track.keys[last].box, track.keys[last].leaves) == (10_000, (13, 11, 10, 8), True)
    assert labels.bookmarks == [Bookmark(last, "here")] and app.workspace.mark_in is None
    app.keys("Home", "PgDown", "Delete", "Shift+PgUp")
    assert app.workspace.time == first - ORIGIN and not on_disk(bar_file).bookmarks


def test_a_joint_is_dragged_nudged_and_hidden(app, bar_file):
    rows = [f"{ORIGIN + 100_000},{name},{3 * index},10" for index, name in enumerate(JOINTS)]
    bar_file.with_name("bar.joints.csv").write_text("\n".join(["t_us,joint,x,y", *rows]))
    app.go(100_000)
    app.keys("J")
    app.drag(app.canvas("events"), app.point("events", 6, 10), app.point("events", 8, 20))
    app.keys("Ctrl+Up", "J", "Delete")
    (pose,) = on_disk(bar_file).all.poses.values()
    assert pose.corrected == {"shoulderL": pytest.approx((8, 19), abs=0.1), "elbowR": None}
    assert pose.found["footL"] == (36, 10)


def test_two_windows_see_each_other_and_each_undoes_only_its_own(app, start_one, bar_file, tmp_path):
    other = start_one(bar_file)
    app.keys("B")
    other.keys("Right", "B")
    app.keys("Ctrl+Z")
    refresh_labels(other.viewer)
    assert list(other.viewer.source.labels.all.bookmarks.values()) == [Bookmark(ORIGIN + other.workspace.time)]
    app.keys("Shift+S")
    enter(app, "first", key=None)
    app.open(next_file := shutil.copy(bar_file, tmp_path / "next.npz"))
    app.keys("Shift+S")
    assert [each.name for path in (bar_file, next_file) for each in on_disk(path).segments] == ["first", "first"]


def test_a_damaged_file_is_told_of_and_left_alone(start_one, bar_file):
    (file := bar_file.with_name("bar.npz.labels.json")).write_text("{")
    app = start_one(bar_file)
    assert "left alone" in app.notice
    app.keys("Shift+S")
    assert "left alone" in app.tab.problem.text() and file.read_text() == "{"
    file.unlink()
    refresh_labels(app.viewer)
    assert app.tab.box.isEnabled()


def test_the_exports_follow_the_panels_filters(app, bar_file, tmp_path):
    on_disk(bar_file).add_box("bar", ORIGIN + 100_000, (6, 4, 8, 18))
    refresh_labels(app.viewer)
    app.viewer.set_input(0, filters=(FilterSpec.of("crop", {"left": 5, "top": 0, "width": 20, "height": 10}),))
    app.trigger("Boxes for training")
    app.export(tmp_path / "out")
    app.settle()
    coco = json.loads((tmp_path / "out" / "annotations.json").read_text())
    assert coco["annotations"][0]["bbox"] == [1, 4, 8, 6] and (tmp_path / "out/images/bar_000000.png").exists()
    app.trigger("Labels as CSV")
    app.export(tmp_path / "out.csv")
    app.settle()
    assert (tmp_path / "out.csv").read_text().endswith(",1,4,8,6\n")


def test_no_two_commands_share_a_key(app):
    keys = [key.toString() for action in set(app.window.actions()) for key in action.shortcuts()]
    assert "W" in keys and sorted(keys) == sorted(set(keys))


def test_keys_pressed_before_the_next_sample_is_open_label_that_one(app, bar_file, tmp_path, monkeypatch):
    monkeypatch.setattr("tore_studio.viewer.labelling.early_keys._PATIENCE", 1e9)
    (tmp_path / "set").mkdir()
    for name in "abcd":
        shutil.copy(bar_file, tmp_path / "set" / f"{name}.npz")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    app.open(archive)
    app.keys("Shift+S")
    enter(app, "one")
    for words in ("Next sample", "Label the whole", "Next sample", "Label the whole"):  # with no event in between
        next(each for each in app.window.actions() if each.text().replace("&", "").startswith(words)).trigger()
    app.settle()
    assert [[each.name for each in on_disk(f"{archive}/{name}.npz").segments] for name in "abcd"] == [
        ["one"],
        [],
        ["one"],
        [],
    ]
