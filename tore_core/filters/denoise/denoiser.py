"""`tc.Denoiser`."""

from tore_core.filters.denoise.denoised import Denoised
from tore_core.filters.denoise.methods import THRESHOLD
from tore_core.filters.denoise.scores import Scores


class Denoiser(Scores):
    """Scores each event from 0 (noise) to 1 (signal). Any thread may call it.

    While a recording grows, the events of its last `lag` µs have no score yet, nor do any before a stream's hot
    pixels are learned: their scores are NaN.
    """

    def apply(self, threshold: float = THRESHOLD.default, same_span: bool = True) -> Denoised:
        """The recording of the events that score at least `threshold`. They are scored as they are read.

        Its `start` and `end` stay those of the whole recording, so offsets mean the same in both. With `same_span`
        off, they are those of the kept events.
        """
        return Denoised(self, THRESHOLD.check(threshold), same_span)
