import json
from pathlib import Path

import pytest

import tore_core as tc
from tore_studio.document import storage
from tore_studio.document.workspace import Bookmark, Orbit
from tore_studio.panels import editing

VERSION_1 = Path(__file__).with_name("version-1.tore")


def test_a_version_1_file_opens_whole():
    workspace = editing.checked(storage.load(VERSION_1))
    assert workspace.inputs[0].location == str(VERSION_1.parent / "data" / "drive.raw")
    assert workspace.inputs[1].offset == -2_000
    assert [[panel.kind for panel in row] for row in workspace.rows] == [["tore"], ["cloud", "voxel_grid"]]
    assert (workspace.panels[0].values["k"], workspace.panels[0].values["tau"]) == (6, 500_000)
    assert workspace.panels[1].orbit == Orbit(30, 10, 1.5)
    assert workspace.bookmarks == (Bookmark(1_000_000),)
    assert (workspace.time, workspace.region, workspace.denoising.method) == (1_250_000, (10, 20, 30, 40), "baf")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "later TORE Studio"),
        ({"time": "noon"}, "not a workspace"),
        ({"region": [0, 0, 0, 0]}, "not a workspace"),
        ({"inputs": []}, "1 to 4 recordings"),
        ({"panels": [{"id": 1, "kind": "tore", "values": {"k": 99}}]}, "from 1 to 32"),
        ({"panels": [{"id": 1, "kind": "hologram"}]}, "no view 'hologram'"),
        ({"panels": [{"id": 1, "kind": "tore"}] * 2}, "same id"),
    ],
)
def test_a_damaged_file_gets_a_sentence(tmp_path, change, words):
    (tmp_path / "bad.tore").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(tc.ToreError, match=words):
        editing.checked(storage.load(tmp_path / "bad.tore"))
