"""Attached frames wherever a camera's own are used."""

import json
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.footage import events_over, numbered, wandering, write_images, write_video
from tore_core import digests
from tore_core.formats.writing import write
from tore_core.pipeline.code import as_python
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.settings_text import format_filter, parse_filter
from tore_core.pipeline.specs import EventsSpec, FilterSpec, FrameSpec, SourceSpec
from tore_core.recording.frames import Frames
from tore_core.simulate.video import from_video
from tore_studio.cli.main import main


@pytest.fixture
def rig(tmp_path):
    """Simulated events without frames, the video that they were made from, and both in one file."""
    video = write_video(tmp_path / "scene.mkv", wandering(16))
    whole = from_video(video)
    write(whole, tmp_path / "whole.npz")
    write(replace(whole, frames=Frames()), tmp_path / "events.npz")
    return tmp_path / "events.npz", f"--filter=frames:file={video},align=clock", tmp_path / "whole.npz"


def tore(*words):
    assert not main(list(map(str, words)))


def test_commands_give_what_they_do_for_a_cameras_own_frames(rig, tmp_path, capsys):
    events, attaching, whole = rig
    jobs = [
        (["convert", "--filter=rotate:degrees=90"], ["frames", "frame_t", "x"]),
        (["tensor", "--frames"], ["t"]),
        (["reconstruct", "--rate=8x", "--side-by-side", "--end=120ms"], ["frames", "t"]),
    ]
    for (command, *options), names in jobs:
        tore(command, events, attaching, *options, "-o", tmp_path / "a.npz", "--force")
        tore(command, whole, *options, "-o", tmp_path / "b.npz", "--force")
        with np.load(tmp_path / "a.npz") as found, np.load(tmp_path / "b.npz") as expected:
            assert all(found[name].size and np.array_equal(found[name], expected[name]) for name in names)
    scores = []
    for given in ([events, attaching], [whole]):
        capsys.readouterr()
        tore("evaluate", *given, "--task=reconstruct", "--json")
        scores.append(json.loads(capsys.readouterr().out)[0]["mse"])
    assert scores[0] == scores[1]


def test_a_batch_resumes_until_an_image_changes(rig, tmp_path):
    folder, output = write_images(tmp_path / "images", numbered(4, (64, 48))), tmp_path / "out/events.npz"
    words = (
        "convert",
        rig[0],
        rig[2],
        f"--filter=frames:file={folder},rate=25",
        "-o",
        output.parent,
        "--to=npz",
        "--jobs=1",
    )
    tore(*words)
    written = output.stat().st_mtime_ns
    tore(*words)
    assert output.stat().st_mtime_ns == written
    write_images(folder, [np.full((48, 64), 99, np.uint8)])
    tore(*words, "--force")
    assert tc.open(output).frames[0][0, 0] == 99


def test_a_spec_follows_its_files_and_is_copied_whole(rig, tmp_path, monkeypatch):
    folder, evaluator = write_images(tmp_path / "images", numbered(4)), Evaluator()
    (tmp_path / "timestamps.txt").write_text("0.1\n0.2\n0.3\n0.4")
    attaching = FilterSpec.of(
        "frames", {"file": folder, "offset": -7, "points": "0,0:0,0 31,0:63,0 31,23.25:63,47 0,23:0,47"}
    )

    def spec():
        return FrameSpec(EventsSpec(SourceSpec(str(rig[0])), (attaching,)))

    def shown():
        return round(evaluator.evaluate(spec(), 200_000).value[20, 20] * 255)

    assert shown() == 11
    (tmp_path / "timestamps.txt").write_text("0.2\n0.3\n0.4\n0.5")
    assert shown() == 10
    write_images(folder, [np.full((24, 32), 99, np.uint8)])
    assert shown() == 99
    exec(as_python(spec(), 300_000), names := {})
    assert round(names["array"][20, 20] * 255) == 11
    assert parse_filter(format_filter(attaching)) == attaching
    monkeypatch.setattr(digests, "_LARGE", 0)
    before = digests.fingerprint(rig[0])
    rig[0].write_bytes(b"other")
    assert digests.fingerprint(rig[0]) != before


def test_a_new_alignment_keeps_the_events_and_their_scores(tmp_path):
    recording, video = events_over(0, 200_000), write_video(tmp_path / "a.mkv", numbered(5))
    first, second = (tc.filter(tc.filter(recording, "frames", file=video, offset=each), "baf") for each in (0, 5))
    assert (first.events().t == tc.filter(recording, "baf").events().t).all()
    assert second.progress == 1 and second.frames.t[0] == 5
    after = tc.filter(tc.filter(recording, "baf"), "frames", file=video)
    assert len(after) == len(first) and len(after.unjudged) == len(recording) and len(after.unjudged.frames) == 5


def test_a_reconstruction_from_frames_keeps_nothing_from_others_at_the_same_times(tmp_path):
    recording, pictures = events_over(0, 200_000), []
    for level in (50, 200):
        video = write_video(tmp_path / f"{level}.mkv", [np.full((24, 32), level, np.uint8)] * 6)
        pictures.append(tc.Reconstruction(tc.filter(recording, "frames", file=video), using="frames").at(80_000))
    assert pictures[1].mean() > 3 * pictures[0].mean()


def test_a_file_that_is_still_being_read_waits_for_its_triggers(tmp_path):
    (recording := events_over(0, 200_000)).complete = False
    video = write_video(tmp_path / "a.mkv", numbered(5))
    assert len(tc.filter(recording, "frames", file=video, align="triggers").frames) == 0
    assert len(tc.filter(recording, "frames", file=video).frames) == 5
