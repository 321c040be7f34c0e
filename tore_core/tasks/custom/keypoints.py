"""The joints of any skeleton, from a heat map for each."""

from typing import Any

import numpy as np

from tore_core.inference.results import Landmarks
from tore_core.inference.running.network import Run
from tore_core.inference.skeleton import BONES, JOINTS
from tore_core.parameters import Number, Switch
from tore_core.tasks.custom.base import NetworkTask


class Keypoints(NetworkTask):
    """`(J, 3)`: x, y and the map's peak. A joint whose peak is below the threshold is NaN, NaN and 0."""

    task = "keypoints"
    needs_labels = True
    own_options = ("bones",)
    parameters = (
        Number("threshold", "Threshold", 0.1, "A joint whose heat map stays below it is not there.", 0, 1e9),
        Switch("sigmoid", "The maps are logits", False, "Take the sigmoid of the output first."),
    )

    def __init__(self, *given: Any, **options: Any) -> None:
        super().__init__(*given, **options)
        places = {key: index for index, name in enumerate(self.labels) for key in (name, index)}
        try:
            bones = self.card.options.get("bones", BONES if self.labels == JOINTS else ())
            self.bones = tuple((places[a], places[b]) for a, b in bones)
        except (KeyError, TypeError, ValueError):
            raise self.model.unusable("expected pairs of its labels, or of their numbers from 0, for bones.") from None

    def _read(self, run: Run) -> Landmarks:
        maps, sizing = self.network.layers(run.outputs[0], len(self.labels)), self.network.sizing
        if self.options["sigmoid"]:
            maps = 0.5 + 0.5 * np.tanh(maps / 2)
        cell = np.divide(sizing.padded, maps.shape[1:])[::-1]
        first = (np.array([each[0] for each in sizing.padding[::-1]]) // cell).astype(int)
        last = np.ceil(np.add([each[0] for each in sizing.padding], sizing.resized)[::-1] / cell).astype(int)
        peaks = np.array([_peak(each[first[1] : last[1], first[0] : last[0]]) for each in maps])  # not in the padding
        joints = np.column_stack([sizing.points((peaks[:, :2] + first + 0.5) * cell) - 0.5, peaks[:, 2]])
        joints[peaks[:, 2] < self.options["threshold"]] = np.nan, np.nan, 0
        heat = sizing.undo(maps.max(0, keepdims=True))[0]
        return Landmarks(joints.astype(np.float32), self.labels, self.bones, heat, **run.facts)

    def _empty(self) -> Landmarks:
        joints = np.tile(np.array([np.nan, np.nan, 0], np.float32), (len(self.labels), 1))
        return Landmarks(joints, self.labels, self.bones, np.zeros(self._size, np.float32))


def _peak(heat: np.ndarray) -> tuple[float, float, float]:
    """The x and y of the highest cell, refined by a Gaussian through it and its neighbours, and its value."""
    y, x = divmod(int(heat.argmax()), heat.shape[1])
    return _refined(heat[y], x), _refined(heat[:, x], y), float(heat[y, x])


def _refined(line: np.ndarray, index: int) -> float:
    if not 0 < index < len(line) - 1 or line[index - 1 : index + 2].min() <= 0:
        return index
    before, at, after = np.log(line[index - 1 : index + 2].astype(float))
    return index + (after - before) / (2 * max(2 * at - before - after, 1e-9))
