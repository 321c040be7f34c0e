"""How far estimated joints lie from true ones."""

from typing import Any

import numpy as np

from tore_core.inference.joint_files import JointTrack
from tore_core.inference.skeleton import FEET, HEAD, HIPS, midpoint
from tore_core.tasks.pose.pose2d import Pose
from tore_core.tasks.pose.pose3d import Pose3d


def score_pose(pose: Pose, truth: JointTrack) -> dict[str, Any]:
    """Mean error in pixels, and in per cent of the median height from head to ankles, where somebody is found."""
    labelled = truth.joints[..., 2].any(1)
    true = truth.joints[labelled, :, :2]
    found = np.array([pose.at(t)[:, :2] for t in truth.t[labelled]]).reshape(true.shape)
    pixels = mean_distance(found, true)
    heights = np.linalg.norm(true[:, HEAD] - midpoint(true, FEET), axis=1)
    heights = heights[heights > 0]
    return {
        "frames": len(true),
        "missed": int(np.isnan(found[:, 0, 0]).sum()),
        "error_px": pixels,
        "error_percent": 100 * pixels / float(np.median(heights)) if pixels is not None and len(heights) else None,
    }


def mean_distance(found: np.ndarray, true: np.ndarray) -> float | None:
    """Over the joints that both have; None if there are none."""
    distances = np.linalg.norm(found - true, axis=-1)
    return None if np.isnan(distances).all() else float(np.nanmean(distances))


def score_pose3d(space: Pose3d, times: np.ndarray, true: np.ndarray) -> dict[str, Any]:
    """Mean error in millimetres, and that of triangulating the same tracks.

    One view is scored from the hips, once turned about the vertical to fit, as it cannot know the world's axes.
    """
    found = np.array([space.at(t)[:, :3] for t in times]).reshape(true.shape)
    scores: dict[str, Any] = {"frames": len(times), "missed": int(np.isnan(found[:, 0, 0]).sum())}
    if space.relative:
        true = true - midpoint(true, HIPS)[:, None]
        flat, true_flat = (points[..., 0] + 1j * points[..., 1] for points in (found, true))
        flat *= np.exp(1j * np.angle(np.nansum(true_flat * flat.conj())))
        return scores | {"error_mm": mean_distance(np.stack([flat.real, flat.imag, found[..., 2]], -1), true)}
    baseline = Pose3d(space.poses, space.cameras, space.offsets, space.model.path, "triangulation")
    crossed = np.array([baseline.at(t)[:, :3] for t in times]).reshape(true.shape)
    return scores | {"error_mm": mean_distance(found, true), "triangulated_mm": mean_distance(crossed, true)}
