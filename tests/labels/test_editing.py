"""Labels are saved as they are made, and follow the filters."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tore_core as tc
from tests.bar import ORIGIN, write_bar
from tore_core.errors import ParameterError, ReadError, WriteError
from tore_core.inference.skeleton import JOINTS
from tore_core.labels import places, storage
from tore_core.labels.items import Bookmark, Segment
from tore_core.pipeline.chains import as_chain

T = ORIGIN + 100_000


def labels_of(path, **options):
    return tc.Labels(tc.open(path), **options)


def names(path, **options):
    return sorted(each.name for each in labels_of(path, **options).all.items.values())


def test_each_kind_is_there_when_the_recording_is_opened_again(bar_file):
    labels = labels_of(bar_file)
    assert not len(labels) and list(bar_file.parent.iterdir()) == [bar_file]
    labels.add_bookmark(T, "flash")
    labels.add_segment("wave", T, T + 5_000)
    labels.key_box(labels.add_box("car", T, (2, 3, 10, 8)), T + 1_000, (12, 3, 14, 8))
    labels.correct_joint(T, "handL", (7.5, 9))
    again = labels_of(bar_file)
    assert again.path == bar_file.with_name("bar.npz.labels.json")
    assert json.loads(again.path.read_text())["version"] == 1
    assert again.bookmarks == [Bookmark(T, "flash")] and again.segments == [Segment(T, T + 5_000, "wave")]
    found = again.boxes(T + 250)
    assert (found.boxes.tolist(), found.labels, found.identities.tolist()) == ([[4.5, 3, 11, 8]], ["car"], [1])
    assert again.joints().at(T)[JOINTS.index("handL")].tolist() == [7.5, 9, 1]


def test_a_file_of_version_1_opens(bar_file):
    labels = {
        "a": {"kind": "segment", "start": T, "end": T + 9, "name": "wave"},
        "b": {"kind": "box", "keys": {str(T): {"box": [1, 2, 3, 4], "leaves": True}}, "name": "car", "identity": 7},
        "c": {"kind": "bookmark", "t": T},
        "d": {"kind": "joints", "t": T, "corrected": {"head": None}, "found": {"head": [1, 2], "footL": [3, 4]}},
    }
    text = json.dumps({"version": 1, "recording": "bar.npz", "labels": labels, "edited": {"a": 5}})
    bar_file.with_name("bar.npz.labels.json").write_text(text, "utf-8-sig")
    read = labels_of(bar_file)
    assert len(read) == 4 and read.boxes(T).identities.tolist() == [7]
    assert read.joints().at(T)[:, 2].tolist() == [0] * 12 + [1]


def test_a_box_lasts_from_its_first_key_to_its_last_but_for_where_it_has_left(bar_file):
    labels = labels_of(bar_file)
    id = labels.add_box("car", T, (0, 0, 4, 4))
    labels.key_box(id, T + 100, (10, 0, 4, 4))
    labels.set_leaves(id, T + 40)

    def lefts():
        return [labels.boxes(T + t).boxes[:, 0].tolist() for t in (-1, 0, 20, 40, 41, 100, 101)]

    assert lefts() == [[], [0], [2], [4], [], [10], []]
    labels.change(id, held=True)
    assert lefts() == [[0], [0], [2], [4], [], [10], [10]]
    for t in (0, 40, 100):
        labels.remove_key(id, T + t)
    assert not len(labels)


@pytest.mark.parametrize(
    "chain",
    [
        ["flip:axis=x"],
        ["crop:left=8,top=2,width=20,height=12", "flip:axis=y"],
        ["rotate:degrees=90", "downsample:factor=2", "polarity:keep=on"],
    ],
)
def test_a_box_stays_around_its_events_through_filters(tmp_path, chain):
    x, y = (each.ravel() for each in np.meshgrid(np.arange(4, 14), np.arange(6, 10)))
    np.savez(tmp_path / "a.npz", t=np.arange(len(x)) * 1000, x=x, y=y, p=np.ones_like(x), width=40, height=30)
    labels_of(tmp_path / "a.npz").add_box("car", 5, (4, 6, 10, 4))
    recording = tc.open(tmp_path / "a.npz", flip_y=len(chain) == 3)
    for each in as_chain(chain):
        recording = tc.filter(recording, each.name, **each.values)
    events = recording.events()
    expected = [events.x.min(), events.y.min(), np.ptp(events.x) + 1, np.ptp(events.y) + 1]
    np.testing.assert_allclose(tc.Labels(recording).boxes(5).boxes, [expected], atol=1e-4)
    tc.Labels(recording).add_box("car", 6, expected)
    left = 8 if "crop" in chain[0] else 4
    np.testing.assert_allclose(labels_of(tmp_path / "a.npz").boxes(6).boxes, [[left, 6, 14 - left, 4]], atol=1e-3)


def test_a_box_that_a_crop_leaves_out_is_gone_and_a_mirror_exchanges_the_hands(bar_file):
    labels = labels_of(bar_file)
    labels.add_box("car", T, (0, 0, 5, 5))
    labels.correct_joint(T, "handL", (3, 4), pose=np.tile([10.0, 20, 0.5], (13, 1)))
    assert not len(tc.Labels(tc.filter(labels.recording, "crop", left=5, top=0, width=9, height=9)).boxes(T).boxes)
    mirrored = tc.Labels(tc.open(bar_file, flip_x=True))
    assert mirrored.joints().at(T)[[JOINTS.index("handR"), 0]].tolist() == [[36, 4, 1], [29, 20, 1]]
    mirrored.correct_joint(T, "footR", (39, 0))
    assert labels_of(bar_file).joints().at(T)[JOINTS.index("footL")].tolist() == [0, 0, 1]


def test_corrections_lie_among_a_files_true_joints(bar_file):
    rows = [f"{t},{name},{x},5" for t, x in ((T, 10), (T + 100, 20)) for name in JOINTS]
    bar_file.with_name("bar.joints.csv").write_text("\n".join(["t_us,joint,x,y", *rows]))
    labels = labels_of(bar_file)
    labels.correct_joint(T + 50, "head", (1, 2))
    labels.correct_joint(T, "head", None)
    track = labels.joints()
    assert track.t.tolist() == [T, T + 50, T + 100]
    np.testing.assert_equal(track.joints[:, :2, 0], [[np.nan, 10], [1, 15], [20, 20]])


def test_two_editors_keep_each_others_work_through_deletion_and_undo(bar_file):
    one, two = labels_of(bar_file), labels_of(bar_file)
    box, gone = one.add_box("car", T, (0, 0, 4, 4)), one.add_bookmark(T, "gone")
    other = two.add_box("car", T, (5, 5, 4, 4))
    assert two.all.tracks[other].identity == 2
    one.remove(gone)
    removal = one.last_edit
    two.add_segment("wave", T, T + 9)
    assert names(bar_file) == ["car", "car", "wave"]
    one.key_box(box, T + 10, (1, 1, 4, 4))
    keying = one.last_edit
    two.key_box(box, T + 20, (2, 2, 4, 4))
    two.change(box, name="bus")
    one.revert(keying)
    undoing = one.last_edit
    one.revert(removal)
    assert two.refresh() and not two.refresh()
    assert names(bar_file) == ["bus", "car", "gone", "wave"] and two.all.tracks[box].times == [T, T + 20]
    one.revert(undoing)
    assert one.all.tracks[box].times == [T, T + 10, T + 20]


def test_undoing_an_addition_spares_what_another_made_of_it(bar_file):
    one, two = labels_of(bar_file), labels_of(bar_file)
    id = one.add_segment("wave", T, T + 9)
    two.change(id, end=T + 50)
    one.revert(one.last_edit)
    assert one.segments == [Segment(T, T + 50, "wave")]
    two.remove(id)
    with pytest.raises(ParameterError, match="has been removed"):
        one.change(id, name="clap")
    assert not len(one)


def test_edits_at_the_same_moment_are_all_kept(bar_file):
    editors = [labels_of(bar_file) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda labels: [labels.add_box("car", T, (0, 0, 2, 2)) for _ in range(6)], editors))
    assert sorted(labels_of(bar_file).boxes(T).identities) == list(range(1, 19))


def test_a_crash_while_saving_leaves_what_was_saved_before(bar_file):
    labels_of(bar_file).add_bookmark(T, "before")
    code = "import os, sys, tore_core as tc; os.fsync = lambda _: os._exit(9)\n"
    code += "tc.Labels(tc.open(sys.argv[1])).add_bookmark(1)"
    assert subprocess.run([sys.executable, "-c", code, bar_file], check=False).returncode == 9
    labels_of(bar_file).add_bookmark(T + 1, "then")
    assert names(bar_file) == ["before", "then"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b"", "cannot be read"),
        (b'{"version": 1, "labels": {"a": {"kind": "seg', "cannot be read"),
        (b'{"version": 1, "labels": {"a": {"kind": "segment", "start": 5, "end": 2}}}', "must end after"),
        (b'{"version": 1, "comment": "mine"}', "unknown field"),
        (b'{"version": 2, "labels": []}', "later release"),
        (b"\xff\xfe", "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_overwritten(bar_file, text, words):
    labels = labels_of(bar_file)
    labels.path.write_bytes(text)
    for attempt in (lambda: labels.add_bookmark(T), lambda: labels_of(bar_file)):
        with pytest.raises(ReadError, match=words):
            attempt()
    assert labels.path.read_bytes() == text and not places.own_folder().exists()


def test_bad_labels_are_refused_in_a_sentence(bar_file):
    labels = labels_of(bar_file)
    id = labels.add_segment("wave", T, T + 9)
    for attempt in (
        lambda: labels.add_segment("a", T, T),
        lambda: labels.add_segment("a", 0, 1_000),
        lambda: labels.add_box("a", T, (0, 0, -1, 5)),
        lambda: labels.add_box("a", T, (0, np.nan, 1, 5)),
        lambda: labels.add_box("a", 0.5, (0, 0, 1, 5)),
        lambda: labels.key_box(id, T, (0, 0, 1, 5)),
        lambda: labels.change(id, end=T - 1),
        lambda: labels.change(id, colour="red"),
        lambda: labels.correct_joint(T, "tail", (0, 0)),
    ):
        with pytest.raises(ParameterError):
            attempt()
    assert labels_of(bar_file).all.items == {id: Segment(T, T + 9, "wave")}


def test_a_folder_that_cannot_be_written_sends_labels_to_the_users_own(bar_file, monkeypatch):
    labels = labels_of(bar_file)
    first = labels.add_bookmark(T, "first")
    beside, update = labels.path.read_bytes(), storage._update

    def refuse(where, path, edit):
        if path.parent == bar_file.parent:
            raise WriteError("Read-only.")
        return update(where, path, edit)

    monkeypatch.setattr(storage, "_update", refuse)
    labels.add_bookmark(T, "second")
    labels.remove(first)
    assert places.own_folder() in labels.path.parents and names(bar_file) == ["second"]
    assert bar_file.with_name("bar.npz.labels.json").read_bytes() == beside


def test_a_chosen_folder_tells_copies_apart_and_follows_a_move(tmp_path):
    for name in ("a", "b", "chosen"):
        (tmp_path / name).mkdir()
    first = write_bar(tmp_path / "a" / "bar.npz")
    second = shutil.copy(first, tmp_path / "b")
    labels_of(first).add_bookmark(T, "beside")
    places.choose_folder(tmp_path / "chosen")
    labels_of(first).add_bookmark(T, "one")
    labels_of(second).add_bookmark(T, "two")
    assert (names(first), names(second), len(list((tmp_path / "b").iterdir()))) == (["beside", "one"], ["two"], 1)
    (tmp_path / "b").rename(tmp_path / "c")
    assert names(tmp_path / "c" / "bar.npz") == ["two"]
    labels_of(tmp_path / "c" / "bar.npz").add_bookmark(T, "moved")
    places.choose_folder(None)
    labels_of(first).add_bookmark(T, "back")
    assert names(first) == ["back", "beside", "one"]
    assert names(tmp_path / "c" / "bar.npz") == ["moved", "two"]


@pytest.mark.parametrize("in_folder", [False, True])
def test_a_renamed_recording_keeps_its_labels_and_its_duplicate_gets_none(tmp_path, in_folder):
    first = write_bar(tmp_path / "a.npz")
    twin = shutil.copy2(first, tmp_path / "twin.npz")
    (tmp_path / "kept").mkdir()
    places.choose_folder(tmp_path / "kept" if in_folder else None)
    labels_of(first).add_bookmark(T, "one")
    second = first.rename(tmp_path / "b.npz")
    assert (names(second), names(twin)) == (["one"], [])
    assert list(storage.saved_among([second, twin], places.read_folders())) == [second]
    labels = labels_of(second)
    labels.remove(*labels.all.items), labels.add_bookmark(T, "two")
    assert names(second.rename(tmp_path / "c.npz")) == ["two"]


def test_a_folder_that_was_moved_away_is_not_made_again(tmp_path):
    (tmp_path / "here").mkdir()
    labels = labels_of(write_bar(tmp_path / "here" / "bar.npz"))
    (tmp_path / "here").rename(tmp_path / "there")
    labels.add_bookmark(T, "kept")
    assert not (tmp_path / "here").exists() and places.own_folder() in labels.path.parents
    assert names(tmp_path / "there" / "bar.npz") == ["kept"]


def test_arrays_are_known_again_by_their_events():
    def made(last):
        return tc.Labels(tc.from_arrays(t=[0, last], x=[1, 2], y=[1, 2], p=[0, 1], width=4, height=4))

    made(10).add_bookmark(5)
    assert (len(made(10)), len(made(11))) == (1, 0)
