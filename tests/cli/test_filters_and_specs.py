import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.cli.test_tensor import recording, save, tensor  # noqa: F401
from tore_core.inference.card import model_files
from tore_core.inference.runner import shipped
from tore_core.pipeline.code import as_command
from tore_core.pipeline.specs import (
    DifferenceSpec,
    EventsSpec,
    FilterSpec,
    ModelInputSpec,
    ModelSpec,
    RepresentationSpec,
    SourceSpec,
    to_json,
)
from tore_studio.cli.main import main

pytestmark = pytest.mark.usefixtures("recording")
CROP = "--filter crop:left=4,top=2,width=20,height=10"
EVENTS = EventsSpec(SourceSpec("in.npz"))


def columns(path="in.npz"):
    stored = np.load(path)
    return [stored[name].astype(np.int64) for name in "txyp"]


def inside(x, y, left, top, width, height):
    return (left <= x) & (x < left + width) & (top <= y) & (y < top + height)


def test_filters_apply_in_order_after_the_reading_options_and_before_the_crop():
    words = f"convert in.npz -o out.npz --crop 1,0,15,9 {CROP} --filter flip:axis=x --filter polarity:keep=on --flip-y"
    assert main(words.split()) == 0
    t, x, y, p = columns()
    x, y = 19 - (x - 4), 29 - y - 2
    kept = inside(x, y, 1, 0, 15, 9) & (p == 1)
    assert kept.any()
    np.testing.assert_array_equal(columns("out.npz"), [t[kept], x[kept] - 1, y[kept], p[kept]])


@pytest.mark.parametrize("command", ["info", "health"])
def test_summaries_count_the_filtered_events(command, capsys):
    assert main(f"{command} in.npz --json {CROP}".split()) == 0
    assert json.loads(capsys.readouterr().out)["events"] == inside(*columns()[1:3], 4, 2, 20, 10).sum()


def test_denoising_scores_only_the_events_that_pass_the_filters(capsys):
    assert main(f"convert in.npz -o part.npz {CROP}".split()) == 0
    said = []
    for name, words in (("a", "part.npz"), ("b", f"in.npz {CROP}")):
        assert main(f"denoise {words} --method baf --scores {name}.npy -o {name}.npz".split()) == 0
        said.append(capsys.readouterr().out)
    assert said[0] == said[1] and 0 < len(columns("a.npz")[0]) < len(columns("part.npz")[0])
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))
    np.testing.assert_array_equal(columns("a.npz"), columns("b.npz"))


def test_evaluating_with_a_filter_scores_the_filtered_recording(recording, capsys):  # noqa: F811
    save(Path("set/a.npz"), recording, label=np.random.default_rng(0).integers(0, 2, len(recording)))
    assert main(f"convert set/a.npz -o part.npz {CROP}".split()) == 0
    areas = []
    for words in ("part.npz", f"set {CROP}", "set"):
        assert main(f"evaluate {words} --task denoise --method baf --json".split()) == 0
        areas.append(json.loads(capsys.readouterr().out)[0]["roc_auc"])
    assert areas[0] == areas[1] != areas[2]


def test_times_count_from_the_files_first_event_even_if_it_is_dropped():
    t, _, _, p = columns()
    assert tensor(f"in.npz --at 5ms -o out.npz --filter polarity:keep={'off' if p[0] else 'on'}") == 0
    assert np.load("out.npz")["t"] == t[0] + 5000


def test_a_file_lists_its_filters_and_names_no_folder(tmp_path):
    for file in model_files(shipped("denoise-fast")):
        shutil.copy(file, tmp_path / f"mine{file.suffix}")
    words = f"{tmp_path}/in.npz --at 5ms -o out.npz --flip-x --filter flip:axis=y --denoise-model {tmp_path}/mine.onnx"
    assert tensor(words) == 0
    text = str(np.load("out.npz")["about"])
    about = json.loads(text)
    assert about["reading"] == {"flip_x": True} and tmp_path.name not in text
    assert about["denoising"] == {"method": "fast", "threshold": 0.5, "model": "mine.onnx"}
    assert about["filters"][0] == {"name": "flip", "axis": "y"} and about["filters"][1]["model"] == "mine.onnx"


