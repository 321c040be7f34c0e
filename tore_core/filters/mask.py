"""Areas and pixels whose events are left out."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tore_core.digests import file_digest
from tore_core.errors import ParameterError
from tore_core.filters.base import Filter
from tore_core.filters.pixel_lists import read_pixels
from tore_core.parameters import File, Pixels, Rectangles, Switch
from tore_core.recording.moved import Move, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size


@dataclass(frozen=True)
class Mask(Move):
    rectangles: tuple[tuple[int, ...], ...]
    pixels: bytes = field(repr=False)  # x and y in turn, as uint16: a long list is quick to hash and compare
    invert: bool
    frames: bool
    quick = True

    @property
    def drops(self) -> bool:
        return True

    def image(self, image: np.ndarray) -> np.ndarray:
        if self.frames:
            image = np.array(image)
            image[~self.keeps((image.shape[1], image.shape[0]))] = 0
        return image

    def keeps(self, size: Size) -> np.ndarray:
        marked = np.zeros(size[::-1], np.bool_)
        for left, top, width, height in self.rectangles:
            marked[top : top + height, left : left + width] = True
        x, y = np.frombuffer(self.pixels, np.uint16).reshape(-1, 2).T
        marked[y, x] = True
        return marked == self.invert


class MaskFilter(Filter):
    name, title, help = "mask", "Mask", "Drops the events of some areas and pixels."
    parameters = (
        Rectangles("rectangles", "Rectangles", (), "Areas, each written as WIDTHxHEIGHT+LEFT+TOP."),
        Pixels("pixels", "Pixels", (), "Single pixels, each written as X,Y."),
        File("file", "Pixel list", None, "A text file with x and y on each line, such as a saved list of hot pixels."),
        Switch("invert", "Invert", False, "Keep these areas and pixels, and drop all the others."),
        Switch("frames", "Frames too", False, "Make the dropped pixels black in the camera's frames."),
    )

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        size = width, height = recording.width, recording.height
        for what, rows in (("rectangle at", values["rectangles"]), ("pixel", values["pixels"])):
            if off := next((row[:2] for row in rows if row[0] >= width or row[1] >= height), None):
                raise ParameterError(
                    f"The mask's {what} {off} lies outside the {width}×{height} sensor: "
                    "give it in the pixels that the filters before it leave."
                )
        pixels = np.array(values["pixels"], np.uint16).tobytes()
        if path := values["file"]:  # read once, and not for each snapshot of a stream
            key = "pixel list", file_digest(path)
            pixels += recording.cache.get(key, lambda: read_pixels(path, size)).tobytes()
        return Moved(recording, Mask(values["rectangles"], pixels, values["invert"], values["frames"]))
