"""Whatever HDF5 itself gives for a column, chunks inflated side by side give too."""

import h5py
import hdf5plugin
import numpy as np
import pytest

from tore_core import threads
from tore_core.formats.tables import blosc_column
from tore_core.formats.tables.blosc_column import BloscColumn
from tore_core.formats.tables.hdf5 import Rows

COUNT, CHUNK = 10_500, 1000


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "CORES", 3)
    monkeypatch.setattr(blosc_column, "ROWS", 1250)
    with h5py.File(tmp_path / "a.h5", "w", rdcc_nbytes=0) as file:
        yield file


def column(file, dtype="<u4", shuffle=2, **options):
    options |= hdf5plugin.Blosc("zstd", 1, shuffle)
    return file.create_dataset("t", (COUNT,), dtype, chunks=(CHUNK,), fillvalue=7, **options)


@pytest.mark.parametrize("dtype, shuffle", [("<u4", 2), (">u2", 1), ("i1", 0), ("<f8", 2)])
def test_any_rows_in_any_order(file, monkeypatch, dtype, shuffle):
    if blosc_column._blosc() is None:
        pytest.skip("this build of hdf5plugin keeps Blosc to itself")
    values = (np.arange(COUNT) // 90).astype(dtype)
    values[3000:4000] = np.frombuffer(np.random.default_rng(0).bytes(values[:CHUNK].nbytes), dtype)
    (dataset := column(file, dtype, shuffle))[:] = values
    assert dataset.id.read_direct_chunk((3000,))[0], "noise is stored as it is"
    monkeypatch.delattr(h5py.Dataset, "__getitem__")
    rows = Rows(dataset)
    for part in np.s_[:2500, 2500:5000, 9999:20_000, 1:2, :, 1999:2001]:
        assert (rows[part].dtype, rows[part].tobytes()) == (values.dtype, values[part].tobytes())


def test_a_chunk_that_was_never_written_holds_the_fill_value(file):
    (dataset := column(file))[:2000] = 1
    assert Rows(dataset)[1999:2002].tolist() == [1, 7, 7]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:9], lambda data: data[:-1], lambda data: data[:7] + b"\x80" + data[8:]]
)
def test_a_chunk_that_belies_its_header_does_not_reach_blosc(file, monkeypatch, damage):
    (dataset := column(file))[:] = np.arange(COUNT)
    monkeypatch.setattr(blosc_column, "_blosc", object)
    stored, block = [(0, damage(dataset.id.read_direct_chunk((0,))[1]))], np.empty((1, CHUNK), dataset.dtype)
    assert not blosc_column._inflate(stored, block, block.ctypes.data, 0)


@pytest.mark.parametrize("damage", [lambda data: data[:16] + bytes(len(data) - 16), lambda data: b"\xff" + data[1:]])
def test_rows_before_a_damaged_chunk_are_read_and_its_own_are_refused(file, damage):
    (dataset := column(file))[:] = np.arange(COUNT)
    dataset.id.write_direct_chunk((3000,), damage(dataset.id.read_direct_chunk((3000,))[1]))
    rows = Rows(dataset)
    assert rows[:3000].tolist() == list(range(3000))
    with pytest.raises(OSError):
        rows[3000:3001]


def test_a_second_filter_is_left_to_hdf5(file):
    assert not BloscColumn.suits(column(file, fletcher32=True))
