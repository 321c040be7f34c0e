import csv
import io
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.representations.motion.scenes import scene
from tore_core.formats.writing import write
from tore_studio.cli.main import main


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(made := scene((60, 0), (-80, 60)), "a.npz")
    return made


def test_a_regions_mean_speed_over_time(capsys):
    assert main(["flow", "a.npz", "--region", "70,45,24,24", "--start", "150ms", "--every", "20ms"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert len(rows) == 2
    for row in rows:
        assert [float(row[name]) for name in ("speed", "vx", "vy")] == pytest.approx([100, -80, 60], abs=10)


def test_the_rows_and_the_tensor_are_pythons_flow(recording):
    assert main(["flow", "a.npz", "--pixels", "--at", "150ms", "-o", "a.csv"]) == 0
    assert main(["tensor", "a.npz", "-r", "flow", "--at", "150ms", "-o", "flow.npz"]) == 0
    rows, flow = np.genfromtxt("a.csv", delimiter=",", names=True), tc.Flow(recording).at(recording.start + 150_000)
    np.testing.assert_array_equal(np.load("flow.npz")["data"][0], flow)
    assert len(rows) > 1000 and set(rows["t"]) == {recording.start + 150_000}
    np.testing.assert_allclose(
        [rows["vx"], rows["vy"]], flow[:, rows["y"].astype(int), rows["x"].astype(int)], atol=0.01
    )


@pytest.mark.parametrize(
    "words", ["--region 1,2", "--region 500,0,5,5", "--every 0ms", "--at 1ms --end 2ms", "-p k=3", "-o b.npz"]
)
def test_bad_input_gets_one_sentence(words, capsys):
    assert main(["flow", "a.npz", "-o", "a.csv", *words.split()]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1 and not Path("a.csv").exists()
