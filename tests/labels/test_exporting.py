"""Labels reach other tools, training and `tore convert`."""

import csv
import json
import shutil

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import tore_core as tc
from tests.bar import ORIGIN, write_bar
from tore_core.datasets.class_sets import find_samples, unpacked
from tore_core.datasets.pose_sets import labelled_recordings
from tore_core.errors import ParameterError, WriteError
from tore_core.inference.joint_files import read_joints
from tore_studio.cli.main import main

T = ORIGIN + 102_500  # the bar has just reached column 10


def tore(*words):
    return main(list(map(str, words)))


def bar_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return tc.Labels(tc.open(write_bar(path)))


@pytest.fixture
def labels(tmp_path):
    labels = bar_at(tmp_path / "set" / "train" / "bar.npz")
    labels.key_box(labels.add_box("bar", T, (10, 5, 1, 15)), T + 200_000, (30, 5, 1, 15))
    labels.add_box("=edge", T, (36, -2, 8, 6))
    return labels


def test_coco_is_read_by_its_own_tools_and_the_box_lies_on_its_events(labels, tmp_path):
    options = "--filter", "flip:axis=x", "-r", "event_count", "-p", "window=3ms"
    assert not tore("labels", tmp_path / "set", "-o", tmp_path / "out", "--to", "coco", *options)
    truth = COCO(tmp_path / "out" / "annotations.json")
    assert [each["name"] for each in truth.loadCats(truth.getCatIds())] == ["=edge", "bar"]
    found = [(1, 2, [29, 5, 1, 15]), (1, 1, [0, 0, 4, 4]), (2, 2, [9, 5, 1, 15])]
    results = [{"image_id": image, "category_id": kind, "bbox": box, "score": 1} for image, kind, box in found]
    scoring = COCOeval(truth, truth.loadRes(results), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1) and len(truth.anns) == 3
    for image, column in zip(truth.loadImgs([1, 2]), (29, 9), strict=True):
        red = np.array(Image.open(tmp_path / "out" / "images" / image["file_name"]))[:22, :, 0]
        assert np.argwhere(red).tolist() == [[row, column] for row in range(5, 20)]


def test_yolo_numbers_its_classes_over_the_whole_set(labels, tmp_path):
    bar_at(tmp_path / "set" / "val" / "bar.npz").add_box("ant", T, (0, 0, 20, 15))
    bar_at(tmp_path / "set" / "val" / "unlabelled.npz")
    out = tmp_path / "out"
    assert not tore("labels", tmp_path / "set", "-o", out, "--to", "yolo", "--classes", "bar")
    described = yaml.safe_load((out / "data.yaml").read_text())
    assert described == {"train": "images/train", "val": "images/val", "names": {0: "bar", 1: "=edge", 2: "ant"}}
    assert (out / "labels/val/bar_000000.txt").read_text() == "2 0.250000 0.250000 0.500000 0.500000\n"
    rows = np.loadtxt(out / "labels/train/bar_000000.txt") * [1, 40, 30, 40, 30]
    np.testing.assert_allclose(sorted(rows.tolist()), [[0, 10.5, 12.5, 1, 15], [1, 38, 2, 4, 4]], atol=1e-4)
    images, texts = (
        {each.relative_to(out / kind).with_suffix("") for each in (out / kind).rglob("*.*")}
        for kind in ("images", "labels")
    )
    assert images == texts and len(images) == 3


def test_bbox_lies_beside_tensors_of_the_same_times_and_reads_back(labels, tmp_path):
    notes = tc.export_labels(labels.recording, out := tmp_path / "out", "bbox", every=102_500, k=2)
    boxes, tensors = np.load(out / "bar_bbox.npy"), np.load(out / "bar.npz")
    assert boxes.dtype.names == ("t", "x", "y", "w", "h", "class_id", "track_id", "class_confidence")
    assert boxes.dtype.itemsize == 40 and json.loads((out / "label_map_dictionary.json").read_text())["1"] == "bar"
    assert boxes[boxes["class_id"] == 1].tolist() == [
        (T, 10, 5, 1, 15, 1, 1, 1),
        (T + 102_500, 20.25, 5, 1, 15, 1, 1, 1),
    ]
    assert tensors["t"].tolist() == [T + step * 102_500 for step in range(4)] and notes[0].endswith("there: 2.")
    np.testing.assert_equal(tensors["data"][0], tc.Tore(labels.recording, k=2).at(T))
    again = tc.Labels(tc.open(write_bar(tmp_path / "other.npz")), file=out / "bar_bbox.npy")
    assert sorted(again.boxes(T).labels) == ["=edge", "bar"]


