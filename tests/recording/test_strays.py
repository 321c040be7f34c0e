"""A few bad addresses or times must steer nothing, and real sparse recordings must lose nothing."""

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.formats import opening, reading
from tore_core.formats.options import AmbiguousError
from tore_core.recording.intake.intake import Intake

SIZE = (346, 260)
DATE = 1_700_000_000_000_000


def opened(tmp_path, kind, run, **options):
    """From a file that states no size."""
    path = tmp_path / f"a.{kind}"
    if kind == "npz":
        np.savez(path, t_us=run.t, x=run.x, y=run.y, p=run.p)
    elif kind == "dat":
        path.write_bytes(samples.dat(run, SIZE).replace(b"% Width 346\n% Height 260\n", b""))
    elif kind == "raw":
        path.write_bytes(b"% evt 2.0\n% end\n" + samples.evt2_words(run).tobytes())
    else:
        path.write_bytes(samples.aedat2(samples.davis_addresses(run, SIZE), run.t, chip=""))
    return tc.open(path, **options)


def timed(t):
    run = samples.events(len(t), SIZE)
    return tc.Events(np.array(t, np.int64), run.x, run.y, run.p)


@pytest.fixture
def short_blocks(monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_BYTES", 1 << 14)
    monkeypatch.setattr(opening, "SETTLE_EVENTS", 1)


@pytest.mark.parametrize("kind", ["npz", "dat", "raw"])
@pytest.mark.parametrize("x, y", [([346], [9]), ([1023] * 8, [511] * 8), ([400, 5, 700, 2000], [7, 306, 700, 9])])
@pytest.mark.parametrize("flip", [False, True])
def test_stray_addresses_do_not_change_the_sensor(tmp_path, kind, x, y, flip):
    run, strays = samples.events(size=SIZE), 100 + 300 * np.arange(len(x))
    run.x[strays], run.y[strays] = x, y
    recording, rest = opened(tmp_path, kind, run, flip_x=flip), run[~np.isin(np.arange(3000), strays)]
    assert (recording.width, recording.height) == SIZE
    assert_same(recording, tc.Events(rest.t, 345 - rest.x if flip else rest.x, rest.y, rest.p))
    assert noted(recording, "outside the 346×260").endswith(f" {len(x)}.")


@pytest.mark.parametrize("count, strays", [(3000, range(1000, 2600, 200)), (41_000, range(40_990, 41_000))])
def test_stray_addresses_do_not_move_an_unnamed_davis(tmp_path, short_blocks, count, strays):
    run = samples.events(count, SIZE)
    addresses = samples.davis_addresses(run, SIZE)
    addresses[strays] = 306 << 22
    (tmp_path / "a.aedat").write_bytes(samples.aedat2(addresses, run.t, chip=""))
    assert_same(tc.open(tmp_path / "a.aedat"), run[~np.isin(np.arange(count), strays)])


def test_events_that_thin_out_past_a_smaller_sensors_edge_are_kept(tmp_path):
    run, random = samples.events(20_000), np.random.default_rng(0)
    run.x[:], run.y[:] = random.normal([[170], [90]], [[25], [15]], (2, 20_000)).clip(0)
    assert 0 < np.count_nonzero(run.x >= 240) < 100
    assert_same(opened(tmp_path, "dat", run), run)


def test_early_strays_come_back_when_the_sensor_proves_larger(tmp_path, short_blocks):
    run = samples.events(40_000, SIZE)
    run.x[2:30_000] %= 240
    run.y[2:30_000] %= 180
    run.x[1] = 300
    assert_same(opened(tmp_path, "dat", run), run)


def test_a_stray_address_does_not_enlarge_a_sensor_of_no_known_size(tmp_path):
    run = samples.events(20_000, (2000, 1500))
    run.x[77] = run.y[77] = 8000
    recording = opened(tmp_path, "dat", run)
    assert (recording.width, recording.height, len(recording)) == (2000, 1500, 19_999)


BAD_TIMES = {
    "zero": [0],
    "old": [3_000_000],
    "ahead": [96_000_000],
    "a few old": [3_000_000, 3_000_010, 3_000_020],
    "a few ahead": [96_000_000, 96_000_010, 96_000_020],
    "damaged": [4_000_000_000, 17, 2_000_000_000, 900_000_000],
}


@pytest.mark.parametrize("kind", ["npz", "dat", "raw", "aedat"])
@pytest.mark.parametrize("place", [0, 0.5, 1])
@pytest.mark.parametrize("name", BAD_TIMES)
def test_stray_times_do_not_steer_the_clock(tmp_path, kind, place, name):
    run, bad = samples.events(size=SIZE, start=48_000_000, step=1333), BAD_TIMES[name]
    where = int(place * (3000 - len(bad))) + np.arange(len(bad))
    sound = np.delete(run.t, where)
    run.t[where] = bad
    recording = opened(tmp_path, kind, run)
    assert len(recording) == 3000 and noted(recording, "tray time")
    assert abs(recording.start - sound[0]) < 5000 and abs(recording.end - sound[-1]) < 5000
    assert np.isin(sound, recording.events().t).all()


@pytest.mark.parametrize("block", [211, 700, 4096, 5000])
def test_strays_are_found_wherever_the_blocks_end(block):
    t = DATE + np.arange(15_000) * 100
    expected, intake = t.copy(), Intake(SIZE)
    for first in range(3, 15_000, 397):
        t[first : first + 2], expected[first : first + 2] = 2 * DATE * (first % 2), t[first - 1]
    run = timed(t)
    for first in range(0, len(t), block):
        intake.add(*run[first : first + block].columns)
        intake.settle()
    intake.settle(final=True)
    assert intake.owned()[0].tolist() == expected.tolist()


def test_a_zero_before_a_few_dates(tmp_path):
    assert opened(tmp_path, "npz", timed(np.r_[0, DATE + np.arange(39)])).start == DATE


def test_a_zero_among_shuffled_dates_and_the_option_that_keeps_it(tmp_path):
    run = timed(np.random.default_rng(0).permutation(DATE + np.arange(3000) * 1000))
    run.t[1234] = 0
    assert opened(tmp_path, "npz", run).start == DATE
    assert opened(tmp_path, "npz", run, clock="stored").start == 0


BURST = np.arange(3000) * 10
REAL = {
    "bursts": np.r_[0, 5_000_000 + BURST, 31_000_000 + BURST, 73_000_000 + BURST, 80_000_000],
    "one burst": np.r_[0, 40_000_000 + BURST, 80_000_000],
    "a burst, then noise": np.r_[BURST, np.arange(1, 7) * 10_000_000],
    "a small last burst": np.r_[BURST, 600_000_000 + BURST[:20]],
    "sparse": np.random.default_rng(0).exponential(3e6, 500).cumsum(),
    "three events": [0, 10, 3_000_000_000],
}


@pytest.mark.parametrize("kind", ["npz", "dat", "raw"])
@pytest.mark.parametrize("name", REAL)
def test_sparse_recordings_and_bursts_stay_as_they_are(tmp_path, kind, name):
    recording = opened(tmp_path, kind, run := timed(REAL[name]), size=SIZE)
    assert_same(recording, run)
    assert not [note for note in recording.notes if "stray" in note or "order" in note]


def test_a_shuffled_burst_keeps_the_noise_around_it(tmp_path):
    t = np.r_[5_000_000 + BURST, np.arange(20) * 500_001]
    recording = opened(tmp_path, "npz", timed(np.random.default_rng(0).permutation(t)))
    assert recording.events().t.tolist() == sorted(t)


@pytest.mark.parametrize("kind", ["npz", "dat", "aedat"])
@pytest.mark.parametrize("before, after", [(100, 100), (1, 600), (900, 5)])
def test_a_long_pause_across_a_wrap_is_a_wrap(tmp_path, kind, before, after):
    run = timed(np.r_[2**32 - before * 10**6 + BURST, 2**32 + after * 10**6 + BURST])
    assert_same(opened(tmp_path, kind, tc.Events(run.t % 2**32, run.x, run.y, run.p)), run)


@pytest.mark.parametrize("count", [3, 2997])
def test_a_few_events_on_one_side_of_a_wrap_are_no_strays(tmp_path, count):
    run = timed(2**32 + BURST - BURST[count])
    assert_same(opened(tmp_path, "dat", run), run)


def test_a_late_restart_is_no_wrap_unless_the_user_says_so(tmp_path):
    run = timed(np.r_[4_000_000_000 + BURST, BURST])
    assert opened(tmp_path, "dat", run).end == 4_000_000_000 + 2 * BURST[-1] + 2
    assert opened(tmp_path, "dat", run, clock="wrap").end == 2**32 + BURST[-1] + 1


SIGNAL, NOISE = np.arange(3000) * 3000, 7 + np.arange(1000) * 9000


def test_labelled_noise_after_the_signal_is_sorted(tmp_path):
    run, label = timed(np.r_[SIGNAL, NOISE]), np.arange(4000) < 3000
    np.savez(tmp_path / "a.npz", **vars(run), label=label)
    recording, order = tc.open(tmp_path / "a.npz", time_unit="us"), run.t.argsort()
    assert_same(recording, run[order])
    np.testing.assert_array_equal(recording.labels, label[order])


def test_an_unlabelled_step_back_in_a_table_is_asked_about(tmp_path):
    run = timed(np.r_[SIGNAL, NOISE])
    with pytest.raises(AmbiguousError, match=r"--clock sort.*--clock restart") as raised:
        opened(tmp_path, "npz", run)
    among, following = (opened(tmp_path, "npz", run, **options) for _, options in raised.value.candidates)
    assert among.events().t.tolist() == sorted(run.t)
    assert following.events().t.tolist() == [*SIGNAL, *(NOISE - 7 + SIGNAL[-1] + 1)]


def test_a_table_whose_clock_goes_back_to_long_before_its_start_has_restarted(tmp_path):
    recording = opened(tmp_path, "npz", timed(np.r_[900_000_000 + SIGNAL, SIGNAL]))
    assert recording.end - recording.start == 2 * SIGNAL[-1] + 2
