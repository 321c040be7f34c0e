"""What the tasks share that only run a user's network and read its output."""

from functools import partial
from os import PathLike
from typing import Any, ClassVar

import numpy as np

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.results import Result
from tore_core.inference.runner import Model, load_model
from tore_core.inference.running.network import Network, Run
from tore_core.parameters import Parameter, resolve
from tore_core.recording.recording import Recording, check_recording


class NetworkTask:
    """Keywords take the place of the card's `options` of the same name. Several threads may call it at once."""

    task: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]] = ()  # its options
    own_options: ClassVar[tuple[str, ...]] = ()  # those that it reads from the card itself
    needs_labels: ClassVar[bool] = False

    def __init__(self, recording: Recording, model: str | PathLike[str] | Model, **options: Any) -> None:
        self.recording, self._given = check_recording(recording, type(self).__name__), options
        self.model = load_model(model, self.task)
        self.card, self.labels = self.model.card, self.model.card.labels
        stated = {name: value for name, value in self.card.options.items() if name not in self.own_options}
        try:
            resolve(self.parameters, stated)
        except ParameterError as error:
            raise self.model.unusable(error) from error
        self.options = resolve(self.parameters, stated | options)
        if self.needs_labels and not 0 < len(set(self.labels)) == len(self.labels):
            raise self.model.unusable("expected distinct names under labels.")
        self.network = Network(recording, self.model, resize="fit")
        self.network.check_on_sensor()
        self.reach, self.steps = self.network.reach, self.network.steps
        self._size = recording.height, recording.width

    def __reduce__(self) -> tuple:
        return partial(type(self), self.recording, self.model, **self._given), ()

    def at(self, t: int) -> np.ndarray:
        return self.result(t).array

    def result(self, t: int) -> Result:
        """It is empty before a network's first step."""
        run = self.network.run(t)
        if run is None:
            return self._empty()
        if not isinstance(run.outputs[0], np.ndarray) or np.isnan(run.outputs[0]).any():
            raise ModelError(f"{self.model.path.name} gives no numbers at {run.moment.t} µs: check its card's input.")
        return self._read(run)

    def prepare(self) -> bool:
        return self.network.prepare()

    def _read(self, run: Run) -> Result:
        raise NotImplementedError

    def _empty(self) -> Result:
        raise NotImplementedError
