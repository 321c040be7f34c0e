import pickle
from dataclasses import replace

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import bar_in_noise, only, same_events, use_blocks_of
from tests.filters.flicker.scenes import bar, filmed, in_lamp, kept, lamp, mixed, noise
from tests.live.support import snapshots
from tore_core.filters.flicker import repeats, scorer


def by_the_rules(recording, hz):
    """Which events are kept, by the rules in `repeats`, comparing every pair of events."""
    t, x, y, p = recording.events().columns
    mask = np.ones(len(t), np.bool_)
    cycles = np.r_[-6:0, 1:7] * 32
    for zero in range(recording.start, recording.end, 1_000_000):
        slots = np.floor((t - zero) * (hz * 32 / 1e6)).astype(int)
        verdicts = np.full(len(t), "open", object)

        def counts(among, around, low, high, slots=slots):
            lags = slots[among] - np.asarray(around)[..., None]
            return ((lags >= low) & (lags <= high)).sum(-1)

        for i, slot in enumerate(slots):
            here = (x == x[i]) & (y == y[i])
            same, other = here & (p == p[i]), here & (p != p[i])
            hit = counts(same, slot + cycles, -6, 6) > 0
            full = hit & (counts(other, slot + cycles, -15, 16) > 0)
            row = "11111" in "".join(map(str, np.insert(hit, 6, True).astype(int)))
            if full[:6].sum() >= 4 or full[6:].sum() >= 4 or hit.sum() >= 9 or (row and full.sum() >= 3):
                usual = any((counts(same, slot + cycles, -w, w) >= counts(same, slot, -w, w)).sum() > 1 for w in (1, 6))
                around = slot + np.array([0, -160, 160])
                net = counts(same, around, -47, 48) - counts(other, around, -47, 48)
                leads = not (slots[:i][same[:i]] >= slot - 8).any()
                verdicts[i] = "pixel" if usual and not (leads and net[0] - net[1:].max() >= 3) else "extra"
        left = verdicts == "open"
        for i in np.flatnonzero(left):
            here, at = left & (x // 8 == x[i] // 8) & (y // 8 == y[i] // 8), slots[i] + cycles
            same, other = here & (p == p[i]), here & (p != p[i])
            each, between = counts(same, at, -6, 6), counts(same, at - 16 * np.sign(cycles), -6, 6).sum()
            excess = each.sum() - between
            clear = (each > 0).sum() >= 4 and excess > between and excess >= 2 * np.sqrt(each.sum() + between)
            explains = excess / 12 >= (counts(same, slots[i], -6, 6) - 1) / 2
            if clear and explains and counts(other, at, -15, 16).sum() >= each.sum() / 4:
                verdicts[i] = "tile"
        for i in np.flatnonzero(verdicts == "open"):
            own = np.flatnonzero((x == x[i]) & (y == y[i]))
            beside = own[abs(np.arange(len(own)) - own.searchsorted(i)) == 1]
            if ((verdicts[beside] == "tile") & (p[beside] != p[i]) & (abs(slots[beside] - slots[i]) <= 32)).any():
                verdicts[i] = "undone"
        assert set(verdicts) == {"open", "extra", "pixel", "tile", "undone"}
        section = (t >= zero) & (t < zero + 1_000_000)
        mask[section] = np.isin(verdicts, ["open", "extra"])[section]
    return mask


@pytest.mark.parametrize("seed", [0, 1])
def test_any_order_of_reading_gives_what_the_rules_say(monkeypatch, seed):
    use_blocks_of(monkeypatch, 100)
    monkeypatch.setattr(scorer, "_MOST_JUDGED", 300)
    monkeypatch.setattr(scorer, "_MOST_HELD", 1000)
    strong = lamp(31, 1.4, (5, 6, 2, 3), jitter=0.06, chance=0.9, seed=seed)
    faint = lamp(31, 1.4, (6, 5, 5, 8), burst=1, jitter=0.1, chance=0.2, seed=seed)
    others = np.concatenate([bar(90, 1.4), noise(6, 1.4, seed)])
    recording, _ = mixed(strong, faint, others[(abs(others[:, 1:3] - 8) < 3).all(1)])
    expected, filtered = only(recording, by_the_rules(recording, 31)), tc.filter(recording, "flicker", frequency=31)
    for start in np.random.default_rng(seed).integers(recording.start, recording.end, 20).tolist():
        assert same_events(filtered.events(start, start + 20_000), expected.events(start, start + 20_000))
    assert same_events(filtered.events(), expected.events())
    assert same_events(pickle.loads(pickle.dumps(filtered)).events(), expected.events())


@pytest.mark.parametrize(
    ("hz", "seconds", "light", "removed", "under"),
    [
        (100, 1, {}, 0.98, 0.9),
        (120, 1, {"jitter": 0.05, "drift": 0.005}, 0.98, 0.8),
        (100, 1, {"duty": 0.05, "burst": 1, "jitter": 0.002}, 0.97, 0.98),
        (100, 1, {"chance": 0.2, "burst": 1}, 0.9, 0.9),
        (5, 1, {}, 0.9, 0.98),
        (1000, 0.5, {}, 0.99, 0.75),
    ],
)
def test_a_lamp_goes_and_what_moves_under_it_stays(hz, seconds, light, removed, under):
    recording, source = mixed(lamp(hz, seconds, **light), bar(200, seconds), noise(1, seconds))
    mask, lit = kept(recording, tc.filter(recording, "flicker")), in_lamp(recording.stored.x, recording.stored.y)
    assert 1 - mask[source == 0].mean() >= removed
    assert mask[(source == 1) & lit].mean() >= under
    assert mask[(source == 1) & ~lit].mean() >= 0.98


@pytest.mark.parametrize("speed", [60, 400])
def test_edges_stay_when_the_sensor_adds_motion_and_flicker_together(speed):
    def edges(recording, place):
        events = recording.stored
        return in_lamp(events.x, events.y) & (abs(place - np.where(events.p, -0.5, 9.5)) < 2)

    recording, place = filmed(100, 0.6, speed)
    mask = kept(recording, tc.filter(recording, "flicker"))
    assert 0.65 < mask[edges(recording, place)].sum() / edges(*filmed(100, 0, speed)).sum() < 1.1
    assert mask[in_lamp(recording.stored.x, recording.stored.y) & (abs(place - 4.5) > 7)].mean() < 0.02


def test_lamps_of_two_frequencies_and_one_that_is_lit_later():
    parts = lamp(100, 4), lamp(37, 4, (44, 30, 12, 12)), lamp(500, 0.5, (2, 2, 6, 6), since=3.2)
    recording, source = mixed(*parts, noise(1, 4))
    mask = kept(recording, tc.filter(recording, "flicker"))
    assert [mask[source == index].mean() for index in range(4)] == pytest.approx([0, 0, 0, 0.92], abs=0.04)


def test_nothing_changes_where_nothing_flickers():
    single = tc.from_arrays(t=[5], x=[0], y=[0], p=[1], width=1, height=1)
    for recording in (bar_in_noise(), mixed(bar(), noise(20))[0], single):
        assert same_events(tc.filter(recording, "flicker").events(), recording.events())


def test_it_sees_only_what_the_filters_before_it_kept():
    recording, _ = mixed(lamp(100, 0.5), bar(200, 0.5), noise(5, 0.5))
    before = tc.filter(tc.filter(recording, "crop", left=22, width=30), "baf")
    plain = tc.Recording(before.events(), before.width, before.height)
    plain.origin = recording.start
    assert same_events(tc.filter(before, "flicker").events(), tc.filter(plain, "flicker").events())


@pytest.mark.parametrize("hz", [5, 12, 30, 60, 100, 140, 200])
def test_no_verdict_depends_on_an_event_beyond_its_reach(hz):
    light = lamp(hz, 40 / hz, (0, 0, 6, 6), chance=0.6, jitter=0.08), lamp(hz, 40 / hz, (8, 0, 8, 8), 1, chance=0.15)
    events = mixed(*light)[0].events()
    ahead, zero = repeats.least_ahead(4.8), int(events.t[0])
    whole = repeats.find_repeats(events, (64, 48), hz, zero, ahead)
    for index in range(0, len(events), 29):
        t = events.t[index]
        first, last = events.t.searchsorted([t - repeats.reach(hz), t + ahead + 1])
        assert repeats.find_repeats(events[first:last], (64, 48), hz, zero, ahead)[index - first] == whole[index]


@pytest.mark.parametrize("frequency", [0, 100])
def test_a_stream_gives_the_same_however_it_arrives(frequency):
    recording, source = mixed(lamp(100, 1.2), bar(200, 1.2))
    masks = []
    for step in (5_000, 37_000):
        for snapshot in snapshots(recording, step, 10**7):
            mask = kept(recording, filtered := tc.filter(snapshot, "flicker", frequency=frequency))
        masks.append(mask)
    assert snapshot.end - recording.time_at(filtered.stop) < 130_000
    np.testing.assert_array_equal(*masks)
    late = (recording.stored.t > recording.start + 250_000) & (np.arange(len(mask)) < filtered.stop)
    assert mask[late & (source == 0)].mean() < 0.02 and mask[late & (source == 1)].mean() > 0.98


def test_a_file_that_is_filtered_while_it_loads_ends_the_same():
    recording, _ = mixed(lamp(50, 10, (0, 0, 4, 4)), noise(0.2, 10))
    expected = tc.filter(only(recording, slice(None)), "flicker").events()
    part = replace(recording, stored=recording.stored[: len(recording) * 9 // 10], complete=False)
    early = tc.filter(part, "flicker").events()
    assert len(early) and same_events(early, expected[: len(early)])
    assert same_events(tc.filter(recording, "flicker").events(), expected)


@pytest.mark.parametrize("frequency", [-1, 0.5, 1e6, "mains"])
def test_an_impossible_frequency_is_refused(frequency):
    with pytest.raises(tc.ToreError, match="Frequency must be"):
        tc.filter(bar_in_noise(), "flicker", frequency=frequency)
