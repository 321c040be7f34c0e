import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tore_core as tc
from tests.live.support import assert_same, await_events, faery_bytes, listening, scene
from tore_core import scratch
from tore_core.atomic import atomic_output, publish
from tore_core.errors import WriteError

WRITER = """
import sys
from pathlib import Path
from tore_core.atomic import atomic_output
with atomic_output(Path(sys.argv[1])) as partial:
    partial.write_text("slow")
    print(flush=True)
    input()
"""


@pytest.fixture(params=["hard links", "none"])
def disk(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "none":
        monkeypatch.setattr(os, "link", refuse)


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", ["out", "out.times"])
def test_a_file_that_appears_meanwhile_gives_way_only_to_force(tmp_path, disk, name, force):
    def write():
        with atomic_output(tmp_path / "out", force) as partial:
            partial.write_text("ours")
            partial.with_name("out.times").write_text("ours")
            (tmp_path / name).write_text("theirs")

    if force:
        write()
    else:
        with pytest.raises(WriteError, match=f"{name} already exists"):
            write()
    assert contents(tmp_path) == ({"out": "ours", "out.times": "ours"} if force else {name: "theirs"})


def test_of_several_that_finish_at_once_one_gets_the_name(tmp_path, disk):
    def finish(number):
        (file := tmp_path / f"made{number}").write_text(str(number))
        try:
            publish([(file, tmp_path / f"out{number // 4}")])
        except WriteError:
            return None
        return number

    with ThreadPoolExecutor(4) as pool:
        winners = [number for number in pool.map(finish, range(200)) if number is not None]
    assert winners == [int((tmp_path / f"out{index}").read_text()) for index in range(50)]


def test_the_next_output_clears_a_killed_run_and_spares_a_live_one(tmp_path):
    def begin(name):
        process = subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / name], stdin=-1, stdout=-1)
        process.stdout.readline()
        return process

    with begin("live") as live, begin("killed") as killed:
        killed.kill()
        killed.wait()
        assert len(list(tmp_path.iterdir())) == 2
        for file in tmp_path.rglob("*"):
            os.utime(file, (0, 0))
        with atomic_output(tmp_path / "next") as partial:
            partial.write_text("quick")
        live.communicate(b"\n")
    assert contents(tmp_path) == {"live": "slow", "next": "quick"}


@pytest.mark.parametrize("lock", [None, "", "another machine\n"])
def test_a_folder_whose_lock_proves_nothing_goes_after_a_quiet_day(tmp_path, lock):
    (folder := tmp_path / ".tore-partial-abc").mkdir()
    if lock is not None:
        (folder / scratch.LOCK).write_text(lock)
        os.utime(folder / scratch.LOCK, (0, 0))
    (folder / "out.h5").touch()
    os.utime(folder, (0, 0))
    scratch.sweep(tmp_path)
    assert (folder / "out.h5").exists()
    os.utime(folder / "out.h5", (0, 0))
    scratch.sweep(tmp_path)
    assert not folder.exists()


def test_many_outputs_do_not_each_list_their_folder(tmp_path, monkeypatch):
    sweeps, work = [], iter(range(1000))
    monkeypatch.setattr(scratch, "sweep", sweeps.append)
    monkeypatch.setattr(scratch.time, "thread_time", lambda: 100 * next(work))
    for number in range(20):
        with atomic_output(tmp_path / str(number)) as partial:
            partial.touch()
    assert len(sweeps) == 1


@pytest.mark.parametrize("name", ["take.aedat4", "take.npz"])
def test_a_stream_whose_name_is_taken_during_the_wait_is_kept_under_another(tmp_path, name):
    events = scene(1000).stored
    with listening() as (stream, send):
        stream.start_recording(tmp_path / name)
        (tmp_path / name).write_text("theirs")
        send(faery_bytes(events))
        await_events(stream, 1000)
    assert (tmp_path / name).read_text() == "theirs"
    assert f"is in {name}.unfinished.aedat4" in stream.status().recorder.error
    assert_same(tc.open(tmp_path / f"{name}.unfinished.aedat4").stored, events)
