import csv
import pickle

import numpy as np
import pytest

import tore_core as tc
from tests.tasks.people import NOW, PASSED, camera, distance, filmed, filmed_passing, passing, true_joints
from tore_core.formats.writing import write
from tore_core.inference.cameras import project
from tore_core.inference.joint_files import read_joints
from tore_core.inference.results import Skeleton
from tore_core.inference.skeleton import MIRRORED, Box, box_around
from tore_core.simulate.demo_person import routine
from tore_core.tasks.pose.agreeing import as_in_space
from tore_core.tasks.pose.identities import STEP
from tore_core.tasks.pose.locator import Locator, Sighting
from tore_core.tasks.pose.matching import matched_people
from tore_studio.cli.main import main

BEFORE, AFTER = PASSED - 900_000, PASSED + 1_100_000
BEARINGS = 0.0, 0.6
CAMERAS = np.array([camera(bearing, 70, (90, 55)) for bearing in BEARINGS])
SECOND, HOUR = 10**6, 3600 * 10**6


def copied(recording):
    """With nothing remembered."""
    return tc.Recording(recording.events(), recording.width, recording.height)


def scripted(monkeypatch, places, **options):
    """A pose over an hour, of people at `places(seconds)`; and the times at which it ran the model."""
    looks = []

    def sightings(_, t):
        looks.append(t)
        joints = [np.c_[true_joints(NOW) + np.array([x, 0]), np.ones(13)] for x in places(t / SECOND)]
        return [Sighting(each, Box(0, 0, 1), each, each, 99) for each in joints]

    monkeypatch.setattr(tc.Pose, "_sightings", sightings)
    recording = tc.from_arrays(t=[0, HOUR], x=[0, 0], y=[0, 0], p=[0, 0], width=8, height=8)
    return tc.Pose(recording, people=4, **options), looks


def shifts(pose, seconds):
    people = pose.people(round(seconds * SECOND))
    return {number: round(each[0, 0] - true_joints(NOW)[0, 0]) for number, each in people.items()}


@pytest.mark.parametrize(("apart", "confidence", "kept"), [(0.18, 0.5, 2), (0.18, 0.7, 3), (0.3, 0.5, 3)])
def test_no_third_person_is_made_of_two_neighbours_limbs(apart, confidence, kept, monkeypatch):
    box = box_around(true_joints(NOW))
    people = {box.x + side * apart * box.side: 0.7 if side else confidence for side in (0, -1, 1)}

    def look(_, layers, at, *rest):
        joints = np.c_[true_joints(NOW) + np.array([at.x - box.x, 0]), np.full(13, people[at.x])]
        return Sighting(joints, at, joints, joints, 99)

    monkeypatch.setattr(Locator, "candidates", lambda *_: [(9, box._replace(x=x)) for x in people])
    monkeypatch.setattr(Locator, "look", look)
    assert {each.box.x for each in Locator().everybody(None, 4)} == set(list(people)[-kept:])


def test_of_two_weak_sightings_the_one_where_somebody_was_is_believed(monkeypatch):
    pose, joints = tc.Pose(copied(filmed()), people=4), np.c_[true_joints(NOW), np.ones(13)]
    beside = joints + np.array([0.4 * box_around(joints[:, :2]).side, 0, 0])

    def sightings(_, t):
        people, evidence = ([beside, joints], pose.locator.sure - 1) if t == NOW else ([joints], 99)
        return [Sighting(each, Box(0, 0, 1), each, each, evidence) for each in people]

    monkeypatch.setattr(tc.Pose, "_sightings", sightings)
    np.testing.assert_equal(pose.people(NOW), {1: joints})


def test_two_people_keep_their_numbers_as_they_pass():
    pose = tc.Pose(filmed_passing(), people=4)
    for t in (BEFORE, AFTER):
        people = pose.people(t)
        assert sorted(people) == [1, 2]
        for number, body in enumerate(passing(t), 1):
            assert distance(people[number], project(CAMERAS[0], body[:13])) < 6
        np.testing.assert_array_equal(pose.at(t), next(iter(people.values())))
    assert pose.people(0) == {} and len(pose.result(AFTER).crops) == 2


def test_numbers_are_the_same_however_a_time_is_reached():
    times, playing = range(BEFORE, AFTER, 333_333), tc.Pose(filmed_passing(), people=4)
    played, seeking = [playing.people(t) for t in times], tc.Pose(copied(filmed_passing()), people=4)
    for t, people in reversed(list(zip(times, played, strict=True))):
        np.testing.assert_equal(seeking.people(t), people)
    np.testing.assert_equal(pickle.loads(pickle.dumps(seeking)).people(BEFORE), played[0])


def test_one_person_is_one_person_however_many_are_looked_for():
    alone, among = tc.Pose(filmed()), tc.Pose(filmed(), people=4)
    assert list(alone.people(NOW)) == list(among.people(NOW)) == [1]
    assert distance(among.at(NOW), alone.at(NOW)[:, :2]) < 1


