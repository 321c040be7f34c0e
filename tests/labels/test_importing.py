"""The table of every label is read back."""

import numpy as np
import pytest

import tore_core as tc
from tests.bar import ORIGIN
from tests.labels.test_exporting import bar_at, tore
from tore_core.errors import ReadError

HEADER = "recording,kind,name,identity,t_us,end_us,x,y,width,height\n"
T = ORIGIN + 100_000


@pytest.mark.parametrize("axis", [None, "x"])
def test_every_kind_comes_back_once(tmp_path, axis):
    def seen(labels):
        return tc.Labels(tc.filter(labels.recording, "flip", axis=axis)) if axis else labels

    first, second = bar_at(tmp_path / "one" / "bar.npz"), bar_at(tmp_path / "two" / "renamed.npz")
    first.add_bookmark(T, "=flash, bright")
    first.add_segment("wave", T, T + 50_000)
    first.correct_joint(T, "handL", (3.5, 4))
    hand = first.add_box("hand", T, (10, 5, 4, 15))
    first.key_box(hand, T + 40_000, (30, 5, 4, 15))
    first.set_leaves(hand, T)
    first.add_box("", T + 20_000, (1, 2, 3, 4))
    tc.export_labels(seen(tc.Labels(first.recording)), tmp_path / "labels.csv", "csv")
    for labels in (second, second, first):
        seen(labels).import_csv(tmp_path / "labels.csv")
        labels.refresh()
        assert len(labels) == 5 and {each.name for each in labels.bookmarks} == {"=flash, bright"}
    assert second.segments == first.segments and list(second.all.tracks.values()) == list(first.all.tracks.values())
    np.testing.assert_array_equal(second.joints().joints, first.joints().joints)


def test_a_data_sets_table_gives_each_recording_its_own(tmp_path):
    for split in ("train", "test"):
        bar_at(tmp_path / "set" / split / "bar.npz").add_segment(split, T, T + 10)
    assert not tore("labels", tmp_path / "set", "-o", tmp_path / "all.csv")
    (copy := bar_at(tmp_path / "copy" / "test" / "bar.npz")).import_csv(tmp_path / "all.csv")
    assert [each.name for each in copy.segments] == ["test"]
    with pytest.raises(ReadError, match=r"2 recordings, but not other\.npz"):
        bar_at(tmp_path / "other.npz").import_csv(tmp_path / "all.csv")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (f"a,bookmark,,,{T}\na,segment,wave,,{T},{T}", "Line 3"),
        (f"a,box,car,1,{T},,1,2,,4", "Line 2"),
        (f"a,box,car,-1,{T},,1,2,3,4", "Line 2"),
        (f"a,joint,tail,,{T},,1,2", "Line 2"),
        (f"a,circle,,,{T}", "Line 2"),
        ("a,bookmark,,,5", "no label from"),
        ("", "no label from"),
    ],
)
def test_a_bad_table_gets_a_sentence_and_adds_nothing(tmp_path, rows, words):
    (tmp_path / "bad.csv").write_text(HEADER + rows)
    with pytest.raises(ReadError, match=words):
        (labels := bar_at(tmp_path / "bar.npz")).import_csv(tmp_path / "bad.csv")
    assert not len(tc.Labels(labels.recording))
