"""The pose models' scores: `python -m tests.benchmarks.pose_accuracy [PART…] [--model FILE] [--lifter FILE]`."""

import argparse
import subprocess
import sys
from collections import Counter, defaultdict

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row
from tests.conftest import SHARED
from tore_core.inference.cameras import project
from tore_core.inference.joint_files import JointTrack
from tore_core.inference.skeleton import box_around
from tore_core.recording.events import Events
from tore_core.simulate.sensor import Sensor
from tore_core.simulate.video import from_video
from tore_core.tasks.pose.pose2d import GRID
from tore_core.tasks.pose.scores import score_pose, score_pose3d

FILTERS = ("fast", "cnn", "baf", "stcf", "hot")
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
    from tore_training.pose.filming import images
    from tore_training.pose.motions import RATE, Mocap, at_frames, centred, dressed, random_lengths
    from tore_training.pose.shots import Shot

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
            films = [images(random, photos, Shot(times, points[None], each, 346, 260), calm=True) for each in cameras]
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


def real(model=None):
    """Every 40 ms. The person first moves 4 s into `sit_to_stand`, so no more than 84% of its moments show them."""
    print_row("recording", "moments", "with a skeleton", *(f"{name}, % of raw" for name in FILTERS))
    for path in sorted((SHARED / "test/pose/events").glob("*.npz")):
        recording = tc.open(path)
        times = range(recording.start + GRID, recording.end + 1, GRID)
        poses = (tc.Pose(each, model) for each in (recording, *(tc.filter(recording, name) for name in FILTERS)))
        raw, *filtered = (sum(pose.seen(t)[:, 2].any() for t in times) for pose in poses)
        shares = (f"{100 * each / max(raw, 1):.1f}" for each in filtered)
        print_row(path.stem, len(times), f"{raw} ({raw / len(times):.0%})", *shares)


def boxes(model=None):
    """A person is found if most of a skeleton's joints lie in their box, and span half its height."""
    print_row("PEDRo sample", "people", "found", "other skeletons")
    for path in sorted((SHARED / "test/boxes").glob("*.npy")):
        recording, true = tc.open(path), np.loadtxt(path.with_suffix(".txt"), ndmin=2)[:, 1:] * (346, 260, 346, 260)
        people, found = tc.Pose(recording, model, people=4).people(recording.end).values(), 0
        for box in true:
            inside = ((np.abs(each[:, :2] - box[:2]) < 0.55 * box[2:]).all(1).mean() > 0.7 for each in people)
            found += any(fits and np.ptp(each[:, 1]) > box[3] / 2 for fits, each in zip(inside, people, strict=True))
        print_row(path.stem, len(true), found, len(people) - found)


def crossing(model=None):
    """The events of two walkers' videos laid over each other, turned so that they pass. Neither hides the other."""
    print_row("pair", "people in all frames", "found", "under their usual number", "numbers used")
    paths = sorted((SHARED / "test/pose/videos").glob("*_walk.mp4"))
    for pair in zip(paths, paths[1:] + paths[:1], strict=True):
        runs, truths = [], []
        for path, direction in zip(pair, (1, -1), strict=True):
            recording, labels = from_video(path), np.load(path.with_suffix(".npz"))
            events, used = recording.events(), np.flatnonzero(labels["valid"][10:]) + 10
            joints = labels["joints"][used]
            if direction * (joints[-1, 0, 0] - joints[0, 0, 0]) < 0:
                events, joints = Events(events.t, 179 - events.x, events.y, events.p), joints * [-1, 1] + [179, 0]
            runs.append(events)
            truths.append(dict(zip(recording.frames.t[used].tolist(), joints, strict=True)))
        events = Events.join(runs)
        pose = tc.Pose(tc.Recording(events[events.t.argsort(kind="stable")], 180, 144), model, people=4)
        numbers = defaultdict(Counter)
        for who, truth in enumerate(truths):
            for t, joints in truth.items():
                away = {n: np.hypot(*(each[:, :2] - joints).mean(0)) for n, each in pose.people(t).items()}
                if away and away[nearest := min(away, key=away.get)] < 0.1 * box_around(joints).side:
                    numbers[who][nearest] += 1
        found, usual = (sum(how(each.values()) for each in numbers.values()) for how in (sum, max))
        used = len({number for each in numbers.values() for number in each})
        print_row(" + ".join(path.stem for path in pair), sum(map(len, truths)), found, usual, used)


_COST = """
import sys, time, numpy as np, tore_core as tc
for name in sys.argv[2:]:
    runs = []
    for _ in range(3):
        recording = tc.open(name)
        pose, span = tc.Pose(recording, sys.argv[1] or None), recording.end - recording.start
        pose.at(recording.start + span // 10)
        playing, seeking = recording.start + span // 3 + 33_333 * np.arange(60), np.random.default_rng(0).random(30)
        runs.append([])
        for times in (playing, recording.start + (seeking * span).astype(np.int64)):
            began = time.process_time()
            [pose.at(int(t)) for t in times]
            runs[-1].append(1000 * (time.process_time() - began) / len(times))
    print(*np.min(runs, 0))
"""


def cost(model=None, against=None):
    """Processor time for one person's pose. `against` is the Python of another install, which uses its own model."""
    names = [f"test/pose/events/{name}.npz" for name in ("walk", "walk_noisy", "sit_to_stand")] + [NOBODY[0]]
    print_row("recording", "playing, ms", "seeking, ms", *["playing / other's", "seeking / other's"] * bool(against))
    own, *other = (
        np.loadtxt(
            subprocess.check_output([python, "-Ic", _COST, path, *(SHARED / name for name in names)]).splitlines()
        )
        for python, path in [(sys.executable, model or ""), *[(against, "")] * bool(against)]
    )
    for name, row in zip(names, np.hstack([own, *(own / each for each in other)]), strict=True):
        print_row(name.rpartition("/")[2], *(f"{each:.2f}" for each in row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="2d, real, nobody, boxes, crossing, 3d or cost; all by default")
    for option in ("--model", "--lifter", "--against"):
        parser.add_argument(option)
    given = parser.parse_args()
    parts = {"2d": two_d, "real": real, "nobody": nobody, "boxes": boxes, "crossing": crossing}
    parts |= {"3d": lambda model: three_d(model, given.lifter), "cost": lambda model: cost(model, given.against)}
    for name in given.parts or parts:
        parts[name](given.model)
        print(flush=True)
