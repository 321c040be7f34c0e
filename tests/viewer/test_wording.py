import ast
import re
from pathlib import Path

import pytest

import tore_core
from tore_studio import wording
from tore_studio.wording import for_window

SHOWN = [
    "formats",
    "recording",
    "filters",
    "inference",
    "tasks",
    "labels",
    "analysis",
    "atomic.py",
    "datasets/batch.py",
]


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (
            "a.raw has no header: if so, add --evt 2.1, and go",
            "a.raw has no header: if so, set “EVT version: EVT2.1”, and go",
        ),
        ("It claims 0×0: give its --size.", "It claims 0×0: set “Sensor size”."),
        ("Two are open; --stream chooses from a, b.", "Two are open; “Stream” chooses from a, b."),
        ("Choose with --time-unit s.", "Choose with “Time unit” s."),
        ("Give a list as times=, or align=triggers.", "Give a list as “List of times”, or “Align by: Triggers”."),
        ("No lens: give calibration=a/b.yaml, beside it.", "No lens: give “Calibration: a/b.yaml”, beside it."),
        ("No frames: give a video, as in file=clip.mp4.", "No frames: give a video."),
        ("a is there: choose another name, or replace it with --force.", "a is there: choose another name."),
    ],
)
def test_options_become_controls(said, shown):
    assert for_window(said) == shown


@pytest.mark.parametrize(
    "name",
    ["--size.raw", "a--size", "rate=5.raw", "/runs/rate=5/a.raw", "--other", "take --size 5.raw", "a and rate=5 b.h5"],
)
def test_names_of_files_stay(name):
    assert for_window(f"Saved as {name}.") == f"Saved as {name}."
    assert for_window(f"{name} has no size: give its --size.") == f"{name} has no size: set “Sensor size”."


def sentences(path):
    tree = ast.parse(path.read_text("utf-8"))
    notes = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
    texts = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in notes)
    return [node.value for node in texts if isinstance(node.value, str) and " " in node.value]


def test_no_sentence_that_the_window_may_show_names_a_command_or_an_option():
    roots = [
        *(Path(tore_core.__file__).parent / each for each in SHOWN),
        Path(wording.__file__).parent / "viewer/opening",
    ]
    said = [
        each for root in roots for path in [*root.rglob("*.py"), root] if path.is_file() for each in sentences(path)
    ]
    option = re.compile(r"(?<!\S)\(?--[a-z]|\btore [a-z]+|\b(give|as|or|as in) [a-z_]+=")
    assert sum(bool(option.search(each)) for each in said) > 20
    assert not [for_window(each) for each in said if option.search(for_window(each))]
