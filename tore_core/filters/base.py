"""What every filter declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tore_core.parameters import Parameter, resolve
from tore_core.plugins import describe
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording


class Filter:
    """A user's subclass declares its `name` and `parameters`, and `keep`, `move` or both. All they return is checked.

    They are called from any thread, on runs of events in any order, so they keep no state between calls.
    """

    name: str
    title: str  # the name in words, unless declared
    help: str  # the docstring's first line, unless declared
    parameters: tuple[Parameter, ...] = ()
    slow = False

    # Set before any of the methods below `apply` is called.
    values: dict[str, Any]
    width: int  # of the sensor before the filter
    height: int

    def __init_subclass__(cls) -> None:
        describe(cls)

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value. Override it to add rules between parameters."""
        return resolve(self.parameters, given)

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        """Only for the built-in filters, whose events go unchecked: a `Moved` or another `Filtered`, made at once."""
        raise NotImplementedError

    def keep(self, events: Events) -> np.ndarray:
        """True for each event that stays."""
        return np.ones(len(events), np.bool_)

    def look_back(self) -> int:
        """How many µs of earlier events `keep` needs, to judge an event."""
        return 0

    def move(self, events: Events) -> Events:
        """The kept events with their new `x`, `y` and `p`. Their times and order stay."""
        return events

    def new_size(self) -> tuple[int, int]:
        """The sensor's width and height after the filter."""
        return self.width, self.height

    def frame(self, image: np.ndarray) -> np.ndarray:
        """A camera's frame after the filter."""
        return image
