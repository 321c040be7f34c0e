"""Any chain of filters equals plain NumPy applied to the whole recording, on files and on snapshots."""

import pickle
import tracemalloc
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tore_core as tc
from tests import oracles
from tests.filters.denoise.samples import same_events, use_blocks_of
from tests.filters.own_filters import Echoes, Transpose
from tore_core.analysis.overview import overview_rates
from tore_core.analysis.pixel import pixel_events
from tore_core.filters.denoise.store import ScoreStore
from tore_core.formats.cache import store
from tore_core.recording.cache import Cache

COUNT, GAP = 600, 40
STEPS = st.one_of(
    st.tuples(st.just("crop"), st.tuples(*[st.floats(0, 0.3)] * 4)),
    st.tuples(st.just("flip"), st.fixed_dictionaries({"axis": st.sampled_from("xy")})),
    st.tuples(st.just("rotate"), st.fixed_dictionaries({"degrees": st.sampled_from([90, 180, 270])})),
    st.tuples(
        st.just("polarity"),
        st.fixed_dictionaries({"keep": st.sampled_from(["both", "on", "off"]), "invert": st.booleans()}),
    ),
    st.tuples(st.just("downsample"), st.fixed_dictionaries({"factor": st.integers(1, 3)})),
    st.tuples(st.just("mask"), st.tuples(st.integers(0, 99), st.booleans(), st.booleans())),
    st.sampled_from([(Echoes, {"gap": GAP}), (Transpose, {})]),
    st.sampled_from([("baf", {"window": GAP}), ("stcf", {"window": GAP, "neighbours": 2})]),
    st.sampled_from([("refractory", {"period": GAP}), ("fsae", {"tau_minus": GAP})]),
    st.tuples(st.sampled_from(["ie", "ie+te"]), st.just({"tau_minus": GAP, "tau_plus": GAP})),
)
CHAINS = st.lists(STEPS, min_size=1, max_size=4)


def scene(seed=0):
    random = np.random.default_rng(seed)
    t, (x, y, p) = np.sort(random.integers(0, 2 * COUNT, COUNT)), random.integers(0, (7, 5, 2), (COUNT, 3)).T
    frames = random.integers(0, 255, (1, 5, 7), np.uint8)
    return tc.from_arrays(t=t, x=x, y=y, p=p, width=7, height=5, label=t % 2, frames=frames, frame_t=[9])


@dataclass
class Expected:
    rows: np.ndarray  # t, x, y, p and the position
    image: np.ndarray

    def events(self, start=-1, end=1 << 40):
        return tc.Events(*self.rows[:4, (self.rows[0] >= start) & (self.rows[0] < end)])


