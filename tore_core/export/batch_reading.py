"""Opens a data set's small files, for which looking in the cache of large recordings takes longer than reading."""

from pathlib import Path
from typing import Any

from tore_core.formats.opening import _explained, _steps
from tore_core.formats.options import check_options
from tore_core.formats.reading import Reading, Reread
from tore_core.formats.registry import identify
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.recording.source import Source

SMALL_BYTES = 1 << 20


def is_small(path: Path) -> bool:
    """A bag's `.yaml` is small, but stands for its folder."""
    return path.is_file() and path.stat().st_size <= SMALL_BYTES and path.suffix.lower() != ".yaml"


def open_small(path: Path, **options: Any) -> Recording:
    """As `tore_core.open`, but without frames, triggers or IMU samples."""
    values = check_options(options)
    learnt: dict[str, Any] = {}
    with _explained(path):
        format = identify(path, values["format"])
        while True:
            reading = Reading(path, values, learnt, events_only=True)
            try:
                list(_steps(reading, format))
                break
            except Reread as lesson:
                learnt |= lesson.facts
    size, source = reading.orientation.size(reading.sensor), Source(path.name, format.name, path)
    return Recording(Events(*reading.owned()[:4]), *size, notes=reading.notes.sentences(), source=source)
