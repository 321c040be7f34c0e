"""Writes AEDAT 2 for jAER, with the addresses of the smallest of its chips that holds the sensor."""

from pathlib import Path

import numpy as np
from numba import njit

from tore_core.errors import WriteError
from tore_core.formats.inivation import jaer
from tore_core.formats.selection import Export

# By size: jAER's class, which it looks for in the header, and the chip's addresses.
CHIPS = {
    (128, 128): ("ch.unizh.ini.jaer.chip.retina.DVS128", jaer.DVS128),
    (240, 180): ("eu.seebetter.ini.chips.davis.DAVIS240C", jaer.DAVIS),
    (346, 260): ("eu.seebetter.ini.chips.davis.Davis346red", jaer.DAVIS),
    (640, 480): ("ch.unizh.ini.jaer.chip.retina.DVS640", jaer.DVS640),
    (1280, 720): ("ch.unizh.ini.jaer.chip.retina.DVS1280x720SD", jaer.DVS1280),
}
_LONGEST_PAUSE = 30 * 60 * 10**6  # µs; across a longer one, a reader cannot count the clock's wraps


def write(export: Export, path: Path) -> None:
    export.cannot_hold("AEDAT 2, as written here,", "frames", "triggers", "IMU samples", "labels")
    width, height = _chip_size(export)
    (chip, layout), (first, last) = CHIPS[width, height], export.time_span()
    origin = 0 if 0 <= first <= last < 2**31 else first  # jAER's clock is a signed 32-bit number
    if origin:
        export.notes.append(
            f"AEDAT 2's clock has 32 bits, so {origin} µs are taken off the times and kept in the header; "
            "TORE Studio adds them back, and other readers do not."
        )
    if last - origin >= 2**31:
        export.notes.append("The events last over 35 minutes, so AEDAT 2's clock wraps, as a camera's does.")
    header = [
        "!AER-DAT2.0",
        " This is a raw AE data file - do not edit",
        " Data format is int32 address, int32 timestamp (8 bytes total), repeated for each event",
        " Timestamps tick: 1 us",
        f" AEChip: {chip}",
        f" {jaer.OWN_SIZE}: {export.width}x{export.height}",
        f" {jaer.OWN_ORIGIN}: {origin}",
        "End Of ASCII Header",
    ]
    fields = layout.x[0], layout.y[0], layout.polarity_bit, 1 - layout.on, width - 1, height - 1
    room = np.empty(0, np.uint64)
    with path.open("wb") as file:
        start, previous = file.write("".join(f"#{line}\r\n" for line in header).encode()), first
        for run in export.runs():
            if last - origin >= 2**32 and np.diff(run["t"], prepend=previous).max() > _LONGEST_PAUSE:
                raise WriteError(
                    "AEDAT 2 cannot hold a pause of over 30 minutes in events that last over 71: "
                    "choose a shorter range, or another format."
                )
            room = room if len(room) >= len(run["t"]) else np.empty(len(run["t"]), np.uint64)
            words, previous = _records(*(run[name] for name in "txyp"), origin, fields, room), run["t"][-1]
            if file.tell() == start and words[:1].tobytes().startswith(b"#"):
                export.notes.append(
                    "The first event's address begins with #. jAER and TORE Studio read it, but readers that ignore "
                    "the header's end mark, such as tonic, take it for a comment: for those, start at a later event."
                )
            file.write(words.data)


def _chip_size(export: Export) -> tuple[int, int]:
    size = next((size for size in CHIPS if export.width <= size[0] and export.height <= size[1]), None)
    if size is None:
        raise WriteError(
            "AEDAT 2 is written for at most 1280×720 pixels: crop the recording, or choose another format."
        )
    if size != (export.width, export.height):
        export.notes.append(
            f"The file names jAER's {CHIPS[size][0].rpartition('.')[2]}, of {size[0]}×{size[1]} pixels; "
            f"jAER shows these {export.width}×{export.height} at its top left."
        )
    return size


@njit(nogil=True, cache=True)
def _records(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray, origin: int, fields: tuple, room: np.ndarray
) -> np.ndarray:
    """Big-endian addresses and times. jAER mirrors x as it reads, and counts y from the bottom."""
    x_shift, y_shift, polarity_bit, inverted, last_x, last_y = fields
    words = room[: len(t)]
    for index in range(len(t)):
        address = (
            (last_x - x[index]) << x_shift | (last_y - y[index]) << y_shift | (p[index] ^ inverted) << polarity_bit
        )
        word, swapped = address << 32 | (t[index] - origin) & 0xFFFFFFFF, 0
        for shift in range(0, 64, 8):
            swapped = swapped << 8 | word >> shift & 0xFF
        words[index] = swapped
    return words