def oracle(recording, chain):
    """What is left, and the chain with its crops in pixels."""
    rows = np.array([*recording.events().columns, np.arange(len(recording))], np.int64)
    image, done = recording.frames[0], []
    for name, values in chain:
        (t, x, y, p, _), (height, width), keep = rows, image.shape, slice(None)
        if name == "crop":
            left, top, right, bottom = (int(a * b) for a, b in zip(values, (width, height) * 2, strict=True))
            values = {"left": left, "top": top, "width": width - left - right, "height": height - top - bottom}
            keep = (x >= left) & (x < width - right) & (y >= top) & (y < height - bottom)
            rows[1:3], image = (x - left, y - top), image[top : height - bottom, left : width - right]
        elif name == "flip":
            rows[1:3] = (width - 1 - x, y.copy()) if values["axis"] == "x" else (x.copy(), height - 1 - y)
            image = np.flip(image, int(values["axis"] == "x"))
        elif name == "rotate":
            for _ in range(values["degrees"] // 90):
                rows[1:3], image = (len(image) - 1 - y, x.copy()), image[::-1].T
        elif name == "polarity":
            keep = np.isin(p, {"both": [0, 1], "on": [1], "off": [0]}[values["keep"]])
            rows[3] ^= values["invert"]
        elif name == "downsample":
            n = values["factor"]
            means = [[image[j : j + n, i : i + n].mean() for i in range(0, width, n)] for j in range(0, height, n)]
            rows[1:3], image = (x // n, y // n), np.floor(np.add(means, 0.5)).astype(np.uint8)
        elif name == "mask":
            (left, top), *pixels = np.random.default_rng(values[0]).integers(0, (width, height), (4, 2)).tolist()
            values = {"rectangles": [(left, top, 3, 2)], "pixels": pixels, "invert": values[1], "frames": values[2]}
            named = [*pixels, *([left + i, top + j] for i in range(3) for j in range(2))]
            stays = np.array([[([i, j] in named) == values["invert"] for i in range(width)] for j in range(height)])
            keep, image = stays[y, x], image * stays if values["frames"] else image
        elif name is Transpose:
            rows[1:3], image = (y.copy(), x.copy()), image.T
        elif name is Echoes:
            keep = ~denoised("refractory", t, x, y, p)
        else:
            keep = denoised(name, t, x, y, p)
        rows = rows[:, keep]
        done.append((name, values))
    return Expected(rows, image), done


def denoised(name, t, x, y, p):
    earlier, age = np.tri(len(t), k=-1, dtype=bool), t[:, None] - t
    distance = np.maximum(abs(x[:, None] - x), abs(y[:, None] - y))
    if name == "refractory":
        return ~(earlier & (distance == 0) & (age < GAP)).any(1)
    if name in ("baf", "stcf"):
        near = earlier & (distance == 1) & (age < GAP)
        return np.array([len(set((100 * x + y)[row])) > (name == "stcf") for row in near], bool)
    burst = earlier & (distance == 0) & (p[:, None] == p) & (age <= GAP)
    trails, leads = burst.any(1), burst.any(0)
    return {"fsae": ~trails, "ie": ~trails & leads, "ie+te": trails | leads}[name]


def filtered(recording, chain):
    for name, values in chain:
        recording = tc.filter(recording, name, **values)
    return recording


def snapshot(whole, cache, first, last, live):
    extra = {"dropped": first, "origin": whole.start, "live": live, "complete": False, "labels": None}
    return replace(whole, stored=whole.stored[first:last], cache=cache, **extra)


@settings(max_examples=60)
@given(CHAINS, st.integers(0, 3), st.lists(st.integers(0, 2 * COUNT), min_size=1, max_size=3), st.integers(1, 4))
def test_a_chain_on_a_file_in_any_order_of_times(chain, seed, times, step):
    whole = scene(seed)
    expected, chain = oracle(whole, chain)
    with pytest.MonkeyPatch.context() as patch:
        use_blocks_of(patch, 37)
        result = filtered(whole, chain)
        plain = tc.from_arrays(**vars(expected.events()), width=result.width, height=result.height)
        for t in times:
            preview = result.preview(t - 99, t)
            assert not preview.is_exact(t - 99, t) or same_events(preview.events(t - 99, t), expected.events(t - 99, t))
            assert same_events(result.events(t - 99, t), expected.events(t - 99, t))
            np.testing.assert_allclose(tc.Tore(result, tau=300).at(t), oracles.tore(plain, t, tau=300), atol=1e-5)
        while result.prepare(times[0]):
            pass
    assert result.preview() is result and result.progress == 1
    assert (len(result), result.start, result.end) == (len(plain), whole.start, whole.end)
    assert np.array_equal(result.frames[0], expected.image) and expected.image.shape == (result.height, result.width)
    assert np.array_equal(result.labels, whole.labels[expected.rows[4]])
    assert same_events(pickle.loads(pickle.dumps(result)).events(), plain.events())
    every, some = result.run(0, COUNT), result.run(0, COUNT, step)
    assert np.array_equal(np.arange(COUNT)[some.positions], expected.rows[4][expected.rows[4] % step == 0])
    assert same_events(every.events[every.indices(some.positions)], some.events)
    rates, events = overview_rates(result, 0, 2 * COUNT, 5), plain.events()
    assert np.array_equal(rates.counts, [np.histogram(events.t[events.p == p], rates.edges)[0] for p in (1, 0)])
    assert np.array_equal(pixel_events(result, 0, 0, 0, 0, 2 * COUNT).t, events.t[(events.x == 0) & (events.y == 0)])


@settings(max_examples=60)
@given(CHAINS, st.sampled_from([23, 110]), st.booleans(), st.booleans())
def test_a_chain_on_a_stream_that_drops_events_or_a_file_that_loads(chain, step, live, preview):
    whole, cache, earlier = scene(), Cache(), []
    expected, chain = oracle(whole, chain)
    plain = tc.from_arrays(**vars(expected.events()), width=expected.image.shape[1], height=len(expected.image))
    with pytest.MonkeyPatch.context() as patch:
        use_blocks_of(patch, 64)
        for last in range(step, COUNT, step):
            part = snapshot(whole, cache, max(last - 300, 0) // 100 * 100 * live, last, live)
            result = filtered(part, chain)
            while preview and result.prepare(part.end):
                pass
            result = result.preview() if preview else result
            start, end = part.start + 1, part.end - max(result.reach.ahead, 1)
            if part.dropped and any(name is Echoes for name, _ in chain):  # it is asked again, with what is left
                start += GAP * len(chain)
            assert result.is_exact() and same_events(result.events(start, end), expected.events(start, end))
            if end - 151 >= start:
                volume = tc.Tore(result, tau=151).at(end)
                np.testing.assert_allclose(volume, oracles.tore(plain, end, tau=151), atol=1e-5)
            assert np.array_equal(result.frames[0], expected.image)
            earlier.append(weakref.ref(part))
            assert not any(each() for each in earlier[:-1])
        if not live:
            assert same_events(filtered(replace(whole, cache=cache), chain).events(), expected.events())


def test_changing_a_late_filter_scores_no_earlier_one_again(monkeypatch):
    whole, stores, put = scene(), [], ScoreStore.put
    monkeypatch.setattr(ScoreStore, "put", lambda store, *run: stores.append(store) or put(store, *run))
    for period in (10, 20, 10):
        for threshold in (0.4, 0.5):
            len(
                filtered(whole, [("baf", {}), ("flip", {}), ("refractory", {"period": period, "threshold": threshold})])
            )
    assert len(stores) == len(set(stores)) == 3


def test_the_quick_filters_after_a_change_never_run_the_earlier_slow_ones(monkeypatch):
    whole, early = scene(), [("hot", {}), ("refractory", {"period": GAP}), ("baf", {"window": GAP})]
    assert len(filtered(whole, early))
    monkeypatch.setattr(ScoreStore, "put", lambda *_: pytest.fail("scored again"))
    for late in (("crop", {"left": 1}), ("crop", {"left": 2}), ("mask", {"pixels": [(1, 1)]}), ("downsample", {})):
        assert len(filtered(whole, [*early, late]))


def test_a_chain_on_a_mapped_file_takes_less_memory_than_any_column(tmp_path, monkeypatch):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "MEMORY_BYTES", 1 << 20)
    use_blocks_of(monkeypatch, 1 << 13)
    count = 2_000_000
    t, (x, y, p) = np.arange(count) * 5, np.random.default_rng(0).integers(0, (64, 48, 2), (count, 3), np.uint8).T
    np.savez(tmp_path / "a.npz", t=t, x=x, y=y, p=p, width=64, height=48)
    mask, period = ("mask", {"rectangles": [(0, 0, 9, 9)]}), ("refractory", {"period": 900})
    chain = [mask, ("hot", {}), period, ("baf", {"window": 900}), ("crop", {"left": 3}), ("downsample", {})]

    def measured(recording):
        result = filtered(recording, chain)
        return tc.Tore(result, tau=9_000).at(7_000_000), [int(run.t.sum()) for run in result.chunks(size=1 << 13)]

    expected, mapped = measured(tc.from_arrays(t=t, x=x, y=y, p=p, width=64, height=48)), tc.open(tmp_path / "a.npz")
    tracemalloc.start()
    try:
        volume, sums = measured(mapped)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert mapped.cache.folder and peak < 2 * count
    assert np.array_equal(volume, expected[0]) and sums == expected[1] and all(sums)


def test_a_preview_stays_the_same_object_until_what_it_needs_is_scored(monkeypatch):
    use_blocks_of(monkeypatch, 100)
    clean = tc.filter(scene(), "baf", window=5)
    turned = tc.filter(clean, "flip")
    early = turned.preview(0, 50)
    assert len(early) == COUNT and not early.is_exact(0, 50)
    clean.denoiser.complete(500, COUNT)
    assert turned.preview(0, 50) is early
    clean.denoiser.complete(0, 100)
    later = turned.preview(0, 50)
    assert later is not early and later.is_exact(0, 50) and not later.is_exact()
    assert same_events(later.events(0, 50), turned.events(0, 50)) and len(early) == COUNT


def test_kept_counts_the_parents_events_after_a_drop_or_a_crop():
    whole = scene()
    for parent in (snapshot(whole, Cache(), 200, 500, True), tc.filter(whole, "crop", left=2)):
        denoiser = tc.Denoiser(parent, "ie", tau_minus=GAP, tau_plus=GAP)
        mask = denoiser.apply().kept(0, len(parent))
        assert mask.any() and np.array_equal(mask, denoiser.scores() >= 0.5)
        assert np.array_equal(denoiser.apply().kept(10, 90), mask[10:90])


def test_the_overview_of_a_long_filtered_recording_is_estimated_from_few_events(monkeypatch):
    t, (x, y, p) = np.arange(400_000), np.random.default_rng(0).integers(0, (8, 6, 2), (400_000, 3)).T
    half, read, run = (
        tc.filter(tc.from_arrays(t=t, x=x, y=y, p=p, width=8, height=6), "crop", left=4),
        [],
        tc.Recording.run,
    )
    monkeypatch.setattr(tc.Recording, "run", lambda self, a, b, step: read.append(b - a) or run(self, a, b, step))
    np.testing.assert_allclose(overview_rates(half, 0, 400_000, 4).counts, 25_000, rtol=0.2)
    assert sum(read) < 5_000


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("blur", {}, "no filter 'blur'"),
        ("crop", {"left": 7}, "inside the 7×5"),
        ("crop", {"top": 1, "height": 5}, "inside the 7×5"),
        ("rotate", {"degrees": 45}, "one of 0, 90"),
        ("baf", {"model": "a.onnx"}, "no parameter"),
        ("downsample", {"factor": 0}, "from 1 to 64"),
        ("mask", {"pixels": [(7, 0)]}, r"pixel \(7, 0\) lies outside the 7×5"),
        ("mask", {"rectangles": [(0, 5, 1, 1)]}, "outside the 7×5"),
        ("fast", {"model": 3}, "file's name"),
    ],
)
def test_bad_arguments_are_refused(name, values, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.filter(scene(), name, **values)
