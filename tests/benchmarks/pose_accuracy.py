"""The shipped pose models' scores: `python -m tests.benchmarks.pose_accuracy 2d`, `3d` or `nobody`."""

import sys

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row
from tests.conftest import SHARED
from tore_core.inference.cameras import project
from tore_core.inference.joint_files import JointTrack
from tore_core.simulate.sensor import Sensor
from tore_core.simulate.video import from_video
from tore_core.tasks.pose.pose2d import GRID
from tore_core.tasks.pose.scores import score_pose, score_pose3d

VIDEOS = {"front view": "jack pjump side", "profile": "walk run jump skip bend", "waving": "wave1 wave2"}
NOBODY = (
    "test/reconstruct/camerashake.npz",
    "test/reconstruct/slider_depth.npz",
    "test/reconstruct/static_flicker.npz",
    "test/denoise/boxes_realnoise.npz",
    "test/denoise/slider_depth_poisson.npz",
    "recordings/aedat2/davis240c_IMU_translBoxes.aedat",
    "recordings/aedat2/jaer_MovingDarkBox.aedat",
    "recordings/dat/iebcs_MNIST_ev_0_1_td.dat",
    "recordings/dat/loris_ncars_obj_004397_td.dat",
    "recordings/mat/rpg_building.mat",
    "recordings/npy/tubrip_shapes_rotation_events.npy",
    "recordings/mat/iets_sampleData.mat",
    "recordings/evt2/faery_evt2.raw",
    "recordings/es/faery_dvs.es",
    "recordings/hdf5/derived_ecf_driving.hdf5",
    "recordings/ros1/ecpy_test_events_1.bag",
)


def score_video(path, model=None):
    """From the 11th frame on, where the labels are valid."""
    recording, labels = from_video(path), np.load(path.with_suffix(".npz"))
    used = np.flatnonzero(labels["valid"][10:]) + 10
    joints = np.concatenate([labels["joints"][used], np.ones((len(used), 13, 1))], 2)
    return score_pose(tc.Pose(recording, model), JointTrack(recording.frames.t[used], joints))


def two_d(model=None):
    print_row("clips", "count", "frames", "nobody found", "mean error, % of height", "worst clip")
    for name, actions in VIDEOS.items():
        paths = [path for action in actions.split() for path in (SHARED / "test/pose/videos").glob(f"*_{action}.mp4")]
        rows = [score_video(path, model) for path in paths]
        errors = [row["error_percent"] for row in rows if row["error_percent"] is not None]
        totals = (sum(row[key] for row in rows) for key in ("frames", "missed"))
        print_row(name, len(rows), *totals, f"{np.mean(errors):.2f}", f"{max(errors):.2f}")


def staged(held_out=True, count=24, seed=0):
    """Stretches of motion capture that stay in view of DHP19's channels 2 and 3, and start out facing them."""
    from tore_core.simulate.photos import load_photos
    from tore_training.pose.motions import RATE, Mocap, at_frames, centred, dressed, random_lengths
    from tore_training.pose.scenes import Shot, images

    cameras = np.load(SHARED / "test/pose/dhp19_cameras.npy")[2:4]
    clips, photos = Mocap(SHARED / "train/mocap.npz", held_out).clips, load_photos(SHARED / "train/photos")
    random, times = np.random.default_rng(seed), np.arange(0, 2_400_001, GRID // 4)
    frames = times / 1e6 * RATE
    clips = [clip for clip in clips if len(clip) > frames[-1] + 1]
    weights = np.sqrt([len(clip) for clip in clips])
    while count:
        clip = clips[random.choice(len(clips), p=weights / weights.sum())]
        points = dressed(
            at_frames(clip, frames + random.uniform(0, len(clip) - 1 - frames[-1])), random_lengths(random)
        )
        points = centred(points, points[0])
        points[..., :2] -= points[..., :2].mean((0, 1))
        pixels = np.array([project(camera, points[:, :13]) for camera in cameras])
        if ((pixels > 0) & (pixels < (346, 260))).all():
            count -= 1
            films = [images(random, photos, Shot(times, points, camera, 346, 260), calm=True) for camera in cameras]
            runs = [Sensor(346, 260, random).watch(zip(times, film, strict=True))[0] for film in films]
            views = [tc.Recording(events, 346, 260) for events in runs]
            yield views, cameras, times[40::4], points[40::4, :13]


def three_d(model=None, lifter=None):
    pairs, singles = [], []
    for views, cameras, times, true in staged():
        poses = [tc.Pose(view, model) for view in views]
        pairs.append(score_pose3d(tc.Pose3d(poses, cameras, model=lifter), times, true))
        singles.append(score_pose3d(tc.Pose3d(poses[0], model=lifter), times, true))
    print_row("method", "frames", "nobody found", "mean error, mm", "median clip, mm")
    for name, rows, key in (
        ("lifter, two cameras", pairs, "error_mm"),
        ("triangulation, two cameras", pairs, "triangulated_mm"),
        ("lifter, one camera, from the hips", singles, "error_mm"),
    ):
        errors = [row[key] for row in rows if row[key] is not None]
        missed = sum(row["missed"] for row in rows) if key == "error_mm" else ""
        print_row(
            name, sum(row["frames"] for row in rows), missed, f"{np.mean(errors):.1f}", f"{np.median(errors):.1f}"
        )


def nobody(model=None):
    print_row("recording with no person", "moments with a skeleton, of 100")
    for name in NOBODY:
        recording = tc.open(SHARED / name)
        pose, times = tc.Pose(recording, model), np.linspace(recording.start, recording.end, 101)[1:].astype(np.int64)
        print_row(name.rpartition("/")[2], sum(pose.at(t)[:, 2].any() for t in times))


if __name__ == "__main__":
    {"2d": two_d, "3d": three_d, "nobody": nobody}[sys.argv[1] if sys.argv[1:] else "2d"](*sys.argv[2:])
