"""Ways to colour single events, shared by the cloud and the events panel."""

import numpy as np

from tore_core.filters.denoise.filtered import present
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import label_sorted
from tore_studio.panels.context import Context

# Each colour with its meaning, in the order of the indices that `classify` gives.
LEGENDS = {
    "polarity": (("off", "OFF"), ("on", "ON")),
    "label": (("#8a93a3", "isolated"), ("#ff9f1c", "inceptive"), ("#2f8fe0", "trailing")),
    "noise": (("#ff4f9a", "noise"), ("#2fc9b0", "signal"), ("#8a93a3", "not scored yet")),
}


def classify(context: Context, recording: Recording, by: str, first: int, last: int, stride: int = 1) -> np.ndarray:
    """A uint8 index into `LEGENDS[by]` for every `stride`-th position of `[first, last)`."""
    if by == "polarity" or first >= last:
        return recording.stored.p[first:last:stride]
    if by == "label":
        return _labels(context, recording, first, last)[::stride]
    if not (context.source.live or recording.complete):
        return np.full(len(range(first, last, stride)), 2, np.uint8)
    denoiser = context.toolbox.denoiser(context.source.recording, context.workspace, context.panel)
    if context.exact:
        denoiser.complete(first, last)
    elif context.source.live:
        denoiser.preview()  # scores a stream's newest events
    scores = denoiser.scores_so_far(slice(first, last, stride))
    unscored = np.isnan(scores)
    if unscored.any():
        context.caveat("partial: grey is not scored yet", settled=False)
    return (scores >= context.workspace.denoising.threshold) + 2 * unscored.view(np.uint8)


def legend(by: str) -> tuple[tuple[str, str], ...]:
    return LEGENDS[by][:2] if by == "noise" else LEGENDS[by]


def palette(by: str) -> tuple[str, ...]:
    return tuple(colour for colour, _ in LEGENDS[by])


def _labels(context: Context, recording: Recording, first: int, last: int) -> np.ndarray:
    """With the neighbours just outside the window, so that a label does not change as the window slides."""
    tau_minus, tau_plus, t = context.values["tau_minus"], context.values["tau_plus"], recording.stored.t
    low, high = recording.positions(int(t[first]) - tau_minus, int(t[last - 1]) + tau_plus + 1)
    kept = present(recording, low, high)
    which = slice(None) if kept is None else kept
    labels = np.zeros(high - low, np.uint8)
    labels[which] = label_sorted(
        recording.stored[low:high][which], recording.width, recording.height, tau_minus, tau_plus
    )
    return labels[first - low : last - low]
