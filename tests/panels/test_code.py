"""Copied Python and copied commands, run for every kind of panel."""

import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.experiments.sets import turning
from tests.filters.flicker.scenes import lamp, mixed
from tests.panels.shown import content, context_of
from tests.tasks.people import NOW, camera, filmed
from tore_core.formats.writing import write
from tore_core.pipeline.specs import FilterSpec, SourceSpec
from tore_studio.cli.main import main
from tore_studio.document.workspace import Input, Workspace
from tore_studio.panels import code
from tore_studio.panels.comparison import compare
from tore_studio.panels.table import MAIN, others

OF_PEOPLE = ("pose3d",)
OF_EVENTS = ("cloud", "events")
OF_THEIR_OWN = ("frequency", "probability")
PANELS = [
    *((name, {}, {}) for name in MAIN | others() if name not in (*OF_PEOPLE, *OF_EVENTS, *OF_THEIR_OWN)),
    ("tore", {"k": 3, "tau": 70_000, "scale": "reference"}, {}),
    ("surface", {"events": "fsae", "fallback": False}, {"shift": -20_000}),
    ("voxel_grid", {"count": 300, "bins": 3}, {"before_denoising": True}),
    ("hats", {}, {"filters": (FilterSpec.of("stcf"),)}),
    ("reconstruction", {"sliders": True, "k": 2}, {"before_denoising": True}),
    ("model_input", {"task": "classify"}, {}),
]


@pytest.fixture
def workspace(bar_file, monkeypatch):
    monkeypatch.chdir(bar_file.parent)
    path = bar_file.rename(bar_file.with_name("it's $(a) `b`; c.npz"))
    crop = FilterSpec.of("crop", {"left": 2, "top": 1, "width": 36, "height": 28})
    baf = FilterSpec.of("baf", {"window": 1_234, "threshold": 0.45})
    input = Input(str(path), {"flip_x": True, "size": [40, 30]}, offset=5_000, filters=(crop, baf))
    return Workspace((input,), time=210_000)


def from_python(context):
    names = {}
    exec(code.as_python(context), names)
    return names["array"]


def from_command(context):
    if sys.platform == "win32":
        pytest.skip("the command is quoted for another shell there")
    words = shlex.split(code.as_command(context))
    assert main(words[1:]) == 0
    return np.load(words[-1])


def assert_both_give(context, tensor):
    assert np.nanstd(tensor) > 0
    graph, array, written = context.panel.kind == "graph", from_python(context), from_command(context)
    np.testing.assert_array_equal(array.nodes if graph else array, tensor)
    np.testing.assert_array_equal(written["nodes"] if graph else written["data"][0], tensor)


@pytest.mark.parametrize(("name", "values", "fields"), PANELS)
def test_both_give_the_panels_array(workspace, name, values, fields):
    context = context_of(workspace, name, values, **fields)
    assert_both_give(context, content(context).tensor)


def test_both_give_the_frequency_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(mixed(lamp(100, 0.3))[0], "lamp.npz")
    context = context_of(Workspace((Input("lamp.npz"),), time=200_000), "frequency", {"window": 150_000})
    assert_both_give(context, content(context).tensor)


def test_both_give_the_event_probability_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(turning(), "turn.npz")
    context = context_of(Workspace((Input("turn.npz"),), time=700_000), "probability", {"gradient": "upwind"})
    assert_both_give(context, content(context).tensor)


@pytest.mark.parametrize("name", OF_EVENTS)
def test_both_give_the_panels_events(workspace, name):
    context = context_of(workspace, name, {"window": 25_000})
    shown, events, written = content(context), from_python(context), from_command(context)
    x = shown.dots.x if name == "events" else np.floor(shown.points[:, 0] * 36)
    assert len(x) > 20
    np.testing.assert_array_equal(events.x, x)
    assert all(np.array_equal(written[column], getattr(events, column)) for column in "txyp")


@pytest.mark.parametrize(
    ("name", "values"), [("tore", {}), ("reconstruction", {}), ("events", {"colour_by": "hidden"})]
)
def test_both_give_a_difference(workspace, name, values):
    other = context_of(workspace, name, values, shift=-100_000, before_denoising=True)
    context = context_of(other.workspace, name, values, compare=other.panel.id, difference=True)
    difference = compare(content(context), content(other), True, ("a", "b")).tensor
    assert np.abs(difference).max() > 0
    np.testing.assert_array_equal(from_python(context), np.squeeze(difference) if name == "events" else difference)
    np.testing.assert_array_equal(from_command(context)["data"].ravel(), difference.ravel())


@pytest.mark.parametrize(
    ("name", "values", "bearings"),
    [("pose3d", {}, [0.0]), ("pose3d", {}, [0.0, 0.9]), ("model_input", {"task": "pose"}, [0.0])],
)
def test_both_give_a_pose(tmp_path, monkeypatch, name, values, bearings):
    monkeypatch.chdir(tmp_path)
    np.save("rig.npy", [camera(bearing) for bearing in bearings])
    for id, bearing in enumerate(bearings):
        write(filmed(bearing), f"{id}.npz")
    starts = [filmed(bearing).start for bearing in bearings]
    inputs = tuple(Input(f"{id}.npz", id=id, start=start, masks=((0, 0, 4, 4),)) for id, start in enumerate(starts))
    workspace = Workspace(inputs, time=NOW, cameras="rig.npy" if len(bearings) > 1 else None)
    context = context_of(workspace, name, values, input=len(bearings) - 1)
    assert_both_give(context, content(context).tensor)


def test_the_demo_is_simulated_first_and_a_stream_is_refused(workspace):
    context = context_of(workspace, "tore")

    def at(location):
        return replace(context, sources={0: replace(context.source, spec=SourceSpec(location))})

    assert code.as_command(at("demo:")).startswith("tore simulate -o demo.npz && tore tensor demo.npz ")
    assert "recording = demo()" in code.as_python(at("demo:"))
    with pytest.raises(tc.ToreError, match="needs a file"):
        code.as_python(at("udp://127.0.0.1:7777"))


def test_no_command_is_given_that_would_be_refused(workspace):
    with pytest.raises(tc.ToreError, match="past its recording's end"):
        code.as_command(context_of(workspace, "events", shift=900_000))
