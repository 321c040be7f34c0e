"""`tore info`, `tore convert` and `tore cache`."""

import json

import h5py
import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tore_studio.cli.main import main

RUN = samples.events(step=10_000)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "a.dat").write_bytes(samples.dat(RUN) + b"cut")
    return str(tmp_path / "a.dat")


def test_info_as_json_and_as_text(source, capsys):
    assert main(["info", source, "--json", "--invert"]) == 0
    facts = json.loads(capsys.readouterr().out)
    expected = {"format": "dat", "width": 240, "height": 180, "events": 3000, "on_events": np.sum(RUN.p == 0)}
    expected |= {"start_us": RUN.t[0], "end_us": RUN.t[-1] + 1, "frames": 0}
    assert {key: facts[key] for key in expected} == expected
    assert main(["info", source, "--details"]) == 0
    text = capsys.readouterr().out
    assert facts["notes"][0] in text and "240×180" in text and "version: 2" in text


def test_a_files_text_cannot_drive_the_terminal(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", **{f"events\x1b[2J{n}": np.stack(RUN.columns, axis=1) for n in "12"})
    assert main(["info", str(tmp_path / "a.npz"), "--time-unit", "us"]) == 0
    assert main(["info", str(tmp_path / "a.npz"), "--stream", "7"]) == 1
    assert "\x1b" not in "".join(capsys.readouterr())


def test_history_keeps_the_volumes_of_the_range(source, tmp_path):
    tore, t = tc.Tore(tc.open(source)), int(RUN.t[0]) + 8_000_001
    for flags, same in (["--history"], True), ([], False):
        assert (
            main(["convert", source, "-o", str(tmp_path / "b.h5"), "--start", "8s", "--end", "9s", "--force", *flags])
            == 0
        )
        part = tc.open(tmp_path / "b.h5")
        assert len(part) < len(RUN) / 2
        assert np.array_equal(tc.Tore(part).at(t), tore.at(t)) == same


@pytest.mark.parametrize(
    "name, flags, words",
    [
        ("b.mp4", [], "end the name in"),
        ("b.npz", ["--layout", "dsec"], "end the name in .h5"),
        ("b.npz", ["--crop", "200,0,99,9"], "inside"),
        ("old.csv", [], "--force"),
    ],
)
def test_convert_refuses_in_one_sentence_and_writes_nothing(source, tmp_path, capsys, name, flags, words):
    (tmp_path / "old.csv").write_text("mine")
    assert main(["convert", source, "-o", str(tmp_path / name), *flags]) == 1
    assert words in capsys.readouterr().err.splitlines()[-1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.dat", "old.csv"]
    assert (tmp_path / "old.csv").read_text() == "mine"


def test_a_folder_to_dsecs_layout_with_times_from_zero(source, tmp_path):
    words = ["convert", source, "-o", str(tmp_path / "out"), "--layout", "dsec", "--zero", "--start", "1s", "-j", "1"]
    (tmp_path / "out").mkdir()
    assert main(words) == 0
    t = RUN.t[RUN.t >= RUN.t[0] + 1_000_000]
    with h5py.File(tmp_path / "out/a.h5") as file:
        assert (file["t_offset"][()], file["events/t"][:].tolist()) == (0, (t - t[0]).tolist())
    assert main([*words, "--to", "bag"]) == 1


def test_cache_shows_and_clears(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path))
    entry = tmp_path / "recordings" / f"{'0' * 32}-old"
    entry.mkdir(parents=True)
    assert main(["cache"]) == 0
    assert "Recordings  1" in capsys.readouterr().out
    assert main(["cache", "--clear"]) == 0
    assert not entry.exists()
