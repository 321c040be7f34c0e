"""A data set's list of samples, its problems, a model's answers and its export, from Python and the commands."""

import csv
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from scripts.screenshots import simulated_digit
from tests.datasets.sets import FAULTS, contents, digit, digits, gestures, put, zipped
from tests.datasets.test_data_sets import table
from tests.formats.samples import nmnist
from tore_core.datasets.catalogue.glimpses import film, glimpse
from tore_core.datasets.catalogue.listing import is_data_set
from tore_core.datasets.catalogue.predictions import Predictions
from tore_core.datasets.catalogue.problems import FINDINGS
from tore_core.datasets.catalogue.query import Query
from tore_core.datasets.class_sets import find_samples, score_classifier, unpacked
from tore_core.export.data_sets import DataSetExport
from tore_core.pipeline.specs import FilterSpec
from tore_studio.cli.main import main

SET = Path("set")
TEXT = "".join(f"{n / 1000:.6f} {n % 30} {n % 20} {n % 2}\n" for n in range(200))
either = pytest.mark.parametrize("packed", [Path, zipped], ids=["folder", "zip"])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def faults(samples):
    return {each.name: kinds[0] for each in samples if (kinds := [k for k in each.problems if k not in FINDINGS])}


def pieces(folder, follow):
    for number in range(20):
        t = np.arange(100) * 10 + number * 1000 * follow
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"{number}.npz", t=t, x=t % 31, y=(t + number) % 23, p=t // 10 % 2)
    return folder


def cars(folder):
    for name, is_car in ("train/s0", 1), ("train/s1", 0), ("test/s0", 0):
        put(folder / name / "events.txt", TEXT)
        put(folder / name / "is_car.txt", f"{is_car}\n")
    return folder


@either
def test_each_fault_is_found_and_nothing_else(packed, tmp_path, monkeypatch):
    path = packed(digits(SET))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    before, samples = contents(SET), tc.Catalogue(path)
    assert (len(samples), samples.classes, samples.splits) == (25, ("0", "1", "10"), ("test", "train"))
    assert samples.facts == [None] * 25
    assert faults(samples) == FAULTS
    found = {each.name: each for each in samples}
    assert [name for name in found if name.startswith("Train/0/")][:4] == [f"Train/0/{n}.bin" for n in (1, 4, 7, 10)]
    one, alone = found["Test/10/15.bin"], tc.open(SET / "Test/10/15.bin")
    assert (one.label, one.split, one.events, one.width, one.duration) == (
        "10",
        "test",
        615,
        34,
        alone.end - alone.start,
    )
    assert found["Train/1/large.bin"].problems["size"] == "Its sensor is 128×128, and most are 34×34."
    assert "Train/0/1.bin" in found["Test/0/leaked.bin"].problems["duplicate"]
    assert contents(SET) == before and not list((tmp_path / "temporary").iterdir())


@either
@pytest.mark.parametrize("layout", [lambda folder: digits(folder, False), gestures, cars])
def test_it_has_the_samples_that_training_has(layout, packed):
    root = layout(SET).resolve()
    trained = {
        (each.path.relative_to(root).as_posix(), each.label, each.split, each.span) for each in find_samples(root, [])
    }
    samples = tc.Catalogue(packed(SET))
    assert {(each.name, each.label, each.split, each.span) for each in samples.entries} == trained
    assert all(each.events for each in samples)


def test_a_table_cuts_samples_and_a_bad_one_costs_only_its_own():
    put(gestures(SET) / "user02_led_labels.csv", "class,startTime_usec,endTime_usec\n1,soon,later\n")
    samples = tc.Catalogue(SET)
    assert [(each.label, each.events) for each in samples] == [("clap", 800), ("wave", 1000), ("", 3000)]
    assert "user02_led_labels.csv" in samples.notes[0]
    assert [each.events for each in tc.Catalogue(SET, segments=False)] == [3000, 3000]


@either
def test_one_recording_is_no_data_set_but_is_one_sample(packed):
    put("text/inner/events.txt", TEXT)
    put("text/inner/calib.txt", "1 2 3")
    assert not is_data_set(packed(Path("text/inner")))
    assert not is_data_set(packed(pieces(Path("pieces"), True)))
    assert len(tc.Catalogue(packed(pieces(Path("samples"), False)))) == 20
    pieces(SET / "a", True)
    put(SET / "b/events.txt", TEXT)
    put(SET / "c_bbox.npy", "boxes")
    assert [(each.name, each.events) for each in tc.Catalogue(packed(SET))] == [("a", 2000), ("b", 200)]


