import json
import shutil

import numpy as np

import tore_core as tc
from tests.bar import ORIGIN
from tests.tasks import people
from tore_core.formats.writing import write
from tore_core.inference.runner import shipped
from tore_core.pipeline.specs import TrailSpec
from tore_studio.panels.overlays import layers
from tore_studio.viewer.user_models import load_model


def test_a_changed_card_or_model_is_read_again(app, bar_file, tmp_path):
    import onnx

    for suffix in (".json", ".onnx"):
        model = shutil.copy(shipped("reconstruct").with_suffix(suffix), tmp_path / f"mine{suffix}")
    id, seen = app.add("reconstruction"), []

    def change_card():
        card = json.loads(model.with_suffix(".json").read_text("utf-8"))
        card["parameters"]["tau"] = 50_000
        model.with_suffix(".json").write_text(json.dumps(card))

    def change_weights():
        network = onnx.load(model)
        weights = max(network.graph.initializer, key=lambda each: len(each.raw_data))
        weights.raw_data = bytes(len(weights.raw_data))
        onnx.save(network, model)

    for step, change in enumerate((lambda: None, change_card, change_weights)):
        change()
        load_model(app.viewer, model)
        shown = app.tensor(id)
        for suffix in (".json", ".onnx"):
            fresh = shutil.copy(model.with_suffix(suffix), tmp_path / f"copy{step}{suffix}")
        np.testing.assert_array_equal(shown, tc.Reconstruction(tc.open(bar_file), fresh).at(ORIGIN + 215_000))
        assert not any(np.array_equal(shown, each) for each in seen)
        seen.append(shown)


def test_a_pose_mask_hides_the_person_from_its_own_camera_only(app, tmp_path):
    paths = [tmp_path / "left.npz", tmp_path / "right.npz"]
    for bearing, path in zip((-0.6, 0.6), paths, strict=True):
        write(people.filmed(bearing), path)
    app.viewer.set_value(1, "skeleton", True)
    app.open(*paths)
    app.viewer.set_input(1, masks=((0, 0, 346, 260),))
    app.go(people.NOW - app.viewer.context().zero)
    words = [app.renderer.pictures[panel.id].overlay.words for panel in app.viewer.workspace.panels]
    assert ["nobody seen" in each for each in words] == [False, True]
    for shown in ("trails", "heat_maps", "skeleton"):
        for name in ("trails", "heat_maps", "skeleton"):
            app.viewer.set_value(2, name, name == shown)
        app.go(people.NOW - app.viewer.context().zero)
        assert app.renderer.pictures[2].overlay.words == ["nobody seen"]
    app.viewer.set_value(1, "trails", True)
    app.go(people.NOW - app.viewer.context().zero)
    assert isinstance(layers(app.viewer.context())[0].spec, TrailSpec)  # drawn first, so under the skeleton


def test_people_are_numbered_alike_in_every_linked_panel(app, tmp_path):
    write(people.filmed_passing(), path := tmp_path / "two.npz")
    app.viewer.set_value(1, "skeleton", True)
    app.open(path)
    space = app.add("pose3d")
    app.viewer.set_value(1, "people", 3)
    app.go(people.PASSED + 1_000_000 - app.viewer.context().zero)
    overlay, scene = app.renderer.pictures[1].overlay, app.renderer.pictures[space].content
    assert overlay.words == ["2 people"] and not app.renderer.pictures[1].caveats
    assert [words for _, _, words, _ in sorted(overlay.tags)] == ["2", "1"]  # they have passed
    assert [words for _, words, _ in sorted(scene.texts, key=lambda each: each[0][0])] == ["2", "1"]
