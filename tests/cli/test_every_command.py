"""What holds for every command: empty recordings, paths that cannot be used, and outputs that are taken."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.bar import write_bar
from tore_core.atomic import atomic_output
from tore_core.errors import WriteError
from tore_studio.cli.main import main

LONG = "n" * 300


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_bar("bar.npz")
    np.savez("none.npz", **dict.fromkeys("txyp", np.zeros(0, int)), width=5, height=3)


def test_an_empty_recording_can_be_summarised_converted_and_sampled(capsys):
    assert main(["convert", "none.npz", "-o", "none.h5"]) == 0
    assert main(["info", "none.h5", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["events"], facts["width"], facts["height"]) == (0, 5, 3)
    assert main(["denoise", "none.npz", "-o", "clean.npz", "--scores", "scores.npy", "--method", "baf"]) == 0
    assert np.load("scores.npy").shape == np.load("clean.npz")["t"].shape == (0,)
    for when in ["--whole"], ["--at", "0s"]:
        assert main(["tensor", "none.npz", "-r", "event_frame", *when, "-o", "t.npz", "--force"]) == 0
        np.testing.assert_array_equal(np.load("t.npz")["data"], np.zeros((1, 3, 5)))


@pytest.mark.parametrize(
    "command",
    [
        "health none.npz",
        "reconstruct none.npz -o out.mp4",
        "tensor none.npz --every 1ms -o out.npz",
        "convert bar.npz -o out.npz --start 100ms --history=-50ms",
        f"convert bar.npz -o {LONG}.npz",
        f"convert {LONG}.npz -o out.npz",
        f"reconstruct bar.npz -o {LONG}",
        f"classify {LONG}.npz",
    ],
    ids=lambda command: command[:40],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(command, capsys):
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert not out and len([line for line in err.splitlines() if not line.startswith("Note:")]) == 1
    assert sorted(path.name for path in Path().iterdir()) == ["bar.npz", "none.npz"]


def test_an_output_that_appears_during_the_work_is_kept():
    path = Path("out.txt")
    with pytest.raises(WriteError, match="already exists"), atomic_output(path) as partial:
        partial.write_text("ours")
        path.write_text("theirs")
    assert path.read_text() == "theirs"


def test_a_link_to_a_file_that_is_away_is_kept():
    try:
        Path("out.npz").symlink_to("unplugged/drive.npz")
    except OSError:
        pytest.skip("links cannot be made here")
    assert main(["convert", "bar.npz", "-o", "out.npz"]) == 1
    assert Path("out.npz").is_symlink()


def test_evaluate_takes_the_reading_options(capsys):
    Path("a.csv").write_text("t,x,y,p,label\n10,1,1,1,0\n20,2,1,1,1\n30,30,30,1,1\n40,20,20,1,0\n")
    command = ["evaluate", "a.csv", "--task", "denoise", "--method", "baf", "--json"]
    for size, auc in ("34x34", 0.75), ("8x8", 1):  # the smaller sensor leaves out a lone signal event
        assert main([*command, "--size", size]) == 0
        assert json.loads(capsys.readouterr().out)[0]["roc_auc"] == auc
