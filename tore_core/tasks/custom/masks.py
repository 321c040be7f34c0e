"""A class for each pixel."""

import numpy as np

from tore_core.errors import ModelError
from tore_core.inference.results import Mask
from tore_core.inference.running.network import Run
from tore_core.parameters import Number
from tore_core.tasks.custom.base import NetworkTask


class Segmentation(NetworkTask):
    """`(H, W)`: each pixel's place among the card's `labels`, or -1 before the first step.

    The network gives a layer of scores for each class, one layer for the second of two classes, or the numbers.
    """

    task = "segment"
    needs_labels = True
    parameters = (
        Number(
            "threshold", "Threshold", 0.5, "For one layer: the second class is above it. Use 0 for logits.", -99, 99
        ),
    )

    def _read(self, run: Run) -> Mask:
        layers, sizing, count = self.network.layers(run.outputs[0]), self.network.sizing, len(self.labels)
        if len(layers) == count > 1:
            classes = sizing.undo(layers).argmax(0)
        elif len(layers) == 1 and count == 2 and layers.dtype.kind == "f":
            classes = sizing.undo(layers)[0] > self.options["threshold"]
        elif len(layers) == 1 and (layers % 1 == 0).all() and 0 <= layers.min() <= layers.max() < count:
            classes = sizing.undo(layers, "nearest")[0]
        else:
            expected = f"a layer for each of its {count} labels, or their numbers"
            raise ModelError(f"{self.model.path.name} gives no classes: expected {expected}, found {len(layers)}.")
        return Mask(classes.astype(np.int32), self.labels, **run.facts)

    def _empty(self) -> Mask:
        return Mask(np.full(self._size, -1, np.int32), self.labels)
