"""FireNet and FireNet+ against the outputs of their authors' code."""

import numpy as np
import pytest

import tore_core as tc
from tests.conftest import SHARED
from tests.inference.graphs import firenet

PREPARATIONS = {
    "firenet": {"standardise": True, "size_multiple": 16, "padding": "zero", "pad_sides": "both_odd_first"},
    "firenet_plus": {},
}


@pytest.mark.skipif(not (SHARED / "test/published").is_dir(), reason="the published weights are not here")
@pytest.mark.parametrize(("name", "order"), [("firenet", (2, 0, 1)), ("firenet_plus", (1, 2, 0))])
def test_a_published_network_gives_its_authors_images(name, order, tmp_path):
    recording = tc.open(SHARED / "test/reconstruct" / "still_cradle.npz")
    weights, reference = (dict(np.load(SHARED / "test/published" / f"{name}{end}.npz")) for end in ("", ".reference"))
    edges = reference["window_edges"].tolist()
    card = {
        "version": 2,
        "task": "reconstruct",
        "representation": "voxel_grid",
        "parameters": {"bins": 5, "span": "events", "window": edges[1] - edges[0]},
        "input_shape": [1, 5, None, None],
        "output_shape": [1, 1, None, None],
        "state": {"state1": "next1", "state2": "next2"},
        "step": edges[1] - edges[0],
        "step_origin": edges[0] - recording.start,
    }
    view = tc.Reconstruction(recording, firenet(tmp_path / "a.onnx", weights, card | PREPARATIONS[name]))
    for n in order:
        t, expected = edges[reference["steps"][n] + 1], reference["images"][n]
        np.testing.assert_allclose(view.at(t + 777 * n), expected.clip(0, 1), rtol=0, atol=2e-3)
        np.testing.assert_allclose(view.source.network.on_sensor(view.gather(t).outputs[0])[0], expected, 0, 2e-3)
