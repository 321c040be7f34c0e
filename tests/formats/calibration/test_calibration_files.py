import json
import time

import numpy as np
import pytest
import yaml
from scipy.io import savemat

import tore_core as tc
from tests.conftest import SHARED
from tests.formats.calibration import samples
from tests.formats.calibration.samples import FISHEYE, POSE, SIZE, D, K, cv2, grid, undistorted, write_matlab
from tore_core.formats.calibration.files import read_calibrations

PUBLISHED = SHARED / "test/calibration"
published = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the shared calibration files are not here")


def assert_rig(cameras, coefficients=D, fisheye=False, size=SIZE):
    assert [(each.size, each.side) for each in cameras] == [(size, "left"), (size, "right")]
    np.testing.assert_allclose([each.pose for each in cameras], [np.eye(4), POSE], atol=1e-6)
    for camera, matrix, values in zip(cameras, K, coefficients, strict=True):
        pixels = grid(step=7)
        np.testing.assert_allclose(camera.undistort(pixels), undistorted(pixels, matrix, values, fisheye), atol=0.01)


def test_kalibr_and_basalt(tmp_path):
    assert_rig(tc.read_calibrations(samples.kalibr(tmp_path / "a.yaml")))
    assert_rig(tc.read_calibrations(samples.kalibr(tmp_path / "b.yaml", "equidistant", K, FISHEYE)), FISHEYE, True)
    assert_rig(tc.read_calibrations(samples.basalt(tmp_path / "c.json")), FISHEYE, True)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize(("scale", "unit"), [(1, "metres"), (1000, "millimetres")])
def test_a_stereo_pair_as_opencv_writes_it(tmp_path, suffix, scale, unit):
    five = np.c_[D, [0, 0]]
    samples.opencv(tmp_path / f"intrinsics{suffix}", M1=K[0], D1=five[:1], M2=K[1], D2=five[1:])
    path = samples.opencv(tmp_path / f"extrinsics{suffix}", R=POSE[:3, :3], T=POSE[:3, 3:] * scale)
    assert_rig(cameras := tc.read_calibrations(path), size=None)
    assert cameras[1].guessed_unit == unit


def test_dv_as_it_writes_and_reads_its_two_kinds_of_file(tmp_path):
    dv = pytest.importorskip("dv_processing")
    storage = cv2.FileStorage(str(tmp_path / "old.xml"), cv2.FILE_STORAGE_WRITE)
    for name, matrix, values in zip(("DAVIS240C_1", "DAVIS240C_2"), K, D, strict=True):
        storage.startWriteStruct(name, cv2.FILE_NODE_MAP)
        entries = {"camera_matrix": matrix, "distortion_coefficients": np.r_[values, 0][:, None]}
        for key, value in (entries | {"image_width": 240, "image_height": 180}).items():
            storage.write(key, value)
        storage.endWriteStruct()
    entries = {"R": POSE[:3, :3], "T": POSE[:3, 3:] * 1000, "E": np.eye(3), "F": np.eye(3), "type": "stereo"}
    for key, value in (entries | {"use_fisheye_model": 0}).items():
        storage.write(key, value)
    storage.release()
    dv.camera.CalibrationSet.LoadFromFile(str(tmp_path / "old.xml")).writeToFile(str(tmp_path / "new.json"))
    assert_rig(tc.read_calibrations(tmp_path / "old.xml"))
    assert_rig(tc.read_calibrations(tmp_path / "new.json"))


