"""How the events answer to the brightness in the frames, by least squares on the changes from frame to frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.frames.images import blur, shrink

WHITE = 0.98  # a pixel at least so bright may be saturated
MARGIN = 0.75  # the events looked at on either side of two frames, in gaps between them
_BINS = 60
_CELLS, _LEAST_CELL = 6000, 3
_MOST_EVENTS = 1 << 22
_DARKS = 0.01 * 2 ** np.arange(0, 6.1, 0.5)
_EXPOSURES = np.linspace(0, 1, 17) ** 1.5  # in gaps, as are the lags
_LAGS = np.linspace(-0.5, 0.5, 25) * abs(np.linspace(-0.5, 0.5, 25))
_USUAL_THRESHOLD = 0.2
_DOUBT = 0.02  # a fit that explains this share of the change counts as much as the usual threshold
_PLAIN = 0.05  # how much better a long exposure, a long lag or an odd dark level must fit


@dataclass(frozen=True)
class Response:
    off: float = _USUAL_THRESHOLD  # the step in `log(level + dark)` for each event
    on: float = _USUAL_THRESHOLD
    dark: float = 0.04
    lag: int = 0  # µs by which the events follow the frames
    exposure: int = 0  # µs; found only where none is stated
    trust: float = 1.0  # falls to 0 where the events explain nothing of the frames

    @property
    def variance(self) -> float:
        """Of the step that one event makes."""
        return (self.on**2 + self.off**2) / 2


@dataclass(frozen=True, eq=False)
class Evidence:
    """The normal equations of a pair of frames, for every exposure, lag and dark level that is tried."""

    events: np.ndarray  # exposures × lags × 2 × 2
    both: np.ndarray  # exposures × lags × 2 × darks
    frames: np.ndarray  # darks
    gap: int

    @property
    def nbytes(self) -> int:
        return self.events.nbytes + self.both.nbytes


def gather(
    recording: Recording, times: Sequence[int], greys: Sequence[np.ndarray], exposures: Sequence[int] | None
) -> Evidence:
    gap = max(times[1] - times[0], 1)
    cell = max(_LEAST_CELL, int(np.ceil(np.sqrt(greys[0].size / _CELLS))))
    part = max(factor for factor in range(1, cell // _LEAST_CELL + 1) if cell % factor == 0)
    before, after = (shrink(grey, part) for grey in greys)
    changes = np.stack([shrink(np.log((after + d) / (before + d)), cell // part).ravel() for d in _DARKS.tolist()])
    counts, hot = _binned(recording, times[0] - round(MARGIN * gap), times[1] + round(MARGIN * gap), cell)
    usable = shrink(((np.maximum(*greys) >= WHITE) | hot).astype(np.float32), cell).ravel() == 0
    weights = usable * (shrink(before + after, cell // part).ravel() / 2 + 0.05) / (1 + counts.sum(0) / 20)
    rows = np.concatenate([counts, changes])
    rows -= (rows @ weights / max(weights.sum(), 1e-9))[:, None]  # a change of gain is no work of the events
    rows *= np.sqrt(weights)
    products = (rows @ rows.T).astype(np.float64)
    lengths = (_EXPOSURES, _EXPOSURES) if exposures is None else np.array(exposures)[:, None] / gap
    shares = _exposed_after(1, lengths[1]) - _exposed_after(0, lengths[0])
    shares = np.broadcast_to(shares, (len(_EXPOSURES), len(_LAGS), _BINS))
    of_events = products[: 2 * _BINS, : 2 * _BINS].reshape(2, _BINS, 2, _BINS)
    events = np.einsum("elpqb,elb->elpq", np.tensordot(shares, of_events, (2, 1)), shares)
    both = np.tensordot(shares, products[: 2 * _BINS, 2 * _BINS :].reshape(2, _BINS, -1), (2, 1))
    return Evidence(events, both, products.diagonal()[2 * _BINS :].copy(), gap)


def _exposed_after(middle: float, lengths: np.ndarray) -> np.ndarray:
    """The share of an exposure that comes after each bin: lengths × lags × bins."""
    step = (1 + 2 * MARGIN) / _BINS
    ahead = middle + _LAGS[:, None] - (step * (np.arange(_BINS) + 0.5) - MARGIN)
    return np.clip(0.5 + ahead / np.hypot(lengths, step)[:, None, None], 0, 1)


def _binned(recording: Recording, start: int, end: int, cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Events per pixel, by polarity and bin and then by cell; and which pixels fire far more than those around."""
    first, last = recording.positions(start, end)
    step = 1 + (last - first) // _MOST_EVENTS
    totals = np.zeros((recording.height, recording.width), np.float32)
    counts = np.zeros((2, _BINS, *(-(-side // cell) for side in totals.shape)), np.float32)
    cells = (np.arange(max(totals.shape)) // cell).astype(np.uint16)
    _bin(counts, totals, *recording.run(first, last, step).events.contiguous().columns, start, end, cells)
    return counts.reshape(2 * _BINS, -1) * np.float32(step / cell**2), totals > 3 + 4 * blur(totals, 1.2)


@njit(nogil=True, cache=True)
def _bin(
    counts: np.ndarray,
    totals: np.ndarray,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    start: int,
    end: int,
    cells: np.ndarray,
) -> None:
    rate = _BINS / (end - start)
    for i in range(len(t)):
        counts[p[i], min(max(int((t[i] - start) * rate), 0), _BINS - 1), cells[y[i]], cells[x[i]]] += np.float32(1)
        totals[y[i], x[i]] += np.float32(1)


def fit(pairs: Sequence[Evidence]) -> Response:
    """The response that explains most of the pairs' changes. With little to go by, it is the usual one."""
    if not pairs:
        return Response()
    events, both, frames = (np.sum([getattr(pair, name) for pair in pairs], 0) for name in ("events", "both", "frames"))
    size = np.trace(events, axis1=2, axis2=3)[..., None, None]
    steps = np.linalg.solve(events + 1e-3 * size + 1e-9 * (size + 1) * np.eye(2), both)  # drawn towards equal steps
    explained = (steps * both).sum(2) / (frames + 1e-9)
    oddness = _EXPOSURES[:, None, None] + 2 * abs(_LAGS)[:, None] + 0.1 * abs(np.log(_DARKS / Response.dark))
    best = explained.max()
    exposure, lag, dark = np.unravel_index((explained - _PLAIN * (1 - best) * oddness).argmax(), explained.shape)
    trust = float(best**2 / (best**2 + _DOUBT**2))
    off, on = (trust * steps[exposure, lag, :, dark] * (-1, 1) + (1 - trust) * _USUAL_THRESHOLD).clip(-2, 2).tolist()
    gap = trust * float(np.median([pair.gap for pair in pairs]))
    return Response(off, on, float(_DARKS[dark]), int(_LAGS[lag] * gap), int(_EXPOSURES[exposure] * gap), trust)
