"""What a recording knows besides its events and frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.recording.track import Track

STANDARD_GRAVITY = 9.80665  # m/s² in one g


@dataclass(frozen=True, eq=False)
class Triggers(Track):
    channel: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint8))
    rising: np.ndarray = field(default_factory=lambda: np.empty(0, np.bool_))


@dataclass(frozen=True, eq=False)
class Imu(Track):
    acceleration: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))  # g
    rotation: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))  # degrees per second


@dataclass(frozen=True)
class Source:
    """Where a recording came from."""

    name: str = "arrays"
    format: str = "arrays"
    path: Path | None = None
    streams: tuple[str, ...] = ()  # every event stream in the file
    stream: int = 0  # the one that is open
    details: Mapping[str, str] = field(default_factory=dict)  # biases and other header facts
    camera_info: Mapping[str, Any] | None = None  # a bag's calibration, with its topic
    turns: int = 0  # how many of its first moves are the reading options' flips and rotation
