import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import layer_mean
from tore_core.formats.writing import write
from tore_studio.cli.main import main

EVENTS = 1_200_000
WRITERS = [f"convert in.npz -o out.{kind}" for kind in ("h5", "npz", "csv", "raw", "aedat4")] + [
    f"tensor in.npz {options} -o out.{kind}"
    for kind in ("h5", "npz")
    for options in ("--every 50ms", "--every 50ms --compress", "--at 900ms", "--at 900ms --compress")
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    x, y, p = (random.integers(0, limit, EVENTS) for limit in (96, 64, 2))
    write(tc.from_arrays(t=np.arange(EVENTS), x=x, y=y, p=p, width=96, height=64), folder / "in.npz")
    layer_mean(folder / "m.onnx")
    return folder


@pytest.fixture
def here(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return sorted(tmp_path.iterdir())


def test_a_write_that_fails_at_any_point_gets_one_sentence(here):
    pytest.importorskip("resource")
    script = f"""
import os, resource
from tore_studio.cli.main import main
for words in map(str.split, {WRITERS}):
    resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    main(words)
    size = os.path.getsize(words[-1])
    os.remove(words[-1])
    for limit in (50, size // 2, size - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
        assert main(words) == 1
"""
    result = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    sentences = [f"Could not write {words.split()[-1]}: File too large." for words in WRITERS for _ in range(3)]
    assert result.stderr.splitlines() == sentences
    assert result.returncode == 0
    assert sorted(Path.cwd().iterdir()) == here


@pytest.fixture
def small_disk(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=2_200_000))


@pytest.mark.parametrize(
    ("words", "size"),
    [
        ("convert in.npz -o out.h5", "15.6 MB"),
        ("convert in.npz -o out.npz", "15.6 MB"),
        ("convert in.npz -o out.csv", "9.6 MB"),
        ("convert in.npz -o out.raw", "2.4 MB"),
        ("denoise in.npz --method baf --scores out.npy", "4.8 MB"),
        ("tensor in.npz --every 10us --compress -o out.h5", "at least"),
        ("reconstruct in.npz --model m.onnx --rate 1000000fps -o out.npz", "7.4 GB"),
        ("reconstruct in.npz --model m.onnx --rate 1000000fps -o out.mp4", "at least"),
        ("reconstruct in.npz --model m.onnx --rate 20000fps -o out.mkv", "over"),
        ("reconstruct in.npz --model m.onnx --rate 20000fps -o out", "over"),
    ],
)
def test_what_cannot_fit_is_not_begun(here, small_disk, capsys, words, size):
    assert main(words.split()) == 1
    sentence = capsys.readouterr().err
    assert size in sentence
    assert "and 2.2 MB is free" in sentence
    assert sorted(Path.cwd().iterdir()) == here


def test_what_fits_once_cropped_or_packed_is_written(here, small_disk):
    assert main(["convert", "in.npz", "--crop", "0,0,8,8", "-o", "out.h5"]) == 0
    assert main(["reconstruct", "in.npz", "--model", "m.onnx", "--rate", "310fps", "-o", "out"]) == 0
    assert len(list(Path("out").iterdir())) == 372 + 1


def test_a_disk_that_reports_no_size_is_tried(here, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=0))
    assert main(["convert", "in.npz", "-o", "out.h5"]) == 0


@pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")
def test_a_training_checkpoint_that_does_not_fit(tmp_path):
    pytest.importorskip("resource")
    script = """
import pathlib, resource, torch
from tore_training.checkpoints import save_checkpoint
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, -1))
save_checkpoint(pathlib.Path("c.pt"), weights=torch.ones(100_000))
"""
    result = subprocess.run([sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stderr.endswith("WriteError: Could not write c.pt: File too large.\n")
