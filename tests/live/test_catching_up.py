"""A preview of a filtered stream scores its newest events, but never holds the pictures up for long."""

import pytest

import tore_core as tc
from tests.live.support import scene, snapshots
from tore_core.filters.denoise import scores


@pytest.fixture
def clock(monkeypatch):
    """Each step of scoring takes `step` seconds, and nothing else takes any."""

    class Clock:
        now = step = 0.0

    def slowly(self, *arguments, score=scores.Scores._score):
        Clock.now += Clock.step
        score(self, *arguments)

    monkeypatch.setattr(scores, "perf_counter", lambda: Clock.now)
    monkeypatch.setattr(scores.Scores, "_score", slowly)
    return Clock


def test_a_machine_that_falls_behind_shows_partial_pictures_and_then_recovers(clock):
    for index, snapshot in enumerate(snapshots(scene(120_000, 6_000_000), 12_000, 10**8)):
        clean, began = tc.filter(tc.filter(snapshot, "refractory"), "baf"), clock.now
        clock.step = 1.0 if index < 5 else 0.0
        for _ in range(4):  # as for four panels
            preview = clean.preview(snapshot.end - 20_000, snapshot.end)
        assert clock.now - began <= (2 if index < 2 else 0)
        assert preview.is_exact(snapshot.end - 20_000, snapshot.end) == (index >= 6) or index < 2
        clock.now += 10 * (index == 5)
