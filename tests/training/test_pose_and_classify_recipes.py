import json
import sys
from importlib.machinery import ModuleSpec
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.tasks.people import END, NOW, START, camera, distance, filmed, true_joints
from tore_core.datasets.class_sets import Sample, find_samples
from tore_core.formats.writing import write
from tore_core.inference.joint_files import write_joints
from tore_core.inference.runner import shipped
from tore_core.inference.skeleton import MIRRORED
from tore_core.simulate.demo_person import routine
from tore_studio.cli.main import main

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)


@pytest.fixture
def bars():
    """Upright and lying bars, five of each."""
    random = np.random.default_rng(0)
    for name in ("upright", "lying"):
        Path("bars", name).mkdir(parents=True)
        for index in range(5):
            t, along, across, p = random.integers((0, 2, 6, 0), (60_000, 14, 9, 2), (150, 4)).T
            x, y = (across, along) if name == "upright" else (along, across)
            write(tc.from_arrays(t=t, x=x, y=y, p=p, width=16, height=16), f"bars/{name}/{index}.npz")


@pytest.fixture
def studio():
    """Motion capture of the demo's routine by two subjects, of whom the second is held out, and a photograph."""
    Path("studio/photos").mkdir(parents=True)
    Image.fromarray(np.random.default_rng(0).integers(80, 180, (8, 8), np.uint8)).save("studio/photos/a.png")
    clip = np.array([routine(t) for t in range(0, 4_000_000, 16_667)])[..., [0, 2, 1]] * [1, 1, -1]
    np.savez("studio/mocap.npz", positions=np.vstack([clip, clip[:100]]), offsets=[0, 240, 340], subject=[1, 2])


@pytest.mark.parametrize(("representation", "steps"), [("tore", "15"), ("iets", "40")])
def test_a_small_classifier_learns_and_is_scored_on_what_it_did_not_see(bars, representation, steps, capsys):
    assert main(["train", "classify", "bars", "-o", "m.onnx", "-r", representation, "--steps", steps, "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["samples"], scores["accuracy"], scores["labels"]) == (2, 1, ["lying", "upright"])
    assert main(["evaluate", "bars", "--model", "m.onnx"]) == 0
    assert "10 samples, accuracy 1.0000, AUC 1.0000" in capsys.readouterr().out


def test_transfer_learning_shows_each_polarity_to_one_network(bars, monkeypatch):
    """With a stand-in for timm, whose networks would have to be downloaded."""
    asked = []

    def create_model(name, **options):
        asked.append((name, options))
        network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 16), torch.nn.Flatten())
        network.num_features = 4
        return network

    monkeypatch.setitem(
        sys.modules, "timm", SimpleNamespace(create_model=create_model, __spec__=ModuleSpec("timm", None))
    )
    assert (
        main(["train", "classify", "bars", "-o", "m.onnx", "--network", "net", "--input-size", "16", "--steps", "200"])
        == 0
    )
    assert asked == [("net", {"pretrained": True, "num_classes": 0, "in_chans": 3})]
    assert tc.Classification(tc.open("bars/lying/0.npz"), "m.onnx").overall()["lying"] > 0.6


def test_no_recording_is_both_learnt_from_and_scored():
    from tore_training.classify.recipe import split

    samples = [Sample(Path(f"user{user}"), label, span=(0, 1)) for user in range(10) for label in "abc"]
    training, testing, _ = split(samples, 0)
    assert (len(training), len(testing)) == (24, 6)
    assert not {sample.path for sample in training} & {sample.path for sample in testing}


