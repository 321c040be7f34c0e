import json
import pickle
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest

import tore_core as tc
from tests.formats import samples as recordings
from tests.formats.calibration import samples
from tests.formats.calibration.samples import POSE, SIZE, D, K, cv2, every_pixel, grid, undistorted
from tore_core.filters.table import FILTERS
from tore_core.formats.writing import write
from tore_core.recording.geometry import placing, steps_of, transformed
from tore_core.recording.moved import Move, Moved
from tore_studio.cli.main import main

PLACES = [undistorted(grid(), K[n], D[n]) for n in (0, 1)]
CROP = "crop", {"left": 30, "top": 10, "width": 150, "height": 120}
NEED_A_FILE = "undistort", "frames"


def assert_moved_to(recording, places, sources=True):
    """`places` is where each pixel of the sensor should go, before rounding."""
    places, events = places.reshape(-1, 2), recording.events()
    assert np.abs(np.c_[events.x, events.y] - places[events.t]).max() < 0.51
    inside = ((places > -0.49) & (places < (recording.width - 0.51, recording.height - 0.51))).all(1)
    assert np.isin(np.flatnonzero(inside & np.ravel(sources)), events.t).all() and len(events) > 1000


def saved(path, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    write(every_pixel(size), path)
    return tc.open(path)


@pytest.fixture
def calib(tmp_path):
    return samples.calib_txt(tmp_path / "calib.txt")


@pytest.mark.parametrize("shape", [(180, 240), (180, 240, 3)])
def test_events_and_frames_move_as_with_opencv(calib, shape):
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, shape, np.uint8), (0, 0), 1)
    recording = every_pixel(frames=image[None], frame_t=[5])
    result = tc.filter(recording, "undistort", calibration=calib)
    assert (result.width, result.height, result.start, result.end) == (*SIZE, recording.start, recording.end)
    assert_moved_to(result, PLACES[0])
    assert np.abs(result.frames[0].astype(int) - cv2.undistort(image, K[0], D[0])).max() <= 2
    assert_moved_to(pickle.loads(pickle.dumps(result)), PLACES[0])
    assert result.notes == []


@pytest.mark.parametrize(
    ("chain", "move"),
    [
        ([CROP], lambda x, y: (x - 30, y - 10)),
        ([("flip", {"axis": "x"})], lambda x, y: (239 - x, y)),
        ([("rotate", {"degrees": 90})], lambda x, y: (179 - y, x)),
        ([CROP, ("refractory", {}), ("flip", {"axis": "y"})], lambda x, y: (x - 30, 129 - y)),
    ],
)
def test_it_follows_the_geometry_before_it(calib, chain, move):
    recording = every_pixel()
    for name, values in chain:
        recording = tc.filter(recording, name, **values)
    result = tc.filter(recording, "undistort", calibration=calib)
    assert (result.width, result.height) == (recording.width, recording.height)
    kept = np.isin(np.arange(240 * 180), recording.events().t)
    assert_moved_to(result, np.stack(move(*PLACES[0].reshape(-1, 2).T), -1), kept)


def test_frames_follow_the_geometry_before_it(calib):
    image = np.random.default_rng(0).integers(0, 1 << 16, (1, 180, 240), np.uint16)
    recording, undistort = (
        every_pixel(frames=image, frame_t=[5]),
        partial(tc.filter, name="undistort", calibration=calib),
    )
    before, after = undistort(tc.filter(recording, "rotate")), tc.filter(undistort(recording), "rotate")
    np.testing.assert_allclose(before.frames[0].astype(int), after.frames[0], atol=4)


@pytest.mark.parametrize("name", [name for name, kind in FILTERS.items() if not kind.slow and name not in NEED_A_FILE])
def test_every_filter_tells_where_it_puts_a_pixel(name):
    result = tc.filter(tc.filter(every_pixel(), CROP[0], **CROP[1]), name)
    events = result.events()
    places = transformed(placing(steps_of(result)), grid().reshape(-1, 2)[events.t])
    assert np.abs(places - np.c_[events.x, events.y]).max() < 0.5


