import numpy as np
import pytest

import tore_core as tc
from tests import oracles
from tests.filters.denoise.samples import scattered
from tore_core.representations.patches import PatchMaker, check_patch


def plain_patch(recording, index, k, size, **values):
    event, radius = recording.events()[[index]], size // 2
    volume = oracles.tore(recording, int(event.t[0]), k, **values)
    empty = oracles.tore(recording, recording.start, k, **values).max()
    padded = np.pad(volume, [(0, 0), (0, 0), (radius, radius), (radius, radius)], constant_values=empty)
    x, y = int(event.x[0]), int(event.y[0])
    return padded[:: 1 if event.p[0] else -1, :, y : y + size, x : x + size].reshape(2 * k, size, size)


def test_the_authors_patches(shared):
    stored, expected = np.load(shared / "golden/events.npz"), np.load(shared / "golden/expected.npz")
    recording = tc.from_arrays(**{name: stored[name] for name in "txyp"}, width=80, height=64)
    np.testing.assert_allclose(tc.patches(recording, expected["patch_events"]), expected["patches"], atol=5e-6)


@pytest.mark.parametrize("span", [400_000, 5 * 10**9])  # the second needs 64-bit times
@pytest.mark.parametrize(("k", "scale", "share"), [(7, "reference", 2), (2, "paper", 0.05)])
def test_patches_are_cut_from_the_volume_in_any_order(span, k, scale, share):
    recording, indices = scattered(span=span), [1499, 0, 700, 701, 700, -2, 1, 30]
    values = {"scale": scale, "tau": int(span * share)}
    expected = [plain_patch(recording, index, k, 9, **values) for index in indices]
    np.testing.assert_allclose(tc.patches(recording, indices, k=k, **values), expected, atol=5e-6)


def test_a_seek_that_is_given_up_halfway_loses_no_history():
    recording = scattered()
    maker = PatchMaker(recording, check_patch({"k": 7, "tau": 100_000, "scale": "reference"}))
    assert not maker.seek(1400, limit=20)
    index, out = maker.position + 10, np.empty((1, 14, 9, 9), np.float32)
    maker.fill(recording.stored[index : index + 1], out)
    assert np.array_equal(out, tc.patches(recording, [index], tau=100_000))


def test_no_indices_give_no_patches():
    assert tc.patches(scattered(), []).shape == (0, 14, 9, 9)


@pytest.mark.parametrize(
    ("indices", "given", "words"),
    [([1500], {}, "out of range"), ([0.5], {}, "whole numbers"), ([0], {"size": 8}, "odd"), ([0], {"k": 0}, "K must")],
)
def test_bad_arguments_are_refused(indices, given, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.patches(scattered(), indices, **given)
