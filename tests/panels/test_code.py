import shlex
import sys
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tore_studio.cli.main import main
from tore_studio.document.workspace import Denoising, Input, Workspace
from tore_studio.panels import code, editing
from tore_studio.panels.context import Context, Source
from tore_studio.panels.table import kind_named
from tore_studio.panels.toolbox import Toolbox

PANELS = [
    ("tore", {"k": 3, "tau": 70_000, "scale": "reference"}, {}),
    ("surface", {"events": "fsae", "fallback": False}, {"shift": -20_000}),
    ("voxel_grid", {"count": 300, "bins": 3}, {"denoised": True}),
    ("hats", {}, {"denoised": True, "denoiser": "stcf"}),
]


def shown(path, name, values, fields):
    path = path.rename(path.with_name("it's $(a) `b`; c.npz"))
    input = Input(str(path), {"flip_x": True, "size": [48, 30]}, offset=5_000)
    workspace = Workspace((input,), time=210_000, denoising=Denoising("baf"))
    panel = editing.new_panel(workspace, name, values, **fields)
    workspace, recording = replace(workspace, panels=(panel,)), tc.open(path, **input.options)
    sources = [Source(recording, recording.start)]
    context = Context(workspace, sources, panel, Toolbox(), None, lambda _, work: work())
    return kind_named(name).build(context).tensor, (workspace, sources, panel)


@pytest.mark.parametrize(
    "case", [*PANELS, ("reconstruction", {"sliders": True, "k": 2}, {}), ("model_input", {"task": "classify"}, {})]
)
def test_the_python_gives_the_panels_array(bar_file, case):
    tensor, about = shown(bar_file, *case)
    names = {}
    exec(code.as_python(*about), names)
    assert tensor.std() > 0
    np.testing.assert_array_equal(names["array"], tensor)


@pytest.mark.skipif(sys.platform == "win32", reason="the command is quoted for another shell there")
@pytest.mark.parametrize("case", PANELS)
def test_the_command_gives_the_panels_array(bar_file, case, monkeypatch):
    monkeypatch.chdir(bar_file.parent)
    tensor, about = shown(bar_file, *case)
    words = shlex.split(code.as_command(*about))
    assert main(words[1:]) == 0
    np.testing.assert_array_equal(np.load(words[-1])["data"][0], tensor)
