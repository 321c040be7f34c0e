"""The filter `frames`."""

from collections.abc import Mapping
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.attach.settings import FILE, IN_SPACE, IN_TIME
from tore_core.filters.base import Filter
from tore_core.recording.recording import Recording


class FramesFilter(Filter):
    name, title = "frames", "Attached frames"
    help = "Takes the frames from a separate camera's video or folder of images. The events stay as they are."
    parameters = (FILE, *IN_TIME, *IN_SPACE)

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super().check(given)
        if values["points"] and values["calibration"]:
            raise ParameterError("Frames are placed by points or by a calibration: give only one of them.")
        if values["times"] and values["rate"]:
            raise ParameterError("Frames are timed by a list or by a frame rate: give only one of them.")
        return values

    def apply(self, recording: Recording, values: dict[str, Any]) -> Recording:
        from tore_core.filters.attach.attached import attach

        return attach(recording, values)
