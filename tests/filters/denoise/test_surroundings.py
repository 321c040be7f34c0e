import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import scattered
from tore_core.filters.denoise.surroundings import mirror_order, surroundings


def byte(age, knee, steps):
    octave = (1 + age // knee).bit_length() - 1
    return steps * octave + steps * (age + knee - (knee << octave)) // (knee << octave)


def plain(recording, index, k, size, horizon, later=False):
    """From the definition, one age at a time."""
    events, width, height = recording.events(), recording.width, recording.height
    t, x, y, p = (column.astype(np.int64) for column in events.columns)
    others = np.arange(index + 1, len(t)) if later else np.arange(index)[::-1]
    row = []

    def add(inside, rank, knee, steps):
        for polarity in (p[index], 1 - p[index]):
            ages = abs(t[others[(inside & (p == polarity))[others]]] - t[index])
            row.append(byte(int(min(ages[rank - 1], horizon)) if len(ages) >= rank else horizon, knee, steps))

    for rank, dy, dx in np.ndindex(k, size, size):
        add((x == x[index] + dx - size // 2) & (y == y[index] + dy - size // 2), rank + 1, 4096, 16)
    for dy, dx in np.ndindex(5, 5):
        add((x // 4 == x[index] // 4 + dx - 2) & (y // 4 == y[index] // 4 + dy - 2), 4, 4096, 16)
    across, down = max(width // 16, 3), max(height // 16, 3)
    column, line = x * across // width, y * down // height
    left, top = np.clip(column[index] - 1, 0, across - 3), np.clip(line[index] - 1, 0, down - 3)
    for dy, dx in np.ndindex(3, 3):
        add((column == left + dx) & (line == top + dy), max(round(width * height / across / down / 16), 1), 32, 8)
    for share in (128, 48, 16, 4):
        add(True, max(width * height // share, 1), 32, 8)
    for polarity in (p[index], 1 - p[index]):
        ages = np.append(0, abs(t[others[p[others] == polarity]] - t[index]))
        began = ages[np.argmax(np.append(np.diff(ages) >= horizon // 4, True))]
        row.append(byte(int(min(began, horizon - horizon // 4)), 32, 8))
    return row


@pytest.mark.parametrize(("width", "height", "span"), [(9, 7, 3_000_000), (90, 66, 2_000_000), (1, 2, 3_000_000_000)])
def test_rows_are_as_defined(width, height, span):
    recording, indices = scattered(6000, span, width=width, height=height), [5999, 0, 700, 3001, 700, 40, 5900]
    expected = [plain(recording, i, 2, 9, 1_000_000) + plain(recording, i, 2, 9, 70_000, True) for i in indices]
    found = surroundings(recording, indices, k=2, ahead=70_000)
    assert found.dtype == np.uint8 and found.max() < 128
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(surroundings(recording, indices, k=2), found[:, : found.shape[1] // 2])


@pytest.mark.parametrize("size", [1, 13])
def test_the_smallest_patch_and_one_that_is_read_line_by_line(size):
    recording, indices = scattered(3000, width=20, height=16), [0, 700, 2999]
    expected = [plain(recording, i, 1, size, 1_000_000) for i in indices]
    np.testing.assert_array_equal(surroundings(recording, indices, size=size), expected)


@pytest.mark.parametrize(("given", "words"), [({"size": 4}, "odd"), ({"ahead": 2_000_000}, "Ahead"), ({"k": 0}, "K")])
def test_bad_parameters_are_refused(given, words):
    with pytest.raises(tc.ToreError, match=words):
        surroundings(scattered(), [0], **given)


@pytest.mark.parametrize("axis", ["x", "y"])
def test_a_flipped_recording_has_mirrored_rows(axis):
    recording, values, indices = scattered(3000, width=64, height=48), {"k": 2, "size": 5, "ahead": 9_000}, [900, 2500]
    expected = surroundings(recording, indices, **values)[:, mirror_order(values, axis == "x", axis == "y")]
    np.testing.assert_array_equal(surroundings(tc.filter(recording, "flip", axis=axis), indices, **values), expected)
