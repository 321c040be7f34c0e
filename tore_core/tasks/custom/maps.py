"""A number for each pixel, such as depth."""

import numpy as np

from tore_core.inference.results import Map
from tore_core.inference.running.network import Run
from tore_core.parameters import Choice, Number, Text
from tore_core.tasks.custom.base import NetworkTask

_LARGE = 1e12


class DenseMap(NetworkTask):
    """`(H, W)`: `transform(scale × output + shift)`. It is NaN before the first step, and where that is not finite."""

    task = "map"
    parameters = (
        Text("unit", "Unit", "", "Of the values, such as m."),
        Number("scale", "Scale", 1.0, "What the output is multiplied by.", -_LARGE, _LARGE),
        Number("shift", "Shift", 0.0, "What is then added.", -_LARGE, _LARGE),
        Choice(
            "transform",
            "Transform",
            "none",
            "For a network that gives the logarithm or the inverse of the value.",
            {"none": "The value", "exp": "Its exponential", "inverse": "Its inverse"},
        ),
    )

    def _read(self, run: Run) -> Map:
        options = self.options
        values = self.network.on_sensor(run.outputs[0], 1)[0].astype(np.float32)
        with np.errstate(all="ignore"):
            values = values * options["scale"] + options["shift"]
            if options["transform"] != "none":
                values = np.exp(values) if options["transform"] == "exp" else 1 / values
        return Map(np.where(np.isfinite(values), values, np.float32("nan")), options["unit"], **run.facts)

    def _empty(self) -> Map:
        return Map(np.full(self._size, np.nan, np.float32), self.options["unit"])
