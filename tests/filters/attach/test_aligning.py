from dataclasses import replace

import numpy as np
import pytest
import yaml

import tore_core as tc
from tests.footage import events_over, numbered, wandering, write_images, write_video
from tore_core.errors import ParameterError, ToreError
from tore_core.recording.source import Triggers
from tore_core.simulate.video import from_video

OPENS = 5_000_000 + 40_000 * np.arange(6)
LENGTHS = 1000 + 200 * np.arange(6)
SIZE, SEEN = (64, 48), (200, 160)


def triggered(opens=OPENS, lengths=LENGTHS):
    t = np.r_[opens, opens + lengths, 5_000_007]
    order, channel = t.argsort(), np.r_[np.ones(2 * len(opens), np.uint8), np.uint8(3)]
    rising = np.r_[np.ones(len(opens), bool), np.zeros(len(opens), bool), True]
    return replace(events_over(4_900_000, 5_400_000), triggers=Triggers(t[order], channel[order], rising[order]))


@pytest.fixture
def six(tmp_path):
    return write_video(tmp_path / "six.mkv", numbered(6))


@pytest.fixture
def ramps(tmp_path):
    """Red is a pixel's x and green its y."""
    y, x = np.indices(SEEN[::-1], np.uint8)
    return write_images(tmp_path / "ramps", [np.dstack([x, y, x * 0 + 255])])


def placed(ramps, recording=None, **values):
    return tc.filter(recording or events_over(0, 1000, SIZE), "frames", file=ramps, rate=1, **values).frames[0]


def test_a_video_begins_at_the_first_event_and_says_so(six):
    recording = tc.filter(events_over(700_000, 999_000), "frames", file=six)
    assert recording.frames.t[0] == 700_000 and "first event" in recording.notes[0]
    assert tc.filter(recording, "frames", file=six, offset=-1234).frames.t[1] == 738_766
    assert "No frame" in tc.filter(recording, "frames", file=six, align="clock").notes[-1]


