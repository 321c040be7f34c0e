"""Curves and exports use the selected panel's recording, filters, time shift and denoising."""

import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN
from tests.tasks import people
from tore_core.export.lanes import MODELLED
from tore_core.inference.skeleton import JOINTS
from tore_core.pipeline.specs import FilterSpec
from tore_studio.viewer import exports
from tore_studio.viewer.job import Job
from tore_studio.viewer.timeline.curves import Stretch, model_curves


@pytest.fixture
def clean(app, bar_file):
    """What the panel then shows, 30 ms ahead: the bar flipped, without its hot pixel."""
    app.viewer.set_input(0, filters=(FilterSpec.of("flip", {"axis": "y"}), FilterSpec.of("baf")))
    app.viewer.set_panel(1, shift=30_000)
    app.viewer.set(mark_in=100_000, mark_out=200_000)
    return tc.Denoiser(tc.open(bar_file, flip_y=True), "baf").apply()


def run(app, export, path, **values):
    values = {each.name: each.default for each in export.parameters} | export.values | values
    app.viewer.run(Job("", export.plan(values, path, False)))
    app.settle()
    return path


def test_tensors(app, clean, tmp_path):
    with np.load(run(app, exports.tensors(app.viewer), tmp_path / "out.npz", every=50_000)) as saved:
        np.testing.assert_allclose(saved["data"][0], oracles.tore(clean, ORIGIN + 180_000), atol=1e-5)


def test_a_cropped_recording(app, clean, tmp_path):
    app.viewer.set_input(0, region=(15, 18, 25, 12))  # on the sensor, before the flip
    saved = tc.open(run(app, exports.recording(app.viewer, cut=True), tmp_path / "out.npz")).events()
    events = clean.events(ORIGIN + 130_000, ORIGIN + 230_000)
    inside = (events.x >= 15) & (events.y < 12)
    assert inside.any()
    np.testing.assert_array_equal([saved.t, saved.x, saved.y], np.array([events.t, events.x - 15, events.y])[:, inside])


def test_a_video(app, clean, tmp_path):
    with np.load(run(app, exports.video(app.viewer), tmp_path / "out.npz")) as saved:
        assert ORIGIN + 130_000 <= saved["t"].min() < saved["t"].max() <= ORIGIN + 230_000
        np.testing.assert_allclose(
            saved["frames"][1], 255 * tc.Reconstruction(clean, using="events").at(int(saved["t"][1])), atol=0.51
        )


def test_joint_traces(app):
    recording = people.filmed(0.6)
    app.opener.open([recording])
    app.settle()
    app.viewer.set_panel(1, filters=(FilterSpec.of("ie"),), shift=30_000)
    zero = recording.start + 30_000
    context = app.viewer.context()
    stretch = Stretch.of(context, app.viewer.evaluator, people.NOW - zero - 50_000, people.NOW - zero, 100)
    *_, curves = model_curves(stretch, context.model("pose"), MODELLED["joints_y"][1])
    clean, raw = (
        [tc.Pose(each).at(int(t))[JOINTS.index("head"), 1] for t in curves.t]
        for each in (tc.Denoiser(recording, "ie").apply(), recording)
    )
    np.testing.assert_array_equal(curves.values["head"], clean)
    assert np.isfinite(clean).any() and not np.array_equal(clean, raw, equal_nan=True)
