import json

import numpy as np
import pytest

import tore_core as tc
from tests.representations.test_table import scattered
from tore_core.representations.table import BUILT_IN
from tore_studio.cli.main import main


def save(path, recording, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = dict(zip("txyp", recording.stored.columns, strict=True))
    np.savez(path, **columns, width=recording.width, height=recording.height, **more)


@pytest.fixture
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    events = scattered()
    frame_t = events.start + np.array([10_000, 150_000, 390_000])
    save(tmp_path / "in.npz", events, frames=np.zeros((3, 30, 40), np.uint8), frame_t=frame_t)
    return events


def tensor(words):
    return main(["tensor", *words.split()])


@pytest.mark.parametrize("name", [name for name, kind in BUILT_IN.items() if kind.dense])
def test_gives_what_python_gives(recording, name):
    assert tensor(f"in.npz -r {name} --at 0.3s 100ms -o out.npz") == 0
    expected = [BUILT_IN[name](recording).at(recording.start + t) for t in (300_000, 100_000)]
    np.testing.assert_array_equal(np.load("out.npz")["data"], expected)


@pytest.mark.parametrize(
    ("words", "offsets"),
    [
        ("--every 120ms", [120_000, 240_000, 360_000]),
        ("--every 100ms --start 50ms --end 250ms", [150_000, 250_000]),
        ("--every 150ms --end 1h", [150_000, 300_000]),
        ("--frames", [10_000, 150_000, 390_000]),
        ("--frames --start 150ms --end 390ms", [150_000]),
    ],
)
def test_times(recording, words, offsets):
    assert tensor(f"in.npz -r tore -p k=2 -p tau=1s {words} -o out.npz") == 0
    stored = np.load("out.npz")
    assert (stored["t"] - recording.start).tolist() == offsets
    np.testing.assert_array_equal(stored["data"][-1], tc.Tore(recording, k=2, tau=10**6).at(stored["t"][-1]))


def test_whole_takes_every_event_once(recording):
    assert tensor("in.npz -r event_count --whole -o out.npz") == 0
    assert np.load("out.npz")["data"].sum() == len(recording)
    assert tensor("in.npz -r event_count --whole -p count=12 -o out.npz --force") == 0
    assert np.load("out.npz")["data"].sum() == 12


def test_denoised_events_are_used_and_recorded(recording):
    assert tensor("in.npz -r event_count --whole --denoise baf -o out.npz") == 0
    stored = np.load("out.npz")
    assert stored["data"].sum() == len(tc.Denoiser(recording, "baf").apply()) < len(recording)
    assert json.loads(str(stored["about"]))["denoising"]["method"] == "baf"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("in.npz -r voxels --at 1ms -o out.npz", "no representation 'voxels'"),
        ("in.npz -p k=0 --at 1ms -o out.npz", "K must be"),
        ("in.npz -r sae -p window=1ms -p count=4 --at 1ms -o out.npz", "not both"),
        ("in.npz --every 0 -o out.npz", "The step must be"),
        ("in.npz --every 1s -o out.npz", "less than one step"),
        ("in.npz --at 1ms --end 2ms -o out.npz", "leave out"),
        ("in.npz --frames --end 2ms -o out.npz", "no camera frames"),
        ("in.npz --at 1ms -o out.png", "not as .png"),
        ("in.npz --at 1ms -o in.npz --force", "is the input"),
        ("in.npz -r graph --dtype uint8 --at 1ms -o out.npz", "float32 only"),
        ("in.npz -p k=32 --size 4000x4000 --every 1us -o out.npz", "GB is free"),
        ("in.npz in.npz --at 1ms -o out.npz", "the output is a folder"),
        ("gone.npz --at 1ms -o out.npz", "does not exist"),
    ],
)
def test_bad_input_gets_one_sentence_and_writes_nothing(recording, tmp_path, capsys, words, cause):
    assert tensor(words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [file.name for file in tmp_path.iterdir()] == ["in.npz"]