def test_somebody_who_is_hidden_or_stands_still_comes_back_as_themselves_and_a_newcomer_does_not(monkeypatch):
    def places(s):
        walker = [60 * s] * (s < 6 and abs(60 * s - 180) > 30)
        return walker + [180] * (s < 8 or s > 20) + [360] * (s > 12)

    pose, _ = scripted(monkeypatch, places)
    assert [shifts(pose, s) for s in (1, 3, 5)] == [{1: 60, 2: 180}, {2: 180}, {1: 300, 2: 180}]
    assert shifts(pose, 25) == {2: 180, 3: 360}


def test_a_seek_runs_the_model_over_one_stretch_at_most(monkeypatch):
    pose, looks = scripted(monkeypatch, lambda s: [300, 0], follow=10 * SECOND)
    assert shifts(pose, 3599) == {1: 0, 2: 300}
    assert len(looks) <= 10 * SECOND / STEP + 2 and min(looks) > HOUR - 12 * SECOND
    assert pose.renumbering(0, HOUR) and not pose.renumbering(SECOND, 9 * SECOND)


def test_views_are_matched_whatever_their_numbers_and_sides():
    places = (0, 0, 0), (900, 300, 0), (-700, 900, 0)
    bodies = [
        np.array([routine(t + 500_000 * n)[:13] + at for t in range(0, NOW, 300_000)]) for n, at in enumerate(places)
    ]
    first, second = ([np.dstack([project(each, body), np.ones(body.shape[:2])]) for body in bodies] for each in CAMERAS)
    views = [{1: first[0], 2: first[1]}, {7: second[2], 8: second[1][:, MIRRORED], 9: second[0]}]
    assert matched_people(views, CAMERAS) == [{0: 1, 1: 9}, {0: 2, 1: 8}, {1: 7}]


@pytest.mark.parametrize("method", ["lifter", "triangulation"])
def test_two_cameras_place_each_person_under_their_number_in_the_first(method):
    space = tc.Pose3d(list(map(filmed_passing, BEARINGS)), CAMERAS, method=method, people=3)
    result = space.result(BEFORE)
    assert sorted(result.people) == [1, 2]
    for number, body in enumerate(passing(BEFORE), 1):
        assert distance(result.people[number], body[:13]) < 250
        for view, each in zip(result.views, CAMERAS, strict=True):
            assert distance(view[number], project(each, body[:13])) < 7


@pytest.mark.parametrize("bearings", [(0.0,), (-0.7, 0.7)])
def test_a_picture_whose_sides_are_swapped_follows_the_3d_pose(bearings, monkeypatch):
    def sightings(pose, t):
        joints = np.c_[true_joints(t, bearings[poses.index(pose)]), np.full(13, 0.8)].astype(np.float32)
        joints = joints[MIRRORED] if t == NOW and pose is poses[0] else joints
        return [Sighting(joints, Box(0, 0, 1), joints, joints, 99)]

    monkeypatch.setattr(tc.Pose, "_sightings", sightings)
    poses = [tc.Pose(copied(filmed())) for _ in bearings]
    space = tc.Pose3d(poses, [camera(each) for each in bearings] if len(bearings) > 1 else None).result(NOW)
    assert space.joints[1, 0] < space.joints[2, 0] and poses[0].at(NOW)[1, 0] > poses[0].at(NOW)[2, 0]
    assert distance(as_in_space(Skeleton(poses[0].at(NOW)), space, 0).joints, true_joints(NOW, bearings[0])) < 0.01


def test_the_command_and_the_lane_give_each_person_their_own_rows_and_column(tmp_path, capsys):
    write(recording := filmed_passing(), source := tmp_path / "two.npz")
    table, people = tmp_path / "two.csv", tc.Pose(recording, people=2).people(AFTER)
    when = ["--start", f"{AFTER - recording.start}us", "--end", f"{AFTER - recording.start + 1}us"]
    assert main(["pose", str(source), "-o", str(table), "--people", "2", *when]) == 0
    assert [row["person"] for row in csv.DictReader(table.read_text().splitlines())] == ["1"] * 13 + ["2"] * 13
    np.testing.assert_allclose(read_joints(table, person=2).at(AFTER), people[2], atol=0.01)
    with pytest.raises(tc.ToreError, match="one person"):
        read_joints(table)
    lane = tc.lane(recording, "joints_x", AFTER - 40_000, AFTER, people=2)
    assert lane["t"].tolist() == [AFTER] and [lane[f"person {n}"][0] for n in (1, 2)] == [
        people[n][0, 0] for n in (1, 2)
    ]
    for bad in (["--people", "0"], ["--people", "many"], ["--follow", "5s"]):
        assert main(["pose", str(source), "-o", str(tmp_path / "no.csv"), *bad]) == 1
        assert "eople" in capsys.readouterr().err
