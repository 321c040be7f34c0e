"""Scores the `frames` source on camera frames that are hidden from it, beside a plain blend of the shown ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.frames import LUMA, Frames
from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.frames.source import FromFrames
from tore_core.tasks.reconstruct.scores import psnr, ssim

HIDDEN = (1, 3)  # frames between each two that are shown
LEAST_FRAMES = min(HIDDEN) + 2
_PER_EXPOSURE = 8  # pictures averaged


@dataclass(frozen=True)
class _Every(Sequence):
    frames: Frames
    step: int

    def __len__(self) -> int:
        return -(-len(self.frames) // self.step)

    def __getitem__(self, index: Any) -> Any:
        return self.frames[index * self.step]


def score_hidden(
    recording: Recording, progress: Callable[[float], object] | None = None, exposure: int | None = None
) -> dict[str, Any]:
    """`hidden` has a row for each number of hidden frames that the recording is long enough for."""
    frames = recording.frames
    if len(frames) < LEAST_FRAMES:
        raise ParameterError(f"Scoring needs at least {LEAST_FRAMES} camera frames: choose another recording.")
    tests = {n: [i for i in range((len(frames) - 1) // (n + 1) * (n + 1)) if i % (n + 1)] for n in HIDDEN}
    exposures = FromFrames(recording, exposure).exposures
    rows, done = [], 0
    for hidden, indices in tests.items():
        step, scores = hidden + 1, []
        shown = Frames(_Every(frames, step), frames.t[::step], None if exposures is None else exposures[::step])
        source = FromFrames(recording, exposure, shown)
        for index in indices:
            t, truth, first = int(frames.t[index]), frames.grey(index), index // step
            picture = _exposed(source, t, 0 if exposures is None else int(exposures[index]))
            share = float((t - shown.t[first]) / max(shown.t[first + 1] - shown.t[first], 1))
            blend = (1 - share) * shown.grey(first) + share * shown.grey(first + 1)
            scores.append([score(image, truth) for image in (picture, blend) for score in (psnr, ssim)])
            done += 1
            if progress:
                progress(done / sum(map(len, tests.values())))
        if scores:
            means = zip(("psnr", "ssim", "blend_psnr", "blend_ssim"), np.mean(scores, 0).tolist(), strict=True)
            rows.append({"hidden": hidden, "frames": len(scores), **dict(means)})
    return {"hidden": rows}


def _exposed(source: FromFrames, t: int, exposure: int) -> np.ndarray:
    """In grey, as a camera would record it."""
    offsets = np.unique(np.rint(exposure * ((np.arange(_PER_EXPOSURE) + 0.5) / _PER_EXPOSURE - 0.5)))
    picture = np.mean([source.infer(source.input_at(t + int(offset))) for offset in offsets], 0)
    return picture if picture.ndim == 2 else picture @ LUMA
