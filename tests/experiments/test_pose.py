from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import tore_core as tc
from tests.experiments.sets import DHP19_VIEWS, VICON, rows_of, write_dhp19
from tests.formats import samples
from tests.tasks import people
from tore_core.datasets import dhp19
from tore_core.inference.cameras import project
from tore_core.inference.card import read_card
from tore_core.inference.joint_files import JointTrack
from tore_core.recording.source import Triggers
from tore_core.simulate.demo_person import routine
from tore_core.tasks.pose.scores import held, score_pose
from tore_studio.cli.main import main

NAN = np.nan


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_dhp19(tmp_path_factory.mktemp("pose") / "DHP19", [(12, 1, 1), (13, 1, 1), (14, 2, 3)])


def test_each_channel_has_its_own_events_matrix_and_joints(data):
    takes = dhp19.find_takes(data, testing=True)
    assert [take.name for take in takes] == ["S13_1_1", "S14_2_3"]
    capture = next(dhp19.captures(takes, [2, 3], []))
    samples.assert_same(capture.views[1], people.filmed(0.7).events())
    times, points = capture.moments(100)
    assert abs(times[0] - np.median(people.filmed(0.7).events().t)) < 50_000 and times[-1] == VICON[-1]
    assert np.diff(times) == pytest.approx(10_000, rel=0.05)
    np.testing.assert_allclose(points, [routine(VICON[np.abs(VICON - t).argmin()])[:13] for t in times], atol=0.01)
    for matrix, view in zip(dhp19.read_matrices(data), DHP19_VIEWS.values(), strict=True):
        np.testing.assert_allclose(project(matrix, points[-1]), people.true_joints(VICON[-1], *view), atol=0.01)


@pytest.mark.parametrize(
    ("marks", "span"),
    [
        ([2_000, 2_001, 52_300], (2_000, 52_300)),
        ([2_000, 2_000, 2_000, 2_001], (2_000, 52_000)),
        ([55_000], (5_000, 55_000)),
        ([], (0, 60_001)),
    ],
)
def test_the_vicons_span_follows_from_any_of_the_published_patterns_of_marks(marks, span):
    recording = tc.from_arrays(t=[0, 60_000], x=[0, 0], y=[0, 0], p=[0, 1], width=4, height=4)
    assert dhp19.vicon_span(replace(recording, triggers=Triggers(np.array(marks, np.int64))), 6) == span


def test_a_corrupt_recording_is_named(tmp_path, capsys):
    write_dhp19(tmp_path, [(13, 1, 1)], marks=VICON)
    assert main(["experiment", "pose2d", str(tmp_path)]) == 1
    assert "S13_1_1: It has 101 special events" in capsys.readouterr().err


def test_doubtful_joints_and_frames_with_nobody_keep_the_last_place():
    track = np.array([[NAN, 0], [1, 0.05], [2, 0.3], [3, 0.1], [NAN, 0], [5, 0.2]])[:, None]
    assert held(track, 0, 9).ravel().tolist() == [9, 1, 2, 3, 3, 5]
    assert held(track, 0.2, 9).ravel().tolist() == [9, 1, 2, 2, 2, 5]


def test_the_2d_table_counts_the_frames_where_nobody_is_found(data, capsys):
    rows, notes = rows_of(capsys, "pose2d", data, "--rate", 5, "--channels", 0, 2)
    assert list(rows)[:6] == ["0", "0.1", "0.2", "0.3", "0.4", "0.5"] and "of which 2 are here" in notes
    assert rows["0.1"]["camera 2"] < 5 and rows["with nobody found"]["camera 2"] == 0
    assert rows["with nobody found"]["camera 0"] == rows["frames"]["camera 0"] > 0
    _, points = next(dhp19.captures(dhp19.find_takes(data, testing=True), [0, 2], [])).moments(5)
    from_centre = people.distance(project(people.camera(*DHP19_VIEWS[0]), points), np.array([172.5, 129.5]))
    assert rows["0"]["camera 0"] == pytest.approx(from_centre)
    assert (rows["published, TORE"]["camera 2"], rows["published, TORE"]["camera 0"]) == (5.07, None)


def test_the_3d_table_is_by_subject_and_movement(data, capsys):
    rows, _ = rows_of(capsys, "pose3d", data, "--rate", 3)
    first, second = rows["session 1, movement 1"], rows["session 2, movement 3"]
    assert first["S13"] == second["S14"] == rows["mean"]["all"] < 100 and first["S14"] is second["S13"] is None
    assert rows["mean by triangulation"]["all"] < 120 and rows["published, TORE"]["all"] == 58.4


def test_the_papers_network_is_trained_for_a_camera_and_runs_as_any_pose_model(data, tmp_path, capsys):
    pytest.importorskip("torch")
    rows, _ = rows_of(capsys, "pose2d", data, "--train", tmp_path, "--steps", 1, "--channels", 3, "--rate", 1)
    model = tmp_path / "dhp19-camera3.onnx"
    assert read_card(model).training_data == "1 steps on 1 labelled moments." and rows["0"]["camera 3"] > 0
    result = tc.Pose(tc.filter(people.filmed(), "crop", width=50, height=31), model).result(people.NOW)
    assert result.input.shape == (10, 32, 52) and result.heat_on_sensor().shape == (31, 50) and result.found


def test_a_whole_sensor_models_joints_are_the_peaks_of_its_heat_maps(tmp_path):
    torch = pytest.importorskip("torch")
    from tore_training.exporting import export_model
    from tore_training.pose.paper import CARD, heat_maps

    joints = np.random.default_rng(0).integers(10, (150, 118), (13, 2))
    maps = torch.from_numpy(heat_maps(joints - 0.0, slice(0, 128), slice(0, 160)))

    class Perfect(torch.nn.Module):
        def forward(self, layers):
            return maps + 0 * layers[:, :1]

    export_model(Perfect(), torch.zeros(1, 10, 128, 160), CARD, tmp_path / "a.onnx")
    result = tc.Pose(people.filmed(), tmp_path / "a.onnx").result(people.NOW)
    np.testing.assert_allclose(result.joints, np.c_[joints, np.ones(13)], atol=0.03)
    assert np.unravel_index(result.heat_on_sensor(4).argmax(), (128, 160)) == tuple(joints[4, ::-1])


def test_evaluating_counts_the_frames_where_nobody_is_found():
    true = np.tile([50.0, 20, 1], (3, 13, 1))
    true[2, :, 0] += 8
    found = [np.tile([np.nan, np.nan, 0], (13, 1)), true[1] + [2, 0, 0]]
    pose = SimpleNamespace(recording=SimpleNamespace(width=101, height=101), at=lambda t: found[t % 2])
    scores = score_pose(pose, JointTrack(np.arange(3), true))
    # At the centre before anybody is found, and then at the last place.
    assert (scores["missed"], scores["error_px"], scores["all_frames_px"]) == (2, 2, pytest.approx((30 + 2 + 6) / 3))
