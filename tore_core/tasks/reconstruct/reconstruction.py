"""Intensity images at any time, from events alone or with the camera's frames."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.inference.results import Image
from tore_core.inference.runner import Model
from tore_core.inference.running.network import Run
from tore_core.parameters import check_time
from tore_core.recording.frames import LUMA
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.tasks.reconstruct.network import FromNetwork
from tore_core.tasks.reconstruct.scores import SKIPPED_FRAMES, compare
from tore_core.tasks.reconstruct.using import USING
from tore_core.threads import CORES


class Reconstruction(Representation):
    """The scene's brightness: `(H, W)` from 0 to 1, a function of time alone.

    `using="past"` runs a network on earlier events, and `using="events"` one on those on both sides of the time. By
    default it is what `model` was made for, and "past" with no model.

    The network gets the representation on its card, unless `overrides` (such as `k`, `tau` and `tau_prime`) say
    otherwise. Its layers are fixed, so a smaller K leaves the deeper ones empty and a larger K changes nothing.

    `using="frames"` adds the events to the camera's frames on either side, and is `(H, W, 3)` if those have colour.
    It has no `model` or `card`, and its one override is `exposure`, in µs.
    """

    name = "reconstruction"
    parameters = ()

    def __init__(
        self,
        recording: Recording,
        model: str | PathLike[str] | Model | None = None,
        *,
        using: str | None = None,
        threads: int = CORES,
        **overrides: Any,
    ) -> None:
        super().__init__(recording)
        self.overrides, using = overrides, None if using is None else USING.check(using)
        self.source: Any  # it has `shape`, `reach`, `prepare`, `notes`, `input_at` and `infer`
        if using == "frames":
            from tore_core.tasks.reconstruct.frames.source import FromFrames

            if unused := ["model"] * (model is not None) + sorted(overrides.keys() - {"exposure"}):
                raise ParameterError(f"Reconstructing from frames runs no network: leave out {', '.join(unused)}.")
            self.source = FromFrames(recording, **overrides)
        elif "exposure" in overrides:
            raise ParameterError("An exposure matters only when using frames: use those, or leave it out.")
        else:
            self.source = FromNetwork(recording, model, using, threads, **overrides)
        self.using: str = getattr(self.source, "using", "frames")
        self.eight_bit = getattr(self.source, "twin", None) is not None
        self.model: Any = getattr(self.source, "model", None)
        self.card = self.model and self.model.card
        self.steps = self.source.network.steps if self.model else None
        self.fed_with: dict[str, Any] = getattr(self.source, "fed_with", {})
        self.outside_training: bool = getattr(self.source, "outside_training", False)

    def __reduce__(self) -> tuple:
        return self._maker(self.model.threads if self.model else CORES), ()

    def with_threads(self, threads: int) -> "Reconstruction":
        return self._maker(threads)()

    def _maker(self, threads: int) -> Callable[[], "Reconstruction"]:
        model = self.model and self.model.portable_path
        return partial(type(self), self.recording, model, using=self.using, threads=threads, **self.overrides)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.shape

    @property
    def reach(self) -> Reach:
        return self.source.reach

    def prepare(self) -> bool:
        return self.source.prepare()

    def result(self, t: int) -> Image:
        given = self.gather(t)
        if isinstance(given, Run):
            return Image(self.infer(given), **given.facts)
        return Image(self.infer(given), input=given if self.model else None)

    def input_at(self, t: int) -> Any:
        """What `infer` takes. For a network it is exactly what that gets: 1×C×H×W, normalised and padded."""
        return self.source.input_at(check_time(t))

    def gather(self, t: int) -> Any:
        """What `at` gives `infer`. It is `input_at`, bytes in `eight_bit`, or a stepped network's finished run."""
        return self.source.gather(check_time(t)) if self.model else self.input_at(t)

    def infer(self, given: Any) -> np.ndarray:
        """The image for a value of `input_at` or `gather`. Several threads may call it at once."""
        return self.source.infer(given)

    def _fill(self, t: int, out: np.ndarray) -> None:
        out[...] = self.infer(self.gather(t))

    def compare(self, index: int, image: np.ndarray | None = None) -> tuple[float, float]:
        """MSE and SSIM between camera frame `index` and `image`: by default, the reconstruction at its time."""
        frames = self.recording.frames
        frame = frames[index]
        image = self.at(frames.t[index]) if image is None else image
        return compare(image if image.ndim == 2 else image @ LUMA, frame if frame.ndim == 2 else frames.grey(index))

    def score(self, progress: Callable[[float], object] | None = None) -> dict[str, Any]:
        """`mse` and `ssim`, averaged over the camera's `frames` from the fourth on.

        Using frames, it is the test of `hidden_frames`, as a picture must not be scored on the frame it came from.
        """
        if self.using == "frames":
            from tore_core.tasks.reconstruct.hidden_frames import score_hidden

            return score_hidden(self.recording, progress, **self.overrides)
        indices, rows = range(SKIPPED_FRAMES, len(self.recording.frames)), []
        if not indices:
            raise ParameterError(f"Scoring needs more than {SKIPPED_FRAMES} camera frames: choose another recording.")
        for index in indices:
            rows.append(self.compare(index))
            if progress:
                progress(len(rows) / len(indices))
        mse, ssim = np.mean(rows, 0).tolist()
        return {"frames": len(rows), "mse": mse, "ssim": ssim}
