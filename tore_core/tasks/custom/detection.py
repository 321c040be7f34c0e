"""Boxes around objects."""

from typing import Any

import numpy as np

from tore_core.errors import ModelError
from tore_core.inference.graph import format_shape
from tore_core.inference.results import Boxes
from tore_core.inference.running.network import Run
from tore_core.parameters import Integer, Number, Switch
from tore_core.tasks.custom import yolo
from tore_core.tasks.custom.base import NetworkTask


class Detection(NetworkTask):
    """`(N, 4)`: left, top, width and height, the likeliest first. `result` has their `labels` and `scores` too."""

    task = "detect"
    needs_labels = True
    parameters = (
        yolo.FORM,
        Number("confidence", "Confidence", 0.25, "Boxes with a lower score are left out.", 0, 1),
        Number("overlap", "Overlap", 0.45, "Of two boxes of a class that overlap more, only the likelier stays.", 0, 1),
        Integer("most", "Most boxes", 300, "How many are kept at one time.", 1, 10_000),
        Switch("normalised", "Coordinates run from 0 to 1", False, "In place of the input's pixels."),
    )

    def __init__(self, *given: Any, **options: Any) -> None:
        super().__init__(*given, **options)
        if self.options["form"] is None:
            raise self.model.unusable(f"expected the option form, as one of {', '.join(yolo.FORM.choices)}.")

    def _read(self, run: Run) -> Boxes:
        options, sizing, form = self.options, self.network.sizing, self.options["form"]
        found = yolo.candidates(run.outputs[0], form, len(self.labels), sizing.padded)
        if found is None:
            expected = f"{yolo.columns(form, len(self.labels))} numbers for each box, with {len(self.labels)} labels"
            shapes = f"expected {expected}, found {format_shape(run.outputs[0].shape)}"
            raise ModelError(f"The output of {self.model.path.name} is not in the form {form}: {shapes}.")
        order = np.flatnonzero(found.scores > options["confidence"])
        order = order[np.argsort(-found.scores[order], kind="stable")]
        if form not in yolo.SUPPRESSED:
            order = yolo.suppress(found, order, options["overlap"], options["most"])
        corners = found.corners[order].reshape(-1, 2, 2) * (sizing.padded[::-1] if options["normalised"] else 1)
        corners = sizing.points(corners).clip(0, self._size[::-1])
        sides = corners[:, 1] - corners[:, 0]
        seen = np.flatnonzero((sides > 0).all(1))[: options["most"]]
        boxes, order = np.hstack([corners[seen, 0], sides[seen]]).astype(np.float32), order[seen]
        classes = found.classes[order]
        return Boxes(boxes, [self.labels[n] for n in classes], found.scores[order], classes=classes, **run.facts)

    def _empty(self) -> Boxes:
        return Boxes(np.empty((0, 4), np.float32), [], np.empty(0, np.float32))
