"""Sound files that come close to a fault open as they are, with no question."""

import subprocess
import sys

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples
from tore_core.formats.writing import write
from tore_core.recording.events import Events


@pytest.mark.parametrize(("count", "noise"), [(2000, 8), (20_000, 40), (400_000, 60)])
def test_noise_around_a_dot_in_a_corner_is_kept(tmp_path, count, noise):
    run, random = samples.events(count, (20, 20)), np.random.default_rng(0)
    where = random.choice(count, noise, replace=False)
    run.x[where], run.y[where] = random.integers(0, 346, noise), random.integers(0, 260, noise)
    np.savez(tmp_path / "a.npz", **vars(run))
    samples.assert_same(tc.open(tmp_path / "a.npz"), run)


@pytest.mark.parametrize("suffix", [".npz", ".h5", ".csv", ".aedat4", ".raw"])
def test_our_own_files_keep_a_lone_first_and_last_event(tmp_path, suffix):
    run = samples.events(start=30_000_000)
    run.t[0], run.t[-1] = 0, 900_000_000
    write(samples.recording(run), tmp_path / f"a{suffix}")
    samples.assert_same(tc.open(tmp_path / f"a{suffix}"), run)


def test_a_time_that_was_zeroed_in_our_own_file_is_still_mended(tmp_path):
    run = samples.events(start=30_000_000)
    run.t[1500] = 0
    np.savez(tmp_path / "a.npz", **vars(run), width=240, height=180, tore_version=1)
    assert tc.open(tmp_path / "a.npz").start == run.t[0]


def test_a_dense_vid2e_file_is_judged_by_its_whole_length(tmp_path):
    run = samples.events(1_500_000, (640, 480), step=400)  # in nanoseconds, 0.3 s
    t, x, y, p = samples.wide(run)
    np.savez(tmp_path / "a.npz", x=x, y=y, t=t, p=2 * p - 1)
    samples.assert_same(tc.open(tmp_path / "a.npz"), Events((t + 500) // 1000, *run.columns[1:]))


def test_a_64_bit_unsigned_minus_one_in_text_is_off(tmp_path):
    run = samples.events()
    t, x, y, p = samples.wide(run)
    np.savetxt(tmp_path / "a.csv", np.column_stack([t, x, y, 2 * p - 1]).astype(np.uint64), "%u", ",")
    assert str(2**64 - 1) in (tmp_path / "a.csv").read_text()
    samples.assert_same(tc.open(tmp_path / "a.csv"), run)


def test_disorder_just_between_two_blocks_of_a_dat_file_is_sorted(tmp_path, monkeypatch):
    monkeypatch.setattr("tore_core.formats.reading.BLOCK_BYTES", 8 * 1000)
    run = samples.events()
    run.t[1000:] -= 500
    (tmp_path / "a.dat").write_bytes(samples.dat(run))
    np.testing.assert_array_equal(tc.open(tmp_path / "a.dat").events().t, np.sort(run.t))


def test_formats_with_no_kernel_open_without_importing_numba(tmp_path):
    paths = [tmp_path / name for name in ("a.npz", "a.h5", "a.aedat4")]
    for path in paths:
        write(samples.recording(samples.events()), path)
    paths.append(tmp_path / "a.bin")
    paths[-1].write_bytes(samples.nmnist(samples.events(1000, (34, 34))))
    code = "import sys, tore_core as tc; list(map(tc.open, sys.argv[1:])); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, *paths], check=False).returncode == 0


def test_a_single_event_in_vid2es_layout_opens(tmp_path):
    np.savez(tmp_path / "a.npz", **{name: np.ones(1, np.int64) for name in "xytp"})
    assert len(tc.open(tmp_path / "a.npz")) == 1
