import shutil
from itertools import product

import numpy as np
import pytest

import tore_core as tc
from tests.benchmarks.pose_accuracy import NOBODY, score_video
from tests.tasks.people import END, NOW, START, distance, filmed, true_joints
from tore_core.inference.cameras import project
from tore_core.inference.runner import shipped
from tore_core.inference.skeleton import Box, nobody
from tore_core.inference.twins import twin_of
from tore_core.simulate import demo, demo_person
from tore_core.tasks.pose.crops import crop
from tore_core.tasks.pose.locator import Sighting
from tore_core.tasks.pose.pose2d import LOOK_BACK_STEP, LOOK_BACK_STEPS, WITNESS_STEP, WITNESS_STEPS


def with_events(recording, t, x, y):
    old = recording.events()
    columns = {"t": t, "x": x, "y": y, "p": np.arange(len(t)) % 2}
    joined = {name: np.r_[getattr(old, name), np.broadcast_to(new, len(t))] for name, new in columns.items()}
    return tc.from_arrays(**joined, width=recording.width, height=recording.height)


@pytest.mark.parametrize(
    ("tall", "pixel", "size"),
    [
        (50, (590, 60), (640, 480)),
        (100, (64, 62), (128, 128)),
        (400, (200, 250), (640, 480)),
        (120, (60, 250), (130, 350)),
    ],
)
def test_it_finds_a_person_of_any_size_anywhere(tall, pixel, size):
    joints = tc.Pose(filmed(0.0, tall, pixel, size, NOW)).at(NOW)
    assert (joints.shape, joints.dtype) == ((13, 3), np.float32)
    assert distance(joints, true_joints(NOW, 0.0, tall, pixel)) < 0.05 * tall
    assert 0.3 < joints[:, 2].mean() <= 1


def test_it_follows_the_demos_person():
    pose, times = tc.Pose(demo.demo()), range(300_000, demo.DURATION, 250_000)
    true = np.array([project(demo_person.CAMERA, demo_person.routine(t)[:13]) + demo.sway(t) for t in times])
    found = np.array([pose.at(t) for t in times])
    seen = found[:, 0, 2] > 0
    assert np.count_nonzero(~seen) <= 1 and distance(found[seen], true[seen]) < 4


def test_noise_and_times_with_no_events_show_nobody():
    t, x, y, p = np.random.default_rng(0).integers(0, (10**6, 160, 128, 2), (30_000, 4)).T
    noise = tc.Pose(tc.from_arrays(t=t, x=x, y=y, p=p, width=160, height=128))
    for joints in (noise.at(900_000), tc.Pose(filmed()).at(0), tc.Pose(filmed()).at(10**9)):
        assert np.isnan(joints[:, :2]).all() and not joints[:, 2].any()
    assert not noise.result(900_000).found and not noise.result(900_000).heat_on_sensor().any()


def test_seeking_and_playing_agree_and_results_belong_to_the_caller():
    times, playing = range(START + 7, END, 93_000), tc.Pose(filmed())
    played = [playing.at(t) for t in times]
    for t, joints in reversed(list(zip(times, played, strict=True))):
        np.testing.assert_array_equal(tc.Pose(filmed()).result(t).joints, joints)
        playing.at(t)[:] = -1
        np.testing.assert_array_equal(playing.at(t), joints)


def test_a_doubtful_joint_keeps_its_last_confident_place_for_a_bounded_time(monkeypatch):
    lost = 10 * LOOK_BACK_STEP

    def scripted(_, t):
        joints = np.tile(np.float32([t / 1000, 5, 0.9]), (13, 1))
        joints[0, 1] = 5000  # so tall that their steps are small
        joints[7, 2] = 0.9 if t <= lost else 0.05
        return [Sighting(joints, Box(0, 0, 1), joints, joints, 99)]

    monkeypatch.setattr(tc.Pose, "_sightings", scripted)
    pose, limit = tc.Pose(filmed()), lost + LOOK_BACK_STEPS * LOOK_BACK_STEP
    assert pose.at(limit)[[7, 8], 0].tolist() == [lost / 1000, limit / 1000]
    assert pose.at(limit)[7, 2] == np.float32(0.05)
    assert np.flatnonzero(pose.result(limit).held).tolist() == [7]
    assert pose.at(limit + 1000)[7, 0] == limit / 1000 + 1


