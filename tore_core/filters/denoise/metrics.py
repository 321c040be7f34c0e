"""How well scores separate labelled signal from labelled noise."""

import numpy as np

from tore_core.errors import ParameterError
from tore_core.filters.denoise.denoiser import Denoiser
from tore_core.filters.denoise.store import NO_SCORE, STEPS
from tore_core.recording.recording import CHUNK_EVENTS


def roc_auc(denoiser: Denoiser, start: int | None = None, end: int | None = None) -> float | None:
    """The chance that a signal event outscores a noise event, a tie counting half. None unless there are both."""
    recording = denoiser.recording
    if (labels := recording.stored_labels) is None:
        raise ParameterError(f"{recording.source.name} has no labels: ROC AUC needs 1 for signal and 0 for noise.")
    counts = np.zeros(2 * (STEPS + 2), np.int64)  # by stored score and label, so memory is the same for any length
    first, last = recording.positions(start, end)
    for position in range(first, last, CHUNK_EVENTS):
        stop = min(position + CHUNK_EVENTS, last)
        denoiser.complete(position, stop)
        keys = 2 * (denoiser.store.codes(slice(position, stop)).astype(np.intp) - NO_SCORE) + (
            labels[position:stop] > 0
        )
        counts += np.bincount(keys, minlength=len(counts))
    noise, signal = counts.reshape(-1, 2)[1:].T.astype(np.float64)
    pairs = noise.sum() * signal.sum()
    return float(signal @ (np.cumsum(noise) - noise / 2) / pairs) if pairs else None
