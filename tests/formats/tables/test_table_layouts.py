"""Tables as data sets lay them out: odd names, several files, archives, and what lies beside the events."""

import bz2
import gzip
import lzma
import zipfile
from itertools import pairwise

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted
from tore_core.datasets.batch_plan import is_collection
from tore_core.formats import opening
from tore_core.formats.cache import store
from tore_core.formats.options import AmbiguousError
from tore_core.formats.tables import containers

RUN = samples.events()
T, X, Y, P = samples.wide(RUN)
ROWS, XY = np.stack([T, X, Y, P], axis=1), np.stack([X, Y], axis=1)
TEXT = "".join(f"{t / 1e6:.6f} {x} {y} {p}\n" for t, x, y, p in ROWS).encode()
IMAGES = np.random.default_rng(0).integers(0, 255, (3, 180, 240), np.uint8)


def save_h5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


SAVERS = {"npz": lambda path, arrays: np.savez_compressed(path, **arrays), "mat": savemat, "h5": save_h5}


@pytest.fixture(params=SAVERS)
def opened(request, tmp_path):
    def save_and_open(arrays, **options):
        SAVERS[request.param](path := tmp_path / f"a.{request.param}", arrays)
        return tc.open(path, **options)

    return save_and_open


NAMES = [
    "clip_event_y clip_event_x clip_event_timestamp clip_event_polarity",
    "dvsY dvsX dvsT dvsP",
    "y_left x_left t_left p_left",
    "cam0_y cam0_x time cam0_pol",
]


@pytest.mark.parametrize("names", NAMES)
def test_names_may_share_a_prefix_or_a_suffix(opened, tmp_path, names):
    assert_same(opened(dict(zip(names.split(), (Y, X, T, P), strict=True)) | {"start_timestamp": [5]}), RUN)
    np.savetxt(tmp_path / "a.csv", ROWS[:, [2, 1, 0, 3]], "%d", ",", header=names.replace(" ", ","), comments="")
    assert_same(tc.open(tmp_path / "a.csv"), RUN)


def test_each_prefix_is_a_stream(opened):
    runs = {"left": RUN, "right": RUN[:100]}
    arrays = {f"{side}_{name}": column for side, run in runs.items() for name, column in vars(run).items()}
    assert_same(opened(arrays, stream="right"), RUN[:100])


@pytest.mark.parametrize("pair", [{"xy": XY}, {"events_xy": XY.T.copy()}, {"yx": XY[:, ::-1]}, {"coords": XY}])
def test_x_and_y_may_share_an_array(opened, monkeypatch, pair):
    monkeypatch.setattr(containers, "ROWS", 1024)
    assert_same(opened({"t": T, "p": P} | pair), RUN)


@pytest.mark.parametrize("stated", [{"W": 250, "H": 190}, {"resolution": [190, 250]}, {"sensor_size": [250, 190, 2]}])
def test_a_stated_size_is_kept(opened, stated):
    recording = opened(vars(RUN) | stated)
    assert (recording.width, recording.height) == (250, 190)


def test_a_size_that_cannot_be_the_sensors_drops_no_events(opened):
    recording = opened(vars(RUN) | {"w": 30, "h": 40})
    assert_same(recording, RUN)
    assert noted(recording, "30×40")