@pytest.mark.parametrize(("name", "shape"), [("frames", (30, 40)), ("voxel_grid", (30, 40, 3)), ("tore", (30, 40, 3))])
def test_images_of_other_kinds(labels, tmp_path, name, shape):
    tc.export_labels(labels, tmp_path / "out", "yolo", representation=name, at=[T])
    image = np.array(Image.open(tmp_path / "out/images/bar_000000.png"))
    assert image.shape == shape
    assert (image == 120).all() if name == "frames" else image[10, 10].sum() > image[10, 20].sum()


def test_csv_has_every_kind_and_no_formula(labels, tmp_path, capsys):
    labels.add_segment("a, b", T, T + 10)
    labels.add_bookmark(T, "+1")
    labels.correct_joint(T, "head", (1.5, 2))
    tc.export_labels(labels, tmp_path / "all.csv", end=T + 5)
    rows = [",".join(row[1:]).rstrip(",") for row in csv.reader((tmp_path / "all.csv").read_text().splitlines())]
    assert sorted(rows[1:]) == [
        f"bookmark,'+1,,{T}",
        f"box,'=edge,2,{T},,36,-2,8,6",
        f"box,bar,1,{T},,10,5,1,15",
        f"joint,head,,{T},,1.5,2",
        f"segment,a, b,,{T},{T + 5}",
    ]
    tc.export_labels(labels, tmp_path / "a.joints.csv")
    assert read_joints(tmp_path / "a.joints.csv").at(T)[0].tolist() == [1.5, 2, 1]
    assert not tore("labels", labels.recording.source.path)
    assert "bar: 1 segment, 2 boxes, 1 bookmark, 1 pose\n  bookmark  0.102 500 s  +1\n" in capsys.readouterr().out


def test_an_export_replaces_only_an_earlier_one_and_leaves_nothing_when_it_fails(labels, tmp_path):
    tc.export_labels(labels, out := tmp_path / "out", "yolo")
    with pytest.raises(WriteError, match="earlier export"):
        tc.export_labels(labels, out, "yolo")
    tc.export_labels(labels, out, "coco", at=[T], force=True)
    assert sorted(each.name for each in out.rglob("[!.]*.*")) == ["annotations.json", "bar.csv", "bar_000000.png"]
    with pytest.raises(WriteError, match="other files"):
        tc.export_labels(labels, tmp_path / "set", "coco", force=True)
    for options in ({"at": [ORIGIN]}, {"representation": "hats"}, {"every": 5, "frames": True}):
        with pytest.raises(ParameterError):
            tc.export_labels(labels, tmp_path / "none", "coco", **options)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out", "set"]


def samples_of(data, notes=None):
    with unpacked(data) as folder:
        found = find_samples(folder, [] if notes is None else notes)
    return sorted((each.path.stem, each.label, each.split, each.span) for each in found)


def test_training_takes_segments_and_not_the_folders_that_they_lie_in(tmp_path):
    first = bar_at(tmp_path / "set/test/monday/a.npz")
    first.add_segment("wave", T, T + 50), first.add_segment("", T, T + 9)
    bar_at(tmp_path / "set/train/tuesday/b.npz").add_segment("clap", T, T + 60)
    bar_at(tmp_path / "set/train/tuesday/c.npz")
    expected, notes = [("a", "wave", "test", (T, T + 50)), ("b", "clap", "train", (T, T + 60))], []
    assert samples_of(tmp_path / "set", notes) == expected and [note[-2] for note in notes] == ["1", "1"]
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    assert samples_of(tmp_path / "set.zip") == expected
    assert samples_of(first.recording.source.path) == [("a", "wave", "", (T, T + 50))]


def test_a_segment_corrects_a_folders_class_or_a_tables_row(tmp_path):
    bar_at(tmp_path / "folders/cat/a.npz").add_segment("dog", T, T + 5)
    bar_at(tmp_path / "folders/cat/b.npz"), bar_at(tmp_path / "folders/dog/c.npz")
    assert [each[:2] for each in samples_of(tmp_path / "folders")] == [("a", "dog"), ("b", "cat"), ("c", "dog")]
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/a.csv").write_text("class,startTime_ev,endTime_ev\n1,0,100\n2,100,200\n3,200,300\n")
    labels = bar_at(tmp_path / "tables/a.npz")
    _, second, third = labels.all.segments
    labels.change(second, name="7"), labels.remove(third)
    assert [each[1] for each in samples_of(tmp_path / "tables")] == ["1", "7"]