def test_a_move_that_does_not_tell_is_refused(calib):
    @dataclass(frozen=True)
    class Shear(Move):
        def place(self, x, y, size):
            return (x + y) % size[0], y

    with pytest.raises(tc.ToreError, match="cannot follow the filter Shear"):
        tc.filter(Moved(every_pixel(), Shear()), "undistort", calibration=calib)


def test_a_calibration_of_the_filtered_picture_is_used_with_a_note(tmp_path):
    part = tc.filter(every_pixel((346, 260)), "crop", width=240, height=180)
    result = tc.filter(tc.filter(part, "undistort", calibration=samples.ros(tmp_path / "a.yaml")), "polarity")
    assert_moved_to(result, np.pad(PLACES[0], ((0, 80), (0, 106), (0, 0)), constant_values=-9))
    assert "filtered picture of 240×180" in result.notes[0]


def test_the_camera_is_chosen_by_name_number_or_the_recordings_side(tmp_path):
    rig = samples.kalibr(tmp_path / "rig.yaml")
    for camera in "cam1", 1, "RIGHT", "/b/raw":
        result = tc.filter(every_pixel(), "undistort", calibration=rig, camera=camera)
        assert_moved_to(result, PLACES[1])
        assert not result.notes
    for name in "run-events_right.npz", "right/events.npz":
        assert_moved_to(tc.filter(saved(tmp_path / name), "undistort", calibration=rig), PLACES[1])
    result = tc.filter(saved(tmp_path / "bright.npz"), "undistort", calibration=rig)
    assert_moved_to(result, PLACES[0])
    assert "1 (cam1, right, 240×180)" in result.notes[-1]
    samples.kalibr(rig, topics=["/colour/image_raw", "/dvs/image_raw"])
    assert_moved_to(tc.filter(every_pixel(), "undistort", calibration=rig), PLACES[1])


def test_a_pair_is_rectified(tmp_path):
    found = cv2.stereoRectify(K[0], D[0], K[1], D[1], SIZE, POSE[:3, :3].copy(), POSE[:3, 3:].copy())
    for n in 0, 1:
        expected = undistorted(grid(), K[n], D[n], False, found[n], found[2 + n][:, :3].copy())
        rectify = partial(tc.filter, every_pixel(), "undistort", rectify=True)
        assert_moved_to(rectify(calibration=samples.kalibr(tmp_path / "rig.yaml"), camera=n), expected)
        assert_moved_to(
            rectify(calibration=samples.ros(tmp_path / f"{n}.yaml", K[n], D[n], found[n], found[2 + n])), expected
        )


def test_rectifying_maps(tmp_path, calib):
    for axis, plane in zip("xy", np.moveaxis(PLACES[0], -1, 0), strict=True):
        np.savetxt(tmp_path / f"day_left_{axis}_map.txt", plane, "%.4f")
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (180, 240), np.uint8), (0, 0), 1)
    for path in samples.dsec_map(tmp_path / "rectify_map.h5", PLACES[0]), tmp_path / "day_left_y_map.txt":
        result = tc.filter(every_pixel(frames=image[None], frame_t=[5]), "undistort", calibration=path)
        assert_moved_to(result, PLACES[0])
        assert np.abs(result.frames[0].astype(int) - cv2.undistort(image, K[0], D[0])).max() <= 2
    (tmp_path / "day_left_x_map.txt").unlink()
    with pytest.raises(tc.ToreError, match=r"needs day_left_x_map\.txt"):
        tc.filter(every_pixel(), "undistort", calibration=path)


