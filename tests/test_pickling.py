"""Every public class comes back from a pickle with its arguments."""

import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.experiments.sets import turning
from tests.filters.flicker.scenes import lamp, mixed
from tests.inference.small_models import layer_mean, speckle
from tests.live.support import scene, snapshots
from tests.representations.motion import scenes
from tests.tasks import custom_models, people
from tore_core.inference.card import read_card
from tore_core.inference.runner import shipped
from tore_core.parameters import Choice, Switch
from tore_core.recording.lenses import Equidistant

CLASSES = [name for name in tc.__all__ if isinstance(getattr(tc, name), type)]
BASES = ("Filter", "Representation", "Windowed")  # have no values of their own
T = 90_000


def copied(value):
    return pickle.loads(pickle.dumps(value))


def plain(value):
    return [plain(each) for each in value] if isinstance(value, tuple) else getattr(value, "__dict__", value)


def unusual(parameter):
    if isinstance(parameter, Choice):
        return next(each for each in parameter.choices if each != parameter.default)
    return not parameter.default if isinstance(parameter, Switch) else parameter.default * 2


def own_model(name, **changes):
    """A shipped network in the working folder, with a card that makes it give other values."""
    path = shutil.copy(shipped(name), f"my-{name}.onnx")
    replace(read_card(shipped(name)), **changes).write(Path(path))
    return path


def own_pose(recording):
    own_model("pose-finder")
    return tc.Pose(recording, own_model("pose", gain=read_card(shipped("pose")).gain * 0.9), [(60.5, 20, 15, 25)])


def case(name):
    """An object made with unusual arguments, one made with the usual, and how to get a value from either."""
    kind, recording = getattr(tc, name), speckle(frame_t=[5, 9])
    match name:
        case "Recording":
            return (
                recording,
                speckle(20),
                lambda each: (each.events().columns, each.width, each.frames[-1:], each.frames.t),
            )
        case "Catalogue":
            Path("set").mkdir()
            np.savez("set/a.npz", **dict(zip("txyp", recording.events().columns, strict=True)))
            return kind("set", filters="polarity:keep=on"), kind("set"), lambda each: each[0].events
        case "Events":
            return recording.events(50), recording.events(), lambda each: each.columns
        case "Alignment":
            return kind(7, "triggers", 0.5, "Words."), kind(0, "starts"), vars
        case "ToreError" | "ReadWarning" | "AlignmentError":
            return kind("Words."), kind(), str
        case "Calibration":
            matrix = [[200, 0, 120], [0, 210, 90], [0, 0, 1]]
            mine = kind(matrix=matrix, lens=Equidistant((0.1, 0.02, 0, 0)), pose=np.eye(4))
            return (
                mine,
                kind(matrix=matrix),
                lambda each: (each.matrix, each.lens.name, each.lens.coefficients, each.pose),
            )
        case "Activity" | "Frequency":
            lit = mixed(lamp(100, 0.2))[0]
            return kind(lit, window=20_000), kind(lit), lambda each: each.at(lit.end)
        case "EventProbability":
            return kind(turning(), exposure=5_000), kind(turning()), lambda each: each.at(700_000)
        case "Flow" | "Compensated":
            moving = scenes.scene((100, 40))
            return kind(moving, smoothness=3), kind(moving), lambda each: each.at(T)
        case "Labels":
            Path("mine").mkdir()
            kind(recording, "mine").add_segment("wave", recording.start, T)
            return kind(recording, "mine"), kind(recording), lambda each: [one.span for one in each.segments]
        case "DenseMap" | "ModelFlow" | "Detection" | "Segmentation" | "Keypoints":
            model, option = custom_models.OF_EACH[kind.task](Path("mine.onnx"))
            return kind(recording, model, **option), kind(recording, model), lambda each: each.at(T)
        case "Transform":
            return kind("tore", (40, 30), k=2), kind("tore"), lambda each: each(recording)
        case "Denoiser":
            return kind(recording, "baf", window=70), kind(recording, "baf"), lambda each: each.scores()
        case "Reconstruction":
            mine = kind(recording, layer_mean(Path("mine.onnx")), tau=20_000, k=1)
            return mine, kind(recording, "mine.onnx"), lambda each: each.at(T)
        case "Classification":
            mine = kind(recording, own_model("digits", labels=tuple("abcdefghij")))
            return mine, kind(recording), lambda each: each.at(T)
        case "Pose":
            return own_pose(people.filmed()), kind(people.filmed()), lambda each: each.at(people.NOW)
        case "Pose3d":
            views, cameras = [people.filmed(), people.filmed(1.0)], [people.camera(), people.camera(1.0)]
            mine = kind([own_pose(views[0]), views[1]], cameras, [0, 9_000], own_model("lift"), "triangulation")
            return mine, kind(views, cameras, method="triangulation"), lambda each: each.at(people.NOW)
    given = {parameter.name: unusual(parameter) for parameter in kind.parameters}
    return kind(recording, **given), kind(recording), lambda each: each.at(T)


@pytest.mark.parametrize("name", [name for name in CLASSES if name not in BASES])
def test_a_copy_in_another_working_folder_gives_the_same_values(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original, usual, value = case(name)
    expected = plain(value(original))
    with pytest.raises(AssertionError):
        np.testing.assert_equal(plain(value(usual)), expected)
    monkeypatch.chdir(tmp_path.parent)
    copy = copied(original)
    assert type(copy) is type(original)
    np.testing.assert_equal(plain(value(copy)), expected)


def test_a_denoised_recording_keeps_its_model_threshold_and_span(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = own_model("denoise-fast", gain=read_card(shipped("denoise-fast")).gain / 2)
    denoiser = tc.Denoiser(speckle(), model=model)
    clean = denoiser.apply(float(np.median(denoiser.scores())), same_span=False)
    monkeypatch.chdir(tmp_path.parent)
    copy = copied(clean)
    np.testing.assert_equal(copy.events().columns, clean.events().columns)
    assert (copy.start, copy.end) == (clean.start, clean.end) and 0 < len(copy) < len(denoiser.recording)


@pytest.mark.parametrize("name", ["Tore", "Reconstruction", "Classification", "Pose"])
def test_what_is_made_from_a_streams_snapshot(name):
    *_, snapshot = snapshots(scene(80_000, 800_000), 2777)
    original = getattr(tc, name)(snapshot)
    expected = original.at(snapshot.end - 5)
    np.testing.assert_equal(copied(original).at(snapshot.end - 5), expected)


def test_a_shipped_model_is_not_tied_to_this_install():
    for kind in (tc.Reconstruction, tc.Classification, tc.Pose, tc.Pose3d, tc.Denoiser):
        assert b".onnx" not in pickle.dumps(kind(speckle()))


def test_a_copy_of_a_recording_cannot_be_changed_either():
    copy = copied(speckle(frame_t=[5]))
    assert not any(array.flags.writeable for array in (*copy.stored.columns, copy.frames.t))