def test_archives_in_a_folder_and_splits_without_classes():
    for name in "Train", "Test":
        for label in "ab":
            put(f"{name}/{label}/1.bin", digit(1))
        SET.mkdir(exist_ok=True)
        zipped(Path(name)).rename(SET / f"{name}.zip")
        put(f"plain/{name}/1.bin", digit(1))
    assert [each[:3] for each in tc.Catalogue(SET)[1:3]] == [
        ("Test.zip/b/1.bin", "b", "test"),
        ("Train.zip/a/1.bin", "a", "train"),
    ]
    assert [each[1:3] for each in tc.Catalogue("plain")] == [("", "test"), ("", "train")]


def test_a_path_leads_into_an_archive(tmp_path):
    path = zipped(digits(SET)) / "Train/1/2.bin"
    inside = tc.open(path)
    np.testing.assert_equal(inside.events().columns, tc.open(SET / "Train/1/2.bin").events().columns)
    assert inside.source.path == path and len(tc.read_events(path)) == 602
    with pytest.raises(tc.ToreError, match="holds no Train/1/0"):
        tc.open(path.with_name("0.bin"))
    with zipfile.ZipFile("bad.zip", "w") as archive:
        for name in "a.bin", "b.bin", "../outside.bin":
            archive.writestr(name, digit(len(name) + ord(name[0])))
    data = bytearray(Path("bad.zip").read_bytes())
    data[500] ^= 1
    put("bad.zip", data)
    assert [list(each.problems) for each in tc.Catalogue("bad.zip", health=False)] == [["unreadable"], []]


def test_sizes_are_settled_without_the_one_that_is_wrong():
    for number, reach in enumerate([(230, 170)] * 3 + [(100, 90), (600, 400)]):
        table(f"set/{number}.npz", (0, 0), reach, 1200 + number)
    samples = tc.Catalogue(SET)
    assert [each.width for each in samples] == [240, 240, 240, 240, 640]
    assert faults(samples) == {"4.npz": "size"} and samples.open(3).width == 240
    DataSetExport("event_count", {}).run(samples, [3, 4], Path("out"))
    assert [np.load(f"out/{number}.npz")["data"].shape[-1] for number in (3, 4)] == [240, 640]


def test_queries():
    samples = tc.Catalogue(digits(SET))
    samples.scan()

    def names(**fields):
        return [samples.entries[row].name for row in Query(**fields).rows(samples)]

    assert names(label="1", split="test") == ["Test/1/14.bin", "Test/1/17.bin"]
    assert names(text="TEST 10/") == ["Test/10/15.bin", "Test/10/18.bin"]
    assert names(text="wrong size") == ["Train/1/large.bin"] and names(text="unread end") == ["Train/1/cut.bin"]
    assert names(only="problems", order="health")[:3] == ["Train/0/page.bin", "Train/0/empty.bin", "Train/1/cut.bin"]
    assert set(names(only="problems")) == set(FAULTS) == set(names()) - set(names(only="sound"))
    most = names(order="events", descending=True)
    assert (most[0], *most[-3:]) == ("Test/10/18.bin", "Train/10/sparse.bin", "Train/0/empty.bin", "Train/0/page.bin")


