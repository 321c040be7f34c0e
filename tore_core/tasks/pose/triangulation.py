"""From joints in several views to points in space."""

from itertools import product
from typing import NamedTuple

import numpy as np

from tore_core.inference.cameras import centre
from tore_core.inference.skeleton import MIRRORED, USUAL_BONES, bone_lengths

# What `matched_sides` weighs against a joint's jump between frames, all in lengths of the person's own skeleton.
_MISS, _STRETCH, _OVERRULE = 1.5, 2.5, 0.0012


class Crossing(NamedTuple):
    points: np.ndarray  # …×3
    information: np.ndarray  # …×3×3: in which directions the views pin each point down, and how surely
    miss: np.ndarray  # how far the rays pass from it


def triangulate(joints: np.ndarray, cameras: np.ndarray) -> Crossing:
    """The points nearest to the rays through `joints` (V×…×3: x, y, confidence), weighted by confidence."""
    shape = joints.shape[1:-1]
    flat = joints.reshape(len(joints), -1, 3).astype(np.float64)
    weights = np.maximum(flat[..., 2], 1e-3) / len(joints)
    flat[..., 2] = 1
    rays = flat @ np.linalg.inv(cameras[:, :, :3]).mT
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    origins = np.array([centre(camera) for camera in cameras])[:, None]
    weighted = rays * weights[..., None]
    information = weights.sum(0)[:, None, None] * np.eye(3) - weighted.transpose(1, 2, 0) @ rays.transpose(1, 0, 2)
    pull = (weights[..., None] * origins - weighted * np.vecdot(rays, origins)[..., None]).sum(0)
    points = np.linalg.solve(information + 1e-12 * np.eye(3), pull[..., None])[..., 0]  # parallel rays stay solvable
    away = points - origins
    miss = np.sqrt(np.maximum(np.vecdot(away, away) - np.vecdot(away, rays) ** 2, 0)).mean(0)
    return Crossing(points.reshape(*shape, 3), information.reshape(*shape, 3, 3), miss.reshape(shape))


def matched_sides(tracks: np.ndarray, cameras: np.ndarray | None) -> np.ndarray:
    """`tracks` (V×T×13×3) with left and right swapped wherever that makes frames and views agree.

    The 2D model cannot always tell front from back. This finds the cheapest swaps over all frames (Viterbi).
    """
    views = np.arange(len(tracks))
    both = np.stack([tracks, tracks[:, :, MIRRORED]], 1)
    trust = both[..., 2].min(1)  # alike for twins, or a swap could gain by pairing sure joints with doubtful ones
    states = np.array(list(product((0, 1), repeat=len(tracks))))
    costs = _OVERRULE * states.sum(1)[:, None] * np.ones(tracks.shape[1])
    if cameras is not None:
        half = both[views[:, None], states[: len(states) // 2].T]  # swapping every view changes no geometry
        crossing, sure = triangulate(half, cameras), trust.min(0)
        bones = bone_lengths(crossing.points)
        size = np.median(bones[0].sum(-1)) + 1e-9
        stretch = np.abs(bones / size - USUAL_BONES / USUAL_BONES.sum()).mean(-1)
        geometry = _MISS * (crossing.miss * sure).mean(-1) / size + _STRETCH * stretch * sure.mean(-1)
        costs += np.vstack([geometry, geometry[::-1]])
    sizes = np.median(bone_lengths(tracks[..., :2]).sum(-1), 1) + 1e-9
    moves = both[:, :, 1:] - tracks[:, None, :-1]
    sure = np.minimum(trust[:, None, 1:], trust[:, None, :-1])
    jumps = (np.hypot(moves[..., 0], moves[..., 1]) * np.sqrt(sure)).mean(-1) / sizes[:, None, None]
    changes = jumps[views, states[:, None] ^ states].sum(2)
    totals, parents = costs[:, 0], []
    for frame in range(1, tracks.shape[1]):
        options = totals + changes[..., frame - 1]
        parents.append(options.argmin(1))
        totals = options.min(1) + costs[:, frame]
    path = [totals.argmin()]
    for parent in reversed(parents):
        path.append(parent[path[-1]])
    return both[views[:, None], states[path[::-1]].T, np.arange(tracks.shape[1])]
