import csv
import json
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import speckle
from tests.tasks.people import NOW, camera, distance, filmed, true_joints
from tore_core.formats.writing import write
from tore_core.inference.joint_files import read_joints, write_joints
from tore_core.inference.skeleton import JOINTS
from tore_core.simulate.demo_person import routine
from tore_studio.cli.main import main

SHORT = ["--start", "500ms", "--end", "620ms"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(filmed(-0.7), "a.npz")
    write(filmed(0.7), "b.npz")
    np.save("rig.npy", [camera(0.7), camera(2), camera(-0.7)])


def test_pose_writes_what_python_gives():
    assert main(["pose", "a.npz", "-o", "out.csv", "--every", "50ms", *SHORT]) == 0
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header == ["t_us", "joint", "x", "y", "confidence"] and [row[1] for row in rows] == list(JOINTS) * 3
    t = filmed(-0.7).start + 600_000
    assert int(rows[-1][0]) == t
    np.testing.assert_allclose(np.float32([row[2:] for row in rows[26:]]), tc.Pose(filmed(-0.7)).at(t), atol=0.006)


def test_nobody_gives_no_rows(capsys):
    assert main(["pose", "a.npz", "-o", "out.csv", "--mask", "1:0,0,160,128", *SHORT]) == 0
    assert Path("out.csv").read_text() == "t_us,joint,x,y,confidence\n"
    assert "Nobody is seen at 3 of the 3" in capsys.readouterr().err


@pytest.mark.parametrize("more", [[], ["--triangulate"]])
def test_two_views_add_millimetres(more):
    assert (
        main(["pose", "a.npz", "b.npz", "-o", "out.csv", "--cameras", "rig.npy", "--channels", "2", "0", *SHORT, *more])
        == 0
    )
    track = read_joints("out.csv")
    assert distance(track.points, np.array([routine(t)[:13] for t in track.t])) < 100


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.npz b.npz -o out.csv", "--cameras"),
        ("a.npz b.npz -o out.csv --cameras rig.npy", "--channels"),
        ("a.npz b.npz -o out.csv --cameras rig.npy --channels 0 3", "0 to 2"),
        ("a.npz -o out.csv --cameras none.npy", "none.npy"),
        ("a.npz -o out.csv --every 0", "--every"),
        ("a.npz -o out.csv --mask 2:0,0,1,1", "view"),
        ("a.npz -o out.txt", ".csv"),
    ],
)
def test_bad_input_gets_one_sentence_and_no_file(words, message, capsys):
    assert main(["pose", *words.split()]) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1 and not list(Path().glob("out*"))


def test_evaluate_measures_the_distance_to_true_joints(capsys):
    times = range(NOW, NOW + 120_000, 40_000)
    for name, bearing in (("a", -0.7), ("b", 0.7)):
        frames = [(t, np.c_[true_joints(t, bearing), np.ones(13)], routine(t)[:13]) for t in times]
        write_joints(Path(f"{name}.joints.csv"), frames, with_3d=True)
    assert main(["evaluate", "a.npz", "--task", "pose", "--json"]) == 0
    expected = np.mean([distance(tc.Pose(filmed(-0.7)).at(t), true_joints(t, -0.7)) for t in times])
    assert json.loads(capsys.readouterr().out)[0]["error_px"] == pytest.approx(expected, abs=0.02)
    np.save("rig.npy", [camera(-0.7), camera(0.7)])
    assert main(["evaluate", ".", "--task", "lift", "--cameras", "rig.npy", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["frames"] == 3 and 5 < row["error_mm"] < 100 and 5 < row["triangulated_mm"] < 100
    assert main(["evaluate", "a.npz", "--task", "lift"]) == 0
    assert 5 < float(capsys.readouterr().out.split()[-1]) < 160


def test_classify_goes_on_past_a_bad_file(capsys):
    write(speckle(), "c.npz")
    assert main(["classify", "missing.npz", "c.npz", "--json"]) == 1
    out, error = capsys.readouterr()
    expected = tc.Classification(speckle()).at(100_000)
    label = max(expected, key=expected.get)
    assert json.loads(out) == [
        {"file": "c.npz", "label": label, "probability": pytest.approx(expected[label], abs=1e-5)}
    ]
    assert "missing.npz" in error


@pytest.mark.parametrize("command", ["classify long.npz", "pose long.npz -o out.csv"])
def test_an_absurd_duration_is_refused(command, capsys):
    t = np.r_[np.arange(2000), 10**13 + np.arange(2000)]
    write(tc.from_arrays(t=t, x=t % 34, y=t % 31, p=t % 2, width=34, height=34), "long.npz")
    assert main(command.split()) == 1
    assert "the limit is 10,000,000" in capsys.readouterr().err and not Path("out.csv").exists()


def test_classify_names_no_label_for_a_range_with_no_events(capsys):
    write(tc.from_arrays(t=[0, 5, 900_000], x=[1, 2, 3], y=[1, 2, 3], p=[1, 0, 1], width=34, height=34), "gap.npz")
    assert main(["classify", "gap.npz", "--start", "100ms", "--end", "300ms"]) == 1
    out, error = capsys.readouterr()
    assert not out and "no events" in error


def test_evaluate_keeps_files_of_one_name_apart(capsys):
    t = np.arange(400)
    for scene, labels in (("left", t % 2), ("right", np.ones(400, int))):
        Path("set", scene).mkdir(parents=True)
        rows = np.c_[t * 50, t % 30, t % 20, t % 2, labels]
        np.savetxt(f"set/{scene}/events.txt", rows, "%d", header="t_us x y p label", comments="")
    assert main(["evaluate", "set", "--task", "denoise", "--method", "baf", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["file"], row["roc_auc"] is None) for row in rows] == [
        ("left/events.txt", False),
        ("right/events.txt", True),
    ]
    for scene in ("left", "right"):
        Path(f"set/{scene}.d").mkdir()
        write(filmed(-0.7), f"set/{scene}.d/a.npz")
        write_joints(Path(f"set/{scene}.d/a.joints.csv"), [(NOW, np.c_[true_joints(NOW, -0.7), np.ones(13)], None)])
    assert main(["evaluate", "set", "--task", "pose", "--json"]) == 0
    assert [row["file"] for row in json.loads(capsys.readouterr().out)] == ["left.d/a.npz", "right.d/a.npz"]
