"""What holds for every representation."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tore_core as tc
from tests.representations import definitions
from tests.representations.strategies import HOUR, awkward_recordings, moments
from tore_core.recording.events import Events
from tore_core.recording.filtered import Filtered
from tore_core.representations.table import BUILT_IN, find

MOTION = ("flow", "compensated")  # estimates, which are tested against scenes whose motion is known
DENSE = [name for name, kind in BUILT_IN.items() if kind.dense and name not in MOTION]
CHOICES = {
    "window": [1, 12_000, 50_000, 50 * HOUR],
    "count": [0, 0, 0, 1, 7, 1_000],
    "decay": [1, 30_000, 3_000_000, HOUR],
    "tau_minus": [0, 150, 12_000],
    "bins": [1, 2, 5, 9],
    "span": ["window", "events"],
    "measurement": ["time", "count"],
    "kernel": ["triangle", "exponential"],
    "cell": [4, 10],
    "radius": [0, 1, 3],
}


def scattered(count=30_000, width=40, height=30, duration=400_000, seed=0):
    random = np.random.default_rng(seed)
    t, x, y, p = (random.integers(0, top, count) for top in (duration, width, height, 2))
    return tc.from_arrays(t=np.sort(t) + 1_700_000_000_000_000, x=x, y=y, p=p, width=width, height=height)


class Thinned(Filtered):
    def __init__(self, parent, mask):
        super().__init__(parent, parent.cache.child())
        self.mask = mask

    def _map(self, run):
        return run.select(self.mask[run.positions])

    def _on(self, parent):
        return Thinned(parent, self.mask)


def assert_same(actual, expected):
    for one, other in zip(*((each if isinstance(each, tuple) else [each]) for each in (actual, expected)), strict=True):
        np.testing.assert_array_equal(one, other)


@pytest.mark.parametrize("name", [name for name in DENSE if name not in ("tore", "tore_ahead", "iets")])
@settings(max_examples=40)
@given(data=st.data())
def test_matches_its_definition_in_any_order(name, data):
    kind, recording = find(name), data.draw(awkward_recordings())
    values = {each.name: data.draw(st.sampled_from(CHOICES[each.name])) for each in kind.parameters}
    representation = kind(recording, **values)
    out = np.full(representation.shape, np.nan, np.float32)
    for t in data.draw(moments(recording))[:5]:
        expected = getattr(definitions, name)(recording, t, **values)
        np.testing.assert_allclose(representation.at(t, out), expected, rtol=1e-5, atol=1e-5, strict=False)
        assert out.shape == expected.shape


@pytest.mark.parametrize(("name", "count"), [("distance_surface", 1), ("distance_surface", 40), ("hats", 3_000)])
def test_neighbourhoods_on_a_larger_sensor(name, count):
    recording = scattered(width=97, height=53)
    for t in range(recording.start + 50_000, recording.end, 70_000):
        expected = getattr(definitions, name)(recording, t, count=count)
        np.testing.assert_allclose(find(name)(recording, count=count).at(t), expected, rtol=1e-6, atol=1e-6)


def test_old_events_fade_with_their_relative_precision():
    recording = tc.from_arrays(t=np.arange(80) * 1_000, x=np.arange(80), y=[0] * 80, p=[1] * 80, width=80, height=1)
    surface = tc.TimeSurface(recording, decay=1_000).at(80_000)
    np.testing.assert_allclose(surface[0, 0], np.exp(np.arange(80) - 80), rtol=1e-5)
    assert not surface[1].any()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_filtered_recording_gives_what_its_events_alone_give(name):
    parent, kind = scattered(600_000), find(name)
    mask = np.random.default_rng(1).random(len(parent)) < 0.1
    mask[:9_000] = mask[200_000:300_000] = mask[-9_000:] = False
    kept = parent.stored[mask]
    alone = tc.from_arrays(t=kept.t, x=kept.x, y=kept.y, p=kept.p, width=40, height=30)
    options = [{}, {"count": 5}, {"count": 40_000}, {"window": 500_000}, {"span": "events"}]
    for values in options:
        if values.keys() <= {each.name for each in kind.parameters}:
            for t in parent.start + np.array([400_000, 10, 190_000, 210_000]):
                assert_same(kind(Thinned(parent, mask), **values).at(t), kind(alone, **values).at(t))


@pytest.mark.parametrize("name", BUILT_IN)
def test_threads_pickles_and_memory_maps_agree(name, tmp_path):
    recording = scattered()
    for field, column in zip("txyp", recording.stored.columns, strict=True):
        np.save(tmp_path / field, column)
    mapped = tc.Recording(Events(*(np.load(tmp_path / f"{field}.npy", mmap_mode="r") for field in "txyp")), 40, 30)
    shared = find(name)(mapped)
    times = recording.start + np.random.default_rng(2).integers(0, 450_000, 24)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(shared.at, times))
    copy = pickle.loads(pickle.dumps(find(name)(recording)))
    for t, result in zip(times, results, strict=True):
        assert_same(result, copy.at(t))


@pytest.mark.parametrize("name", [name for name in DENSE if name not in ("tore", "tore_ahead", "iets")])
def test_declarations_describe_the_values(name):
    recording = scattered()
    representation = find(name)(recording)
    array = representation.at(recording.end)
    stack = representation.arrange(array)
    assert stack.images.shape[:2] == (len(stack.rows), len(stack.columns))
    assert np.array(stack.images.shape[2:]) * stack.pixel_size == pytest.approx([30, 40])
    assert (array.min() < 0) == representation.signed
    assert (array == array.round()).all() or not representation.whole
    low, high = representation.value_range or (-np.inf, np.inf)
    assert low <= array.min() <= array.max() <= high
    assert (representation.at(recording.start) == representation.empty).all()
    assert getattr(tc, type(representation).__name__) is type(representation)


def test_hats_draws_each_histogram_over_its_cell():
    hats = tc.Hats(tc.from_arrays(t=[0], x=[25], y=[12], p=[0], width=40, height=30))
    assert np.argwhere(hats.arrange(hats.at(1)).images).tolist() == [[0, 1, 7 + 3, 14 + 3]]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda recording: tc.VoxelGrid(recording, bins=0), "Bins must be"),
        (lambda recording: tc.Sae(recording, bins=3), "no parameter 'bins'"),
        (lambda recording: tc.Hats(recording, cell=3), "smaller than the cell"),
        (lambda recording: tc.Lif(recording.events()), "needs a recording"),
        (lambda recording: find("voxels"), "choose from tore, iets"),
    ],
)
def test_bad_input_gets_a_sentence(make, words):
    with pytest.raises(tc.ToreError, match=words):
        make(scattered(10))
