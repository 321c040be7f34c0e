"""HDF5 and MATLAB files laid out as the published datasets lay them out."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from scipy.io import savemat

import tore_core as tc
from tests.formats import samples
from tests.formats.samples import assert_same, noted

EPOCH = 1_506_117_900_000_000
RUN, DATED = samples.events(), samples.events(start=EPOCH)
IMAGES = np.random.default_rng(0).integers(0, 255, (2, 180, 240), np.uint8)


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        yield file


def opened(file, **options):
    path = file.filename
    file.close()
    return tc.open(path, **options)


def test_dsec(file):
    for name, column in vars(RUN).items():
        file.create_dataset(f"events/{name}", data=column.astype("u4") if name == "t" else column, **hdf5plugin.Blosc())
    file["t_offset"], file["ms_to_idx"] = EPOCH - 1000, RUN.t.searchsorted(np.arange(30) * 1000)
    assert_same(opened(file), DATED)


def test_mvsec(file):
    for side, run in (("left", DATED[:100]), ("right", DATED)):
        file[f"davis/{side}/events"] = np.stack([run.x, run.y, run.t / 1e6, 2.0 * run.p - 1], axis=1)
        file[f"davis/{side}/image_raw"] = IMAGES[:: 1 if side == "right" else -1]
        file[f"davis/{side}/image_raw_ts"] = (EPOCH + np.array([1000, 9000])) / 1e6
        file[f"davis/{side}/imu"], file[f"davis/{side}/imu_ts"] = [[0, 9.80665, 0, 0, 0, np.pi]], [EPOCH / 1e6]
    recording = opened(file, stream="davis/right/events")
    assert_same(recording, DATED)
    np.testing.assert_array_equal(list(recording.frames), IMAGES)
    assert (recording.frames.t - EPOCH).tolist() == [1000, 9000]
    assert (recording.imu.t.tolist(), recording.imu.rotation.tolist()) == ([EPOCH], [[0, 0, 180]])


def test_m3ed(file):
    for side in ("left", "right"):
        for name, column in vars(RUN).items():
            file[f"prophesee/{side}/{name}"] = column.astype("i1") if name == "p" else column
        file[f"prophesee/{side}/ms_map_idx"], file[f"prophesee/{side}/calib/resolution"] = [0], [1280, 720]
        file[f"prophesee/{side}/calib/T_to_prophesee_left"] = np.eye(4)
    file["ovc/imu/ts"], file["ovc/imu/accel"], file["ovc/imu/omega"] = [5, 9], np.eye(2, 3) * 9.80665, np.eye(2, 3)
    recording = opened(file)
    assert_same(recording, RUN)
    assert (recording.imu.t.tolist(), recording.imu.acceleration.tolist()) == ([5, 9], np.eye(2, 3).tolist())
    assert (recording.width, recording.source.streams) == (1280, ("prophesee/left", "prophesee/right"))


def test_event_utils(file):
    file["events/xs"], file["events/ys"] = RUN.x.astype("i2"), RUN.y.astype("i2")
    file["events/ts"], file["events/ps"] = RUN.t / 1e6, RUN.p > 0
    file.attrs["sensor_resolution"] = [180, 240]
    for index, image in enumerate(IMAGES):
        file.create_dataset(f"images/image{index:09}", data=image[..., None]).attrs["timestamp"] = 0.01 * index
    recording = opened(file)
    assert_same(recording, RUN)
    np.testing.assert_array_equal(list(recording.frames), IMAGES)
    assert (recording.frames.t.tolist(), recording.notes) == ([0, 10_000], [])


def test_metavision_without_compression(file):
    file["CD/events"] = np.rec.fromarrays([RUN.x, RUN.y, RUN.p, RUN.t], names="x,y,p,t", formats="u2,u2,i2,i8")
    file["EXT_TRIGGER/events"] = np.rec.fromrecords([(1, 2000, 6)], names="p,t,id")
    file.attrs["geometry"] = "640x480"
    recording = opened(file)
    assert_same(recording, RUN)
    assert (recording.width, recording.triggers.channel.tolist(), recording.notes) == (640, [6], [])


def test_a_dataset_that_claims_more_than_the_file_can_hold_is_refused(file):
    for name in "txyp":
        file.create_dataset(name, (10**10,), "i8", chunks=(1000,))
    with pytest.raises(tc.ToreError, match="claims 10,000,000,000 events"):
        opened(file)


def test_asl_dvs_has_y_at_the_bottom(tmp_path):
    columns = {"x": RUN.x, "y": 179 - RUN.y, "ts": RUN.t.astype("i4"), "pol": RUN.p}
    savemat(tmp_path / "a.mat", columns, oned_as="column")
    recording = tc.open(tmp_path / "a.mat")
    assert_same(recording, RUN)
    assert noted(recording, "ASL-DVS, which")


@pytest.mark.parametrize("version", [2, 3.1])
def test_aedat_tools(tmp_path, version):
    x, y = (239 - RUN.x, 179 - RUN.y) if version == 2 else (RUN.x, RUN.y)
    cells = np.empty(2, object)
    cells[:] = list(IMAGES[:, ::-1].astype("u2") if version == 2 else IMAGES.astype("u2") * 64)
    data = {"polarity": {"timeStamp": RUN.t.astype("u4"), "x": x, "y": y, "polarity": RUN.p > 0}}
    data["frame"] = {"samples": cells, "timeStampStart": [100, 500], "timeStampEnd": [200, 600]}
    savemat(tmp_path / "a.mat", {"aedat": {"info": {"source": "Davis240C", "fileFormat": version}, "data": data}})
    recording = tc.open(tmp_path / "a.mat")
    assert_same(recording, RUN)
    np.testing.assert_array_equal(list(recording.frames), IMAGES.astype(int) * 64)
    assert recording.frames.t.tolist() == [150, 550]


def test_aedat_tools_of_a_dvs128_has_its_polarity_inverted_unless_that_is_undone(tmp_path):
    x, y = RUN.x % 128, RUN.y % 128
    data = {"polarity": {"timeStamp": RUN.t.astype("u4"), "x": 127 - x, "y": 127 - y, "polarity": RUN.p == 0}}
    savemat(tmp_path / "a.mat", {"aedat": {"info": {"source": "Dvs128", "fileFormat": 2}, "data": data}})
    assert_same(tc.open(tmp_path / "a.mat"), tc.Events(RUN.t, x, y, RUN.p))
    assert_same(tc.open(tmp_path / "a.mat", invert=True, flip_x=True), tc.Events(RUN.t, 127 - x, y, RUN.p ^ 1))


def test_a_camera_column_makes_streams(tmp_path):
    camera = np.arange(len(RUN)) % 4
    savemat(tmp_path / "a.mat", {"events": {**vars(RUN), "cam": camera}})
    assert_same(tc.open(tmp_path / "a.mat", stream=2), RUN[camera == 2])


def test_a_matlab_73_matrix_is_stored_on_its_side(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["events"] = np.stack([RUN.x + 1, RUN.y + 1, RUN.t, RUN.p]).astype(float)
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_same(tc.open(tmp_path / "a.mat"), RUN)
