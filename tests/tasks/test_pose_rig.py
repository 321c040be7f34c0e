"""3D pose from calibrations, filtered views and mirrored matrices."""

import pickle
from functools import partial

import numpy as np
import pytest

import tore_core as tc
from tests.conftest import SHARED
from tests.formats.calibration import samples
from tests.formats.calibration.samples import cv2
from tests.formats.samples import event_array_bag
from tests.tasks.people import NOW, camera, distance, filmed
from tore_core.formats.writing import write
from tore_core.inference.cameras import counts_upwards, looking_at, project
from tore_core.inference.skeleton import MIRRORED
from tore_core.simulate.demo_person import routine
from tore_core.tasks.pose.rig import Rig
from tore_core.tasks.pose.triangulation import triangulate

SIZE, BEARINGS = (160, 128), (-0.7, 0.7)
MATRICES = np.array([camera(bearing) for bearing in BEARINGS])
POINTS = routine(NOW)[:13]
D = np.array([[-1.2, 0.9, 0.004, -0.003], [0.9, 0.2, -0.002, 0.001]])
UPWARDS = np.array([[1, 0, 0], [0, -1, 128], [0, 0, 1]])


def decomposed(matrix):
    inner, turn, place = cv2.decomposeProjectionMatrix(matrix)[:3]
    inner[0, 1] = 0
    return inner / inner[2, 2], np.vstack([np.c_[turn, -turn @ (place[:3, 0] / place[3, 0]) / 1000], [0, 0, 0, 1]])


K, POSES = map(np.array, zip(*map(decomposed, MATRICES), strict=True))
RELATIVE = POSES[1] @ np.linalg.inv(POSES[0])
IN_RIG = (POINTS @ POSES[0, :3, :3].T + 1000 * POSES[0, :3, 3])[:, [0, 2, 1]] * (1, 1, -1)


def through_lens(points, n):
    turn, shift = cv2.Rodrigues(POSES[n, :3, :3].copy())[0], 1000 * POSES[n, :3, 3]
    return cv2.projectPoints(np.array(points, float), turn, shift, K[n], D[n])[0][:, 0]


def crossed(rig, pixels):
    return triangulate(rig.ideal(np.dstack([pixels, np.ones((2, 13))])), rig.matrices).points


@pytest.fixture
def chain(tmp_path):
    return samples.kalibr(tmp_path / "rig.yaml", "radtan", K, D, [RELATIVE], SIZE)


def test_exact_joints_cross_in_millimetres_through_lenses_and_filters(chain):
    plain, seen = samples.every_pixel(SIZE), [through_lens(POINTS, n) for n in (0, 1)]
    np.testing.assert_allclose(crossed(Rig(chain, (), [plain, plain]), seen), IN_RIG, atol=0.1)
    first = tc.filter(tc.filter(plain, "crop", left=20, top=5), "flip", axis="x")
    second = tc.filter(tc.filter(plain, "rotate", degrees=180), "undistort", calibration=chain, camera=1)
    pixels = [((seen[0] - (20, 5)) * (-1, 1) + (139, 0))[MIRRORED], (159, 127) - project(MATRICES[1], POINTS)]
    np.testing.assert_allclose(crossed(Rig(chain, (), [first, second]), pixels), IN_RIG, atol=0.1)
    np.testing.assert_allclose(crossed(Rig(chain, (1, 0), [second, first]), pixels[::-1]), IN_RIG, atol=0.1)


