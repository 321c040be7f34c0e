import json
from pathlib import Path

import pytest

import tore_core as tc
from tore_core.pipeline.specs import FilterSpec
from tore_studio.document import chains, storage
from tore_studio.document.workspace import Bookmark, Orbit
from tore_studio.panels import editing

VERSION_1 = Path(__file__).with_name("version-1.tore")


def test_a_version_1_file_opens_whole():
    workspace = editing.loaded(VERSION_1)
    assert workspace.inputs[0].location == str(VERSION_1.parent / "data" / "drive.raw")
    assert workspace.inputs[1].offset == -2_000
    assert [[panel.kind for panel in row] for row in workspace.rows] == [["tore"], ["cloud", "voxel_grid"]]
    assert (workspace.panels[0].values["k"], workspace.panels[0].values["tau"]) == (6, 500_000)
    assert workspace.panels[1].orbit == Orbit(30, 10, 1.5)
    assert workspace.bookmarks == (Bookmark(1_000_000),)
    assert (workspace.time, workspace.inputs[0].filters[0].name, workspace.panels[2].filters[0].name) == (
        1_250_000,
        "baf",
        "stcf",
    )
    assert [workspace.input(panel.input).location == "demo:" for panel in workspace.panels] == [False, True, False]
    assert {(each.region, each.masks) for each in workspace.inputs} == {((10, 20, 30, 40), ((0, 0, 8, 8),))}


def changed(folder, change):
    (folder / "changed.tore").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    return editing.loaded(folder / "changed.tore")


def test_version_1_keeps_its_cameras_and_runs_the_same_denoising_network(tmp_path):
    old = {"models": {"denoise": "mine.onnx"}, "denoising": {"method": "cnn"}, "cameras": "rig.npy", "channels": [3, 2]}
    workspace = changed(tmp_path, old)
    assert [each.camera for each in workspace.inputs] == [3, 2]
    assert chains.leading_method(workspace.inputs[0].filters).files == {"model": str(tmp_path / "mine.onnx")}
    assert chains.applied(workspace, workspace.panels[2]) == (FilterSpec.of("stcf", {"window": 20_000}),)


def test_a_saved_workspace_comes_back_and_moves_with_its_files(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "mine.onnx").touch()
    filters = FilterSpec.of("flip", {"axis": "y"}), FilterSpec.of("fast", {"model": tmp_path / "a" / "mine.onnx"})
    workspace = changed(tmp_path, {}).with_input(1, filters=filters, start=-7, masks=(), options={})
    storage.save(workspace, tmp_path / "a" / "b.tore")
    assert json.loads((tmp_path / "a" / "b.tore").read_text())["version"] == 2
    assert editing.loaded(tmp_path / "a" / "b.tore") == workspace
    moved = storage.load((tmp_path / "a").rename(tmp_path / "c") / "b.tore")
    assert moved.inputs[1].filters[1].files == {"model": str(tmp_path / "c" / "mine.onnx")}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "later TORE Studio"),
        ({"version": "1"}, 'version must be a whole number from 1, not "1"'),
        ({"version": True}, "version must be a whole number"),
        ({"inputs": [{"location": "a.raw", "options": {"path": "x"}}]}, "no parameter 'path'"),
        ({"inputs": [{"location": "a.raw", "options": {"may_be_empty": True}}]}, "no parameter 'may_be_empty'"),
        ({"inputs": [{"location": "a\0.raw"}]}, "not the name of a file"),
        ({"inputs": [{"location": "a.raw", "filters": [{"name": "blur"}]}]}, "no filter 'blur'"),
        ({"inputs": "a.raw"}, "not a workspace"),
        ({"denoising": {"method": "own"}}, "no filter 'own'"),
        ({"denoising": {"method": "baf", "values": {"window": "long"}}}, "Window must be"),
        ({"models": {"juggle": "a.onnx"}}, "no task 'juggle'"),
        ({"time": "noon"}, "not a workspace"),
        ({"region": [0, 0, 0, 0]}, "not a workspace"),
        ({"inputs": []}, "1 to 4 recordings"),
        ({"panels": [{"id": 1, "kind": "tore", "values": {"k": 99}}]}, "from 1 to 32"),
        ({"panels": [{"id": 1, "kind": "hologram"}]}, "no view 'hologram'"),
        ({"panels": [{"id": 1, "kind": "tore"}] * 2}, "same id"),
    ],
)
def test_a_damaged_file_gets_a_sentence(tmp_path, change, words):
    with pytest.raises(tc.ToreError, match=words) as refusal:
        changed(tmp_path, change)
    assert "changed.tore" in str(refusal.value)


def test_version_1_keeps_the_plain_titles_of_raw_panels(tmp_path):
    panels = [{"denoised": True}, {}, {"denoiser": "stcf"}]
    old = {"inputs": [{"location": "a.raw"}], "panels": [{"id": n, "kind": "events"} | p for n, p in enumerate(panels)]}
    workspace = changed(tmp_path, old)
    titles = [editing.title(workspace, panel) for panel in workspace.panels]
    assert titles == ["Events · denoised (BAF)", "Events", "Events"]
