"""Small files under the names that the manual's examples use."""

import shutil

import numpy as np

import tore_core as tc
from tests import footage, rigs
from tests.experiments.sets import turning
from tests.filters.flicker.scenes import lamp
from tests.formats import samples
from tests.tasks import people
from tore_core.formats.writing import write
from tore_core.inference.joint_files import write_joints
from tore_core.inference.runner import shipped
from tore_core.simulate.demo_person import routine
from tore_studio.cli.main import main

SMALL = 48, 32


def recording(seconds, size=SMALL, frames=0, count=3000, **more):
    run = samples.events(count, size, step=round(seconds * 2e6 / count))
    if frames:  # noise alone is reconstructed as plain grey
        run = _in_order(np.column_stack(samples.wide(run)), _bar() + np.array([run.t[0], 0, 0, 0]))
        images = np.random.default_rng(0).integers(0, 256, (frames, size[1], size[0]), np.uint8)
        more |= {"frames": images, "frame_t": np.linspace(run.t[0], run.t[-1], frames + 2)[1:-1].round()}
    return samples.recording(run, size, **more)


def _bar():
    """Rows of t, x, y and p, for 0.27 s."""
    x, y, p, step = np.indices((*SMALL, 2, 2)).reshape(4, -1)
    return np.column_stack([1000 + 5000 * (x + 6 * (1 - p)) + 2500 * step + y, x, y, p])


def _in_order(*parts):
    rows = np.concatenate(parts)
    return tc.Events(*rows[rows[:, 0].argsort(kind="stable")].T)


def street():
    """Three seconds of noise with a hot pixel. In the first 0.3 s a bar crosses, and a lamp flickers."""
    hot = np.column_stack([np.arange(1000, 3_000_000, 5000), *np.full((3, 600), [[40], [28], [1]])])
    noise = np.column_stack(samples.wide(recording(3.1).events()))
    return samples.recording(_in_order(_bar(), hot, lamp(100, 0.3, (2, 2, 4, 4)), noise), SMALL)


def make_files(folder):
    def at(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    write(street(), at("drive.raw"))
    write(recording(0.6, frames=5), at("drive.aedat4"))
    for name in "davis.aedat4", "recordings/a.aedat4", "recordings/b.aedat4", "day1/a.aedat4", "day2/a.aedat4":
        write(recording(0.2, frames=3, count=4500), at(name))
    for name in "clips/a.npz", "other_clips/a.npz":
        write(recording(0.2, frames=5), at(name))
    write(recording(0.1, label=np.arange(3000) % 2), at("held-out/a.npz"))
    assert main(["reconstruct", str(at("davis.aedat4")), "--rate", "1x", "-o", str(at("source.mp4"))]) == 0
    at("source.mp4").rename(at("clip.mp4"))
    footage.write_images(at("images"), footage.numbered(3))

    rigs.write_rig(at("stereo.aedat4"))
    rigs.write_dhp19(at("dhp19.mat"))
    pulses = np.arange(30) ** 2 * 1000
    for name, clock in ("a.raw", 0), ("b.raw", 1_200_000):
        write(rigs.view(np.ones(1000), clock, gain=1, seed=clock, pulses=pulses), at(name))
    left, right = (people.filmed(bearing).events(people.NOW - 400_000, people.NOW) for bearing in (-0.7, 0.7))
    for name, run in ("walk.aedat", left), ("wave.aedat", samples.events(step=1500)):
        at(name).write_bytes(samples.aedat2(samples.davis_addresses(run), run.t))
    digit = samples.nmnist(samples.events(size=(34, 34), step=100))
    for name in "00001", "00002", "N-MNIST/Train/5/00001", "more-gestures/0/a", "more-gestures/1/b":
        at(f"{name}.bin").write_bytes(digit)

    for name in "a", "b":
        write(recording(0.2), at(f"annotated/{name}.npz"))
        labels = tc.Labels(made := tc.open(at(f"annotated/{name}.npz")))
        labels.add_segment(name, made.start, made.end)
        labels.add_box(name, made.end, (4, 6, 10, 8), held=True)

    write(turning(), at("turn.npz"))
    at("hot.txt").write_text("1,1\n")
    tc.save_filters(at("chain.json"), [("mask", {"file": at("hot.txt")}), "refractory"])
    np.save(at("rig.npy"), [people.camera(-0.7), people.camera(0.7)])
    at("calib.txt").write_text("40 40 24 16 -0.3 0.1 0 0 0")
    lens = "resolution: [346, 260], intrinsics: [250, 250, 173, 130], distortion_model: radtan"
    lens += ", distortion_coeffs: [-0.3, 0.1, 0, 0]"
    beside = "T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]"
    at("camchain.yaml").write_text(f"cam0: {{{lens}}}\ncam1: {{{lens}, {beside}}}")
    for name, run in ("left.raw", left), ("right.raw", right):
        write(samples.recording(run, (346, 260)), at(name))
    for name, bearing in ("labelled/a", -0.7), ("scenes/1/a", -0.7), ("scenes/1/b", 0.7):
        write(people.filmed(bearing), at(f"{name}.npz"))
        joints = np.c_[people.true_joints(people.NOW, bearing), np.ones(13)]
        write_joints(at(f"{name}.joints.csv"), [(people.NOW, joints, routine(people.NOW)[:13])], with_3d=True)


def add_models(folder, page):
    """The shipped models stand in for those that the page trains."""
    mine = {"denoising": "denoise-fast", "pose": "pose"}.get(page, "reconstruct")
    for name, model in ("mine", mine), ("mine-finder", "pose-finder"), ("lifter", "lift"), ("gestures", "digits"):
        for suffix in ".onnx", ".json":
            shutil.copyfile(shipped(model).with_suffix(suffix), folder / f"{name}{suffix}")
    if page == "models":
        from tests.inference.graphs import leaky
        from tests.tasks.custom_models import detector

        leaky(folder / "new.onnx", card=None)
        leaky(folder / "recurrent.onnx", step=40_000)
        detector(folder / "yolo.onnx")
