"""What a classifier says of each sample of a catalogue, and how that compares with its class."""

from collections.abc import Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.facts import Progress, open_file
from tore_core.errors import ModelError, ToreError
from tore_core.pipeline.specs import FilterSpec
from tore_core.tasks.classify.classification import Classification, classifier

NOT_YET, NO_ANSWER = -2, -1


class Confusion(NamedTuple):
    """`counts` has a row for each of the data set's `classes`, and a column for each of the model's `labels`."""

    classes: tuple[str, ...]
    labels: tuple[str, ...]
    counts: np.ndarray

    @property
    def right(self) -> int:
        places = {label: place for place, label in enumerate(self.labels)}
        return sum(int(self.counts[row, places[name]]) for row, name in enumerate(self.classes) if name in places)


class Predictions:
    """Each sample's answer is the mean of its verdicts, as `tore evaluate` has it. `filters` follow the catalogue's."""

    def __init__(
        self, catalogue: Catalogue, model: str | PathLike[str] | None = None, filters: Sequence[FilterSpec] = ()
    ) -> None:
        self.catalogue, self.model, self._filters = catalogue, classifier(model), (*catalogue.filters, *filters)
        self.labels = tuple(self.model.card.labels)
        self.answers = np.full(len(catalogue), NOT_YET, np.int32)  # places in `labels`
        self.odds = np.zeros(len(catalogue), np.float32)

    @property
    def mistaken(self) -> np.ndarray:
        """A mask. Only a class that the model knows can be mistaken."""
        numbers, places = self.catalogue.class_numbers.copy(), {name: place for place, name in enumerate(self.labels)}
        truth = np.array([*(places.get(name, NO_ANSWER) for name in self.catalogue.classes), NO_ANSWER])[numbers]
        return (self.answers >= 0) & (truth >= 0) & (self.answers != truth) & ~self.catalogue.left_out

    def answer(self, row: int) -> str:
        return self.labels[self.answers[row]] if self.answers[row] >= 0 else ""

    def read(self, rows: range, progress: Progress = float) -> None:
        """Classify the samples of one recording. Only a fault of the model's is raised."""
        catalogue, classification = self.catalogue, None
        for row in rows:
            try:
                if classification is None:
                    recording = open_file(catalogue.path(row), catalogue.reading(row), self._filters, progress)
                    classification = Classification(recording, self.model)
                odds = list(classification.overall(*catalogue.times(row, recording), progress).values())
                self.odds[row], self.answers[row] = max(odds), np.argmax(odds)
            except ModelError:
                raise
            except (ToreError, MemoryError):
                self.answers[row] = NO_ANSWER

    def confusion(self, rows: np.ndarray | slice = slice(None)) -> Confusion:
        classes, answers = self.catalogue.class_numbers[rows].copy(), self.answers[rows]
        shape, known = (len(self.catalogue.classes), len(self.labels)), (classes >= 0) & (answers >= 0)
        known &= ~self.catalogue.left_out[rows]
        counts = np.bincount(classes[known] * shape[1] + answers[known], minlength=shape[0] * shape[1])
        places = {label: place for place, label in enumerate(self.labels)}  # so that right answers lie on the diagonal
        order = sorted(range(shape[0]), key=lambda number: places.get(self.catalogue.classes[number], shape[1]))
        return Confusion(
            tuple(self.catalogue.classes[each] for each in order), self.labels, counts.reshape(shape)[order]
        )