def test_weak_evidence_counts_only_soon_after_sure_evidence_in_the_same_place(monkeypatch):
    recording = tc.Recording(filmed().events(), 160, 128)  # with nothing remembered
    pose, sure_at, elsewhere = tc.Pose(recording), 10 * WITNESS_STEP, 10 * WITNESS_STEP + 5

    def scripted(_, t):
        joints = np.c_[true_joints(NOW) + 500 * (t == elsewhere), np.ones(13)]
        return [Sighting(joints, Box(0, 0, 1), joints, joints, pose.locator.sure + (1 if t == sure_at else -0.1))]

    monkeypatch.setattr(tc.Pose, "_sightings", scripted)
    limit = sure_at + WITNESS_STEPS * WITNESS_STEP
    times = sure_at - 1, sure_at, elsewhere, limit, limit + 1
    assert [pose.result(t).found for t in times] == [False, True, False, True, False]


def test_a_newcomer_does_not_flicker_between_witnesses(monkeypatch):
    pose, sure_at = tc.Pose(tc.Recording(filmed().events(), 160, 128)), 10 * WITNESS_STEP + LOOK_BACK_STEP
    shares = {sure_at: 1.1, sure_at + 5: 0.4}

    def scripted(_, t):
        joints = np.c_[true_joints(NOW), np.ones(13)]
        return [Sighting(joints, Box(0, 0, 1), joints, joints, pose.locator.sure * shares.get(t, 0.9))]

    monkeypatch.setattr(tc.Pose, "_sightings", scripted)
    limit = sure_at + LOOK_BACK_STEPS * LOOK_BACK_STEP
    times = sure_at - 1, sure_at + 1, sure_at + 5, limit, limit + 1
    assert [pose.result(t).found for t in times] == [False, True, False, True, False]