def test_one_camera_as_people_save_it(tmp_path):
    five, line = np.r_[D[0], 0][None], samples.calib_txt(tmp_path / "calib.txt").read_text()
    text = samples.ros(tmp_path / "ros.yaml").read_text()
    np.savez(tmp_path / "saved.npz", ret=0.2, mtx=K[0], dist=five, rvecs=np.zeros((9, 3, 1)))
    samples.opencv(
        tmp_path / "cv.yml", camera_matrix=K[0], distortion_coefficients=five, image_width=240, image_height=180
    )
    echoed = {"height": 180, "width": 240, "distortion_model": "plumb_bob", "D": five[0].tolist()}
    echoed |= {"K": K[0].ravel().tolist(), "R": [0] * 9, "P": [0] * 12}
    files = {
        "windows.yaml": text.replace("\n", "\r\n").encode("utf-8-sig"),
        "wide.yaml": text.encode("utf-16"),
        "old.yml": b"%YAML:1.0\n" + (tmp_path / "cv.yml").read_bytes().partition(b"---\n")[2],
        "echo.txt": (yaml.safe_dump(echoed) + "---\n").encode() * 2,
        "tuples.yaml": yaml.dump(
            {"cameraMatrix": tuple(map(tuple, K[0].tolist())), "distCoeffs": five.tolist()}
        ).encode(),
        "matlab.json": json.dumps({"IntrinsicMatrix": K[0].T.tolist(), "dist": five.tolist()}).encode(),
        "titled.txt": ("# in order: fx fy cx cy\nfx,fy,cx,cy,k1,k2,p1,p2,k3\n" + line.replace(" ", ",")).encode(),
        "commas.txt": line.replace(".", ",").replace(" ", ";").encode(),
        "column.txt": line.replace(" ", "\n").encode(),
        "sized.txt": (line + "240 180").encode(),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for path in tmp_path.iterdir():
        (camera,) = tc.read_calibrations(path)
        assert (camera.matrix.tolist(), camera.lens.coefficients[:4]) == (K[0].tolist(), tuple(D[0])), path.name
        assert camera.size in (None, SIZE) and camera.lens.name == "radial-tangential"


def test_four_unnamed_coefficients_are_judged_with_a_note(tmp_path):
    for values, name in (FISHEYE, "equidistant"), (D, "radial-tangential"):
        (camera,) = tc.read_calibrations(samples.opencv(tmp_path / f"{name}.yml", K=K[0], D=values[:1]))
        assert camera.lens.name == name and name in camera.notes[0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: samples.kalibr(path, "fov"), "lens model 'fov' is not known"),
        (lambda path: samples.basalt(path, "ds"), "lens model 'ds' is not known"),
        (lambda path: path.write_text(samples.kalibr(path).read_text().replace("pinhole", "omni")), "'omni'"),
        (lambda path: samples.ros(path, model="thin"), "'thin' is not known"),
        (lambda path: samples.ros(path, np.zeros((3, 3))), "never calibrated"),
        (lambda path: samples.ros(path, -K[0]), "camera matrix must be"),
        (lambda path: samples.ros(path, coefficients=[0.1] * 3), "these 3 coefficients"),
        (lambda path: samples.ros(path, coefficients=[np.nan] * 4), "damaged"),
        (lambda path: samples.kalibr(path, poses=[2 * POSE], matrices=K[::-1] * [[-1], [1], [1]]), "must be"),
        (lambda path: samples.opencv(path, camera_matrix=K[0]), "no distortion_coefficients"),
        (lambda path: path.write_text(""), "not a calibration"),
        (lambda path: path.write_text("a: [1, 2"), "not a calibration"),
        (lambda path: path.write_text("[" * 5000), "not a calibration"),
        (lambda path: path.write_text("1 0 0 0\n0 1 0 0\n0 0 1 0"), "not a calibration"),
        (lambda path: path.write_bytes(np.random.default_rng(0).bytes(999)), "not a calibration"),
        (lambda path: path.write_bytes(bytes(5 << 20)), "larger than"),
        (lambda path: path.mkdir(), "not a file"),
        (lambda path: None, "Could not read"),
    ],
)
def test_what_cannot_be_used_gets_a_sentence(tmp_path, make, message):
    make(tmp_path / "mine.yaml")
    with pytest.raises(tc.ToreError, match=message) as refusal:
        tc.read_calibrations(tmp_path / "mine.yaml")
    assert "mine.yaml" in str(refusal.value) and "\n" not in str(refusal.value)