@pytest.mark.parametrize(
    "name",
    ["{label}/user{who:02}_{take}.npz", "{label}/Subject {who}/{take}.npz", "{split}/{label}/S{who}_session{take}.npz"],
)
def test_no_person_is_both_learnt_from_and_scored(name):
    from tore_training.classify.recipe import split

    people = {}
    for label, who, take in product("abc", range(10), range(3)):
        path = Path("set", name.format(label=label, who=who, take=take, split="train" if take else "val"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        people[path.resolve()] = who
    for seed in range(5):
        *sides, _ = split(find_samples(Path("set"), []), seed)
        learnt, scored = ({people[sample.path] for sample in side} for side in sides)
        assert (len(learnt), len(scored), len(learnt | scored)) == (8, 2, 10)


def test_classes_that_are_people_are_still_learnt():
    from tore_training.classify.recipe import split

    samples = [Sample(Path(f"{who}-{take}"), who, subject=who) for who in "123" for take in range(5)]
    _, testing, how = split(samples, 0)
    assert sorted(sample.label for sample in testing) == ["1", "2", "3"] and "No person" in how


def test_pose_holds_out_whole_people():
    from tore_training.pose.recipe import split

    paths = [Path(f"user{who}", f"{take}.npz") for who in range(3) for take in range(4)]
    labelled = [(SimpleNamespace(source=SimpleNamespace(path=path, name=path.name)), path) for path in paths]
    assert [path for _, path in split(Path(), labelled)[1]] == paths[8:]


def test_fine_tuning_moves_the_joints_towards_the_users_labels():
    def labels(t):
        return true_joints(t) + np.array([0, 5])

    write(filmed(), "a.npz")
    write_joints(
        Path("a.joints.csv"), [(t, np.c_[labels(t), np.ones(13)], None) for t in range(START + 200_000, END, 50_000)]
    )
    assert main(["train", "pose", "a.npz", "-o", "m.onnx", "--steps", "25"]) == 0
    assert sorted(path.name for path in Path().glob("m*")) == ["m-finder.json", "m-finder.onnx", "m.json", "m.onnx"]
    before, after = (distance(tc.Pose(filmed(), model).at(NOW), labels(NOW)) for model in (None, "m.onnx"))
    assert after < 0.8 * before


def test_labels_on_another_clock_are_refused(capsys):
    write(filmed(), "a.npz")
    write_joints(Path("a.joints.csv"), [(0, np.ones((13, 3)), None)])
    assert main(["train", "pose", "a.npz", "-o", "m.onnx"]) == 1
    assert "own clock" in capsys.readouterr().err


def test_simulated_examples_keep_their_labels_through_mirroring_and_cropping(studio):
    from tore_training.pose.batches import placer_batch
    from tore_training.pose.examples import simulated
    from tore_training.pose.recipe import simulation_sources

    mocap, photos = simulation_sources(Path("studio"))
    assert [len(clip) for clip in mocap.clips] == [240]
    random = np.random.default_rng(0)
    people = (each for each in simulated(random, mocap, photos) if each.joints is not None)
    example = next(each for each in people if ((each.joints > 2) & (each.joints < each.layers.shape[:0:-1])).all())
    x, y = np.rint(example.joints[1]).astype(int)
    example.layers[:] = 0
    example.layers[:, y - 1 : y + 2, x - 1 : x + 2] = 255
    crops, joints = placer_batch(random, [example] * 8)
    spots = np.array([np.argwhere(each.sum(0) > 0).mean(0)[::-1] + 0.5 for each in crops.numpy()])
    errors = np.linalg.norm(80 * joints.numpy()[:, [1, MIRRORED[1]]] - spots[:, None], axis=2)
    assert errors.min(1).max() < 1.5 and set(errors.argmin(1)) == {0, 1}


def test_the_finder_is_taught_everybody_who_can_be_made_out_and_is_not_blamed_for_the_others():
    from tore_training.pose.losses import finder_loss

    people = torch.tensor([[[20, 36, 40, 20, 36, 1], [52, 36, 40, 52, 36, 1], [36, 68, 20, 36, 68, 0]]], dtype=float)
    cells = torch.zeros(1, 4, 9, 9, dtype=float, requires_grad=True)
    finder_loss(cells, people)[0].backward()
    pull = -cells.grad[0, 0]
    assert pull[4, 2] > 0 and pull[4, 6] > 0 and pull[8, 4] == 0 and pull[0, 0] < 0


def test_the_finder_hands_on_its_best_box_on_the_person_and_its_best_elsewhere():
    from tore_training.pose.losses import finder_loss

    cells = torch.zeros(1, 4, 9, 9)
    cells[0, :, 4, 2], cells[0, 0, 0, 8] = torch.tensor([2, 0.25, 0, np.log(1.5)]), 3
    boxes = finder_loss(cells, torch.tensor([[[20.0, 36, 40, 20, 36, 1]]]))[1]
    np.testing.assert_allclose(boxes[0], [[68, 4, 40, 3], [22, 36, 60, 2]], 1e-6)


def test_the_placer_is_taught_each_side_where_it_lies_and_joints_outside_at_the_edge():
    from tore_training.pose.losses import placer_loss

    joints = torch.tensor([[[0.5, 0.1], *[[0.275, 0.525], [0.725, 0.525]] * 6]])
    joints[0, 11, 1] = 1.3
    maps, sides = torch.zeros(1, 13, 40, 40, requires_grad=True), torch.zeros(1, 6, 20, 20, requires_grad=True)
    placer_loss(maps, sides, torch.zeros(1), joints, False).backward()
    assert (sides.grad[0, :5, 10, 14] < 0).all() and (sides.grad[0, :5, 10, 5] > 0).all()
    assert maps.grad[0, 11].amin(1).argmin() == 39


@pytest.mark.parametrize(("leftness", "left_at"), [(0.0, 30), (3.0, 30), (-0.1, 30), (-3.0, 10)])
@pytest.mark.parametrize("named", [(10, 30), (30, 10)])
def test_the_pairs_vote_on_the_sides_and_in_doubt_a_person_faces_the_camera(named, leftness, left_at):
    from tore_training.pose.networks import Placer

    maps, sides, placer = torch.zeros(1, 13, 40, 40), torch.zeros(1, 6, 20, 20), Placer()
    maps[0, 1::2, 20, named[0]] = maps[0, 2::2, 20, named[1]] = 30
    sides[..., 10:] = leftness
    placer.logits = lambda _: (maps, sides, torch.zeros(1))
    assert placer(None)[0][0, 1:, 20].argmax(1).tolist() == [40 - left_at, left_at] * 6


def test_new_twins_run_in_place_of_their_networks_until_those_change(studio):
    from tore_training.pose.quantising import write_twins

    for name, suffix in product(("", "-finder"), (".onnx", ".json")):
        Path(f"m{name}{suffix}").write_bytes(shipped(f"pose{name}").with_suffix(suffix).read_bytes())
    exact = tc.Pose(filmed(), "m.onnx").at(NOW)
    assert [path.name for path in write_twins(Path("m.onnx"), Path("studio"), 16)] == [
        "m-8bit.onnx",
        "m-finder-8bit.onnx",
    ]
    assert 0 < distance(tc.Pose(filmed(), "m.onnx").at(NOW), exact[:, :2]) < 1
    for path in Path("m.onnx"), Path("m-finder.onnx"):
        (model := onnx.load(path)).doc_string = "trained again"
        onnx.save(model, path)
    np.testing.assert_array_equal(tc.Pose(filmed(), "m.onnx").at(NOW), exact)


@pytest.mark.parametrize("kind", ["waving", "sitting", "to and fro", "near", "crossing", "moving camera"])
def test_a_shots_joints_lie_on_its_people(studio, kind, monkeypatch):
    from tore_training.pose import filming
    from tore_training.pose.recipe import simulation_sources
    from tore_training.pose.shots import random_shot

    monkeypatch.setattr(filming, "_shadow", lambda _, points: points)
    random = np.random.default_rng(0)
    shot = random_shot(random, simulation_sources(Path("studio"))[0], kind)
    for index, body in product((0, len(shot.times) - 1), range(len(shot.bodies))):
        image = np.zeros((shot.height, shot.width), np.float32)
        filming._actor(random, shot, shot.bodies[body], calm=False)(image, index)
        x, y = np.rint(shot.joints(index)[body]).astype(int).T
        inside = (x >= 0) & (y >= 0) & (x < shot.width) & (y < shot.height)
        assert image[y[inside], x[inside]].all() and image.astype(bool).mean() < 0.7


def test_a_stopped_run_goes_on_and_ends_with_the_weights_that_validated_best(studio, monkeypatch):
    from tore_training.descent import Budget
    from tore_training.pose import fitting
    from tore_training.pose.examples import simulated
    from tore_training.pose.networks import Finder, Placer
    from tore_training.pose.recipe import simulation_sources

    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    sources, biases = simulation_sources(Path("studio")), {}

    def validate(steps, finder, placer):
        biases[steps] = placer.presence.bias.detach().clone()
        return {"step": steps, "cost": abs(steps - 1)}

    def stop(done, losses):
        if done >= 0.5:
            raise KeyboardInterrupt

    def run(networks, resume, report):
        arguments = Budget(4), 0.01, 0, Path("m.pt"), resume, report, validate, 4
        return fitting.fit(networks, lambda random: simulated(random, *sources), *arguments)

    with pytest.raises(KeyboardInterrupt):
        run((Finder(), Placer()), False, stop)
    progress = run(networks := (Finder(), Placer()), True, lambda *_: None)
    assert [each["step"] for each in progress.curve] == [1, 2, 3, 4] and progress.chosen["step"] == 1
    assert networks[1].presence.bias.equal(biases[1]) and not biases[4].equal(biases[1])


def test_a_new_lifter_works(studio):
    assert main(["train", "lift", "studio", "-o", "m.onnx", "--clips", "2", "--steps", "8"]) == 0
    space = tc.Pose3d([filmed(-0.7), filmed(0.7)], [camera(-0.7), camera(0.7)], model="m.onnx")
    found, true = space.at(NOW), routine(NOW)[:13]
    assert min(distance(found, true), distance(found[MIRRORED], true)) < 200
