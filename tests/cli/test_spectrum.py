import csv
import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.test_tensor import save
from tests.filters.flicker.scenes import in_lamp, lamp, mixed, noise
from tore_studio.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.npz", mixed(lamp(100), lamp(730, 0.5, (2, 2, 3, 3), since=0.5), noise())[0])
    return lambda words: (main(words.split()), "".join(capsys.readouterr()))


def table(name):
    with Path(name).open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("options", "hz"),
    [
        ("", 100),
        ("--pixel 3,3", 730),
        ("--region 0,0,10,10", 730),
        ("--region 0,0,10,10 --end 400ms", None),
        ("--pixel 60,3 --filter flip", 730),
    ],
)
def test_the_peak_of_the_sensor_a_region_or_a_pixel(run, options, hz):
    assert json.loads(run(f"spectrum a.npz --json {options}")[1])["peak_hz"] == (hz and pytest.approx(hz, rel=0.002))


def test_each_table(run):
    assert "100.00 Hz" in run("spectrum a.npz -o s.csv")[1]
    assert float(max(table("s.csv"), key=lambda row: float(row["amplitude"]))["hz"]) == pytest.approx(100, abs=0.5)
    run("spectrum a.npz --spectrogram --pixel 3,3 -o g.csv")
    first, *_, last = table("g.csv")
    assert (first["peak_hz"], float(last["peak_hz"])) == ("", pytest.approx(730, rel=0.01))
    run("spectrum a.npz --map -o m.csv")
    x, y, hz = np.array([list(row.values()) for row in table("m.csv")], float).T
    assert len(hz) == 16 * 12 + 9
    np.testing.assert_allclose(hz, np.where(in_lamp(x, y), 100, 730), rtol=0.01)
    run("health a.npz --csv h.csv")
    assert [(row["kind"], row["cure"]) for row in table("h.csv")] == [("flicker", "flicker")] * 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--pixel 3", "whole numbers"),
        ("--pixel 64,3", "holds no pixel"),
        ("--map", "needs a file"),
        ("-o a.npz", ".csv"),
        ("--segment 1000s", "Segment must be"),
    ],
)
def test_bad_input_gets_a_sentence(run, options, words):
    status, said = run(f"spectrum a.npz {options}")
    assert status == 1 and words in said