def test_yaml_builds_no_objects_and_expands_no_aliases(tmp_path):
    lines = [f"made: !!python/object/apply:os.mkdir [{tmp_path / 'made'}]", "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    (tmp_path / "a.yaml").write_text("\n".join([*lines, "K: *a29", "D: *a29"]))
    with pytest.raises(tc.ToreError, match="not a calibration"):
        tc.read_calibrations(tmp_path / "a.yaml")
    assert not (tmp_path / "made").exists()


def test_a_file_that_is_written_again_is_read_again(tmp_path):
    for matrix in K:
        time.sleep(0.01)
        assert (tc.read_calibrations(samples.ros(tmp_path / "a.yaml", matrix))[0].matrix == matrix).all()


@published
@pytest.mark.parametrize(
    ("name", "sizes", "focal", "lens"),
    [
        ("basalt_tumvie.json", [(1024, 1024)] * 2 + [(1280, 720)] * 2, 747.312, "equidistant"),
        ("dsec_cam_to_cam.yaml", [(640, 480), (1440, 1080), (1440, 1080), (640, 480)], 553.469, "radial-tangential"),
        ("dv.json", [(240, 180)], 199.092, "radial-tangential"),
        ("ecd_calib.txt", [None], 199.092, "radial-tangential"),
        ("kalibr_mvsec_camchain.yaml", [(346, 260)] * 2, 226.380, "equidistant"),
        ("opencv_esl.yaml", [(640, 480)], 541.497, "radial-tangential"),
        ("ros_camera_info_davis.yaml", [(240, 180)], 196.639, "radial-tangential"),
    ],
)
def test_published_files_agree_with_opencv(name, sizes, focal, lens):
    cameras = tc.read_calibrations(PUBLISHED / name)
    assert [each.size for each in cameras] == sizes and cameras[0].matrix[0, 0] == pytest.approx(focal, abs=1e-3)
    assert [each.side for each in cameras if len(cameras) > 1] in (
        [], ["left", "right"], ["left", "right"] * 2, ["left", "left", "right", "right"],
    )  # fmt: skip
    for camera in cameras:
        pixels = grid(camera.size or SIZE, 11)
        expected = undistorted(pixels, camera.matrix, camera.lens.coefficients, lens == "equidistant")
        assert camera.lens.name == lens and camera.lens.coefficients
        np.testing.assert_allclose(camera.undistort(pixels), expected, atol=0.01, rtol=0)


@published
@pytest.mark.parametrize(
    ("name", "other", "baseline"),
    [("dsec_cam_to_cam.yaml", 3, 1 / 1.66935667), ("kalibr_mvsec_camchain.yaml", 1, 19.94177181 / 199.65301232)],
)
def test_the_poses_give_the_rectification_that_the_data_sets_publish(name, other, baseline):
    cameras = tc.read_calibrations(PUBLISHED / name)
    assert np.linalg.norm(cameras[other].pose[:3, 3]) == pytest.approx(baseline, abs=1e-5)
    for ours, theirs in zip(tc.rectify_pair(cameras[0], cameras[other]), (cameras[0], cameras[other]), strict=True):
        np.testing.assert_allclose(ours.rectification.rotation, theirs.rectification.rotation, atol=1e-6)


def test_matlabs_camera_parameters_count_pixels_from_one(tmp_path):
    lens = {"RadialDistortion": [-0.2, 0.05, 0.003], "TangentialDistortion": [0.01, 0.02], "ImageSize": [48, 64]}
    matrix = np.array([[70, 0.5, 31], [0, 72, 26], [0, 0, 1]])
    for group, stored in ("#refs#/c", {"IntrinsicMatrix": matrix.T}), ("params", {"K": matrix}):
        (camera,) = read_calibrations(write_matlab(tmp_path / f"{len(group)}.mat", group, **lens, **stored))
        assert camera.matrix.tolist() == [[70, 0.5, 30], [0, 72, 25], [0, 0, 1]] and camera.size == (64, 48)
        assert camera.lens.coefficients == (-0.2, 0.05, 0.01, 0.02, 0.003)
    savemat(tmp_path / "old.mat", {"K": matrix})
    with pytest.raises(tc.ToreError, match=r"with -v7\.3"):
        read_calibrations(tmp_path / "old.mat")
