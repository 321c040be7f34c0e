"""How fast the picture moves at each pixel while the camera rotates."""

import numpy as np

from tore_core.recording.calibration import Calibration
from tore_core.recording.geometry import Step, pixel_grid, traced_back, transformed
from tore_core.recording.lenses import Equidistant
from tore_core.recording.sensors import Size
from tore_core.recording.source import Imu

AT_REST = 500_000  # µs at the start, over which the gyroscope's bias is measured
_MOST_BIAS, _MOST_TREMOR = 10, 2  # degrees a second; beyond either, the camera was not at rest
_SMOOTHED = 21  # samples in the running median
_USUAL_FOCAL_LENGTH = 4 / 6.4  # of the sensor's width: DVSNOISE20's lens and sensor, in millimetres


def usual_lens(size: Size) -> Calibration:
    """For a camera with no calibration. Its pixels span equal angles, as a wide lens's nearly do."""
    focal = _USUAL_FOCAL_LENGTH * max(size)
    matrix = np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])
    return Calibration(matrix, Equidistant((0, 0, 0, 0)), size=size)


def rays(camera: Calibration, pixels: np.ndarray) -> np.ndarray:
    """x / z and y / z of what the pixels (…×2) see."""
    return camera.lens.undistort(transformed(np.linalg.inv(camera.matrix), pixels))


def unit_velocities(camera: Calibration, steps: list[Step], size: Size) -> np.ndarray:
    """3×2×H×W: each pixel's velocity, for a radian a second about the camera's x, y and z. NaN where it sees nothing.

    `steps` lead from the calibrated picture to this one.
    """
    u, v = np.moveaxis(rays(camera, traced_back(steps, pixel_grid(size))), -1, 0)
    du = np.array([u * v, -1 - u * u, v])
    dv = np.array([1 + v * v, -u * v, -u])
    (u_y, u_x), (v_y, v_x) = np.gradient(u), np.gradient(v)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (np.stack([v_y * du - u_y * dv, u_x * dv - v_x * du], 1) / (u_x * v_y - u_y * v_x)).astype(np.float32)


def gyroscope_bias(imu: Imu) -> np.ndarray | None:
    """In degrees a second. None if the camera was turning at the start, or there is no more than the start."""
    first = imu.between(end=imu.t[0] + AT_REST + 1).rotation
    mean = first.mean(0)
    at_rest = np.abs(mean).max() < _MOST_BIAS and first.std(0).max() < _MOST_TREMOR
    return mean if at_rest and len(first) < len(imu) else None


def turning(imu: Imu, times: np.ndarray) -> np.ndarray:
    """N×3, in radians a second about the gyroscope's own axes. NaN at times that it does not cover."""
    from scipy.ndimage import median_filter

    bias, margin = gyroscope_bias(imu), _SMOOTHED * (imu.t[-1] - imu.t[0]) / len(imu)
    smooth = median_filter(imu.rotation - (0 if bias is None else bias), (_SMOOTHED, 1), mode="nearest")
    rates = np.radians(np.column_stack([np.interp(times - imu.t[0], imu.t - imu.t[0], axis) for axis in smooth.T]))
    rates[(times < imu.t[0] - margin) | (times > imu.t[-1] + margin)] = np.nan
    return rates
