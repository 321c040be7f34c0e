"""Representations of whole samples, for training code."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.recording.arrays import from_arrays
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import find


def spanning(kind: type[Representation], given: Mapping[str, Any], duration: int) -> dict[str, Any]:
    """The parameters with a window of `duration`, if the representation has one and none was chosen."""
    if "window" in given or given.get("count") or all(each.name != "window" for each in kind.parameters):
        return dict(given)
    return {**given, "window": max(duration, 1)}


class Transform:
    """Turns one sample's events into one array, taken just after its last event. It pickles, and keeps no state.

    `representation` is a name or a class. `sensor_size` is `(width, height)`, or tonic's `(width, height, 2)`.
    One that only looks ahead is taken at the first event.
    Unless `window` or `count` is among the parameters, the window is the whole sample.
    """

    def __init__(
        self, representation: str | type[Representation], sensor_size: Sequence[int] | None = None, **given: Any
    ) -> None:
        self.kind = representation if isinstance(representation, type) else find(representation)
        self.kind.check(given)
        if sensor_size is not None and np.shape(sensor_size) not in ((2,), (3,)):
            raise ParameterError(f"sensor_size must be (width, height) or (width, height, 2), not {sensor_size!r}.")
        self.sensor_size = sensor_size
        self.given = given

    def __repr__(self) -> str:
        values = "".join(f", {name}={value!r}" for name, value in self.given.items())
        return f"Transform({self.kind.name!r}, {self.sensor_size}{values})"

    def __call__(self, events: Any) -> Any:
        """`events`: a structured array or mapping with `t` in µs, `x`, `y` and `p`; Events; or a recording."""
        recording = self._on_sensor(events) if isinstance(events, Recording) else self._recording(events)
        sample = events if isinstance(events, Recording) else recording  # a filtered one keeps its parent's span
        view = self.kind(recording, **spanning(self.kind, self.given, sample.end - sample.start))
        return view.at(sample.start if view.reach.ahead and not view.reach.back else sample.end)

    def _on_sensor(self, recording: Recording) -> Recording:
        """A file's size is often guessed from its events, so `sensor_size` comes first."""
        if self.sensor_size is None or tuple(self.sensor_size[:2]) == (recording.width, recording.height):
            return recording
        return self._recording(recording.events())

    def _recording(self, events: Any) -> Recording:
        if self.sensor_size is None:
            raise ParameterError("Events do not say how large the sensor is: give the transform a sensor_size.")
        try:
            t, x, y, p = (getattr(events, name) if hasattr(events, "t") else events[name] for name in "txyp")
        except (AttributeError, KeyError, IndexError, TypeError, ValueError):
            raise ParameterError("The events need the fields t, x, y and p, as tonic's event arrays have.") from None
        width, height = self.sensor_size[:2]
        recording = from_arrays(t=t, x=x, y=y, p=p, width=width, height=height)
        if len(recording) < len(t):  # nobody would see a note from a loader's worker
            raise ParameterError(f"Some events lie outside the {width}×{height} sensor: check sensor_size.")
        return recording
