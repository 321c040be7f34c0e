import numpy as np
import pytest

import tore_core as tc
from tests.formats.calibration.samples import FISHEYE, POSE, SIZE, D, K, cv2, grid, undistorted
from tore_core.recording.lenses import Equidistant, RadialTangential
from tore_core.recording.pixel_map import PixelMap

LENSES = [
    RadialTangential(),
    RadialTangential(D[0]),
    RadialTangential((0.2, -0.05, 0.01, -0.008, 0.02)),
    RadialTangential((0.5, 0.1, 0.001, 0.002, 0.01, 0.8, 0.2, 0.03)),
    RadialTangential((-0.2, 0.05, 0.001, 0.002, 0, 0, 0, 0, 0.003, -0.001, 0.002, 0.001, 0, 0)),
    Equidistant(FISHEYE[0]),
]


@pytest.mark.parametrize("lens", LENSES, ids=repr)
def test_both_directions_agree_with_opencv(lens):
    camera, pixels = tc.Calibration(K[0], lens), grid(step=3)
    expected = undistorted(pixels, K[0], lens.coefficients or [0] * 4, isinstance(lens, Equidistant))
    np.testing.assert_allclose(camera.undistort(pixels), expected, atol=1e-3, rtol=0)
    np.testing.assert_allclose(camera.distort(expected), pixels, atol=1e-3, rtol=0)


def test_nothing_comes_from_beyond_where_the_polynomial_turns_back():
    lens = RadialTangential((-0.5, 0, 0, 0))  # r − r³/2 is largest at r = 0.816, where it is 0.544
    assert np.isnan(lens.distort(np.array([[0.81, 0], [0.82, 0]]))[:, 0]).tolist() == [False, True]
    assert np.isnan(lens.undistort(np.array([[0.54, 0], [0.55, 0]]))[:, 0]).tolist() == [False, True]


def test_a_map_is_inverted():
    camera, pixels = tc.Calibration(K[0], LENSES[1]), grid(step=5)
    table = PixelMap(camera.undistort(grid()), size=SIZE)
    np.testing.assert_allclose(table.distort(pixels), camera.distort(pixels), atol=0.01)


@pytest.mark.parametrize(
    ("fisheye", "shift"), [(False, POSE[:3, 3]), (False, (0.2, 0.01, 0)), (False, (0.01, -0.1, 0)), (True, POSE[:3, 3])]
)
def test_a_pair_is_rectified_as_by_opencv(fisheye, shift):
    pose, values = POSE.copy(), FISHEYE if fisheye else D
    pose[:3, 3] = shift
    kind = Equidistant if fisheye else RadialTangential
    pair = tc.rectify_pair(*(tc.Calibration(K[n], kind(values[n]), (np.eye(4), pose)[n], size=SIZE) for n in (0, 1)))
    given = K[0], values[0], K[1], values[1], SIZE, pose[:3, :3].copy(), pose[:3, 3:].copy()
    found = cv2.fisheye.stereoRectify(*given, 1024) if fisheye else cv2.stereoRectify(*given)  # 1024: zero disparity
    for n, camera in enumerate(pair):
        expected = undistorted(grid(step=9), K[n], values[n], fisheye, found[n], found[2 + n][:, :3].copy())
        np.testing.assert_allclose(camera.undistort(grid(step=9), rectify=True), expected, atol=0.01, rtol=0)
