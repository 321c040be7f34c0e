import json
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

import tore_core as tc
from tests.representations.test_table import scattered
from tore_core.export import tensors
from tore_core.export.narrowing import to_float16


def read(path):
    if path.suffix == ".npz":
        assert zipfile.ZipFile(path).testzip() is None
        return dict(np.load(path))
    with h5py.File(path) as file:
        return {name: file[name][()] for name in file} | dict(file.attrs)


@pytest.mark.parametrize("count", [1, 300])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_files_hold_the_values_and_how_to_make_them(tmp_path, name, compress, count):
    recording = scattered()
    times = recording.start + np.random.default_rng(0).integers(0, 400_000, count)
    for output in (name, f"again-{name}"):
        tc.write_tensors(tc.VoxelGrid(recording, bins=7), times, tmp_path / output, compress=compress)
    stored = read(tmp_path / name)
    assert (str(stored["representation"]), json.loads(str(stored["about"]))["width"]) == ("voxel_grid", 40)
    again = tc.VoxelGrid(recording, **json.loads(str(stored["parameters"])))
    np.testing.assert_array_equal(stored["t"], times, strict=True)
    np.testing.assert_array_equal(stored["data"], np.stack([again.at(t) for t in times]), strict=True)
    assert (tmp_path / name).read_bytes() == (tmp_path / f"again-{name}").read_bytes()


@pytest.mark.parametrize("kind", [tc.Tore, tc.Sae, tc.VoxelGrid, tc.EventFrame, tc.EventCount, tc.DistanceSurface])
def test_uint8_is_within_half_a_step(tmp_path, kind):
    representation = kind(scattered())
    times = representation.recording.start + 4_000 * np.arange(100)
    tc.write_tensors(representation, times, tmp_path / "a.npz", dtype="uint8")
    stored = read(tmp_path / "a.npz")
    assert stored["data"].dtype == np.uint8
    for t, codes, scale, offset in zip(times, stored["data"], stored["scale"], stored["offset"], strict=True):
        exact = representation.at(t)
        assert abs(offset + scale * codes - exact).max() <= (0 if representation.whole else scale * 0.501)
        assert scale <= max(abs(exact).max() / 126, 1)


def test_large_counts_are_neither_clipped_nor_infinite(tmp_path):
    zeros = np.zeros(70_000, int)
    counts = tc.EventCount(tc.from_arrays(t=zeros, x=zeros, y=zeros, p=zeros, width=2, height=2))
    tc.write_tensors(counts, [1], tmp_path / "a.npz", dtype=np.uint8)
    stored = read(tmp_path / "a.npz")
    assert stored["data"].max() * stored["scale"][0] == pytest.approx(70_000)
    with pytest.raises(tc.ToreError, match="choose float32"):
        tc.write_tensors(counts, [1], tmp_path / "b.npz", dtype="float16")


def test_float16_has_numpys_bits():
    every = np.arange(0x7BFF, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (every[1:] + every[:-1]) / 2
    values = np.concatenate([every, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [65504, 1e-30]], dtype="f4")
    values = np.stack([values, -values])
    np.testing.assert_array_equal(to_float16(values).view(np.uint16), values.astype(np.float16).view(np.uint16))


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
@pytest.mark.parametrize("offsets", [[0], [100_000, 0, 300_000]])
def test_graphs_are_stored_one_after_another(tmp_path, name, compress, offsets):
    graph = tc.Graph(scattered(), nodes=200)
    times = graph.recording.start + np.array(offsets)
    tc.write_tensors(graph, times, tmp_path / name, compress=compress)
    stored = read(tmp_path / name)
    for index, t in enumerate(times):
        for part, expected in zip(("node", "edge"), graph.at(t), strict=True):
            rows = slice(*stored[f"{part}_starts"][index : index + 2])
            np.testing.assert_array_equal(stored[f"{part}s"][rows], expected, strict=True)


def test_memory_does_not_grow_with_the_output(tmp_path, monkeypatch):
    monkeypatch.setattr(tensors, "CORES", 2)
    grid = tc.VoxelGrid(scattered(width=200, height=150))
    grid.at(grid.recording.end)
    tracemalloc.start()
    tc.write_tensors(grid, grid.recording.start + 2_000 * np.arange(150), tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "a.npz").stat().st_size / 8


@pytest.mark.parametrize("name", ["a.npz", "a.h5"])
def test_cancelling_keeps_the_old_file_and_leaves_nothing(tmp_path, name):
    (tmp_path / name).write_text("old")
    grid = tc.VoxelGrid(scattered())

    def progress(fraction):
        if fraction > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tc.write_tensors(grid, range(500), tmp_path / name, force=True, progress=progress)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


def test_a_write_that_fails_on_another_thread_is_reported(tmp_path, monkeypatch):
    def full(self, block):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tensors.NpzWriter, "pack", full)
    with pytest.raises(tc.ToreError, match="No space left"):
        tc.write_tensors(tc.VoxelGrid(scattered()), range(500), tmp_path / "a.npz")
    assert not list(tmp_path.iterdir())
