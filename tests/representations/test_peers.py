"""Against other projects, with their conventions turned into ours as docs/representations.md says."""

import numpy as np
import pytest

import tore_core as tc
from tests.representations.test_table import scattered

SENSOR = 40, 30, 2


@pytest.fixture(scope="module")
def recording():
    t, x, y, p = scattered(3_000, duration=50_000).stored.columns
    return tc.from_arrays(t=t - t[0], x=x, y=y, p=p, width=40, height=30)  # tonic's HATS holds times as float32


@pytest.fixture
def tonic():
    return pytest.importorskip("tonic.transforms")


@pytest.fixture
def dv():
    return pytest.importorskip("dv_processing")


def structured(events):
    array = np.empty(len(events), [(name, int) for name in "xytp"])
    for name in "xytp":
        array[name] = getattr(events, name)
    return array


def stored(dv, events):
    store = dv.EventStore()
    for t, x, y, p in zip(*(column.tolist() for column in events.columns), strict=True):
        store.push_back(t, x, y, bool(p))
    return store


def test_tonics_frames(recording, tonic):
    events = structured(recording.events())
    frame = tonic.ToFrame(SENSOR, time_window=20_000)(events)[1]
    np.testing.assert_array_equal(tc.EventCount(recording, window=20_000).at(40_000), frame[::-1])
    last = tonic.ToFrame(SENSOR, event_count=1_000)(events)[-1]
    np.testing.assert_array_equal(tc.EventCount(recording, count=1_000).at(recording.end), last[::-1])


def test_tonics_time_surface(recording, tonic):
    surfaces = tonic.ToTimesurface(SENSOR, dt=10_000, tau=30_000)(structured(recording.events()))
    ours = [tc.TimeSurface(recording).at(10_000 * (step + 1)) for step in range(len(surfaces))]
    np.testing.assert_allclose(ours, surfaces[:, ::-1], rtol=1e-6)


def test_tonics_voxel_grid_is_ours_without_the_last_bin(recording, tonic):
    theirs = tonic.ToVoxelGrid(SENSOR, n_time_bins=5)(structured(recording.events()))
    ours = tc.VoxelGrid(recording, bins=6, span="events").at(recording.end)
    np.testing.assert_allclose(ours[:-1], theirs[:, 0], atol=1e-5)


def test_tonics_hats(recording, tonic):
    hats = tonic.ToAveragedTimesurface(
        SENSOR, surface_size=7, cell_size=10, time_window=50_000, tau=30_000, decay="exp"
    )
    theirs = hats(structured(recording.events()))
    np.testing.assert_allclose(tc.Hats(recording).at(recording.end), theirs[:, ::-1], atol=1e-5)


def test_dvs_time_surface_holds_the_times_of_our_sae(recording, dv):
    for plane, polarity in enumerate((1, 0)):
        events, surface = recording.events(), dv.TimeSurface((40, 30))
        surface.accept(stored(dv, events[events.p == polarity]))
        theirs = [[surface.at(y, x) for x in range(40)] for y in range(30)]
        np.testing.assert_array_equal(np.rint(tc.Sae(recording).at(50_000)[plane] * 50_000), theirs)


@pytest.mark.parametrize(("kind", "decay"), [(tc.EventFrame, "NONE"), (tc.Lif, "EXPONENTIAL")])
def test_dvs_accumulator(recording, dv, kind, decay):
    accumulator = dv.Accumulator((40, 30), getattr(dv.Accumulator.Decay, decay), 30_000, True, 1, 1e3, 0, -1e3, False)
    accumulator.accept(stored(dv, recording.events()))
    accumulator.generateFrame()  # which decays every pixel to the last event, a microsecond before our time
    np.testing.assert_allclose(kind(recording).at(recording.end), accumulator.getPotentialSurface(), 1e-4, 1e-4)
