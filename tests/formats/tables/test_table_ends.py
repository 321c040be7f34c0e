"""Whatever follows a file of arrays is counted in a note, and the arrays are still read."""

import warnings
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io

import tore_core as tc
from tests.formats import samples
from tore_core.recording.notes import ReadWarning


def hdf5(**options):
    def save(path, run):
        with h5py.File(path, "w", **options) as file:
            file.update(vars(run))

    return save


def zipped(path, run):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.dat", samples.dat(run))
        archive.comment = b"a remark"


SAVERS = {
    "a.npy": lambda path, run: np.save(path, np.column_stack(run.columns)),
    "a.npz": lambda path, run: np.savez(path, **vars(run)),
    "a.zip": zipped,
    "a.h5": hdf5(),
    "latest.h5": hdf5(libver="latest"),
    "user_block.h5": hdf5(userblock_size=512),
    "a.mat": lambda path, run: scipy.io.savemat(path, vars(run)),
    "compressed.mat": lambda path, run: scipy.io.savemat(path, vars(run), do_compression=True),
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("tail", ["another", 3, 100_000])
def test_bytes_past_the_end_are_noted(tmp_path, name, tail):
    path, run = tmp_path / name, samples.events()
    SAVERS[name](path, samples.events(seed=1))
    extra = path.read_bytes() if tail == "another" else np.random.default_rng(0).bytes(tail)
    SAVERS[name](path, run)
    with warnings.catch_warnings():
        warnings.simplefilter("error", ReadWarning)
        samples.assert_same(tc.read_events(path), run)
    path.write_bytes(path.read_bytes() + extra)
    with pytest.warns(ReadWarning, match=f"left unread: {len(extra):,}\\."):
        samples.assert_same(tc.read_events(path), run)


def test_a_guess_is_no_warning_whatever_its_words(tmp_path):
    columns = vars(samples.events()).items()
    np.savez(tmp_path / "a.npz", **{f"{side}_{name}": one for side in ("dropped", "kept") for name, one in columns})
    assert "dropped" in samples.noted(tc.open(tmp_path / "a.npz"), "streams")
    with warnings.catch_warnings():
        warnings.simplefilter("error", ReadWarning)
        tc.read_events(tmp_path / "a.npz")