def test_a_batch_applies_filters_and_resumes_however_they_are_spelt(capsys):
    job = "in.npz --to npz -r event_count --whole -o out -j 1 --flip-x"
    assert tensor(f"{job} --filter polarity:keep=on --denoise baf") == 0
    assert tensor(f"{job} --filter Polarity:KEEP=on --filter baf:threshold=0.5") == 0
    assert "1 already done" in capsys.readouterr().err
    assert tensor(f"{job} --filter polarity:keep=on") == 1
    assert tensor(f"{job} --filter polarity:keep=on --force") == 0
    _, x, y, p = columns()
    expected = np.zeros((30, 40))
    np.add.at(expected, (y, 39 - x), p)
    np.testing.assert_array_equal(np.load("out/in.npz")["data"].reshape(-1, 30, 40).sum(0), expected)


@pytest.mark.parametrize(
    "text", ["blur", "flip:axis=z", "flip:x", "crop:left=90,width=5", "baf:k=2", "cnn:model=no.onnx"]
)
def test_a_wrong_filter_gets_one_sentence(text, capsys):
    assert main(["convert", "in.npz", "-o", "out.npz", "--filter", text]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not Path("out.npz").exists()


def copied(spec):
    assert main([*shlex.split(as_command(spec, 200_000, "out.npz"))[1:], "--force"]) == 0
    return np.load("out.npz")


def test_copied_commands_give_what_python_gives(recording, tmp_path):  # noqa: F811
    t = recording.start + 200_000
    flipped = EventsSpec(SourceSpec(str(tmp_path / "in.npz")), (FilterSpec.of("flip", {"axis": "x"}),))
    model = tc.Reconstruction(tc.open("in.npz", flip_x=True), k=2)
    spec = ModelSpec("reconstruct", (flipped,), {"k": 2})
    np.testing.assert_array_equal(copied(ModelInputSpec(spec))["data"], [model.input_at(t)])
    np.testing.assert_array_equal((stored := copied(spec))["data"], [model.at(t)])
    assert stored["t"] == t and stored["representation"] == "model"
    assert tmp_path.name not in str(stored["parameters"]) and "in.npz" in str(stored["parameters"])

    odds = list(tc.Classification(recording).at(t).values())
    np.testing.assert_allclose(copied(ModelSpec("classify", (EVENTS,)))["data"], [odds], rtol=1e-6)
    assert copied(ModelSpec("lift", (ModelSpec("pose", (EVENTS,)),)))["data"].shape == (1, 13, 4)
    volume, spec = tc.Tore(recording), RepresentationSpec(EVENTS, "tore")
    difference = copied(DifferenceSpec(spec, spec, -7000))["data"]
    np.testing.assert_array_equal(difference, [volume.at(t) - volume.at(t - 7000)])


GOOD = to_json(ModelSpec("classify", (EVENTS,)))
GRAPH = RepresentationSpec(EVENTS, "graph")


@pytest.mark.parametrize(
    "words",
    [
        [""],
        [GOOD[:-9]],
        ["[1]"],
        [GOOD.replace("classify", "sing")],
        [GOOD.replace("in.npz", "gone.npz")],
        [to_json(ModelSpec("pose", ()))],
        [to_json(ModelSpec("pose", (EVENTS,), {"colour": 1}))],
        [to_json(ModelSpec("pose", (ModelSpec("pose", (EVENTS,)),)))],
        [to_json(ModelSpec("lift", (EVENTS,), {"offsets": [1, 2]}))],
        [to_json(DifferenceSpec(GRAPH, GRAPH))],
        [GOOD, "in.npz"],
        [GOOD, "--flip-x"],
        [GOOD, "--dtype", "uint8"],
    ],
)
def test_a_wrong_spec_gets_one_sentence(words, capsys):
    assert main(["tensor", "--spec", *words, "--at=1ms", "-o", "out.npz"]) == 1
    assert capsys.readouterr().err.count("\n") == 1 and not Path("out.npz").exists()


def test_a_specs_recording_is_never_replaced(capsys):
    before = Path("in.npz").read_bytes()
    assert main(["tensor", "--spec", GOOD, "--at=1ms", "-o", "in.npz", "--force"]) == 1
    assert "input" in capsys.readouterr().err and Path("in.npz").read_bytes() == before