def test_a_ros_pair_in_two_files_or_in_its_bags(tmp_path):
    pytest.importorskip("rosbags")
    found = cv2.stereoRectify(K[0], D[0], K[1], D[1], SIZE, RELATIVE[:3, :3].copy(), RELATIVE[:3, 3:].copy())
    for n, side in enumerate(("left", "right")):
        samples.ros(tmp_path / f"{side}.yaml", K[n], D[n], found[n], found[2 + n], SIZE)
        info = partial(
            samples.camera_info, matrix=K[n], coefficients=D[n], turn=found[n], projection=found[2 + n], size=SIZE
        )
        event_array_bag(tmp_path / f"{side}.bag", samples.every_pixel(SIZE).events()[:9], SIZE, camera_infos=[info])
    views = [tc.open(tmp_path / f"{side}.bag") for side in ("left", "right")]
    rectified = (IN_RIG[:, [0, 2, 1]] * (1, -1, 1) @ found[0].T)[:, [0, 2, 1]] * (1, 1, -1)
    for rig in Rig(tmp_path / "left.yaml", (), views), Rig(None, (), views):
        np.testing.assert_allclose(crossed(rig, [through_lens(POINTS, n) for n in (0, 1)]), rectified, atol=0.1)


def test_a_simulated_person_is_found_with_a_calibration_and_filtered_views(tmp_path):
    chain = samples.kalibr(tmp_path / "rig.yaml", "radtan", K, 0 * D, [RELATIVE], SIZE)
    left, right = (filmed(bearing) for bearing in BEARINGS)
    views = [tc.filter(left, "flip", axis="x"), tc.filter(right, "crop", left=24, top=6)]
    space = tc.Pose3d(views, chain)
    assert distance(space.at(NOW), IN_RIG) < 100 and not space.knows_floor
    assert distance(tc.Pose3d(views, MATRICES).at(NOW), POINTS) < 100
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(space)).at(NOW), space.at(NOW))


def test_matrices_describe_the_picture_as_it_is_read(tmp_path):
    write(samples.every_pixel(SIZE), tmp_path / "a.npz")
    turned = tc.open(tmp_path / "a.npz", rotate=180)
    rig = Rig(MATRICES, (), [turned, tc.filter(turned, "crop", left=9)])
    pixels = [project(MATRICES[0], POINTS), project(MATRICES[1], POINTS) - (9, 0)]
    np.testing.assert_allclose(crossed(rig, pixels), POINTS, atol=0.01)


def test_matrices_that_count_v_from_the_bottom_are_turned_over():
    views = [filmed(bearing) for bearing in BEARINGS]
    space = tc.Pose3d(views, UPWARDS @ MATRICES, method="triangulation")
    assert distance(space.at(NOW), POINTS) < 90 and "from the bottom" in space.notes[0]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("world", [np.eye(4), np.diag([1, -1, 1, 1]), np.eye(4)[[0, 2, 1, 3]] * [1, 1, -1, 1]])
@pytest.mark.parametrize("spread", [-900, 0, 3000])
def test_sound_matrices_are_left_alone_whatever_their_sign_world_and_aim(sign, world, spread):
    rig = np.array([looking_at((300 * s, -4000, 1200), (spread * s, 0, 1000), 200, (80, 64)) for s in (-1, 1)])
    assert not counts_upwards(sign * rig @ world, [SIZE] * 2).any()
    assert counts_upwards(UPWARDS @ rig, [SIZE] * 2).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("channels", [[2, 3], [0, 1, 2, 3], [0, 2], [1, 3]])
def test_dhp19s_matrices_are_told_from_their_mirror_images(sign, channels):
    if not (path := SHARED / "test/pose/dhp19_cameras.npy").exists():
        pytest.skip("DHP19's matrices are not here")
    matrices, sizes = sign * np.load(path)[channels], [(346, 260)] * len(channels)
    assert not counts_upwards(matrices, sizes).any()
    assert counts_upwards(np.array([[1, 0, 0], [0, -1, 260], [0, 0, 1]]) @ matrices, sizes).all()


def test_calibrations_that_cannot_give_a_3d_pose_are_refused(tmp_path, chain):
    small, large = samples.every_pixel(SIZE), samples.every_pixel()
    single = samples.calib_txt(tmp_path / "calib.txt")
    for views, cameras, message in [
        ([small, large], chain, "is for a sensor of 160×128"),
        ([small] * 3, chain, "too few cameras"),
        ([large] * 2, single, "too few cameras"),
        ([large] * 2, [single, single], "where the cameras stand"),
    ]:
        with pytest.raises(tc.ToreError, match=message):
            tc.Pose3d(views, cameras)