def test_thumbnails_show_where_the_events_are():
    t = np.arange(4000)
    recording = tc.from_arrays(t=t, x=t // 20, y=np.full_like(t, 50), p=t < 2000, width=200, height=100)
    assert glimpse(recording, 0, 1000, 50)[0].any(1).nonzero()[0].tolist() == [12]
    first, *_, last = film(recording, 0, 4000, 50, 4)
    assert first.shape == (2, 25, 50) and not first[1].any() and not last[0].any()
    assert (first[0, 12].nonzero()[0].max(), last[1, 12].nonzero()[0].max()) == (12, 49)


def test_the_shipped_model_reads_simulated_digits_and_a_wrong_label_is_a_mistake(tmp_path):
    random = np.random.default_rng(0)
    for name, (shown, label) in enumerate(zip([*range(10), 0], [*range(10), 1], strict=True)):
        put(tmp_path / str(label) / f"{name:02}.bin", nmnist(tc.Events(**simulated_digit(shown, random))))
    samples = tc.Catalogue(tmp_path)
    predictions = Predictions(samples)
    for rows in samples.files():
        predictions.read(rows)
    counts = predictions.confusion().counts
    assert counts.trace() >= 7 and counts[1, 0] == 1  # printed digits are not quite the written ones that it learned
    assert score_classifier(predictions.model, find_samples(tmp_path, []), [])["confusion"] == counts.tolist()
    assert len(Query(only="mistaken").rows(samples, predictions)) == 11 - counts.trace()


def test_the_confusion_matrix_is_that_of_evaluate(shared):
    samples = tc.Catalogue(path := shared / "test/classify/n-mnist.zip")
    predictions = Predictions(samples)
    for rows in samples.files():
        predictions.read(rows)
    with unpacked(path) as folder:
        scores = score_classifier(predictions.model, find_samples(folder, []), [])
    assert predictions.confusion().counts.tolist() == scores["confusion"]
    assert len(Query(only="mistaken").rows(samples, predictions)) == 100 - predictions.confusion().right == 2


@either
def test_the_export_equals_the_command_s(packed):
    samples = tc.Catalogue(packed(digits(SET, False)))
    export = DataSetExport("voxel_grid", {"bins": 3, "window": 5}, (FilterSpec.of("flip"),))
    assert export.run(samples, Query(label="10", split="test").rows(samples), Path("ours")) == ["2 written."]
    assert (
        main(
            [
                "tensor",
                "set/Test",
                "-r",
                "voxel_grid",
                "-p",
                "bins=3",
                "--whole",
                "--filter",
                "flip",
                "-j1",
                "-o",
                "theirs",
            ]
        )
        == 0
    )
    assert sorted(path.as_posix() for path in Path("ours").rglob("*.npz")) == [
        "ours/Test/10/15.npz",
        "ours/Test/10/18.npz",
    ]
    np.testing.assert_equal(np.load("ours/Test/10/15.npz")["data"], np.load("theirs/10/15.npz")["data"])
    with pytest.raises(tc.ToreError, match="inside the data set"):
        export.run(samples, [0], samples.root / "out")


def test_the_export_of_cut_samples():
    DataSetExport("event_count", {}).run(tc.Catalogue(gestures(SET)), [0, 1, 3], Path("out"))
    sums = {path.stem: np.load(path)["data"].sum() for path in Path("out").glob("*.npz")}
    assert sums == {"user01_led-1-clap": 800, "user01_led-2-wave": 1000, "user02_led-2-wave": 1000}


@pytest.mark.parametrize("command", ["info", "health"])
def test_the_commands_give_a_list_a_table_and_csv(command, capsys):
    put(digits(SET) / 'Test/=1+1/@a,"b.bin', digit(70))
    assert main([command, "set", "--json", "--csv", "list.csv"]) == 0
    objects = {each["file"]: each for each in json.loads(capsys.readouterr().out)}
    assert main([command, "set/Test/1/14.bin", "--json"]) == 0
    alone, listed = json.loads(capsys.readouterr().out), objects["Test/1/14.bin"]
    assert len(objects) == 26 and listed == listed | alone | {"file": "Test/1/14.bin", "class": "1", "error": None}
    assert "web page" in objects["Train/0/page.bin"]["error"]
    with Path("list.csv").open(encoding="utf-8") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    assert rows['Test/=1+1/@a,"b.bin']["class"] == "'=1+1" and rows["Test/1/14.bin"]["events"] == "614"
    assert main([command, "set", "--csv", "list.csv"]) == 1
    assert main([command, str(zipped(SET)), "--filter", "crop:width=10,height=10"]) == 0
    out = capsys.readouterr().out
    assert "26 recordings in 4 classes" in out and "10×10" in out and "Cut off: 1" in out


def test_several_processes_agree_with_one():
    samples = tc.Catalogue(path := zipped(digits(SET)))
    samples.scan(workers=2)
    assert list(samples) == list(tc.Catalogue(path))


def test_what_is_no_data_set(capsys):
    put("one/events.txt", TEXT)
    assert main(["info", "one", "--json"]) == 0 and json.loads(capsys.readouterr().out)["events"] == 200
    put("bad/a.raw", b"")
    assert main(["info", "bad"]) == 1 and "a.raw is empty" in capsys.readouterr().err
    SET.mkdir()
    for path, words in (SET, "no recordings"), ("one", "not a folder or a .zip of several"), ("gone", "does not exist"):
        with pytest.raises(tc.ToreError, match=words):
            tc.Catalogue(path)
