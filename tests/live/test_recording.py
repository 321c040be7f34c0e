import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import assert_same, await_events, faery_bytes, free_port, listening, scene, serving, until
from tore_studio.cli.main import main

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@contextmanager
def recording_process(url, path, setup=""):
    code = f"{setup}\nimport sys; from tore_studio.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "record", url, "-o", path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("name", ["take.aedat4", "take.npz"])
def test_closing_finishes_the_file(tmp_path, name):
    events = scene(2000).stored
    with listening() as (stream, send):
        send(faery_bytes(events[:1000]))
        await_events(stream, 1000)
        stream.start_recording(tmp_path / name)
        with pytest.raises(tc.ToreError, match="is being recorded"):
            stream.start_recording(tmp_path / "other.aedat4")
        with pytest.raises(tc.ToreError, match="is being recorded"):
            stream.save_last(tmp_path / name, force=True)
        send(faery_bytes(events[1000:]))
    saved = tc.open(tmp_path / name)
    assert_same(saved.stored, events[1000:])
    assert saved.notes == [] and [path.name for path in tmp_path.iterdir()] == [name]
    status = stream.status().recorder
    assert (status.active, status.events, status.error) == (False, 1000, None)


def test_saves_the_last_moments(tmp_path):
    recording = scene(2000)
    with listening() as (stream, send):
        with pytest.raises(tc.ToreError, match="nothing to save"):
            stream.save_last(tmp_path / "last.npz", 1000)
        send(faery_bytes(recording.stored))
        await_events(stream, 2000)
        assert stream.save_last(tmp_path / "last.npz", 30_000) == []
    assert_same(tc.open(tmp_path / "last.npz").stored, recording.events(recording.end - 30_000))


def test_an_old_file_is_safe_until_there_is_a_new_one(tmp_path, capsys):
    (path := tmp_path / "old.aedat4").write_text("old")
    command = ["record", f"udp://127.0.0.1:{free_port()}", "--size", "64x48", "-o", str(path), "--idle", "100ms"]
    assert main(command) == 1 and "already exists" in capsys.readouterr().err
    assert main([*command, "--force"]) == 1 and "No event came" in capsys.readouterr().err
    assert path.read_text() == "old"


def test_records_a_set_length_that_dv_processing_reads(tmp_path):
    recording, path = scene(duration=300_000, frames=5), tmp_path / "take.aedat4"
    url = f"dv://127.0.0.1:{free_port()}?frames={free_port()}"
    with serving(recording, url):
        assert main(["record", url, "-o", str(path), "--duration", "220ms"]) == 0
    saved, expected = tc.open(path), recording.events(None, recording.start + 220_000)
    assert_same(saved.stored, expected)
    assert np.array_equal(list(saved.frames)[:4], list(recording.frames)[:4])
    reader = pytest.importorskip("dv_processing").io.MonoCameraRecording(str(path))
    assert np.array_equal(reader.getEventsTimeRange(0, 10**7).timestamps(), expected.t)


@posix
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_ctrl_c_finishes_the_file_and_a_kill_leaves_it_readable(tmp_path, ending):
    recording, url, path = scene(), f"dv://127.0.0.1:{free_port()}", tmp_path / "take.aedat4"
    with serving(recording, url) as server, recording_process(url, path) as process:
        until(lambda: server.sent == len(recording), 120)
        time.sleep(1 if ending == "SIGKILL" else 0)
        process.send_signal(getattr(signal, ending))
        assert process.wait(30) == (0 if ending == "SIGINT" else -9)
    assert_same(tc.open(path).stored, recording.stored)


@posix
def test_a_full_disk_is_one_sentence_and_what_fitted_opens(tmp_path):
    recording, url, path = scene(100_000, 1_000_000), f"dv://127.0.0.1:{free_port()}", tmp_path / "take.aedat4"
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))"
    with serving(recording, url), recording_process(url, path, full) as process:
        assert process.wait(60) == 1
        assert process.stderr.read().endswith("File too large; what came before is in take.aedat4.\n")
    saved = tc.open(path)
    assert len(saved) > 20_000
    assert_same(saved.stored, recording.stored[: len(saved)])


def test_serve_sends_a_range_and_refuses_plainly(tmp_path, capsys):
    from tore_core.formats.writing import write

    recording, path = scene(2000), str(tmp_path / "scene.npz")
    write(recording, path)
    with listening() as (stream, _):
        assert main(["serve", path, f"udp://127.0.0.1:{stream.port}", "--speed", "4x", "--start", "50ms"]) == 0
        assert f'tore "{stream.url}"' in capsys.readouterr().err
    assert_same(stream.snapshot().stored, recording.events(recording.start + 50_000))
    assert main(["serve", path, "camera://"]) == 1 and "cannot be served" in capsys.readouterr().err
    with serving(recording, url := f"dv://127.0.0.1:{free_port()}"):
        assert main(["serve", path, url]) == 1 and "Could not serve" in capsys.readouterr().err
