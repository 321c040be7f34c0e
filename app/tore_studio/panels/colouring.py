"""Ways to colour single events, shared by the cloud and the events panel."""

from collections.abc import Iterator

import numpy as np

from tore_core.filters.denoise.denoised import Thresholded
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import WindowSpec
from tore_core.recording.events import Run
from tore_core.recording.filtered import Filtered
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.inceptive import label_sorted
from tore_studio.panels.context import PanelContext

# Each colour with its meaning, in the order of the indices that `classify` gives.
LEGENDS = {
    "polarity": (("off", "OFF"), ("on", "ON")),
    "label": (("#8a93a3", "isolated"), ("#a6e05a", "inceptive"), ("#b48cff", "trailing")),
    "noise": (("#ff4f9a", "noise"), ("#2fc9b0", "signal"), ("#8a93a3", "not judged yet")),
}


def specs(context: PanelContext) -> list[WindowSpec]:
    """The window's events and, if their scores are to be shown, the denoised ones."""
    values, by = context.values, context.values["colour_by"]
    margin = Reach(values["tau_minus"], values["tau_plus"] + 1) if by == "label" else Reach()
    shown = WindowSpec(context.events, values["window"], margin)
    return [shown, WindowSpec(context.denoised, values["window"])] if by == "noise" else [shown]


def classify(context: PanelContext, run: Run, window: Evaluation, denoised: Evaluation | None = None) -> np.ndarray:
    """A uint8 index into the panel's `LEGENDS` for each event of `run`, which is some of the window's."""
    recording, first, last = window.value
    if context.values["colour_by"] == "polarity" or not len(run.events):
        return run.events.p
    if denoised is None:  # with the neighbours just outside, so that a label does not change as the window slides
        gaps, t = (context.values["tau_minus"], context.values["tau_plus"]), run.events.t
        around = recording.run(*recording.positions(int(t[0]) - gaps[0], int(t[-1]) + gaps[1] + 1))
        labels = label_sorted(around.events, recording.width, recording.height, *gaps)
        return labels[around.indices(run.positions)]
    noise, unscored = np.zeros((2, len(run.events)), np.bool_)
    for stage in scoring_stages(denoised.value[0]):
        if context.exact:
            stage.denoiser.complete(first, last)
        scores = stage.denoiser.scores_so_far(run.positions)
        noise |= scores < stage.threshold
        unscored |= np.isnan(scores)
    return ~noise * (1 + unscored.view(np.uint8))


def scoring_stages(recording: Recording) -> Iterator[Thresholded]:
    """The recording after each of its filters that score events, from the last to the first."""
    while isinstance(recording, Filtered):
        if isinstance(recording, Thresholded):
            yield recording
        recording = recording.parent


def legend(by: str) -> tuple[tuple[str, str], ...]:
    return LEGENDS[by][:2] if by == "noise" else LEGENDS[by]


def palette(by: str) -> tuple[str, ...]:
    return tuple(colour for colour, _ in LEGENDS[by])
