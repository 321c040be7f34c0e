"""Files of several streams, and `tore align`, from the command line and from Python."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

import tore_core as tc
from tests import rigs
from tore_core.formats.writing import write, write_several
from tore_core.recording.source import Source
from tore_core.recording.streams import camera_streams, short_names
from tore_studio.cli.main import main
from tore_studio.document import storage

LATER = 1_700_000_000_000_000
PULSES = np.cumsum(np.random.default_rng(5).integers(20_000, 120_000, 30))


def same(a, b, shift=0):
    return np.array_equal(a.t, b.t + shift) and all(np.array_equal(getattr(a, n), getattr(b, n)) for n in "xyp")


def tore(*words):
    return main(list(map(str, words)))


@pytest.mark.parametrize(
    ("format", "streams", "cameras", "names"),
    [
        ("aedat4", ("DVXplorer_LEFT events", "DVXplorer_RIGHT events"), [0, 1], ["left", "right"]),
        ("aedat4", ("DAVIS_A1 events", "DAVIS_B2 events"), [0, 1], ["DAVIS_A1", "DAVIS_B2"]),
        ("aedat4", ("events", "events"), [0, 1], ["stream 0", "stream 1"]),
        ("aedat2", ("camera 0", "camera 1"), [0, 1], ["camera 0", "camera 1"]),
        (
            "ros",
            ("/cam0/events", "/cam1/events", "/cam0/trigger"),
            [0, 1],
            ["cam0", "cam1", "cam0 trigger"],
        ),
        ("hdf5", ("davis/left/events", "davis/right/events"), [0, 1], ["left", "right"]),
        ("mat", ("cam0_test", "cam0_train", "cam1_test"), [0, 2], ["cam0_test", "cam0_train", "cam1_test"]),
        ("mat", ("train", "test"), [], ["train", "test"]),
        ("mat", ("TD1", "TD2", "copyright"), [], ["TD1", "TD2", "copyright"]),
    ],
)
def test_which_streams_are_cameras_and_their_names(format, streams, cameras, names):
    assert (camera_streams(Source(format=format, streams=streams)), short_names(streams)) == (cameras, names)


@pytest.mark.parametrize("suffix", [".aedat4", ".h5", ".npz"])
def test_convert_keeps_every_stream(tmp_path, suffix):
    views, out = rigs.write_rig(tmp_path / "rig.aedat4"), tmp_path / f"out{suffix}"
    assert tore("convert", tmp_path / "rig.aedat4", "--stream", "all", "--start", "50ms", "-o", out) == 0
    found = tc.open_streams(out)
    assert list(found) == ["left", "right"] and camera_streams(found["left"].source) == [0, 1]
    for copy, original in zip(found.values(), views, strict=True):
        assert same(copy.events(), original.events(views[0].start + 50_000)) and not copy.notes
        assert (copy.width, copy.height) == (rigs.WIDTH, rigs.HEIGHT)
    assert same(tc.open(out).events(), found["left"].events())


def test_dv_reads_a_converted_pair_as_stereo_with_each_cameras_frames_and_triggers(tmp_path):
    dv = pytest.importorskip("dv_processing")
    left, right = (rigs.view(rigs.activity(1, 3), 1000, seed=n, pulses=PULSES[n:]) for n in range(2))
    events, images = right.events(), np.full((2, 50, 60), 7, np.uint8)
    columns = dict(zip("txyp", events.columns, strict=True))
    right = replace(
        tc.from_arrays(**columns, width=60, height=50, frames=images, frame_t=[9000, 19_000]), triggers=right.triggers
    )
    write_several([left, right], tmp_path / "rig.aedat4", [0, 0])
    stereo = dv.io.StereoCameraRecording(str(tmp_path / "rig.aedat4"), "camera_0", "camera_1")
    for reader, original in zip((stereo.getLeftReader(), stereo.getRightReader()), (left, right), strict=True):
        read = np.concatenate([batch.numpy() for batch in iter(reader.getNextEventBatch, None)])
        assert same(tc.Events(read["timestamp"], read["x"], read["y"], read["polarity"]), original.events())
        assert tuple(reader.getEventResolution()) == (original.width, original.height)
        assert reader.isFrameStreamAvailable() == (original is right)
        pulses = [each.timestamp for batch in iter(reader.getNextTriggerBatch, None) for each in batch]
        assert pulses == original.triggers.t.tolist()


def test_a_real_pair_keeps_its_cameras_names(shared, tmp_path):
    source, out = shared / "recordings/aedat4/derived_dv_stereo.aedat4", tmp_path / "out.aedat4"
    assert tore("convert", source, "--stream", "all", "-o", out) == 0
    right = tc.open(out, stream="right")
    assert (right.source.streams, len(right)) == (("DVXplorer_LEFT events", "DVXplorer_RIGHT events"), 103_405)


def test_a_list_chooses_streams_and_a_folder_is_converted_whole(tmp_path):
    (tmp_path / "set").mkdir()
    events, camera = rigs.write_dhp19(tmp_path / "set/a.mat")
    assert (
        tore("convert", tmp_path / "set", "--stream", "1,camera 3", "--to", "h5", "-j", 1, "-o", tmp_path / "out") == 0
    )
    with h5py.File(tmp_path / "out/a.h5") as file:
        assert list(file) == ["camera_1", "camera_3"]
        assert np.array_equal(file["camera_3/t"], events.t[camera == 3])


@pytest.mark.parametrize(
    ("words", "sentence"),
    [
        ("convert --stream all -o x.csv", "can hold only one stream"),
        ("convert --stream left,left -o x.h5", "twice"),
        ("convert --stream left,up -o x.h5", "has no stream 'up'"),
        ("info --stream all", "one stream of rig.aedat4 at a time"),
        ("pose --stream all -o x.csv", "need their cameras"),
        ("align", "needs two recordings"),
        ("align --stream all --by triggers", "has no triggers"),
        ("align --stream all -o x.csv", "cannot be written as x.csv"),
    ],
)
def test_refusals(tmp_path, monkeypatch, capsys, words, sentence):
    monkeypatch.chdir(tmp_path)
    rigs.write_rig(tmp_path / "rig.aedat4")
    command, *rest = words.split()
    assert tore(command, "rig.aedat4", *rest) == 1 and sentence in capsys.readouterr().err
    assert [each.name for each in tmp_path.iterdir()] == ["rig.aedat4"]


def test_pose_takes_streams_as_views_on_one_clock(tmp_path, monkeypatch):
    rigs.write_dhp19(tmp_path / "a.mat")
    lens = np.array([[40.0, 0, 20], [0, 40, 15], [0, 0, 1]])
    np.save(tmp_path / "cameras.npy", [lens @ np.column_stack([np.eye(3), [x, 0, 3000]]) for x in (0, 900)])
    models = []
    monkeypatch.setattr(
        "tore_studio.cli.pose.run_export", lambda job, evaluator, _: models.append(evaluator.node(job.spec))
    )
    cameras = "--cameras", tmp_path / "cameras.npy"
    assert (
        tore("pose", tmp_path / "a.mat", "--stream", "3,2", *cameras, "--mask=2:0,0,5,5", "-o", tmp_path / "x.csv") == 0
    )
    assert [pose.recording.source.stream for pose in models[0].poses] == [3, 2] and models[0].offsets == [0, 0]


def test_align_prints_saves_and_merges(tmp_path, capsys):
    scene, files = rigs.activity(1, 3), (tmp_path / "a.npz", tmp_path / "b.npz")
    views = rigs.view(scene, 5000, pulses=PULSES), rigs.view(scene, 5000 + LATER, 400_000, seed=1, pulses=PULSES)
    for each, file in zip(views, files, strict=True):
        write(each, file)
    assert tore("align", *files, "-o", tmp_path / "rig.h5") == 0
    assert capsys.readouterr().out.endswith(f"--offsets 0,{LATER}us\n")
    merged = tc.open(tmp_path / "rig.h5", stream=1)
    assert same(merged.events(), views[1].events(), -LATER)
    assert np.array_equal(merged.triggers.t, views[1].triggers.t - LATER)
    assert tore("align", *files, "--by", "rates", "--json", "-o", tmp_path / "rig.tore") == 0
    found = json.loads(capsys.readouterr().out)[1]
    assert found["method"] == "rates" and abs(found["offset_us"] - LATER) < 1000
    second = storage.load(tmp_path / "rig.tore").inputs[1]
    assert second.measured.offset == found["offset_us"] and abs(second.start - second.offset - 400_000) < 1000
