"""What the mask has to learn from a recording: the signs of the gyroscope's axes, the offset and the thresholds."""

from itertools import product
from typing import NamedTuple

import numpy as np

_EPSILON = np.finfo(np.float64).eps
_FIRST_OFFSET = 50.0
_OFFSETS = 0.0, 1000.0  # grey levels. The upper bound ends a slide towards a linear response


class Response(NamedTuple):
    offset: float  # added to a frame's grey level before its logarithm
    thresholds: tuple[float, float]  # the changes of log intensity over an exposure that make ON and OFF certain

    def probabilities(self, change: np.ndarray, level: np.ndarray) -> np.ndarray:
        """2×…, ON first, for a `change` in grey levels over the exposure."""
        change = change / np.maximum(level + self.offset, 1)
        return np.array([change / self.thresholds[0], -change / self.thresholds[1]]).clip(0, 1)


class Pixels(NamedTuple):
    change: np.ndarray
    level: np.ndarray


def axis_signs(products: np.ndarray) -> np.ndarray:
    """Drivers disagree about a gyroscope's directions, so these are the signs that predict the events best.

    `products` (4×4) sums the products of the changes that the three axes predict and of the ON less OFF events.
    """
    signs = np.array(list(product((1, -1), repeat=3)))
    spread = np.sqrt(np.maximum(np.vecdot(signs @ products[:3, :3], signs), 1e-30))
    return signs[(signs @ products[:3, 3] / spread).argmax()]


def fit_response(on: Pixels, off: Pixels, silent: Pixels) -> Response:
    """The likeliest, with the pixels that fired and the silent ones given equal weight."""
    from scipy.optimize import minimize

    def response(values: np.ndarray) -> Response:
        return Response(float(values[0] * _FIRST_OFFSET), (float(np.exp(values[1])), float(np.exp(values[2]))))

    def cost(values: np.ndarray) -> float:
        trial = response(values)
        quiet = np.log1p(-trial.probabilities(*silent).clip(_EPSILON, 1 - _EPSILON)).sum(1) / max(len(silent.level), 1)
        loud = [np.log(trial.probabilities(*fired)[side].clip(_EPSILON)).sum() for side, fired in enumerate((on, off))]
        counts = np.array([len(on.level), len(off.level)])
        return -(sum(loud) + counts @ quiet) / counts.sum()

    changes = np.concatenate([np.abs(fired.change) / (fired.level + _FIRST_OFFSET) for fired in (on, off)])
    first = np.array([1, *[np.log(np.quantile(changes, 0.75) + 1e-6)] * 2])
    options = {"initial_simplex": np.vstack([first, first + 0.7 * np.eye(3)]), "xatol": 0.01, "fatol": 1e-4}
    bounds = [tuple(each / _FIRST_OFFSET for each in _OFFSETS), *[(first[1] - 8, first[1] + 8)] * 2]
    return response(minimize(cost, first, method="Nelder-Mead", bounds=bounds, options=options).x)
