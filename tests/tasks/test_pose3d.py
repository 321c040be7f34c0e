import json

import numpy as np
import pytest

import tore_core as tc
from tests.tasks.people import NOW, camera, distance, filmed
from tore_core.inference.cameras import project, read_cameras
from tore_core.inference.skeleton import HIPS, MIRRORED
from tore_core.simulate.demo_person import routine
from tore_core.tasks.pose.lifter import prepare
from tore_core.tasks.pose.triangulation import matched_sides, triangulate

BEARINGS = -0.7, 0.7, 0.1, -0.3
CAMERAS = np.array([camera(bearing) for bearing in BEARINGS])
POINTS = np.array([routine(t)[:13] for t in range(1_000_000, 2_080_000, 40_000)])
TRACKS = np.array([np.dstack([project(each, POINTS), np.full(POINTS.shape[:2], 0.8)]) for each in CAMERAS])


def views(count=2):
    return [filmed(bearing) for bearing in BEARINGS[:count]]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_exact_tracks_triangulate_to_the_points(count):
    crossing = triangulate(TRACKS[:count], CAMERAS[:count])
    np.testing.assert_allclose(crossing.points, POINTS, atol=1e-3)
    assert crossing.miss.max() < 0.01


def test_sides_swapped_for_some_frames_are_put_right():
    tracks = TRACKS[:2].copy()
    tracks[0, 5:9], tracks[1, 20:] = tracks[0, 5:9][:, MIRRORED], tracks[1, 20:][:, MIRRORED]
    np.testing.assert_array_equal(matched_sides(tracks, CAMERAS[:2]), TRACKS[:2])
    np.testing.assert_array_equal(matched_sides(tracks[:1], None), TRACKS[:1])


def test_the_lifters_input_depends_on_neither_the_worlds_axes_and_unit_nor_the_matrices_scale():
    change = np.array([[0, 0, 1000, 50], [1000, 0, 0, -70], [0, -1000, 0, 0], [0, 0, 0, 1.0]])
    usual, other = prepare(TRACKS[:2], CAMERAS[:2]), prepare(TRACKS[:2], -3 * CAMERAS[:2] @ change)
    np.testing.assert_allclose(other.input, usual.input, atol=1e-3)
    np.testing.assert_allclose(usual.world(usual.input[:39].T.reshape(-1, 13, 3)), POINTS, atol=0.1)


@pytest.mark.parametrize(("count", "method"), [(2, "lifter"), (4, "lifter"), (2, "triangulation")])
def test_several_views_place_the_person_in_the_world(count, method):
    space = tc.Pose3d(views(count), CAMERAS[:count], method=method)
    assert np.mean([distance(space.at(t), routine(t)[:13]) for t in (NOW - 110_000, NOW, NOW + 130_000)]) < 90
    assert not space.relative and np.isnan(space.at(0)[:, :3]).all()


def test_one_view_gives_a_pose_about_the_hips():
    space, true = tc.Pose3d(filmed()), routine(NOW)[:13]
    assert space.relative and space.at(NOW)[HIPS, :3].mean(0) == pytest.approx(0, abs=0.01)
    assert distance(space.at(NOW), true - true[HIPS].mean(0)) < 130


def test_clocks_that_differ_are_brought_together_and_seeking_changes_nothing():
    first, second = views()
    events, shift = second.events(), 2_000 * 80_000
    later = tc.from_arrays(t=events.t + shift, x=events.x, y=events.y, p=events.p, width=160, height=128)
    played = tc.Pose3d([first, second], CAMERAS[:2])
    played.at(NOW - 300_000)
    np.testing.assert_array_equal(tc.Pose3d([first, later], CAMERAS[:2], [0, shift]).at(NOW + 5), played.at(NOW + 5))
    assert tc.Pose3d([first, later], CAMERAS[:2]).offsets == [0, later.start - first.start]


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (2, {}, "need their cameras"),
        (2, {"cameras": CAMERAS}, "4 cameras for 2"),
        (2, {"cameras": CAMERAS[[0, 0]]}, "one place"),
        (2, {"cameras": np.zeros((2, 3, 4))}, "full rank"),
        (2, {"cameras": np.ones((2, 4, 4))}, "2×4×4"),
        (1, {"method": "triangulation"}, "two or more"),
        (1, {"offsets": [0, 0]}, "offset for each"),
        (5, {}, "1 to 4"),
    ],
)
def test_what_cannot_give_a_3d_pose_is_refused(count, options, message):
    with pytest.raises(tc.ToreError, match=message):
        tc.Pose3d([filmed()] * count, **options)


def test_cameras_are_read_as_people_save_them(tmp_path):
    def text(separator, width=4):
        return "\r\n".join(separator.join(map(repr, row)) for row in CAMERAS.reshape(-1, width).tolist())

    np.save(tmp_path / "a.npy", CAMERAS)
    files = {
        "b.json": json.dumps(CAMERAS.tolist()),
        "c.txt": "Camera 1\n\n" + text("  "),
        "d.csv": "\ufeff" + text(",", 12),
        "e.csv": "# rig\n" + text(";").replace(".", ","),
        "f.txt": text(", "),
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    for name in ("a.npy", *files):
        np.testing.assert_array_equal(read_cameras(tmp_path / name), CAMERAS)
    for name in ("bad.npy", "bad.json", "bad.txt"):
        (tmp_path / name).write_text("1 2 3")
        with pytest.raises(tc.ToreError, match=name):
            read_cameras(tmp_path / name)
