"""Denoisers and models on a stream give what they give on the whole recording, and work nothing out twice."""

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import use_blocks_of
from tests.live.support import assert_same, scene, snapshots
from tore_core.filters.denoise.hot_pixels import hot_pixels
from tore_core.filters.denoise.store import ScoreStore
from tore_core.inference.runner import Model
from tore_core.tasks.pose.locator import Locator

WHOLE = scene(80_000, 800_000)


@pytest.mark.parametrize("method", ["fast", "ahead", "baf", "stcf", "fsae", "ie", "ie+te", "refractory"])
def test_scores_equal_the_files_across_drops(method, monkeypatch):
    expected, scored, put = tc.Denoiser(WHOLE, method).scores(), [], ScoreStore.put
    monkeypatch.setattr(ScoreStore, "put", lambda store, *run: scored.append(len(run[-1])) or put(store, *run))
    for snapshot in snapshots(WHOLE, 2777):
        denoiser = tc.Denoiser(snapshot, method)
        scores, known = denoiser.scores(), snapshot.position(snapshot.end - denoiser.lag) - snapshot.dropped
        assert np.array_equal(scores[:known], expected[snapshot.dropped :][:known])
        assert np.isnan(scores[known:]).all()
    assert denoiser.lag == {"ahead": 100_000, "ie": 12_001, "ie+te": 12_001}.get(method, 0)
    assert sum(scored) == snapshot.dropped + known and snapshot.dropped
    assert denoiser.progress == 1
    edges = np.linspace(snapshot.start, snapshot.end, 5).astype(np.int64)
    assert np.array_equal(denoiser.kept_counts(edges), np.histogram(snapshot.stored.t[scores >= 0.5], edges)[0])


def test_denoised_views_share_their_caches_while_they_are_exact():
    clean, caches = tc.Denoiser(WHOLE, "ie").apply(), set()
    for snapshot in snapshots(WHOLE, 2000):
        denoiser = tc.Denoiser(snapshot, "ie")
        while denoiser.score_next(snapshot.end):
            pass
        view, t = denoiser.apply().preview(), snapshot.end - denoiser.lag
        assert view.is_exact()
        caches |= {view.cache, denoiser.apply().cache}
        assert np.array_equal(tc.Tore(view, tau=50_000).at(t), tc.Tore(clean, tau=50_000).at(t))
    assert len(caches) == 1 and snapshot.dropped
    assert_same(view.events(), clean.events(snapshot.start, t)[-len(view) :])


def test_a_view_from_before_the_past_was_scored_leaves_no_trace(monkeypatch):
    use_blocks_of(monkeypatch, 4000)
    whole = scene(20_000, 2_000_000)
    *_, snapshot = snapshots(whole, 10_000)
    denoiser, t = tc.Denoiser(snapshot, "baf"), snapshot.end - 1
    early = denoiser.apply().preview()
    before = tc.Tore(early).at(t)
    assert not early.is_exact() and not denoiser.is_scored() and np.isnan(denoiser.scores_so_far(slice(0, 5))).all()
    while denoiser.score_next(t, 300_000):
        pass
    assert denoiser.scored_ranges() == [(snapshot.start, snapshot.end)]
    expected = tc.Tore(tc.Denoiser(whole, "baf").apply()).at(t)
    assert np.array_equal(tc.Tore(denoiser.apply().preview()).at(t), expected)
    assert np.array_equal(tc.Tore(early).at(t), before) and not np.array_equal(before, expected)


def test_scores_outlast_a_32_bit_clock():
    early, late = scene(3000).stored, scene(3000, start=2**31 + 500_000).stored
    whole = tc.from_arrays(**dict(zip("txyp", tc.Events.join([early, late]).columns, strict=True)), width=64, height=48)
    for snapshot in snapshots(whole, 1000):
        scores = tc.Denoiser(snapshot, "baf").scores()
    assert np.array_equal(scores, tc.Denoiser(whole, "baf").scores()[: len(scores)])


def test_hot_pixels_are_learned_once():
    events = tc.Events.join([scene(20_000, 5_000_000).stored])
    events.x[:8000:10], events.y[:8000:10] = 5, 5  # hot for the first two seconds,
    events.x[12_000::10], events.y[12_000::10] = 9, 9  # and another one later
    whole = tc.from_arrays(t=events.t, x=events.x, y=events.y, p=events.p, width=64, height=48)
    assert hot_pixels(whole)[9, 9]
    for snapshot in snapshots(whole, 1000):
        scores = tc.Denoiser(snapshot, "hot").scores()
        assert np.isnan(scores).all() == (snapshot.end - snapshot.origin < 2_000_000)
    assert np.array_equal(scores < 0.5, (snapshot.stored.x == 5) & (snapshot.stored.y == 5))


def test_a_pose_is_remembered_but_not_from_beyond_the_end(monkeypatch):
    looks, locate = [], Locator.everybody
    monkeypatch.setattr(
        Locator, "everybody", lambda self, layers, *rest: looks.append(layers) or locate(self, layers, 1)
    )
    first, second = snapshots(scene(4000), 2000)
    for snapshot in (first, second):
        tc.Pose(snapshot).seen(20_000)
        tc.Pose(snapshot).seen(90_000)
    assert len(looks) == 3 and not np.array_equal(looks[1], looks[2])
    tc.Pose(second, masks=[(0, 0, 5, 5)]).seen(20_000)
    assert len(looks) == 4


def test_verdicts_keep_their_grid_across_drops(monkeypatch):
    runs, run, found = [], Model.run, {}
    with monkeypatch.context() as patch:
        patch.setattr(Model, "run", lambda self, batch: runs.append(1) or run(self, batch))
        for snapshot in snapshots(WHOLE, 2000):
            found[snapshot.end - 1] = tc.Classification(snapshot).at(snapshot.end - 1)
    assert snapshot.dropped and len(runs) <= 800 // 25 + 1
    whole = tc.Classification(WHOLE)
    assert all(whole.at(t) == pytest.approx(verdict, abs=1e-4) for t, verdict in found.items())
