"""The parameters of the filter `frames`."""

import re
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from tore_core.parameters import Choice, Duration, File, Integer, Number, Parameter, Text

Pair = tuple[float, float, float, float]  # x and y in the frame, then x and y among the events
MOST_PAIRS = 1000


@dataclass(frozen=True)
class Optional(Parameter):
    """A number that may be left out."""

    kind: type[Number]
    low: float
    high: float

    def check(self, value: Any) -> Any:
        return None if value is None else self._number.check(value)

    def parse(self, text: str) -> Any:
        return self._number.parse(text) if text.strip() else None

    def format(self, value: Any) -> str:
        return "" if value is None else self._number.format(value)

    @property
    def _number(self) -> Number:
        return self.kind(self.name, self.label, None, self.help, self.low, self.high)


@dataclass(frozen=True)
class Automatic(Choice):
    """A choice that may be left to the files."""

    def check(self, value: Any) -> Any:
        return None if value is None else super().check(value)

    def format(self, value: Any) -> str:
        return value or ""


@dataclass(frozen=True)
class Pairs(Parameter):
    def check(self, value: Any) -> tuple[Pair, ...]:
        if isinstance(value, str):
            return self.parse(value)
        try:
            rows = np.array(() if value is None else value, float)
            rows = rows.reshape(len(rows), 4)
        except (TypeError, ValueError):
            rows = np.full((1, 4), np.nan)
        if not (np.abs(rows) < 1e6).all():
            raise self._refusal(
                "a list of ((frame x, frame y), (event x, event y))", " ".join(reprlib.repr(value).split())
            )
        if len(rows) and not 4 <= len(rows) <= MOST_PAIRS:
            raise self._refusal(f"from 4 to {MOST_PAIRS} pairs", len(rows))
        return tuple(map(tuple, rows.tolist()))

    def parse(self, text: str) -> tuple[Pair, ...]:
        words = re.sub(r"\s*([,:])\s*", r"\1", text).replace(";", " ").split()
        pattern = "{0},{0}:{0},{0}".format(r"(-?[0-9]+\.?[0-9]*(?:e-?[0-9]+)?)")
        if wrong := next((word for word in words if not re.fullmatch(pattern, word)), None):
            raise self._refusal("written as X,Y:X,Y, the frame's first, with spaces between pairs", reprlib.repr(wrong))
        return self.check([[float(each) for each in re.split("[,:]", word)] for word in words])

    def format(self, value: Any) -> str:
        return " ".join("{},{}:{},{}".format(*(repr(each).removesuffix(".0") for each in pair)) for pair in value)


FILE = File("file", "Video or folder", None, "A video, a folder of images, or a list that names images.")
TIMES = File("times", "List of times", None, "One time for each frame; none to look in the usual places.")
TIME_UNIT = Automatic(
    "time_unit",
    "Unit of the times",
    None,
    "Of the list, or of the times in the images' names.",
    {"s": "Seconds", "ms": "Milliseconds", "us": "Microseconds", "ns": "Nanoseconds"},
)
RATE = Optional(
    "rate", "Frame rate", None, "Frames per second as filmed, in place of their own times.", Number, 1e-3, 1e6
)
ALIGN = Automatic(
    "align",
    "Align by",
    None,
    "How the frames are put on the recording's clock.",
    {
        "clock": "Their own times",
        "start": "First frame at first event",
        "triggers": "Triggers",
        "motion": "Matching the motion",
    },
)
OFFSET = Duration("offset", "Offset", 0, "Added to every frame's time.", -(2**60), 2**60, (-600_000, 600_000))
CHANNEL = Optional("channel", "Trigger channel", None, "The one that the frame camera is wired to.", Integer, 0, 255)
EDGE = Choice(
    "edge", "Exposure begins", "rising", "The edge that opens the shutter.", {"rising": "Rising", "falling": "Falling"}
)
FIRST_TRIGGER = Optional(
    "first_trigger",
    "First trigger",
    None,
    "Where the counts differ: the first frame's trigger, from 0. Below 0, so many frames came before any.",
    Integer,
    -(10**9),
    10**9,
)
FIT = Choice(
    "fit",
    "Fit",
    "inside",
    "How a frame lies on the sensor, without points or a calibration.",
    {"inside": "The whole frame", "fill": "Fill the sensor", "stretch": "Stretch"},
)
POINTS = Pairs("points", "Points", (), "Four or more pairs X,Y:X,Y of one place in the frame and among the events.")
CALIBRATION = File("calibration", "Calibration", None, "A calibration file with both cameras and their poses.")
CAMERA = Text("camera", "Event camera", "", "Its name, number or side in the calibration. Empty to work it out.")
FRAME_CAMERA = Text("frame_camera", "Frame camera", "", "Likewise for the camera that took the frames.")
DEPTH = Optional(
    "depth", "Depth (m)", None, "The distance at which the pictures agree; none for far away.", Number, 1e-3, 1e6
)
PICTURES = Automatic(
    "pictures",
    "Frames are",
    None,
    "Whether they still have the lens's distortion. Those in a folder called rectified do not.",
    {"raw": "As filmed", "rectified": "Rectified"},
)

IN_TIME = (TIMES, TIME_UNIT, RATE, ALIGN, OFFSET, CHANNEL, EDGE, FIRST_TRIGGER)
IN_SPACE = (FIT, POINTS, CALIBRATION, CAMERA, FRAME_CAMERA, DEPTH, PICTURES)
