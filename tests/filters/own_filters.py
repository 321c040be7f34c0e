"""Filters as a user would write them."""

import numpy as np

import tore_core as tc
from tore_core.parameters import Duration


class Echoes(tc.Filter):
    """Keeps the events that closely follow another at their pixel."""

    name = "echoes"
    parameters = (Duration("gap", "Gap", 1000, "How closely."),)

    def look_back(self):
        return self.values["gap"]

    def keep(self, events):
        latest, kept = {}, []
        for t, x, y in zip(*(column.tolist() for column in events.columns[:3]), strict=True):
            kept.append(t - latest.get((x, y), -np.inf) < self.values["gap"])
            latest[x, y] = t
        return kept


class Transpose(tc.Filter):
    name = "transpose"

    def new_size(self):
        return self.height, self.width

    def move(self, events):
        return tc.Events(events.t, events.y.astype(int), events.x, events.p)

    def frame(self, image):
        return image.swapaxes(0, 1)
