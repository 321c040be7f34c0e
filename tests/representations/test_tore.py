import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tore_core as tc
from tests import oracles
from tests.representations.strategies import HOUR, awkward_recordings, moments
from tore_core.recording.cache import Cache
from tore_core.representations.history import checkpoints, fifo


def busy_recording(count=200_000, width=40, height=30):
    random = np.random.default_rng(1)
    x, y, p = (random.integers(0, limit, count) for limit in (width, height, 2))
    return tc.from_arrays(t=random.integers(0, 200, count).cumsum(), x=x, y=y, p=p, width=width, height=height)


def test_matches_the_authors_programs(shared):
    expected = np.load(shared / "golden/expected.npz")
    tore = tc.Tore(tc.open(shared / "golden/events.npz"), scale="reference")
    for t, volume in zip(expected["tore_times"], expected["tore"], strict=True):
        np.testing.assert_allclose(tore.at(t), volume, rtol=0, atol=1e-5)


@settings(max_examples=250)
@given(
    data=st.data(),
    k=st.sampled_from([1, 2, 4, 5, 32]),
    tau=st.sampled_from([151, 30_000, 5_000_000, 2**28, 4 * HOUR]),
    scale=st.sampled_from(["paper", "reference"]),
    spacing=st.sampled_from([1, 7, 50, 1 << 16]),
    patience=st.sampled_from([0, 0.5, 1e9]),
)
def test_any_order_of_times_gives_the_oracles_volume(data, k, tau, scale, spacing, patience):
    recording = data.draw(awkward_recordings())
    recording.cache.short_lived = data.draw(st.sampled_from([False, False, True]))
    tore = tc.Tore(recording, k=k, tau=tau, scale=scale)
    checkpoints.Checkpoints.of(
        recording, fifo.Layout.holding(recording.height, recording.width, k, tau)
    ).spacing = spacing
    with patch("tore_core.representations.history.cursor._PATIENCE", patience):
        for t in data.draw(moments(recording)):
            np.testing.assert_allclose(tore.at(t), oracles.tore(recording, t, k, tau, 150, scale), rtol=0, atol=1e-5)


def test_threaded_kernels_and_concurrent_callers_agree_with_the_oracle(monkeypatch):
    monkeypatch.setattr(fifo, "_THREADED_SLOTS", 0)
    recording = busy_recording()
    tore, times = tc.Tore(recording, k=3), [recording.end, recording.end // 3, recording.end // 2]
    with ThreadPoolExecutor(3) as pool:
        for t, volume in zip(times, pool.map(tore.at, times), strict=True):
            np.testing.assert_allclose(volume, oracles.tore(recording, t, k=3), rtol=0, atol=1e-5)


@pytest.mark.parametrize("damage", ["flip", "cut", "delete", "swap"])
def test_checkpoints_on_disk_serve_a_later_opening_and_survive_damage(tmp_path, damage):
    recording = replace(busy_recording(), cache=Cache(tmp_path))
    assert checkpoints.prepare(recording)
    files = sorted(tmp_path.glob("fifo-*/*"))
    sound = [file.read_bytes() for file in files]
    assert len(files) == 3
    for file in files[1:]:
        data = file.read_bytes()
        flipped = data[:-99] + bytes([data[-99] ^ 16]) + data[-98:]
        file.write_bytes({"flip": flipped, "cut": data[:200], "swap": sound[0]}.get(damage, b""))
        if damage == "delete":
            file.unlink()
    expected = oracles.tore(recording, recording.end)
    for opened in (recording, replace(recording, cache=Cache(tmp_path))):
        np.testing.assert_allclose(tc.Tore(opened).at(recording.end), expected, rtol=0, atol=1e-5)
        assert [file.read_bytes() for file in files] == sound


def test_checkpoints_of_every_layout_together_stay_within_eight_bytes_an_event(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_MIN_SPACING", 1)
    t, (x, y, p) = np.arange(60_000) * 7, np.random.default_rng(0).integers(0, (8, 6, 2), (60_000, 3)).T
    plain = tc.from_arrays(t=t, x=x, y=y, p=p, width=8, height=6)
    first, sizes = replace(plain, cache=Cache(tmp_path)), []
    for tau in (5_000_000, 300_000_000):
        for k in (4, 8, 16, 32):
            recording = replace(plain, cache=Cache(tmp_path))
            assert checkpoints.prepare(recording, k, tau)
            sizes.append(sum(file.stat().st_size for file in tmp_path.glob("fifo-*/*")) / len(plain))
            for opened, depth in ((recording, k), (first, 4)):  # the first does not know that files have gone
                moment = 400_000 - 45_000 * len(sizes)
                expected = oracles.tore(plain, moment, depth, tau)
                np.testing.assert_allclose(tc.Tore(opened, depth, tau).at(moment), expected, rtol=0, atol=1e-5)
    assert min(sizes) > 4 and max(sizes) <= 8


def test_moving_tau_replays_nothing_and_gives_the_same_bits_as_a_fresh_start(monkeypatch):
    recording = busy_recording(5_000)
    steps = [
        (300_000, 9_000, "paper"),
        (300_000, 7_000, "reference"),
        (300_000, 80_000, "paper"),
        (300_001, 7_000, "paper"),
    ]
    fresh = [tc.Tore(busy_recording(5_000), tau=tau, scale=scale).at(t) for t, tau, scale in steps]
    tc.Tore(recording).at(300_000)
    assert not len(recording.events(300_000, 300_001))
    monkeypatch.setattr(fifo.Fifo, "push", None)
    for (t, tau, scale), expected in zip(steps, fresh, strict=True):
        np.testing.assert_array_equal(tc.Tore(recording, tau=tau, scale=scale).at(t), expected)


def test_results_belong_to_the_caller():
    recording = busy_recording(5_000)
    tore = tc.Tore(recording)
    first = tore.at(100_000)
    kept = first.copy()
    strided = np.zeros((2, 4, 30, 80), np.float32)[..., ::2]
    assert tore.at(200_000, out=strided) is strided
    np.testing.assert_array_equal(first, kept)
    np.testing.assert_array_equal(strided, pickle.loads(pickle.dumps(tore)).at(200_000))


@pytest.mark.parametrize(
    ("given_values", "words"),
    [
        ({"k": 0}, "from 1 to 32"),
        ({"k": 33}, "from 1 to 32"),
        ({"k": 2.5}, "whole"),
        ({"tau": 150}, "shorter than τ"),
        ({"tau": float("nan")}, "whole"),
        ({"scale": "linear"}, "paper, reference"),
    ],
)
def test_bad_parameters_get_a_sentence(given_values, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.Tore(busy_recording(10), **given_values)


def test_bad_times_and_outputs_get_a_sentence():
    tore = tc.Tore(busy_recording(10))
    with pytest.raises(tc.ToreError, match="microseconds"):
        tore.at(0.25)
    with pytest.raises(tc.ToreError, match="shape"):
        tore.at(5, out=np.empty((2, 4, 3, 3), np.float32))
