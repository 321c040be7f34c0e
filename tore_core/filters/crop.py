"""A rectangle of the sensor."""

from typing import Any

from tore_core.filters.base import Filter
from tore_core.parameters import Integer
from tore_core.recording.moved import Crop, Moved
from tore_core.recording.recording import MAX_SIDE, Recording


class CropFilter(Filter):
    name, title, help = "crop", "Crop", "Keeps a rectangle, which becomes the whole sensor."
    parameters = (
        Integer("left", "Left", 0, "The first column to keep.", 0, MAX_SIDE),
        Integer("top", "Top", 0, "The first row to keep.", 0, MAX_SIDE),
        Integer("width", "Width", 0, "How many columns to keep; 0 for all the rest.", 0, MAX_SIDE),
        Integer("height", "Height", 0, "How many rows to keep; 0 for all the rest.", 0, MAX_SIDE),
    )

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        left, top = values["left"], values["top"]
        width, height = values["width"] or recording.width - left, values["height"] or recording.height - top
        return Moved(recording, Crop(left, top, width, height))
