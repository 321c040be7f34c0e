import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.cli.test_tensor import save, tensor
from tests.datasets.sets import digit, put
from tests.representations.test_table import scattered
from tore_core.datasets.batch import Batch
from tore_core.datasets.batch_journal import input_stamp
from tore_core.datasets.batch_plan import plan
from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.pipeline.specs import ModelSpec
from tore_studio.cli.main import main

JOB = "in -r voxel_grid --every 100ms -o out -j 1"


@pytest.fixture(autouse=True)
def data_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a/1.npz", "a/2.npz", "b/deep/1.npz"]):
        save(Path("in", name), scattered(500, seed=seed))


def outputs(folder="out", read=Path.read_bytes):
    files = [file for file in Path(folder).rglob("[!.]*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): read(file) for file in files if ".tore" not in str(file)}


def test_mirrors_the_tree_goes_past_a_bad_file_and_resumes(capsys):
    Path("in/a/0.npz").write_bytes(b"")
    Path("in/README.md").write_text("a data set")
    assert tensor(JOB) == 1
    *_, summary, failure = capsys.readouterr().err.splitlines()
    assert summary == "3 written, 0 already done, 1 failed:" and "0.npz is empty" in failure
    assert tensor("in/b/deep/1.npz -r voxel_grid --every 100ms -o one.npz") == 0
    assert sorted(outputs()) == ["a/1.npz", "a/2.npz", "b/deep/1.npz"]
    assert outputs()["b/deep/1.npz"] == Path("one.npz").read_bytes()

    shutil.copy("in/a/1.npz", "in/a/0.npz")
    Path("out/a/2.npz").unlink()
    assert tensor(f"{JOB} -p bins=5") == 0
    assert "2 written, 2 already done" in capsys.readouterr().err
    assert sorted(file.name for file in Path("out").iterdir()) == [".tore-batch.jsonl", "a", "b"]


def test_files_that_go_through_a_worker_together_keep_their_own_outputs_notes_and_errors(capsys):
    for seed in range(60):
        save(Path(f"many/{seed:02}.npz"), scattered(200, seed=seed))
    Path("many/30.npz").write_bytes(b"")  # fails as it is read
    short = scattered(200, seed=31)
    save(Path("many/31.npz"), replace(short, stored=short.stored[:1]))  # fails only as it is written
    with Path("many/32.npz").open("ab") as file:
        file.write(b"more")
    assert tensor(JOB.replace("in", "many", 1)) == 1
    *notes, summary, empty, brief = capsys.readouterr().err.splitlines()
    assert summary.startswith("58 written") and "30.npz is empty" in empty and "31.npz: There is only" in brief
    assert [note for note in notes if "joined" in note and "(1 of the files)" in note]
    for seed in (29, 32, 33, 59):
        assert tensor(f"many/{seed}.npz -r voxel_grid --every 100ms -o one.npz --force") == 0
        assert outputs()[f"{seed}.npz"] == Path("one.npz").read_bytes()


def test_other_outputs_are_neither_trusted_nor_replaced_unasked(capsys):
    assert tensor(JOB) == 0
    before = outputs()
    assert tensor(f"{JOB} -p bins=3") == tensor(f"{JOB} --flip-x") == 1
    assert capsys.readouterr().err.count("made with other parameters") == 6 and outputs() == before

    save(Path("in/a/1.npz"), scattered(600))
    Path("out/a/2.npz").write_text("mine")
    assert tensor(JOB) == 1
    assert "0 written, 1 already done, 2 failed" in capsys.readouterr().err
    assert tensor(f"{JOB} -p bins=3 --force") == 0
    assert set(outputs(read=lambda file: np.load(file)["data"].shape[1]).values()) == {3}


def test_an_input_is_never_replaced(capsys):
    before = outputs("in")
    assert tensor("in/a/1.npz in/a/2.npz --whole -o in/a --force -j 1") == tensor("in --whole -o in --force") == 1
    assert outputs("in") == before


def test_names():
    for name in ["in/a/1.RAW", "in/c/run.2/events.txt", "in/c/run.2/images.txt", "in/.hidden/1.raw", "in/out/1.npz"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    if os.name == "posix":
        Path("in/a/loop").symlink_to("..")
    names = [Path(job.name).as_posix() for job in plan([Path("in")], Path("in/out"), ".h5")[0]]
    assert names == ["a/1.RAW.h5", "a/1.npz.h5", "a/2.h5", "b/deep/1.h5", "c/run.2.h5"]
    jobs, _ = plan([Path("in/a/2.npz"), Path("in/b")], Path("out"), ".h5")
    assert [Path(job.name).as_posix() for job in jobs] == ["a/2.h5", "b/deep/1.h5"]


@pytest.mark.parametrize("suffix", [".npz", ""])
def test_no_two_inputs_share_an_output(suffix):
    names = [
        "a.raw",
        "a.dat",
        "a.raw.h5",
        "a.raw.h5.csv",
        "A.raw",
        "a.raw-2.h5",
        "b.raw",
        "b/1.raw",
        "c.h5",
        "c.npz/1.h5",
    ]
    jobs, _ = plan([Path("set", name) for name in names], Path("out"), suffix)
    taken = [job.name.lower() for job in jobs] + ["b", "c.npz"]
    assert len(set(taken)) == len(names) + 2
    assert sorted(plan([Path("set", name) for name in names[::-1]], Path("out"), suffix)[0]) == sorted(jobs)


def test_a_file_that_appears_during_the_run_is_kept():
    def work(source, output):
        Path("out/a").mkdir(exist_ok=True)
        Path("out/a/2.npz").write_text("mine")
        shutil.copy(source, output)

    outcomes = list(Batch(work, "copy", [Path("in")], Path("out"), ".npz").run(workers=1))
    assert [Path(each.job.name).name for each in outcomes if each.error] == ["2.npz"]
    assert Path("out/a/2.npz").read_text() == "mine"


def test_two_batches_share_a_folder_only_with_different_outputs(capsys):
    first = Batch(lambda *paths: shutil.copy(*paths) and None, "copy", [Path("in")], Path("out"), ".npz").run(workers=1)
    outcomes = [next(first)]
    assert tensor(f"{JOB} --force") == 1 and "Another batch is writing" in capsys.readouterr().err
    assert tensor(f"{JOB} --to h5") == 0
    assert not any(each.error for each in [*outcomes, *first])
    assert {name: data for name, data in outputs().items() if name.endswith(".npz")} == outputs("in")
    assert tensor(f"{JOB} --force") == 0


def test_resuming_notices_a_changed_card(capsys):
    shutil.copy(shipped("reconstruct"), "mine.onnx")
    card = read_card(shipped("reconstruct"))
    card.write(Path("mine.onnx"))
    job = ["reconstruct", "in/b", "--to", "npz", "--rate", "5fps", "--model", "mine.onnx", "-o", "out", "-j", "1"]
    assert main(job) == main(job) == 0
    before = outputs()
    replace(card, gain=card.gain / 2).write(Path("mine.onnx"))
    assert main(job) == 1 and "other parameters" in capsys.readouterr().err
    assert main([*job, "--force"]) == 0 and outputs() != before


def test_stamps_cover_the_files_that_a_model_or_a_recording_leads_to():
    onnx = pytest.importorskip("onnx")
    model = onnx.load(shipped("digits"))
    onnx.save(model, "mine.onnx", save_as_external_data=True, location="weights.bin")
    Path("scene/images").mkdir(parents=True)
    for name in ("scene/events.txt", "scene/images/0.png", "a.raw", "a.bias"):
        Path(name).touch()

    def stamps():
        return [
            ModelSpec("classify", (), files={"model": "mine.onnx"}).key,
            *map(input_stamp, map(os.path.abspath, ("scene", "scene/events.txt", "a.raw"))),
        ]

    before = stamps()
    for name in ("weights.bin", "scene/images/0.png", "a.bias"):
        Path(name).write_text("changed")
    assert all(old != new for old, new in zip(before, stamps(), strict=True))


def copy_or_die(source, output):
    if source.name == "2.npz":
        os._exit(9)
    shutil.copy(source, output)


def test_a_file_that_kills_its_worker_fails_alone(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    outcomes = list(Batch(copy_or_die, "copy", [Path("in")], Path("out"), ".npz").run(workers=2))
    assert [Path(each.job.source).name for each in outcomes if each.error] == ["2.npz"]
    assert outputs() == {name: data for name, data in outputs("in").items() if name != "a/2.npz"}


def add_many(count):
    for index in range(count):
        shutil.copy("in/a/1.npz", f"in/b/{index}.npz")


def wait_for_outputs(folder, count):
    deadline = time.monotonic() + 40
    while len(list(Path(folder).glob("b/*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_run_resumes(stop, capsys):
    add_many(150)
    job = "in -r hats --every 20ms -o out"
    with subprocess.Popen([sys.executable, "-m", "tore_studio", "tensor", *job.split()], stderr=subprocess.PIPE) as run:
        wait_for_outputs("out", 3)
        getattr(run, stop)()
        assert b"Traceback" not in run.communicate(timeout=30)[1]  # returns only once the workers have gone too
    done = len(outputs())
    assert done < 153 and tensor(f"{job} -j 1") == 0
    assert f"{153 - done} written, {done} already done" in capsys.readouterr().err
    assert sorted(file.name for file in Path("out").iterdir()) == [".tore-batch.jsonl", "a", "b"]
    expected = tc.Hats(source := tc.open("in/a/1.npz")).at(source.start + 20_000)
    assert all((np.load(file)["data"][0] == expected).all() for file in Path("out/b").glob("*.npz"))


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path):
    distributed = pytest.importorskip("distributed")
    add_many(150)
    job = "in -r hats --every 20ms --compress"
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, local_directory=tmp_path, **loopback) as cluster:
        finished_at_kill = []

        def kill_a_worker():
            wait_for_outputs("cluster", 10)
            os.kill(cluster.workers[0].pid, 9)
            finished_at_kill.append(len(list(Path("cluster").glob("b/*.npz"))))

        (killer := threading.Thread(target=kill_a_worker)).start()
        assert tensor(f"{job} -o cluster --scheduler {cluster.scheduler_address}") == 0
        killer.join()
    assert finished_at_kill[0] < 150 and tensor(f"{job} -o out -j 1") == 0
    assert len(outputs()) == 153 and outputs("cluster") == outputs()


@pytest.mark.parametrize(
    ("command", "kind", "single"),
    [
        ("convert", "h5", "1.h5"),
        ("denoise --method baf", "csv", "1.csv"),
        ("reconstruct --rate 10fps", "mp4", "1.mp4"),
        ("reconstruct --rate 10fps", "png", "1"),
    ],
)
def test_the_other_commands_write_what_they_would_for_one_file(command, kind, single, capsys):
    batch = f"{command} in/a --to {kind} -o out -j 1"
    Path("one").mkdir()
    assert main(f"{batch} --flip-x".split()) == main(f"{batch} --force".split()) == main(batch.split()) == 0
    assert "0 written, 2 already done" in capsys.readouterr().err
    assert main(f"{command} in/a/1.npz -o one/{single}".split()) == 0
    assert outputs("one") == {name: data for name, data in outputs().items() if name.startswith("1")} != {}


@pytest.mark.parametrize("options", ["-r voxel_grid", "-r tore --filter flip --invert", "-r sae --dtype float16"])
def test_a_batch_of_small_files_gives_the_bytes_that_each_gives_alone(options):
    put("few/é.bin", digit(1)), put("few/b.bin", digit(2))
    for words in ("few -o batch -j 1", "few/é.bin -o alone.npz"):
        assert main(f"tensor {words} --whole {options}".split()) == 0
    assert Path("batch/é.npz").read_bytes() == Path("alone.npz").read_bytes()