def test_a_size_in_attributes_or_in_comments(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["events"], file.attrs["W"], file.attrs["H"] = ROWS, 250, 190
    (tmp_path / "a.txt").write_bytes(b"# width: 250\n# height: 190\n" + TEXT)
    (tmp_path / "b.txt").write_bytes(b"# width=250 height=190\n" + TEXT)
    for recording in map(tc.open, tmp_path.iterdir()):
        assert (recording.width, recording.height) == (250, 190)


def test_v2es_frames(tmp_path):
    arrays = {"events": ROWS.astype("u4"), "frame": IMAGES, "frame_ts": [10, 20, 30], "frame_idx": [0, 1, 2]}
    save_h5(tmp_path / "a.h5", arrays)
    recording = tc.open(tmp_path / "a.h5")
    np.testing.assert_array_equal(list(recording.frames), IMAGES)
    assert recording.frames.t.tolist() == [10, 20, 30]


@pytest.mark.parametrize("options", [{}, {"columns": "txyp"}])
def test_v2es_labels(tmp_path, options):
    header = "Format is time (float s), x, y, polarity (0=off, 1=on), signal/noise (1/0)"
    np.savetxt(tmp_path / "a.txt", np.stack([T / 1e6, X, Y, P, X % 2], axis=1), "%g", header=header)
    recording = tc.open(tmp_path / "a.txt", **options)
    assert_same(recording, RUN)
    assert recording.labels.tolist() == (X % 2).tolist()


def test_aedat4tomats_frames_exposures_and_imu(tmp_path):
    frame = {"samples": IMAGES.transpose(1, 2, 0).tolist(), "expStart": [0, 100, 200], "expEnd": [10, 120, 230]}
    imu = {f"{kind}{axis}": [1.0, n] for kind in ("accel", "gyro") for n, axis in enumerate("XYZ")}
    events = {"polarity": P, "timeStamp": T, "x": X, "y": Y}
    data = {"polarity": events, "frame": frame, "imu6": imu | {"timeStamp": [5, 6]}}
    savemat(tmp_path / "a.mat", {"aedat": {"data": data}})
    recording = tc.open(tmp_path / "a.mat")
    np.testing.assert_array_equal(list(recording.frames), IMAGES)
    assert (recording.frames.t.tolist(), recording.frames.exposure.tolist()) == ([5, 110, 215], [10, 20, 30])
    assert recording.imu.rotation.tolist() == [[1, 1, 1], [0, 1, 2]]
    assert not any("left out" in note for note in recording.notes)


def test_frames_in_seconds_beside_microseconds(opened):
    recording = opened(vars(RUN) | {"images": IMAGES, "image_ts": [0.01, 0.02, 0.03]})
    assert recording.frames.t.tolist() == [10_000, 20_000, 30_000]


def test_images_that_stay_unread_are_named(opened):
    assert noted(opened(vars(RUN) | {"depth": IMAGES, "poses": np.zeros((50, 4, 4))}), "left out").endswith(" depth.")


def test_no_polarity_needs_an_option(opened, tmp_path):
    np.savetxt(tmp_path / "a.csv", ROWS[:, [2, 1, 0]], "%d", ",")
    np.save(tmp_path / "a.npy", ROWS[:, :3])
    for read in (
        lambda **options: opened({"y": Y, "x": X, "t": T}, **options),
        lambda **options: tc.open(tmp_path / "a.csv", **options),
        lambda **options: tc.open(tmp_path / "a.npy", **options),
    ):
        with pytest.raises(AmbiguousError, match=r"no column holds a polarity.*--columns") as raised:
            read()
        assert_same(read(**raised.value.candidates[0][1]), tc.Events(T, X, Y, np.ones_like(P)))


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_openmvs_rows_with_their_triggers(tmp_path, name):
    t = T * 100 + 7
    rows = np.stack([P, t // 10**6, t // 1000 % 1000, t % 1000, X, Y], axis=1).astype("u2")
    rows[[10, 20], 0] = 3, 2
    np.save(tmp_path / "a.npy", rows)
    np.savetxt(tmp_path / "a.csv", rows, "%d", ",", header="type,sec,ms,us,x,y", comments="")
    recording = tc.open(tmp_path / name)
    assert_same(recording, tc.Events(t, X, Y, P)[rows[:, 0] < 2])
    assert (recording.triggers.t.tolist(), recording.triggers.rising.tolist()) == ([t[10], t[20]], [True, False])
    assert (recording.width, recording.height) == (320, 320)


def save_columns(folder, prefix="dataset_events_"):
    for name, column in {"t": T / 1e6, "xy": XY, "p": P}.items():
        np.save(folder / f"{prefix}{name}.npy", column)


def test_a_file_for_each_column_opens_by_its_folder_or_by_any_of_them(tmp_path):
    save_columns(tmp_path)
    for path in (tmp_path, *tmp_path.iterdir()):
        assert_same(tc.open(path), RUN)
    save_columns(tmp_path, "other_")
    assert is_collection(tmp_path)
    assert_same(tc.open(tmp_path / "other_t.npy"), RUN)


def test_columns_may_be_text_files(tmp_path):
    for name, column in vars(RUN).items():
        np.savetxt(tmp_path / f"{name}.txt", column)
    assert_same(tc.open(tmp_path), RUN)


def save_pieces(folder, shift=lambda number, t: t):
    cuts = [0, 200, 200, *range(300, 3001, 270)]  # one piece is empty, and 10 must come after 9
    for number, (first, last) in enumerate(pairwise(cuts)):
        run = RUN[first:last]
        np.savez(folder / f"{number}.npz", **vars(run) | {"t": shift(number, run.t)})


def test_numbered_pieces_are_one_recording(tmp_path):
    save_pieces(tmp_path)
    assert_same(tc.open(tmp_path), RUN)
    assert_same(tc.open(tmp_path / "0.npz"), RUN[:200])
    assert not is_collection(tmp_path)


def test_a_missing_or_damaged_piece_is_noted(tmp_path):
    save_pieces(tmp_path)
    (tmp_path / "7.npz").unlink()
    (tmp_path / "8.npz").write_bytes(b"PK")
    recording = tc.open(tmp_path)
    assert_same(recording, tc.Events.join([RUN[:1380], RUN[1920:]]))
    assert noted(recording, "missing") and noted(recording, "damaged")


@pytest.mark.parametrize("shift", [lambda n, t: t - t[:1], lambda n, t: t + n * 1500, lambda n, t: t - n * 1500])
def test_separate_samples_are_not_taken_for_pieces(tmp_path, shift):
    save_pieces(tmp_path, shift)
    assert is_collection(tmp_path)
    with pytest.raises(tc.ToreError, match="not one recording"):
        tc.open(tmp_path)


@pytest.mark.parametrize("save", [save_columns, save_pieces])
def test_the_cache_follows_every_file(tmp_path, monkeypatch, save):
    monkeypatch.setenv("TORE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(store, "MEMORY_BYTES", 0)
    monkeypatch.setattr(containers, "ROWS", 1024)
    (folder := tmp_path / "recording").mkdir()
    save(folder)
    first = tc.open(folder)
    assert first.cache.folder and tc.open(folder).cache.folder == first.cache.folder
    if save is save_columns:
        np.save(folder / "dataset_events_p.npy", 1 - P)
    else:
        np.savez(folder / "12.npz", **vars(RUN[2730:]) | {"p": 1 - P[2730:]})
    assert tc.open(folder).events().p[2730:].tolist() == (1 - P[2730:]).tolist()


@pytest.mark.parametrize("name, module", [("a.txt.gz", gzip), ("a.bz2", bz2), ("a.xz", lzma)])
@pytest.mark.parametrize("data", [TEXT, samples.dat(RUN)], ids=["text", "dat"])
def test_a_compressed_file_of_any_format(tmp_path, name, module, data):
    (tmp_path / name).write_bytes(module.compress(data))
    for recording, _ in opening.load(tmp_path / name):
        assert recording.source.path == tmp_path / name
    assert_same(recording, RUN)


def test_a_cut_off_gzip_opens_as_far_as_it_goes(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(TEXT)[:15_000])
    recording = tc.open(tmp_path / "a.gz")
    assert len(recording) > 1500 and noted(recording, "ends before")
    assert_same(recording, RUN[: len(recording)])


def zipped(folder, members):
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return folder / "a.zip"


def test_a_zip_of_one_recording(tmp_path):
    assert_same(tc.open(zipped(tmp_path, {"run/one.txt": TEXT, "README.txt": "1 2", "__MACOSX/._one.txt": "?"})), RUN)
    recording = tc.open(zipped(tmp_path, {"run/events.txt": TEXT, "run/imu.txt": "0.002 0 9.8 0 0 0 3\n"}))
    assert (len(recording), recording.imu.t.tolist()) == (3000, [2000])


@pytest.mark.parametrize("members, words", [
    ({"one.txt": TEXT, "two.txt": TEXT}, "several files"),
    ({"[Content_Types].xml": "<a/>", "xl/workbook.xml": "<a/>"}, "save the events as CSV"),
    ({"one.txt": bytes(1 << 25)}, "times its size"),
    ({"one.gz": gzip.compress(TEXT)}, "another archive"),
])  # fmt: skip
def test_other_zips_get_a_sentence(tmp_path, members, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.open(zipped(tmp_path, members))
