"""How far estimated joints lie from true ones."""

from typing import Any

import numpy as np

from tore_core.inference.joint_files import JointTrack
from tore_core.inference.pose import Pose
from tore_core.inference.skeleton import FEET, HEAD, midpoint


def score_pose(pose: Pose, truth: JointTrack) -> dict[str, Any]:
    """Mean error in pixels, and in per cent of the median height from head to ankles, over the frames with a skeleton."""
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
