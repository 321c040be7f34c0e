import json
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import same_events
from tests.filters.own_filters import Echoes
from tests.filters.test_chains import GAP, oracle, scene
from tore_core.filters import custom
from tore_core.filters.table import BUILT_IN, FILTERS
from tore_core.formats.writing import write
from tore_studio.cli.main import main

ENTRIES = """[tore_studio.filters]
a = tests.filters.own_filters:Echoes
b = tests.filters.own_filters:np
c = tore_core.filters.crop:CropFilter
d = no_such_package:Filter
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "own-1.dist-info").mkdir()
    (tmp_path / "own-1.dist-info/METADATA").write_text("Name: own\nVersion: 1\n")
    (tmp_path / "own-1.dist-info/entry_points.txt").write_text(ENTRIES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    vars(FILTERS).pop("_loaded", None)
    yield
    vars(FILTERS).pop("_loaded", None)


def test_a_plugin_works_in_commands_and_saved_chains(installed, capsys):
    write(scene(), "in.npz")
    tc.save_filters("chain.json", f"echoes:gap={GAP}us")
    assert main(["info", "in.npz", "--filters", "chain.json", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["events"] == len(oracle(scene(), [(Echoes, {})])[0].events())


def test_the_list_has_every_filter_and_says_why_a_plugin_is_missing(installed, capsys):
    assert list(FILTERS) == [*BUILT_IN, "echoes"]
    with pytest.raises(SystemExit, match="0"):
        main(["info", "--list-filters"])
    out, err = capsys.readouterr()
    assert "echoes: Keeps the events that closely" in out and "gap=1ms" in out and "rectangles=" in out
    assert [line.partition("left out: ")[2] for line in err.splitlines()] == [
        "it is not a subclass of tore_core.Filter.",
        "it must declare keep or move, and not apply.",
        "No module named 'no_such_package'.",
    ]


def test_every_so_many_events_are_judged_with_all_their_history(monkeypatch):
    monkeypatch.setattr(custom, "_BLOCK", 50)
    rows = oracle(scene(), [(Echoes, {})])[0].rows
    for step in (1, 7, 90):
        assert same_events(
            tc.filter(scene(), Echoes, gap=GAP).run(0, 600, step).events, tc.Events(*rows[:4, rows[4] % step == 0])
        )


def writes(self, events):
    events.x[:] = 900


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        ({"move": lambda _, e: replace(e, x=e.x + 1)}, "x = 7, outside 0 to 6"),
        ({"move": lambda _, e: replace(e, y=e.y.astype(int) - 1)}, "y = -1"),
        ({"move": lambda _, e: replace(e, x=e.x.astype(int) + 65536)}, "outside 0 to 6"),
        ({"move": lambda _, e: replace(e, p=e.p * 2)}, "p = 2"),
        ({"move": lambda _, e: replace(e, x=e.x / 2)}, "float64"),
        ({"move": lambda _, e: replace(e, x=None)}, "number of events"),
        ({"move": lambda _, e: e[::-1]}, "their order"),
        ({"move": lambda _, e: replace(e, t=e.t + 1)}, "times"),
        ({"move": lambda _, e: e[1:]}, "number of events"),
        ({"move": lambda _, e: e.columns}, "returned tuple"),
        ({"move": writes}, "read-only"),
        ({"move": lambda _, e: e, "new_size": lambda _: (3, 3)}, "outside 0 to 2"),
        ({"move": lambda _, e: e, "new_size": lambda _: (9, 9)}, "9×9 image"),
        ({"move": lambda _, e: e, "new_size": lambda _: (7.5, 0)}, "gave the size"),
        ({"move": lambda _, e: e, "new_size": lambda _: 7}, "TypeError"),
        ({"move": lambda _, e: e, "frame": lambda _, image: image / 2}, "of uint8"),
        ({"keep": lambda _, e: e.p}, "true or false"),
        ({"keep": lambda _, e: e.p[1:] > 0}, "true or false"),
        ({"keep": lambda _, e: e}, "true or false|failed"),
        ({"keep": lambda _, e: 1 / 0}, "ZeroDivisionError"),
        ({"keep": lambda _, e: e.p > 0, "look_back": lambda _: -1}, "looks back -1"),
        ({}, "keep or move"),
    ],
)
def test_a_faulty_filter_gets_a_sentence_before_any_kernel_sees_its_events(methods, words):
    kind = type("Faulty", (tc.Filter,), {"name": "faulty", **methods})
    with pytest.raises(tc.ToreError, match=words) as refusal:
        result = tc.filter(tc.filter(scene(), kind), "baf")
        tc.Tore(result).at(result.end), result.frames[0]
    assert "faulty" in str(refusal.value).lower() and "\n" not in str(refusal.value)


def test_a_mask_whose_true_is_not_one_selects_each_event_once():
    kind = type("Odd", (tc.Filter,), {"name": "odd", "keep": lambda _, e: (e.p * np.uint8(255)).view(bool)})
    events = scene().events()
    assert same_events(tc.filter(scene(), kind).events(), events[events.p == 1])


def test_a_calibration_is_not_applied_to_pixels_that_a_users_filter_moved(tmp_path):
    (tmp_path / "calib.txt").write_text("5 5 3 2 0.1 0 0 0 0")
    mirror = type("Mirror", (tc.Filter,), {"name": "mirror", "move": lambda _, e: replace(e, x=6 - e.x)})
    assert len(tc.filter(tc.filter(scene(), Echoes), "undistort", calibration=tmp_path / "calib.txt"))
    with pytest.raises(tc.ToreError, match="cannot follow"):
        tc.filter(tc.filter(scene(), mirror), "undistort", calibration=tmp_path / "calib.txt")
