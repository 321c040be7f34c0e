import csv

import numpy as np
import pytest

import tore_core as tc
from tests.conftest import SHARED
from tests.formats.samples import assert_same, noted

MANIFEST = SHARED / "recordings/MANIFEST.tsv"
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")) if MANIFEST.exists() else []
STREAMS = {"mat/processaedat_dataset.mat": "trans_boxes_real"}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_a_real_file_matches_its_row(shared, row):
    recording = tc.open(shared / "recordings" / row["path"], stream=STREAMS.get(row["path"]))
    events = recording.events()
    found = {"width": recording.width, "height": recording.height, "frames": len(recording.frames)}
    found |= {"events": len(recording), "on_events": events.p.sum(), "sum_x": events.x.sum(), "sum_y": events.y.sum()}
    found |= {"t_first_us": recording.start, "t_last_us": recording.end - 1}
    expected = {name: int(row[name]) for name in found if row[name]}
    assert {name: found[name] for name in expected} == expected


def test_npz_files_keep_their_frames_and_labels(shared):
    for name in ("test/reconstruct/slider_depth.npz", "test/denoise/boxes_poisson.npz", "golden/events.npz"):
        recording, stored = tc.open(shared / name), np.load(shared / name)
        assert_same(recording, tc.Events(*(stored[name] for name in "txyp")))
        assert recording.notes == []
        np.testing.assert_array_equal(list(recording.frames), stored.get("frames", []))
        np.testing.assert_array_equal(recording.labels, stored.get("label"))


def test_a_stereo_file_opens_one_camera_at_a_time(shared):
    path = shared / "recordings/aedat4/derived_dv_stereo.aedat4"
    first = tc.open(path)
    assert "DVXplorer_RIGHT" in noted(first, "first of 2 streams")
    assert len(tc.open(path, stream=1)) == len(tc.open(path, stream=first.source.streams[1])) == 103405
    with pytest.raises(tc.ToreError, match="no stream '2'"):
        tc.open(path, stream=2)


def test_aedat4_frames_and_imu_are_those_of_dv_processing(shared):
    dv = pytest.importorskip("dv_processing")
    path = shared / "recordings/aedat4/aestream_davis.aedat4"
    recording, peer = tc.open(path), dv.io.MonoCameraRecording(str(path))
    frames = list(iter(peer.getNextFrame, None))
    exposures = [round(frame.exposure.total_seconds() * 1e6) for frame in frames]
    assert recording.frames.exposure.tolist() == exposures
    assert recording.frames.t.tolist() == [one.timestamp + n // 2 for one, n in zip(frames, exposures, strict=True)]
    np.testing.assert_array_equal(list(recording.frames), [frame.image for frame in frames])
    samples = [sample for batch in iter(peer.getNextImuBatch, None) for sample in batch]
    assert recording.imu.t.tolist() == [sample.timestamp for sample in samples]
    assert recording.imu.acceleration[:, 1].tolist() == [sample.accelerometerY for sample in samples]
    assert recording.imu.rotation[:, 2].tolist() == [sample.gyroscopeZ for sample in samples]


def test_a_davis_at_rest_feels_one_g_and_shows_its_biases(shared):
    recording = tc.open(shared / "recordings/aedat2/davis240c_IMU_translBoxes.aedat")
    assert np.median(np.linalg.norm(recording.imu.acceleration, axis=1)) == pytest.approx(1, abs=0.15)
    assert recording.source.details["DAVIS240C.AddressedIPotCF.DiffBn.BitValueFine"] == "39"


def test_a_ros2_folder_opens_as_its_bag_does(shared):
    folder = shared / "recordings/ros2/codecs_evt3_trigger"
    recording = tc.open(folder)
    assert (recording.source.name, len(recording.triggers)) == (folder.name, 2)
    assert_same(recording, tc.read_events(shared / "recordings/text/derived_openeb_xypt_b.csv"))


CUT = ["aedat2/dvs128_walking.aedat", "aedat4/tonic_sample.aedat4", "bin/slayer_nmnist_1.bs2", "es/faery_dvs.es"]
CUT += ["dat/iebcs_MNIST_ev_0_1_td.dat", "evt2/faery_evt2.raw", "evt3/expelliarmus_evt3_sample.raw"]
CUT += ["ros1/ecpy_test_events_1.bag", "ros2/codecs_libcaer_rollover/libcaer_rollover_0.db3"]
CUT += ["mcap/ecpy_test_events_2/test_events_2_0.mcap", "npy/tubrip_shapes_rotation_events.npy"]


@pytest.mark.parametrize("name", CUT)
def test_a_cut_off_file_opens_as_far_as_it_goes(shared, tmp_path, name):
    source = shared / "recordings" / name
    data, whole = source.read_bytes(), tc.read_events(source)
    # Two lengths, as a cut that falls between two records cannot be told from the end.
    notes = []
    for length in (len(data) * 3 // 4, len(data) * 3 // 4 + 1):
        (tmp_path / source.name).write_bytes(data[:length])
        part = tc.open(tmp_path / source.name)
        assert len(whole) * 0.4 < len(part) < len(whole)
        assert_same(part, whole[: len(part)])
        notes += [note for note in part.notes if "cut off" in note]
    assert notes
