"""Sets of positions, as half-open ranges that ascend and are apart."""

import numpy as np

Spans = tuple[tuple[int, int], ...]


def clipped(spans: Spans, first: int, last: int) -> Spans:
    return tuple((max(low, first), min(high, last)) for low, high in spans if max(low, first) < min(high, last))


def gaps(spans: Spans, first: int, last: int) -> Spans:
    edges = [first, *(edge for span in clipped(spans, first, last) for edge in span), last]
    return tuple((low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high)


def joined(spans: Spans, first: int, last: int) -> Spans:
    touching = {(low, high) for low, high in spans if low <= last and first <= high}
    edges = [first, last, *(edge for span in touching for edge in span)]
    return tuple(sorted({*spans} - touching | {(min(edges), max(edges))}))


def inside(spans: Spans, positions: slice | np.ndarray) -> np.ndarray:
    """Whether each of the positions lies in one."""
    if not isinstance(positions, slice):
        return np.array(spans, np.int64).ravel().searchsorted(positions, "right") & 1 == 1
    start, step = positions.start, positions.step
    mask = np.zeros(len(range(start, positions.stop, step)), np.bool_)
    for low, high in clipped(spans, start, positions.stop):
        mask[-((start - low) // step) : -((start - high) // step)] = True
    return mask
