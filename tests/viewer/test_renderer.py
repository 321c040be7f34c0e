import threading

import numpy as np

import tore_core as tc
from tests import oracles
from tests.bar import ORIGIN
from tore_core.pipeline.specs import FilterSpec
from tore_core.representations.tore import Tore
from tore_studio.panels import iets


def test_an_unexpected_exception_in_one_panel_leaves_the_others_following_the_time(app, bar_file, monkeypatch):
    monkeypatch.setattr(iets, "_image", lambda _: 1 / 0)
    broken = app.add("iets")
    app.go(100_000)
    np.testing.assert_allclose(app.tensor(1), oracles.tore(tc.open(bar_file), ORIGIN + 100_000), atol=1e-5)
    assert "ZeroDivisionError" in app.renderer.pictures[broken].content.text
    assert {type(error) for error in app.errors} == {ZeroDivisionError}
    app.errors.clear()


def test_raw_panels_do_not_wait_for_denoised_ones(app, monkeypatch):
    denoised = app.add("tore", filters=(FilterSpec.of("baf"),))
    app.settle()
    gate, at = threading.Event(), Tore.at
    monkeypatch.setattr(Tore, "at", lambda tore, *given: (tore.recording.slow and gate.wait(), at(tore, *given))[1])
    try:
        app.player.go(100_000)
        app.until(lambda: app.renderer.pictures[1].time == 100_000)
        app.player.set(loop=False)
        app.player.play(1)
        app.until(lambda: app.renderer.pictures[1].time == app.viewer.span[1])
        assert app.renderer.pictures[denoised].caveats == "at 0.215 000 s"
    finally:
        gate.set()
    app.settle()
    assert (app.renderer.pictures[denoised].time, app.renderer.pictures[denoised].caveats) == (app.viewer.span[1], "")


def test_every_tore_panel_gets_its_checkpoints_ahead_of_time(app, tmp_path):
    t = np.arange(6_000_000)
    np.savez(tmp_path / "long.npz", t=t, x=(t % 8).astype("u2"), y=(t % 6).astype("u2"), p=t % 2 > 0, width=8, height=6)
    app.add("tore", {"k": 9}, linked=False)
    app.open(tmp_path / "long.npz")
    assert Tore(tc.open(tmp_path / "long.npz")).prepare(), "the recording is too short to need any"
    for k in (4, 9):
        assert not Tore(app.viewer.source.recording, k=k).prepare()
