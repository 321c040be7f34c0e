"""Optical flow from a network."""

import numpy as np

from tore_core.inference.results import Flow
from tore_core.inference.running.network import Run
from tore_core.parameters import Choice, Duration, Number
from tore_core.representations.window import WINDOW, Window, Windowed
from tore_core.tasks.custom.base import NetworkTask


class ModelFlow(NetworkTask):
    """`(2, H, W)`: x then y, in pixels a second. The network gives a displacement in its input's pixels."""

    task = "flow"
    parameters = (
        Duration(
            "interval", "Time span", None, "The time that the displacement spans. By default it is the input's window."
        ),
        Number("scale", "Scale", 1.0, "What the output is multiplied by, to be in pixels.", -1e9, 1e9),
        Choice("order", "Order", "xy", "Of the output's two layers.", {"xy": "x, then y", "yx": "y, then x"}),
    )

    def _read(self, run: Run) -> Flow:
        window = self._window(run)
        moved = self.network.on_sensor(run.outputs[0], 2)[:: 1 if self.options["order"] == "xy" else -1]
        per_second = self.options["scale"] * 1e6 / (self.options["interval"] or window.duration)
        values = (moved * (per_second * self.network.sizing.scale[:, None, None])).astype(np.float32)
        active = np.zeros(self._size, bool)
        for events in window.runs():
            active[events.y, events.x] = True
        y, x = np.nonzero(active)
        return Flow(values, (x, y), window.duration, **run.facts)

    def _window(self, run: Run) -> Window:
        if isinstance(self.network.source, Windowed):
            return self.network.window(run.moment)
        step = run.moment.t - run.moment.since if self.steps else 0
        if not (duration := self.options["interval"] or step):
            example = f'"interval": {WINDOW.default}'
            raise self.model.unusable(f"its input has no window, so say what time the flow spans, as in {example}.")
        return Window.lasting(self.recording, run.moment.t, duration)

    def _empty(self) -> Flow:
        return Flow(np.zeros((2, *self._size), np.float32), (np.empty(0, np.intp), np.empty(0, np.intp)))