def test_what_is_left_out_is_not_learnt_from(tmp_path, labels):
    bar_at(tmp_path / "folders/cat/a.npz").add_segment("Left out", T, T + 5)
    bar_at(tmp_path / "folders/cat/b.npz"), bar_at(tmp_path / "folders/dog/c.npz")
    notes = []
    assert [each[:2] for each in samples_of(tmp_path / "folders", notes)] == [("b", "cat"), ("c", "dog")]
    assert notes[-1] == "Samples that you have left out: 1."
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/a.csv").write_text("class,startTime_ev,endTime_ev\n1,0,100\n2,200,300\n3,400,500\n")
    cut = bar_at(tmp_path / "tables/a.npz")
    cut.add_segment("left out", *cut.segments[1].span)
    for data in tmp_path / "tables", tmp_path / "tables/a.npz":
        assert [each[1] for each in samples_of(data)] == ["1", "3"]
    assert [each.left_out for each in tc.Catalogue(tmp_path / "tables")] == [False, True, False]
    labels.add_segment("left out", T + 100_000, T + 300_000)
    tc.export_labels(labels, tmp_path / "out", "bbox", beside="nothing")
    assert np.load(tmp_path / "out/bar_bbox.npy")["t"].tolist() == [T, T]


@pytest.mark.parametrize("with_top_folder", [True, False])
def test_a_folder_with_a_zip_for_each_split_is_learnt_from(tmp_path, with_top_folder):
    for split, names in {"Train": ("cat/a", "dog/b", "dog/c"), "Test": ("cat/d",)}.items():
        for name in names:
            bar_at(tmp_path / f"loose/{split}/{name}.npz")
        where = (tmp_path / "loose", split) if with_top_folder else (tmp_path / "loose" / split,)
        shutil.make_archive(tmp_path / "set" / split, "zip", *where)
    tc.Labels(tc.open(tmp_path / f"set/Train.zip/{'Train/' * with_top_folder}dog/c.npz")).add_segment(
        "left out", T, T + 5
    )
    expected = [("a", "cat", "train"), ("b", "dog", "train"), ("d", "cat", "test")]
    assert [each[:3] for each in samples_of(tmp_path / "set")] == expected


def test_pose_training_takes_corrections(tmp_path):
    bar_at(tmp_path / "a.npz").correct_joint(T, "head", (3, 4))
    ((_, track),) = labelled_recordings(tmp_path, [], flip_x=True)
    assert track.t.tolist() == [T] and track.joints[0, 0].tolist() == [36, 4, 1]


def test_convert_cuts_a_file_for_each_segment(labels, tmp_path, capsys):
    words = "convert", tmp_path / "set", "--segments", "-o", tmp_path / "cut", "--to", "h5"
    assert tore(*words) == 1 and "segments" in capsys.readouterr().err
    labels.add_segment("wave", T, T + 20_000), labels.add_segment("../up", T + 50_000, T + 60_000)
    assert not tore(*words)
    files = sorted(each.relative_to(tmp_path / "cut").as_posix() for each in (tmp_path / "cut").rglob("*.h5"))
    assert files == ["train/_._up/train-bar_002.h5", "train/wave/train-bar_001.h5"]
    np.testing.assert_equal(
        tc.read_events(tmp_path / "cut" / files[1]).columns, labels.recording.events(T, T + 20_000).columns
    )
    assert tore(*words) == 1 and "already exists" in capsys.readouterr().err


def test_a_zip_is_exported_and_cut_and_a_bad_file_in_it_is_left_out(labels, tmp_path, capsys):
    labels.add_segment("wave", T, T + 20_000)
    (tmp_path / "set" / "train" / "bad.npz").write_text("?")
    archive = shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    assert not tore("labels", archive, "-o", tmp_path / "out", "--to", "bbox", "--beside", "nothing")
    assert len(np.load(tmp_path / "out/train/bar_bbox.npy")) == 3 and "Left out: bad.npz" in capsys.readouterr().err
    assert not tore("convert", archive, "--segments", "-o", tmp_path / "cut")
    assert len(tc.open(tmp_path / "cut/train/wave/train-bar_001.npz")) == len(labels.recording.events(T, T + 20_000))
