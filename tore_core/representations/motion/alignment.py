"""Finds the field along which events line up: one affine motion, and what each cell adds to it."""

from typing import NamedTuple

import numpy as np

from tore_core.representations.motion.kernels import CELL, blur, gather, relax, sample, splat

COARSE_TO_FINE = (4, 4, 2, 2, 2, 1, 1, 1, 1, 1)  # the side of a block of pixels, in each round
_STIFFNESS = 0.6  # how firmly neighbouring cells are tied, where a usual cell's evidence is 1
_BREAK = 0.4  # pixels: a greater difference between neighbours loosens their tie, which lets an object come apart
_SWEEPS = 12


class Alignment(NamedTuple):
    field: np.ndarray  # pixels moved while the phase grows by 1
    evidence: np.ndarray  # (rows, columns): how much each cell's edges say; 1 is usual for a cell that has any


def grid(size: tuple[float, float]) -> tuple[int, int]:
    """The rows and columns of cells that cover a width and a height."""
    return int(-(-size[1] // CELL)), int(-(-size[0] // CELL))


def align(
    points: np.ndarray, size: tuple[float, float], smoothness: float, rounds: tuple[int, ...] = COARSE_TO_FINE
) -> Alignment:
    """`points` is float32 `(4, N)`: x, y, a phase that spans about 1 around 0, and a signed weight."""
    rows, columns = grid(size)
    y, x = np.mgrid[:rows, :columns] / max(rows, columns)
    basis = np.array([np.ones_like(x), x - x.mean(), y - y.mean()]).reshape(3, -1)
    shared, bordered = np.zeros((2, rows, columns)), np.zeros((2, rows + 2, columns + 2))
    own, evidence = bordered[:, 1:-1, 1:-1], np.zeros((rows, columns))
    spread = float(np.average(np.square(points[2]), weights=abs(points[3])))
    for block in rounds:
        system = _system(points, (shared + own).astype(np.float32), size, block, spread)
        evidence = system[0] + system[2]
        if not evidence.any():
            break
        step = _affine_step(system, basis, 1 / (1 + np.square(own).sum(0) / (_BREAK * block) ** 2))
        shared += step
        rest = own - step
        system[3:] += system[:2] * rest[0] + system[1:3] * rest[1]
        for _ in range(2):
            relax(system, *_ties(own, _STIFFNESS * smoothness, _BREAK * block), bordered, _SWEEPS)
    return Alignment((shared + own).astype(np.float32), evidence)


def _system(points: np.ndarray, field: np.ndarray, size: tuple[float, float], block: int, spread: float) -> np.ndarray:
    """Each cell's normal equations for what the field still lacks.

    Where it lacks d, the image of weight × phase is −spread × d · the gradient of the image of weights.
    """
    side, (rows, columns) = CELL // block, field.shape[1:]
    images = np.zeros((rows * side + 2, columns * side + 2, 2), np.float32)
    splat(points, sample(field, points[0], points[1]), *size, block, images)
    flat, half_blurred = images.reshape(-1), np.zeros(images.size, np.float32)
    blur(flat, 2, half_blurred)
    blur(half_blurred, 2 * images.shape[1], flat)
    sums = np.empty((6, rows, columns))
    gather(images, side, sums)
    sums, misfit = sums[:5], sums[5] * (2 / spread) ** 2
    sums[3:] *= -2 * block / spread
    strength = sums[0] + sums[2]
    if not strength.any():
        return sums
    usual = (strength.sum() / np.sqrt(strength).sum()) ** 2  # empty cells do not lower it
    # The strongest edges do not outvote all the others, and a cell that is far from fitting says less.
    return sums / (usual + strength / 2 + misfit)


def _affine_step(system: np.ndarray, basis: np.ndarray, trust: np.ndarray) -> np.ndarray:
    xx, xy, yy, xt, yt = (system * trust).reshape(5, 1, -1) * basis
    xy = xy @ basis.T
    normal = np.block([[xx @ basis.T, xy], [xy, yy @ basis.T]])
    normal += np.diag([0.01, 1, 1] * 2) * (
        0.01 * np.trace(normal) + 1e-9
    )  # a lone edge or object fixes only some terms
    terms = np.linalg.solve(normal, np.concatenate([xt.sum(1), yt.sum(1)]))
    return (terms.reshape(2, 3) @ basis).reshape(2, *trust.shape)


def _ties(field: np.ndarray, stiffness: float, limit: float) -> np.ndarray:
    """To each cell's neighbour on the right, and to the one below."""
    ties = np.zeros((2, field.shape[1] + 2, field.shape[2] + 2))
    for tie, axis in (ties[0, 1:-1, 1:-2], 2), (ties[1, 1:-2, 1:-1], 1):
        tie[:] = stiffness / (1 + np.square(np.diff(field, axis=axis)).sum(0) / limit**2) ** 0.75
    return ties
