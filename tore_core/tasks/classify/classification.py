"""What a recording shows, as a function of time."""

from collections.abc import Callable, Sequence
from os import PathLike

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.answers import Answers
from tore_core.inference.results import Classes
from tore_core.inference.runner import Model, check_model_runs, load_model, shipped
from tore_core.inference.running.network import Network
from tore_core.parameters import check_time
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording, check_recording
from tore_core.representations.table import find
from tore_core.tasks.classify.inputs import model_input

STEP, SPAN = 25_000, 225_000  # the paper's: a verdict every 25 ms, averaged over 225 ms
_NO_EVENTS = "There are no events to classify in that range: choose another."


def classifier(model: str | PathLike[str] | Model | None = None) -> Model:
    loaded = load_model(shipped("digits") if model is None else model, "classify")
    card = loaded.card
    if (
        (len(card.input_shape) != 4 and card.version == 1)
        or len(set(card.labels)) != len(card.labels)
        or not card.labels
    ):
        raise ModelError(
            f"The card of {loaded.path.name} cannot be used: expected an N×C×H×W input and distinct labels."
        )
    loaded.check_shape("output", (None, len(card.labels)), card.output_shape)
    return loaded


def verdict_times(recording: Recording, start: int, end: int) -> Sequence[int]:
    """When a clip is looked at: every 25 ms from its start, or once at its end if no event comes in a whole step."""
    times = range(start + STEP, end + 1, STEP)
    check_model_runs(len(times), "verdicts")
    if times and _has_events(recording, start, times[-1]):
        return times
    if not _has_events(recording, start, end):
        raise ParameterError(_NO_EVENTS)
    return [end]


def _has_events(recording: Recording, start: int, end: int) -> bool:
    return any(map(len, recording.chunks(*recording.positions(start, end), size=1 << 16)))


class Classification:
    """`model` is a path, or None for the shipped digit model."""

    def __init__(self, recording: Recording, model: str | PathLike[str] | Model | None = None) -> None:
        self.recording = check_recording(recording, "Classification")
        self.model = classifier(model)
        self.card, self.labels = self.model.card, self.model.card.labels
        try:
            kind = find(self.card.representation)
            self._source = kind(recording, **kind.check(self.card.parameters))
        except ParameterError as error:
            raise ModelError(f"The card of {self.model.path.name} cannot be used: {error}") from error
        if self.card.version > 1 and (self.card.options.get("crop") or self.card.options.get("mosaic")):
            raise self.model.unusable("the options crop and mosaic do not go with the keys of version 2.")
        self._network = Network(recording, self.model, self._source, "stretch") if self.card.version > 1 else None
        self.steps = self._network and self._network.steps
        self.reach = (self._network or self._source).reach + Reach(0 if self.steps else SPAN)
        self._verdicts = Answers(recording, self.model.key)
        self._origin = recording.origin  # of the grid

    def __reduce__(self) -> tuple:
        return type(self), (self.recording, self.model), {"_origin": self._origin}  # a copy forgets dropped events

    def at(self, t: int) -> dict[str, float]:
        """Each label's probability: the mean of the verdicts in `(t − 225 ms, t]`. All are 0 if there are none.

        A model with steps of its own gives the verdict of the latest.
        """
        latest = self.latest(t)
        if self.steps:
            return self._mean([latest])
        return self._mean(range(latest, max(latest - SPAN, self._origin), -STEP) or [latest])

    def result(self, t: int) -> Classes:
        run = self._network.run(t) if self._network and self.steps else None
        return Classes(self.at(t), **run.facts if run else {"input": self.input_at(t)})

    def prepare(self) -> bool:
        return self._source.prepare()

    def verdict(self, t: int) -> np.ndarray:
        """The network's own probabilities at exactly `t`, with no averaging. All are 0 if its input is blank."""
        return np.array(list(self._mean([check_time(t)]).values()))

    def overall(
        self, start: int | None = None, end: int | None = None, progress: Callable[[float], object] = float
    ) -> dict[str, float]:
        """The mean of all verdicts in a range, which by default is the whole recording. It must hold events."""
        first = self.recording.start if start is None else check_time(start)
        last = self.recording.end if end is None else min(check_time(end), self.recording.end)
        times = self.steps.times(first, last) if self.steps else verdict_times(self.recording, first, last)
        if not times:
            raise ParameterError("The model takes no step in that range: choose a longer one.")
        whole = self.card.options.get("crop")  # such a model learnt whole samples
        mean = self._mean([last] if whole else times, progress)
        if not any(mean.values()):
            raise ParameterError(_NO_EVENTS)
        return mean

    def latest(self, t: int) -> int:
        """The time of the latest verdict that `at(t)` uses."""
        if self.steps:
            return self.steps.latest(t)
        elapsed = check_time(t) - self._origin
        return self._origin + (elapsed if elapsed < STEP else elapsed - elapsed % STEP)

    def input_at(self, t: int) -> np.ndarray:
        """Exactly what the network got for that verdict: 1×C×H×W."""
        if self._network:
            return self._network.input_at(self.latest(t))
        return model_input(self._source, self.latest(t), self.card)[None]

    def _mean(self, times: Sequence[int], progress: Callable[[float], object] = float) -> dict[str, float]:
        """Verdicts on nothing do not count."""
        total = np.zeros(len(self.labels))
        for done, t in enumerate(times):
            progress(done / len(times))
            total += self._verdict(t) if self.steps else self._verdicts.get(t, self._verdict)
        return dict(zip(self.labels, (total / (total.sum() or 1)).tolist(), strict=True))

    def _verdict(self, t: int) -> np.ndarray:
        if self._network:
            run = self._network.run(t)
            if run is None or not (self.card.state or np.ptp(run.input)):
                return np.zeros(len(self.labels), np.float32)
            verdict = run.outputs[0][0]
        else:
            tensor = model_input(self._source, t, self.card)
            if tensor.min() == tensor.max():
                return np.zeros(len(self.labels), np.float32)
            verdict = self.model.run(tensor[None])[0]
        if self.card.options.get("softmax"):
            verdict = np.exp(verdict - verdict.max())
            verdict /= verdict.sum()
        if not (len(verdict) == len(self.labels) and verdict.min() >= 0 and abs(verdict.sum() - 1) < 0.01):
            advice = 'end it with a softmax, or put "softmax": true among its card\'s options'
            raise ModelError(f"{self.model.path.name} gives no probability for each label: {advice}.")
        return verdict
