"""A made-up stereo rig, in the files of several programs."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

import tore_core as tc

cv2 = pytest.importorskip("cv2")
SIZE = 240, 180
K = np.array([[[199.0, 0, 124], [0, 198, 95], [0, 0, 1]], [[203.0, 0, 116], [0, 204, 88], [0, 0, 1]]])
D = np.array([[-0.36, 0.15, -3e-4, -7e-4], [-0.33, 0.11, 1e-3, -5e-4]])
FISHEYE = np.array([[-0.048, 0.011, -0.055, 0.021], [-0.05, 0.01, -0.04, 0.005]])
POSE = np.vstack([np.c_[cv2.Rodrigues(np.array([0.02, 0.05, -0.01]))[0], [-0.1, 0.002, 0.004]], [0, 0, 0, 1]])
EXACT = cv2.TERM_CRITERIA_COUNT, 200, 0


def grid(size=SIZE, step=1):
    return np.stack(np.meshgrid(*(np.arange(0.0, side, step) for side in size)), -1)


def undistorted(pixels, matrix, coefficients, fisheye=False, turn=None, new=None):
    """By OpenCV, run until it has settled."""
    flat, new = pixels.reshape(-1, 1, 2).astype(float), matrix if new is None else new
    turn, coefficients = np.eye(3) if turn is None else turn, np.array(coefficients, float)
    if fisheye:
        return cv2.fisheye.undistortPoints(flat, matrix, coefficients, R=turn, P=new).reshape(pixels.shape)
    return cv2.undistortPoints(flat, matrix, coefficients, R=turn, P=new, criteria=EXACT).reshape(pixels.shape)


def every_pixel(size=SIZE, **more):
    """A recording in which an event's time tells its pixel."""
    x, y = grid(size).reshape(-1, 2).T.astype(int)
    return tc.from_arrays(t=np.arange(len(x)), x=x, y=y, p=x % 2, width=size[0], height=size[1], **more)


def kalibr(path, model="radtan", matrices=K, coefficients=D, poses=(POSE,), size=SIZE, topics=("/a/raw", "/b/raw")):
    cameras = {
        f"cam{n}": {
            "camera_model": "pinhole",
            "distortion_model": model,
            "distortion_coeffs": np.array(coefficients[n]).tolist(),
            "intrinsics": matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
            "resolution": list(size),
            "rostopic": topics[n],
        }
        | ({"T_cn_cnm1": poses[n - 1].tolist()} if n else {})
        for n, matrix in enumerate(matrices)
    }
    path.write_text(yaml.safe_dump(cameras))
    return path


def calib_txt(path):
    path.write_text(" ".join(map(str, [199, 198, 124, 95, *D[0], 0.0])) + "\n")
    return path


def opencv(path, **entries):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for name, value in entries.items():
        storage.write(name, value)
    storage.release()
    return path


def ros(path, matrix=K[0], coefficients=D[0], turn=None, projection=None, size=SIZE, model="plumb_bob"):
    projection = np.c_[matrix, np.zeros(3)] if projection is None else projection
    matrices = {"camera_matrix": matrix, "distortion_coefficients": coefficients, "projection_matrix": projection}
    matrices["rectification_matrix"] = np.eye(3) if turn is None else turn
    document = {key: {"data": np.ravel(value).tolist()} for key, value in matrices.items()}
    path.write_text(
        yaml.safe_dump(document | {"image_width": size[0], "image_height": size[1], "distortion_model": model})
    )
    return path


def basalt(path, model="kb4"):
    from scipy.spatial.transform import Rotation

    first = np.vstack([np.c_[Rotation.from_rotvec([1, 2, -0.5]).as_matrix(), [0.1, 0.2, 0.3]], [0, 0, 0, 1]])
    poses = [
        dict(
            zip(
                ["px", "py", "pz", "qx", "qy", "qz", "qw"],
                [*m[:3, 3], *Rotation.from_matrix(m[:3, :3]).as_quat()],
                strict=True,
            )
        )
        for m in (first, first @ np.linalg.inv(POSE))
    ]
    names = ["fx", "fy", "cx", "cy", "k1", "k2", "k3", "k4"]
    optics = [
        {"camera_type": model, "intrinsics": dict(zip(names, [*k[[0, 1, 0, 1], [0, 1, 2, 2]], *d], strict=True))}
        for k, d in zip(K, FISHEYE, strict=True)
    ]
    path.write_text(json.dumps({"value0": {"T_imu_cam": poses, "intrinsics": optics, "resolution": [SIZE, SIZE]}}))
    return path


def dsec_map(path, places):
    import h5py

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["rectify_map"] = places.astype(np.float32)
    return path


def camera_info(store, header, matrix=K[0], coefficients=D[0], turn=None, projection=None, size=SIZE, roi=(0, 0, 0, 0)):
    projection = np.c_[matrix, np.zeros(3)] if projection is None else projection
    region = store.types["sensor_msgs/msg/RegionOfInterest"](*roi, False)
    arrays = (
        np.array(each, float).ravel()
        for each in (coefficients, matrix, np.eye(3) if turn is None else turn, projection)
    )
    return store.types["sensor_msgs/msg/CameraInfo"](header, *size[::-1], "plumb_bob", *arrays, 0, 0, region)


def write_matlab(path, group, **arrays):
    """As MATLAB writes a struct in version 7.3: after a block of text, and with each array's axes reversed."""
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[f"{group}/{name}"] = np.atleast_2d(np.array(values, float)).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    return path
