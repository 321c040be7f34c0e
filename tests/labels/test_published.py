"""The labels that data sets come with, on files laid out as their publishers describe."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tore_core.datasets.catalogue.listing import list_entries
from tore_core.datasets.class_sets import find_samples, unpacked
from tore_core.errors import ReadError
from tore_core.formats.writing import write
from tore_core.labels.items import Segment

GEN1 = [("ts", "<u8"), *((name, "<f4") for name in "xywh"), ("class_id", "u1"), ("confidence", "<f4")]
GEN1 += [("track_id", "<u4")]
MEGAPIXEL = [("t", "<i8"), *((name, "<f4") for name in "xywh"), ("class_id", "<u4"), ("class_confidence", "<f4")]
MEGAPIXEL += [("track_id", "<u4")]
DSEC = [("t", "<u8"), *((name, "<f8") for name in "xywh"), ("class_id", "u1"), ("class_confidence", "<f8")]
DSEC += [("track_id", "<u8")]
ROWS = [(100, -2, 5, 10, 20, 1, 0.5, 7), (100, 50, 5, 8, 8, 0, 1, 9), (200, 8, 5, 10, 20, 1, 1, 7)]
VOC = """<annotation><size><width>{}</width><height>{}</height></size><object><name>person</name>
<part><name>head</name><bndbox><xmin>0</xmin><ymin>0</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
<bndbox><xmin>10</xmin><ymin>20.0</ymin><xmax>30</xmax><ymax>60</ymax></bndbox></object></annotation>"""


def recording(path, size=(100, 80)):
    path.parent.mkdir(parents=True, exist_ok=True)
    t = np.arange(0, 1000, 10)
    events = tc.from_arrays(t=t, x=t // 100, y=t // 100, p=t % 20 // 10, width=size[0], height=size[1])
    write(events, path)
    return path


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, "utf-8-sig") if isinstance(content, str) else np.save(path, content)
    return path


@pytest.mark.parametrize(
    ("events", "boxes", "dtype", "size", "names"),
    [
        ("a_td.npz", "a_bbox.npy", GEN1, (304, 240), ["pedestrian", "car"]),
        ("a_td.npz", "a_bbox.npy", MEGAPIXEL, (1280, 720), ["two wheeler", "pedestrian"]),
        ("a.npz", "a_bbox.npy", MEGAPIXEL, (100, 80), ["1", "0"]),
        ("z/events/left/events.h5", "z/object_detections/left/tracks.npy", DSEC, (640, 480), ["rider", "pedestrian"]),
    ],
)
def test_boxes_over_time(tmp_path, events, boxes, dtype, size, names):
    put(tmp_path / boxes, np.array(ROWS, dtype))
    labels = tc.Labels(tc.open(recording(tmp_path / events, size)))
    found = labels.boxes(100)
    order = found.identities.argsort()
    assert found.boxes[order].tolist() == [[-2, 5, 10, 20], [50, 5, 8, 8]] and labels.times.tolist() == [100, 200]
    assert [found.labels[index] for index in order] == names and found.scores[order].tolist() == [0.5, 1]
    assert labels.classes[:2] == names[::-1] and not labels.notes
    assert labels.boxes(150).boxes.tolist() == [[3, 5, 10, 20]]


def test_boxes_are_joined_only_where_they_are_one_object_in_view(tmp_path):
    rows = [(t, t / 10, 0, 5, 5, 0, 1, 1) for t in (100, 200, 400, 500, 900)] + [(300, 0, 0, 0, 5, 0, 1, 2)]
    rows += [(t, 0, y, 5, 5, 1, 1, 0) for t in (100, 200) for y in (10, 20)]  # no identities at all
    put(tmp_path / "a_bbox.npy", np.array(rows[::-1], GEN1))
    put(tmp_path / "label_map_dictionary.json", '{"0": "hand", "1": "pen"}')
    labels = tc.Labels(tc.open(recording(tmp_path / "a.npz")))
    seen = [sorted(labels.boxes(t).labels) for t in (100, 150, 300, 450, 700)]
    assert seen == [["hand", "pen", "pen"], ["hand"], [], ["hand"], []]
    assert labels.notes == ["Boxes with no area, left out: 1."]


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("numpy/train/a.xml", VOC.format(100, 80), "person"),
        ("xml/train/a.xml", VOC.format(0, 0), "person"),
        ("yolo/train/a.txt", "1 0.2 0.5 0.2 0.5\r\n\r\n", "dog"),
        ("numpy/labels/a.txt", "1 2.000000000000000e-01 .5 0.2 0.5 0.93", "1"),
        ("numpy/train/a.XML", "\n<?xml version='1.0'?>" + VOC.format(100, 80), "person"),
        ("yolo/train/a.txt", "Monday's boxes\nclass,x,y,w,h\n,,,,\n1,0.2,0.5,0.2,0.5\n", "dog"),
        ("yolo/train/a.txt", "1, 0.2, 0.5, 0.2, 0.5", "dog"),
        ("yolo/train/a.txt", "1;0,2;0,5;0,2;0,5;\n", "dog"),
        ("yolo/train/a.txt", "1\t0,2\t0,5\t2E-01\t0,5\n", "dog"),
        ("yolo/train/a.txt", "1.000e+00 2.000e-01 5.000e-01 2.000e-01 5.000e-01\n", "dog"),
        ("yolo/train/a.txt", "1 0.1 0.25 0.3 0.5 0.2 0.75\n", "dog"),
    ],
)
def test_a_samples_boxes_hold_throughout(tmp_path, file, text, name):
    put(tmp_path / file, text)
    put(tmp_path / "yolo" / "data.yaml", "names:\n  0: cat\n  1: dog\n")
    labels = tc.Labels(tc.open(recording(tmp_path / "numpy" / "train" / "a.npz")))
    for t in (0, 500, 991):
        assert (labels.boxes(t).boxes.tolist(), labels.boxes(t).labels) == ([[10, 20, 20, 40]], [name])


def test_yolo_in_pixels_is_named_and_not_passed_over(tmp_path):
    put(tmp_path / "a.txt", "0 20 30 10.5 12\n1 5 5 8 8\n")
    labels = tc.Labels(tc.open(recording(tmp_path / "a.npz")))
    assert not len(labels) and "a.txt is in pixels" in labels.notes[0]


def test_voc_is_scaled_from_its_own_size_and_other_text_is_not_yolo(tmp_path):
    put(tmp_path / "a.txt", "0.003811 96 133 0\n")
    events = tc.open(recording(tmp_path / "a.npz"))
    assert not len(tc.Labels(events))
    found = tc.Labels(events, file=put(tmp_path / "elsewhere.xml", VOC.format(200, 160))).boxes(5)
    assert found.boxes.tolist() == [[5, 10, 10, 20]]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("frame0000010", [[58, 40, 80, 210]]), ("frame0013230", [[76, 36, 44, 126], [212, 24, 56, 156]])],
)
def test_pedros_two_forms_agree(shared, tmp_path, name, expected):
    for suffix in (".npy", ".xml", ".txt"):
        shutil.copy(shared / "test" / "boxes" / f"{name}{suffix}", tmp_path)
    events = tc.open(tmp_path / f"{name}.npy")
    for file in (None, tmp_path / f"{name}.txt"):
        assert tc.Labels(events, file=file).boxes(events.end).boxes.tolist() == expected


@pytest.mark.parametrize(
    "files",
    [
        {
            "set/user01_labels.csv": "class,startTime_usec,endTime_usec\n1,100,191\n2,500,9000\n2,5000,9000\n",
            "set/gesture_mapping.csv": "action,label\nwave,1\n",
        },
        {
            "tags_updated_19_08_2020/user01.csv": "class;startTime_ev;endTime_ev\n1;10;20\n2;50;500\n2;200;300\n",
            "SL-Animals-DVS_gestures_definitions.csv": "class,name\n1,wave\n",
        },
    ],
)
def test_gesture_tables(tmp_path, files):
    for name, text in files.items():
        put(tmp_path / name, text)
    labels = tc.Labels(tc.open(recording(tmp_path / "set" / "user01.npz")))
    assert labels.segments == [Segment(100, 191, "wave"), Segment(500, 991, "2")]
    assert "outside the recording: 1" in labels.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a_labels.csv", "class\tstartTime_usec\tendTime_usec\r\n1\t100\t1500\r\n", "utf-16"),
        ("a_Labels.CSV", "Day 1,,\n,,\nCLASS,STARTTIME_USEC,ENDTIME_USEC\n1.0,100.0,1500.0\n", "utf-8"),
        ("a_labels.csv", 'class,startTime_usec,endTime_usec\n1,100,"1,500"\n', "utf-8-sig"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    (tmp_path / "gesture_mapping.csv").write_text("action,label\nwave,1\n", encoding)
    assert tc.Labels(tc.open(recording(tmp_path / "a.npz"))).segments == [Segment(100, 991, "wave")]
    assert [(each.label, each.span) for each in find_samples(tmp_path, [])] == [("wave", (100, 1500))]
    assert [(each.name, each.label) for each in list_entries(tmp_path, [])] == [("a.npz", "wave")]


def test_a_table_with_no_header_is_named(tmp_path):
    put(tmp_path / "a_labels.csv", "1,100,200\n2,300,400\n")
    assert "a_labels.csv has no header" in tc.Labels(tc.open(recording(tmp_path / "a.npz"))).notes[0]


def test_a_data_sets_labels_are_corrected_in_the_users_file_alone(tmp_path):
    theirs = put(tmp_path / "a_bbox.npy", np.array(ROWS, GEN1))
    before, labels = theirs.read_bytes(), tc.Labels(events := tc.open(recording(tmp_path / "a.npz")))
    short, long = labels.all.tracks
    labels.key_box(long, 100, (1, 1, 5, 5))
    labels.remove(short)
    assert tc.Labels(events).boxes(100).boxes.tolist() == [[1, 1, 5, 5]] and theirs.read_bytes() == before
    labels.revert(labels.last_edit)
    assert len(tc.Labels(events).boxes(100).boxes) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a_bbox.npy", np.zeros((3, 4))),
        ("a_bbox.npy", "not an array"),
        ("a_bbox.npy", np.array([{"t": 1}])),
        ("a.xml", "<annotation><object>"),
        ("a.txt", "0 0.5 0.5 0.1 0.1\n0 5 5\n"),
        ("a.csv", "class,startTime_usec,endTime_usec\n1,soon,9\n"),
    ],
)
def test_a_damaged_file_is_named_and_does_not_stop_labelling(tmp_path, name, content):
    file, events = put(tmp_path / name, content), tc.open(recording(tmp_path / "a.npz"))
    labels = tc.Labels(events)
    assert name in labels.notes[0] and labels.add_bookmark(5)
    with pytest.raises(ReadError, match=name):
        tc.Labels(events, file=file)


def test_samples_in_a_zip_show_their_labels_and_keep_the_users_apart(tmp_path):
    first = recording(tmp_path / "set" / "numpy" / "train" / "a.npz")
    (tmp_path / "set" / "numpy" / "val").mkdir()
    shutil.copy(first, tmp_path / "set" / "numpy" / "val")
    put(tmp_path / "set" / "yolo" / "train" / "a.txt", "0 0.2 0.5 0.2 0.5")
    put(tmp_path / "set" / "yolo" / "classes.txt", "cat")
    tc.Labels(tc.open(first)).add_bookmark(5, "packed")
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set"))
    shutil.rmtree(tmp_path / "set")
    assert [each.name for each in list_entries(archive, [])] == ["numpy/train/a.npz", "numpy/val/a.npz"]

    def names(root, split):
        return sorted(each.name for each in tc.Labels(tc.open(root / "numpy" / split / "a.npz")).all.items.values())

    tc.Labels(tc.open(archive / "numpy/train/a.npz")).add_segment("walk", 0, 500)
    assert (names(archive, "train"), names(archive, "val")) == (["cat", "packed", "walk"], [])
    assert list(tmp_path.iterdir()) == [archive]
    with unpacked(archive) as folder:
        assert [(each.path.parent.name, each.label) for each in find_samples(folder, [])] == [("train", "walk")]
    shutil.unpack_archive(archive, tmp_path / "again")
    assert names(tmp_path / "again", "train") == ["cat", "packed", "walk"]