def test_hot_pixels_and_masked_lamps_leave_no_trace():
    clean, masks = filmed(), [(130, 5, 20, 20)]
    times = np.arange(clean.start, clean.end, 50)
    lamp = with_events(clean, times, 130 + times // 50 % 20, 5 + times // 1000 % 20)
    np.testing.assert_array_equal(tc.Pose(lamp, masks=masks).volume(NOW), tc.Pose(clean, masks=masks).volume(NOW))
    assert not np.array_equal(tc.Pose(lamp).volume(NOW), tc.Pose(clean).volume(NOW))
    hot = tc.Pose(with_events(clean, times, 80, 20))
    assert (hot.volume(NOW)[:, 20, 80] == np.float32(hot.card.offset)).all()
    np.testing.assert_array_equal(tc.Pose(clean, masks=[(-5, -5, 500, 500)]).at(NOW), nobody())


@pytest.mark.parametrize("mask", [(1, 2, 3), (0, 0, 0, 4), "lamp", (0, 0, np.nan, 1), (0, 0, np.inf, 1), 5])
def test_a_bad_mask_is_refused(mask):
    with pytest.raises(tc.ToreError, match="mask"):
        tc.Pose(filmed(), masks=[mask])


def test_the_result_holds_the_networks_input_and_heat_maps_that_lie_on_the_joints():
    pose = tc.Pose(filmed())
    result = pose.result(NOW)
    maps = (twin_of(pose.model) or pose.model).run(result.input[None])[0]
    assert maps.reshape(13, -1).sum(1) == pytest.approx(1, abs=1e-3)
    for joint, (x, y, confidence) in enumerate(result.joints):
        heat = result.heat_on_sensor(joint)
        assert np.unravel_index(heat.argmax(), heat.shape) == pytest.approx((y, x), abs=2.5)
        row, column = np.unravel_index(result.heat_maps[joint].argmax(), maps.shape[1:])
        assert maps[joint, row - 1 : row + 2, column - 1 : column + 2].sum() == pytest.approx(confidence, abs=1e-4)


def test_a_trail_ends_now_and_reuses_the_grid(monkeypatch):
    pose = tc.Pose(filmed())
    times, joints = pose.trail(NOW + 1, 100_000)
    assert times.tolist() == [NOW - 80_000, NOW - 40_000, NOW, NOW + 1]
    monkeypatch.setattr(pose.locator, "everybody", None)
    np.testing.assert_array_equal(pose.trail(NOW, 100_000)[1], joints[:3])


def test_a_crop_averages_and_is_empty_off_the_sensor():
    layers = np.random.default_rng(0).random((2, 12, 12), np.float32)
    np.testing.assert_allclose(crop(layers, Box(5.5, 5.5, 12), 12, 1, -2), 2 - 2 * layers, atol=1e-5)
    expected = np.pad(layers.reshape(2, 4, 3, 4, 3).mean((2, 4)), ((0, 0), (1, 1), (1, 1)))
    np.testing.assert_allclose(crop(layers, Box(5.5, 5.5, 18), 6, 0, 1), expected, atol=1e-5)


def test_a_model_without_its_finder_or_for_another_task_is_refused(tmp_path):
    for suffix in (".onnx", ".json"):
        (tmp_path / f"mine{suffix}").write_bytes(shipped("pose").with_suffix(suffix).read_bytes())
    with pytest.raises(tc.ToreError, match=r"mine-finder\.onnx"):
        tc.Pose(filmed(), tmp_path / "mine.onnx")
    with pytest.raises(tc.ToreError, match="another task"):
        tc.Pose(filmed(), shipped("digits"))


def test_the_shipped_twins_belong_to_their_networks_and_place_the_joints_alike(tmp_path):
    for name, suffix in product(("pose", "pose-finder"), (".onnx", ".json")):
        shutil.copy(shipped(name).with_suffix(suffix), tmp_path)
    quick, exact = tc.Pose(filmed()), tc.Pose(filmed(), tmp_path / "pose.onnx")
    if quick.model.provider != "CPU":
        pytest.skip("a GPU runs the float networks")
    assert twin_of(quick.model) and twin_of(quick.locator.finder)
    apart = [distance(quick.at(t), exact.at(t)[:, :2]) for t in range(START + 300_000, END, 100_000)]
    assert 0 < np.median(apart) < 0.5 and max(apart) < 1.5  # rounding now and then picks another crop


def test_real_people_in_front_view(shared):
    rows = [score_video(shared / f"test/pose/videos/{name}.mp4") for name in ("s2_jack", "s3_pjump", "s4_side")]
    assert np.mean([row["error_percent"] for row in rows]) < 4
    assert not any(row["missed"] for row in rows)


def test_the_skeleton_sits_on_a_real_walker(shared):
    recording = tc.open(shared / "test/pose/events/walk.npz")
    for t in recording.start + np.array([2_000_000, 3_000_000, 4_000_000]):
        events, joints = recording.events(t - 200_000, t), tc.Pose(recording).at(t)
        assert joints[:, 0].mean() == pytest.approx(np.median(events.x), abs=5)
        assert joints[0, 1] < np.median(events.y) < joints[11:, 1].min()


@pytest.mark.parametrize("name", NOBODY[:5])
def test_real_recordings_of_other_things_show_nobody(shared, name):
    recording = tc.open(shared / name)
    pose = tc.Pose(recording)
    assert not any(pose.at(int(t))[:, 2].any() for t in np.linspace(recording.start, recording.end, 8))
