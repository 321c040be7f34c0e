"""A workspace of version 1 shows what it did."""

import json

import numpy as np
import pytest

import tore_core as tc
from tests.bar import ORIGIN
from tests.panels.shown import content, context_of
from tore_studio.document import storage
from tore_studio.panels import editing
from tore_studio.panels.context import PanelContext


@pytest.mark.parametrize("denoised", [True, False])
def test_each_panel_keeps_its_denoising(bar_file, denoised):
    noise = {"kind": "events", "values": {"colour_by": "noise", "window": 50_000}}
    panels = [{}, {"denoised": denoised}, {"denoised": True, "denoiser": "stcf"}, noise, noise | {"denoised": denoised}]
    stored = {
        "format": "tore-workspace",
        "version": 1,
        "inputs": [{"location": str(bar_file)}],
        "panels": [{"id": n, "kind": "tore"} | each for n, each in enumerate(panels)],
        "time": 215_000,
        "denoising": {"method": "baf", "values": {"window": 1_500}, "threshold": 0.55},
    }
    (path := bar_file.with_suffix(".tore")).write_text(json.dumps(stored))
    storage.save(editing.loaded(path), path)
    workspace = editing.loaded(path)
    sources = context_of(workspace, "tore").sources
    shown = [content(PanelContext(workspace, sources, panel)) for panel in workspace.panels]

    raw, t = tc.open(bar_file), ORIGIN + 215_000
    baf = tc.Denoiser(raw, "baf", window=1_500)
    expected = raw, baf.apply(0.55) if denoised else raw, tc.Denoiser(raw, "stcf", window=20_000).apply(0.55)
    for found, recording in zip(shown, expected, strict=False):
        np.testing.assert_array_equal(found.tensor, tc.Tore(recording).at(t))
    signal = baf.scores(t - 50_000, t) >= 0.55
    assert 0 < signal.mean() < 1
    np.testing.assert_array_equal(shown[3].dots.colour, signal)
    np.testing.assert_array_equal(shown[4].dots.colour, signal[signal] if denoised else signal)


@pytest.mark.parametrize("kind", ["reconstruction", "model_input"])
def test_a_reconstruction_keeps_to_earlier_events(bar_file, kind):
    stored = {"format": "tore-workspace", "version": 1, "inputs": [{"location": str(bar_file)}], "time": 215_000}
    (path := bar_file.with_suffix(".tore")).write_text(json.dumps(stored | {"panels": [{"id": 1, "kind": kind}]}))
    workspace, past = editing.checked(storage.load(path)), tc.Reconstruction(tc.open(bar_file), using="past")
    shown = content(PanelContext(workspace, context_of(workspace, "tore").sources, workspace.panels[0]))
    expected = past.at if kind == "reconstruction" else past.input_at
    np.testing.assert_array_equal(shown.tensor, expected(ORIGIN + 215_000))
