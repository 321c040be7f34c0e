"""What files leave to be guessed is the same for a whole data set."""

import json
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tore_core.datasets.class_sets import find_samples, opened
from tore_core.datasets.denoise_sets import labelled_recordings
from tore_core.datasets.settling import settle, shared_options
from tore_core.formats.guesses import Guess
from tore_studio.cli.main import main


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(name, low, high, count=1200, step=50, **more):
    """Its pixels run from `low` to `high`, both reached."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(count)
    x, y = np.r_[[low, high], random.integers(low, high, (count - 2, 2))].T.astype(np.int16)
    np.savez(name, t=np.arange(count) * step, x=x, y=y, p=random.integers(2, size=count, dtype=np.uint8), **more)


def convert(*more):
    assert main(["convert", "in", "-o", "out", *more]) == 0
    files = {file.stem: np.load(file) for file in Path("out").glob("*.npz")}
    return {name: (int(each["width"]), int(each["height"]), int(each["x"].min())) for name, each in files.items()}


@pytest.mark.parametrize(("large", "workers"), [(0, "1"), (5, "2"), (39, "1"), (39, "2")])
def test_one_size_wherever_the_file_that_shows_it_comes(large, workers, capsys):
    for index in range(40):
        table(f"in/{index:02}.npz", (0, 0), (230, 170) if index == large else (100, 90), 50)
    table("in/stated.npz", (0, 0), (20, 20), width=64, height=48)
    expected = {f"{index:02}": (240, 180, 0) for index in range(40)} | {"stated": (64, 48, 0)}
    assert convert("-j", workers) == expected
    assert "41 written, 0 already done" in capsys.readouterr().err
    Path("out/07.npz").unlink()
    assert convert("-j", workers) == expected
    assert "1 written, 40 already done" in capsys.readouterr().err


def test_a_file_added_later_settles_the_earlier_ones_again():
    table("in/a.npz", (0, 0), (100, 90))
    assert convert("-j", "1") == {"a": (128, 128, 0)}
    table("in/b.npz", (0, 0), (300, 250))
    assert convert("-j", "1") == {"a": (346, 260, 0), "b": (346, 260, 0)}


def test_a_zero_in_one_file_keeps_all_counting_from_zero():
    table("in/a.npz", (1, 1), (100, 90))
    table("in/b.npz", (0, 0), (127, 127))
    assert tc.open("in/a.npz").stored.x.min() == 0
    assert convert("-j", "1") == {"a": (128, 128, 1), "b": (128, 128, 0)}


def test_files_that_miss_the_edge_count_from_one_like_the_rest():
    table("in/a.npz", (9, 9), (100, 90))
    table("in/b.npz", (1, 1), (240, 180))
    assert convert("-j", "1") == {"a": (240, 180, 8), "b": (240, 180, 0)}


def test_tensors_have_one_shape():
    table("in/a.npz", (0, 0), (30, 30))
    table("in/b.npz", (0, 0), (100, 90))
    table("in/c.npz", (0, 0), (30, 30), frames=np.zeros((1, 40, 50), np.uint8), frame_t=[10])
    assert main(["tensor", "in", "--whole", "-o", "out", "-j", "1"]) == 0
    shapes = [np.load(f"out/{name}.npz")["data"].shape[-2:] for name in "abc"]
    assert shapes == [(128, 128), (128, 128), (40, 50)]


def test_training_scoring_and_classifying_see_one_sensor(capsys):
    table("in/train/0/a.npz", (0, 0), (200, 150))
    table("in/test/0/b.npz", (0, 0), (30, 30))
    assert [recording.width for recording, _ in opened(find_samples(Path("in"), []), [])] == [240, 240]
    assert main(["classify", "in", "--json"]) == 0
    row = json.loads(capsys.readouterr().out)[0]
    expected = tc.Classification(tc.open("in/test/0/b.npz", size=(240, 180))).overall()
    assert row["probability"] == pytest.approx(max(expected.values()), abs=1e-5)


def test_a_table_that_cannot_tell_its_unit_takes_that_of_the_rest():
    paths = [Path(f"{index}.npz") for index in range(6)]
    for path in paths[1:]:
        table(path, (0, 0), (100, 90))
    table(paths[0], (0, 0), (100, 90), step=100_003)
    with pytest.raises(tc.ToreError, match="--time-unit"):
        tc.open(paths[0])
    assert tc.open(paths[0], **shared_options(paths, [])[paths[0]]).end == 1199 * 100_003 + 1
    assert shared_options(paths[:2], [])[paths[0]] == {}  # one other file is too little to go by


def test_a_proven_unit_reaches_only_tables_of_a_like_length():
    def guess(unit, length):
        return Guess(layout="t x y p", rows=5000, unit=unit, length=length)

    guesses = {"proven": guess("ms", 300), "alike": guess("us", 450), "other": guess("us", 400_000)}
    assert settle(guesses) == {"alike": {"time_unit": "ms"}}


def test_cut_outs_are_padded_to_the_largest_and_not_to_a_sensor():
    Path("in").mkdir()
    for index, (width, height) in enumerate([(110, 40), (50, 90)]):
        records = np.array([(10, 0), (20, width - 1 | height - 1 << 14)], "<u4")
        Path(f"in/obj_{index}_td.dat").write_bytes(b"% Version 2\n\x00\x08" + records.tobytes())
    assert convert("-j", "1") == {"obj_0_td": (110, 90, 0), "obj_1_td": (110, 90, 0)}
    assert not any(shared_options(Path("in").iterdir(), []).values())


def test_a_folder_for_a_denoiser_has_one_sensor():
    table("in/a.npz", (0, 0), (30, 30), label=np.arange(1200) % 2)
    table("in/b.npz", (0, 0), (200, 150), label=np.arange(1200) % 2)
    assert [recording.width for recording in labelled_recordings(Path("in"), [])] == [240, 240]


def test_a_data_set_one_folder_further_down_is_not_called_unlabelled():
    Path("set/day").mkdir(parents=True)
    np.savez("set/day/a.npz", t=[1, 2], x=[0, 1], y=[0, 1], p=[0, 1], label=[1, 0], width=4, height=4, tore_version=1)
    with pytest.raises(tc.ToreError, match="folders inside it are not searched"):
        list(labelled_recordings(Path("set"), []))
    assert len(list(labelled_recordings(Path("set/day"), []))) == 1
