"""How far estimated joints lie from true ones."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tore_core.inference.joint_files import JointTrack
from tore_core.inference.skeleton import FEET, HEAD, HIPS, midpoint
from tore_core.tasks.pose.pose2d import Pose
from tore_core.tasks.pose.pose3d import Pose3d

ROOM_CENTRE = 0, 0, 1000  # mm


def score_pose(pose: Pose, truth: JointTrack) -> dict[str, Any]:
    """Mean error in pixels, and in per cent of the median height from head to ankles.

    `error` is over the frames where somebody is found, and `all_frames` over every one, with the joints `held`.
    """
    labelled = truth.joints[..., 2].any(1)
    true = truth.joints[labelled, :, :2]
    found = np.array([pose.at(t) for t in truth.t[labelled]]).reshape(*true.shape[:2], 3)
    centre = (pose.recording.width - 1) / 2, (pose.recording.height - 1) / 2
    errors = {"error": mean_distance(found[..., :2], true), "all_frames": mean_distance(held(found, 0, centre), true)}
    heights = np.linalg.norm(true[:, HEAD] - midpoint(true, FEET), axis=1)
    heights = heights[heights > 0]
    scores: dict[str, Any] = {"frames": len(true), "missed": int(np.isnan(found[:, 0, 0]).sum())}
    for name, pixels in errors.items():
        share = 100 * pixels / float(np.median(heights)) if pixels is not None and len(heights) else None
        scores |= {f"{name}_px": pixels, f"{name}_percent": share}
    return scores


def held(tracks: np.ndarray, threshold: float, otherwise: ArrayLike) -> np.ndarray:
    """A place for every joint of N×13×(place, confidence) in every frame, so that every frame counts.

    One that is under the threshold or not found keeps its last place. Its first guess stands however doubtful, and
    until then it is at `otherwise`.
    """
    found = np.isfinite(tracks).all(-1)
    taken = found & ((tracks[..., -1] >= threshold) | (found.cumsum(0) == 1))
    latest = np.maximum.accumulate(np.where(taken, np.arange(len(tracks))[:, None], -1))
    return np.where(latest[..., None] < 0, otherwise, tracks[latest, np.arange(tracks.shape[1]), :-1])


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
        return scores | _errors_3d(np.stack([flat.real, flat.imag, found[..., 2]], -1), true, (0, 0, 0))
    baseline = Pose3d(space.poses, space.cameras, space.offsets, space.model.path, "triangulation")
    crossed = np.array([baseline.at(t)[:, :3] for t in times]).reshape(true.shape)
    return scores | _errors_3d(found, true, ROOM_CENTRE) | {"triangulated_mm": mean_distance(crossed, true)}


def _errors_3d(found: np.ndarray, true: np.ndarray, otherwise: ArrayLike) -> dict[str, float | None]:
    everywhere = held(np.dstack([found, np.ones(found.shape[:2])]), 0, otherwise)
    return {"error_mm": mean_distance(found, true), "all_frames_mm": mean_distance(everywhere, true)}