def test_a_trigger_for_each_frame_gives_its_exposure(six):
    frames = tc.filter(triggered(), "frames", file=six).frames
    assert (frames.t == OPENS + LENGTHS // 2).all() and (frames.exposure == LENGTHS).all()
    inverted = triggered()
    inverted.triggers = replace(inverted.triggers, rising=~inverted.triggers.rising)
    assert (tc.filter(inverted, "frames", file=six, edge="falling").frames.t == frames.t).all()


def test_triggers_of_another_count_need_the_first_one_named(six):
    recording = triggered(OPENS[2:], LENGTHS[2:])
    with pytest.raises(ParameterError, match="6 frames, but the recording has 4 triggers on channel 1"):
        tc.filter(recording, "frames", file=six, align="triggers")
    late = tc.filter(recording, "frames", file=six, channel=1, first_trigger=-2)
    assert [image[0, 0] for image in late.frames] == [12, 13, 14, 15]
    assert (late.frames.t == (OPENS + LENGTHS // 2)[2:]).all() and "left out: 2" in late.notes[0]
    assert tc.filter(recording, "frames", file=six, channel=1, first_trigger=1).frames.t[0] == OPENS[3] + 800


def test_motion_finds_an_offset_between_two_frames(tmp_path):
    scene = wandering(800)
    seen = from_video(write_video(tmp_path / "fast.mkv", scene, milliseconds=range(0, 8000, 10))).events()
    recording = tc.from_arrays(t=seen.t + 70_000_000, x=seen.x, y=seen.y, p=seen.p, width=64, height=48)
    video = write_video(tmp_path / "colour.mp4", scene[130:700:4], "libx264", "yuv420p")
    assert abs(tc.filter(recording, "frames", file=video, align="motion").frames.t[0] - 71_300_000) < 8000
    with pytest.raises(ToreError, match=r"no offset|ambiguous"):
        tc.filter(
            recording, "frames", file=write_video(tmp_path / "b.mkv", wandering(600, seed=1)[::4]), align="motion"
        )


def test_a_frame_is_fitted_about_the_middle(ramps):
    y, x = np.indices(SIZE[::-1])
    inside, fill, stretch = (placed(ramps, fit=fit).astype(float) for fit in ("inside", "fill", "stretch"))
    assert not inside[:, :2].any() and not inside[:, -2:].any() and inside[:, 2:-2, 2].all()
    assert abs(inside[..., 0] - (99.5 + (x - 31.5) * 160 / 48))[:, 3:-3].max() <= 0.6
    assert abs(fill[..., 1] - (79.5 + (y - 23.5) * 200 / 64)).max() <= 0.6
    assert abs(stretch[..., 1] - (79.5 + (y - 23.5) * 160 / 48))[1:-1].max() <= 0.6


def test_a_fine_pattern_is_averaged_and_not_aliased(tmp_path):
    stripes = write_images(tmp_path, [np.tile(np.uint8([0, 200]), (200, 133))])
    assert abs(placed(stripes, fit="stretch")[:, :-1].astype(int) - 100).max() <= 1


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("count", [4, 6])
def test_points_give_the_homography_that_made_them(ramps, mirror, count):
    matrix = np.array([[2.2 * mirror, 0.3, 90 - 70 * mirror], [-0.2, 2.1, 30], [0.001, -0.0005, 1]])

    def there(x, y):
        u, v, w = np.tensordot(matrix, np.array([x, y, np.ones_like(x)]), 1)
        return np.stack([u / w, v / w], -1)

    points = [(there(*each), each) for each in [(5, 4), (58, 7), (60, 41), (3, 44), (30, 20), (11, 30)][:count]]
    assert abs(placed(ramps, points=points)[..., :2] - there(*np.indices(SIZE[::-1])[::-1])).max() <= 1.1


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ("0,0:0,0 9,0:9,0 9,9:9,9", "from 4"),
        ("0,0:0,0 9,0:9,0 20,0:20,0 0,9:0,9", "on a line"),
        ("0,0:0,0 9,0:9,0 9,9:0,9 0,9:9,9", "same order"),
        ("0,0 9,0", "written as"),
        ("0,0:900,900 9,0:999,900 9,9:999,999 0,9:900,999", "off the sensor"),
    ],
)
def test_bad_points_are_explained(ramps, points, words):
    with pytest.raises(ParameterError, match=words):
        placed(ramps, points=points)


@pytest.mark.parametrize("depth", [None, 0.8])
def test_a_calibration_agrees_with_opencv_on_a_wall_at_the_depth(ramps, tmp_path, depth):
    cv2 = pytest.importorskip("cv2")
    turn, shift, pose = np.array([0.02, -0.05, 0.03]), np.array([0.06, -0.01, 0.005]), np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift
    lenses = ([70, 71, 31, 24], [-0.2, 0.05, 0.001, 0], SIZE), ([130, 131, 98, 82], [0.1, -0.02, 0, 0.002], SEEN)
    cameras = {
        f"cam{n}": {
            "camera_model": "pinhole",
            "distortion_model": "radtan",
            "intrinsics": k,
            "distortion_coeffs": d,
            "resolution": list(size),
        }
        for n, (k, d, size) in enumerate(lenses)
    }
    cameras["cam1"]["T_cn_cnm1"] = pose.tolist()
    (file := tmp_path / "camchain.yaml").write_text(yaml.safe_dump(cameras))
    k0, k1 = (np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]]) for (fx, fy, cx, cy), _, _ in lenses)
    pixels = np.dstack(np.indices(SIZE[::-1], float)[::-1]).reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, k0, np.array(lenses[0][1]))[:, 0]
    wall = np.column_stack([rays, np.ones(len(rays))]) * (depth or 1e9)
    expected = cv2.projectPoints(wall, turn, shift, k1, np.array(lenses[1][1]))[0].reshape(48, 64, 2)
    assert abs(placed(ramps, calibration=file, depth=depth)[..., :2] - expected).max() <= 1.1
    moved = tc.filter(
        tc.filter(events_over(0, 1000, SIZE), "flip", axis="x"), "crop", left=4, top=2, width=40, height=30
    )
    assert (
        abs(placed(ramps, moved, calibration=file, depth=depth)[..., :2] - expected[:, ::-1][2:32, 4:44]).max() <= 1.1
    )
    with pytest.raises(ParameterError, match="suits no camera"):
        placed(write_images(tmp_path / "wide", numbered(1, (90, 30))), calibration=file)
