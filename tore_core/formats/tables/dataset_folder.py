"""The files that the Event Camera Dataset keeps beside `events.txt`: `images.txt` with its pictures, and `imu.txt`."""

from collections.abc import Iterator

import numpy as np

from tore_core.formats.reading import Reading
from tore_core.formats.tables.table import Table
from tore_core.recording.source import STANDARD_GRAVITY


def read_companions(reading: Reading, table: Table) -> Iterator[float]:
    from PIL import Image

    folder = reading.path.parent
    if (folder / "imu.txt").is_file():
        try:
            rows = np.loadtxt(folder / "imu.txt", ndmin=2, usecols=range(7))
            reading.extras.add_imu(
                table.microseconds(rows[:, 0]), rows[:, 1:4] / STANDARD_GRAVITY, np.degrees(rows[:, 4:])
            )
        except ValueError:
            reading.notes.loss("imu.txt is not a table of a time and six numbers, and is left out.")
    if not (folder / "images.txt").is_file():
        return
    text = (folder / "images.txt").read_text("utf-8-sig", "replace")
    lines = [line.split(maxsplit=1) for line in text.splitlines() if line.strip() and not line.startswith("#")]
    for index, line in enumerate(lines):
        try:
            time, name = line
            with Image.open(folder / name.strip().replace("\\", "/")) as picture:
                image = np.asarray(picture if picture.mode in ("L", "I;16") else picture.convert("RGB"))
            reading.extras.add_frame(int(table.microseconds(np.array([float(time)]))[0]), image)
        except (OSError, ValueError):
            reading.notes.count("Frames in images.txt that are missing or unreadable: {}.")
        yield 0.9 + 0.1 * index / len(lines)
