"""Frames of any type keep their levels, and one scale holds for all of a file's frames."""

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples


def opened(tmp_path, frames):
    np.savez(tmp_path / "a.npz", **vars(samples.events(size=(34, 34))), frames=frames, frame_t=[2000, 3000, 4000])
    recording = tc.open(tmp_path / "a.npz")
    assert not any("dropped" in note for note in recording.notes)
    return np.stack([recording.frames[index] for index in range(3)])


def ramps(*tops):
    return np.stack([np.linspace(0, top, 34 * 34).round().reshape(34, 34) for top in tops])


@pytest.mark.parametrize("dtype", ["i2", "i4", "u4", "f4", "f8"])
@pytest.mark.parametrize("tops", [(1023, 900, 300), (0, 200, 4095), (1, 1, 256), (700, 1, 90)])
def test_levels_over_255_make_every_frame_16_bits(tmp_path, dtype, tops):
    frames = opened(tmp_path, ramps(*tops).astype(dtype))
    assert frames.dtype == np.uint16
    np.testing.assert_array_equal(frames, ramps(*tops))


@pytest.mark.parametrize("tops", [(1, 255, 30), (255, 1, 0)])
@pytest.mark.parametrize("divisor", [1, 255])
def test_a_dark_frame_of_floats_stays_dark(tmp_path, tops, divisor):
    frames = opened(tmp_path, ramps(*tops) / divisor)
    assert frames.dtype == np.uint8
    np.testing.assert_array_equal(frames, ramps(*tops))