@pytest.mark.parametrize("kind", [{}, {"ros2": True}, {"ros2": True, "storage": "MCAP"}], ids=str)
def test_a_bag_brings_its_own_calibration(tmp_path, kind, capsys):
    pytest.importorskip("rosbags")
    path, run = tmp_path / ("bag" if kind else "a.bag"), every_pixel().events()[::9]
    uncalibrated = partial(samples.camera_info, matrix=np.zeros((3, 3)), coefficients=[])
    shifted = K[0] + [[0, 0, 20], [0, 0, 8], [0, 0, 0]]
    windowed = partial(samples.camera_info, matrix=shifted, size=(346, 260), roi=(20, 8, 180, 240))
    recordings.event_array_bag(path, run, camera_infos=[uncalibrated, windowed], **kind)
    assert_moved_to(tc.filter(tc.open(path), "undistort"), PLACES[0], np.arange(240 * 180) % 9 == 0)
    assert main(["info", str(path)]) == 0
    assert "use it with --filter undistort\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("size", "file", "values", "message"),
    [
        ((346, 260), "rig.yaml", {}, "is for a sensor of 240×180, but .* 346×260"),
        ((640, 480), "calib.txt", {}, "another sensor size than 640×480"),
        ((346, 260), "calib.txt", {}, "another sensor size than 346×260"),
        ((128, 128), "calib.txt", {}, "another sensor size than 128×128"),
        (SIZE, "rig.yaml", {"camera": "top"}, r"no camera 'top': choose from 0 \(cam0"),
        (SIZE, "calib.txt", {"rectify": True}, "needs a second camera"),
        (SIZE, None, {}, "no calibration of its own"),
    ],
)
def test_what_does_not_suit_gets_a_sentence(tmp_path, calib, size, file, values, message):
    samples.kalibr(tmp_path / "rig.yaml")
    with pytest.raises(tc.ToreError, match=message):
        tc.filter(every_pixel(size), "undistort", calibration=file and tmp_path / file, **values)


def test_undistorting_twice_is_refused(calib):
    once = tc.filter(tc.filter(every_pixel(), "undistort", calibration=calib), "refractory")
    with pytest.raises(tc.ToreError, match="undistorted already"):
        tc.filter(once, "undistort", calibration=calib)


@pytest.mark.parametrize(
    ("recording", "calibration", "n"),
    [
        ("a/events.npz", "a/calib.txt", 0),
        ("a/events/right/events.npz", "a/events/right/rectify_map.h5", 1),
        ("a/events/right/events.npz", "a/calibration/cam_to_cam.yaml", 1),
        ("a_events_left/events.npz", "a_calibration/cam_to_cam.yaml", 0),
        ("indoor_flying2_data.npz", "indoor_flying_calib/camchain-imucam-indoor_flying.yaml", 0),
        ("loop-events_right.npz", "camera-calibrationA.json", 1),
        ("run.npz", "run-camchain.yaml", 0),
    ],
)
def test_one_in_the_usual_place_is_offered_and_the_command_takes_it(tmp_path, capsys, recording, calibration, n):
    recording, calibration = tmp_path / "a, b" / recording, tmp_path / "a, b" / calibration
    assert tc.find_calibration(saved(recording)) is None
    calibration.parent.mkdir(exist_ok=True)
    makers = {".txt": samples.calib_txt, ".h5": partial(samples.dsec_map, places=PLACES[1])}
    makers.get(calibration.suffix, samples.kalibr)(calibration)
    assert main(["info", str(recording), "--json"]) == 0
    offer = json.loads(capsys.readouterr().out)["calibration"]
    assert offer["file"] == str(calibration)
    assert main(["convert", str(recording), "--filter", offer["filter"], "-o", str(tmp_path / "out.npz")]) == 0
    assert_moved_to(tc.open(tmp_path / "out.npz"), PLACES[n])
    assert tc.find_calibration(saved(recording.with_suffix(".h5"), (640, 480))) is None


def test_the_command_says_which_camera_it_guessed(tmp_path, capsys):
    saved(tmp_path / "a.npz")
    filter = f"undistort:calibration={samples.kalibr(tmp_path / 'rig.yaml')}"
    assert (
        main(
            ["convert", str(tmp_path / "a.npz"), "--filter", filter, "--filter", "flip", "-o", str(tmp_path / "b.npz")]
        )
        == 0
    )
    assert capsys.readouterr().err.count("is given the first") == 1
