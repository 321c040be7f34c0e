import numpy as np
import pytest

from tests.cli.test_tensor import save, tensor
from tests.representations.test_table import scattered
from tore_core.representations.table import BUILT_IN, REPRESENTATIONS, find

PLUGIN = '''
import tore_core as tc
from tore_core.parameters import Integer

class BusyPixels(tc.Representation):
    """Pixels with at least so many events."""

    name = "busy_pixels"
    parameters = (Integer("least", "Least", 2, "How many.", 1, 100),)

    @property
    def shape(self):
        return 2, self.recording.height, self.recording.width

    def _fill(self, t, out):
        out[:] = tc.EventCount(self.recording).at(t) >= self.values["least"]

class Impostor(BusyPixels):
    name = "tore"
'''
ENTRIES = """[tore_studio.representations]
busy = busy_plugin:BusyPixels
impostor = busy_plugin:Impostor
module = busy_plugin:tc
broken = broken_plugin:Anything
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "busy_plugin.py").write_text(PLUGIN)
    (tmp_path / "broken_plugin.py").write_text("raise SystemExit('no GPU')")
    (tmp_path / "busy-1.dist-info").mkdir()
    (tmp_path / "busy-1.dist-info/METADATA").write_text("Name: busy\nVersion: 1\n")
    (tmp_path / "busy-1.dist-info/entry_points.txt").write_text(ENTRIES)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    vars(REPRESENTATIONS).pop("_loaded", None)
    yield
    vars(REPRESENTATIONS).pop("_loaded", None)


def test_a_plugin_needs_to_declare_nothing_about_its_looks():
    busy = find("busy_pixels")(scattered())
    assert (busy.title, busy.help) == ("Busy pixels", "Pixels with at least so many events.")
    stack = busy.arrange(busy.at(0))
    assert (stack.images.shape, stack.rows, stack.columns) == ((1, 2, 30, 40), ("",), ("0", "1"))


def test_a_plugin_gets_its_options(tmp_path):
    recording = scattered()
    save(tmp_path / "in.npz", recording)
    assert tensor("in.npz -r busy_pixels -p least=3 --at 0.1s -o out.npz") == 0
    expected = find("event_count")(recording).at(recording.start + 100_000) >= 3
    np.testing.assert_array_equal(np.load("out.npz")["data"][0], expected)


def test_broken_plugins_get_notes(capsys):
    assert list(REPRESENTATIONS) == [*BUILT_IN, "busy_pixels"]
    with pytest.raises(SystemExit, match="0"):
        tensor("--list")
    printed = capsys.readouterr()
    assert "least=2" in printed.out
    reasons = [line.partition("left out: ")[2] for line in printed.err.splitlines()]
    assert reasons == ["no GPU.", "the name tore is taken.", "it is not a subclass of tore_core.Representation."]
