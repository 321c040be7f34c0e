"""Tells the few stray values of a column from the rest, so that they steer no guess."""

import numpy as np

SAMPLE = 4096


def most_strays(rows: int) -> int:
    """How many of so many rows may be strays. Any more are part of the data."""
    return min((rows + 80) // 100, 8 + rows // 1000)


def sample(column: np.ndarray) -> np.ndarray:
    return column[:: len(column) // SAMPLE + 1]


def _spreads_over(column: np.ndarray, low: float, high: float) -> bool:
    """Whether many values lie in the lowest quarter of that range and many in the highest. It saves sorting them."""
    few, quarter = sample(column), np.float64(high - low) / 4
    ends = few <= low + quarter, few >= high - quarter
    return all(np.count_nonzero(end) > most_strays(len(few)) for end in ends) and bool(quarter < np.inf)


def usual_range(column: np.ndarray) -> tuple[float, float]:
    """The least and the greatest value, but for a few that lie far from the others."""
    low, high = np.fmin.reduce(column).item(), np.fmax.reduce(column).item()
    if _spreads_over(column, low, high):
        return low, high
    ordered = np.sort(sample(column))
    ordered = ordered[np.isfinite(ordered)]
    if not (skipped := most_strays(len(ordered))):
        return low, high
    first, last = float(ordered[skipped]), float(ordered[-1 - skipped])
    margin = (last - first) / 2 or 1
    if first - margin <= low and high <= last + margin:
        return low, high
    near = column[(column >= np.float64(first - margin)) & (column <= np.float64(last + margin))]
    return (
        (near.min().item(), near.max().item()) if len(column) - len(near) <= most_strays(len(column)) else (low, high)
    )
