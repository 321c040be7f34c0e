"""Coordinates that are not in pixels: in fractions of a pixel, or of the sensor."""

from collections.abc import Sequence

import numpy as np

from tore_core.formats.reading import Reading
from tore_core.formats.tables.conventions.columns import ask
from tore_core.formats.tables.conventions.strays import sample
from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE
from tore_core.recording.sensors import SIZES

_BS_ERGB = {"x", "y", "timestamp", "polarity"}, 32, (970, 625)


def find_scales(
    reading: Reading, columns: Sequence[np.ndarray], roles: dict[str, int], names: Sequence[str]
) -> tuple[float, float] | None:
    """The steps in a pixel along x and y, or None if they are pixels."""
    x, y = (sample(columns[roles[axis]]) for axis in "xy")
    steps = reading.options["pixel_steps"]
    if not steps and 1 < x.max() <= SIZES[-1][0] and 1 < y.max() <= SIZES[-1][1]:
        return None
    right, bottom = (float(np.sort(np.nan_to_num(side))[len(side) * 9 // 10]) for side in (x, y))
    if steps:
        layout, layout_steps, (width, height) = _BS_ERGB
        if (set(names), steps) == (layout, layout_steps) and right < width * steps and bottom < height * steps:
            reading.state_size((width, height), told_by="the layout of BS-ERGB")
        return steps, steps
    if max(right, bottom) <= 1 and all(side.dtype.kind == "f" and len(np.unique(side)) > 8 for side in (x, y)):
        if not reading.size:
            raise reading.refusal("has x and y from 0 to 1, as fractions of the sensor: give its --size")
        return _step(x, reading.size[0]), _step(y, reading.size[1])
    width, height = SIZES[-1] if reading.size_guessed or reading.options["size"] else reading.sensor
    if right <= width and bottom <= height:
        return None
    divisor = int(np.gcd.reduce(np.nan_to_num(np.concatenate([x, y])).clip(0, 2**31).astype(np.int64)))
    divisor = divisor if len(x) > 16 else 1
    if max(right, bottom) >= MAX_SIDE or right * bottom > MAX_PIXELS or divisor >= 4:
        least = 2 ** int(np.ceil(np.log2(min(max(right / width, bottom / height), 1024))))
        usual = (one for one in (divisor, _BS_ERGB[1], least) if least // 2 < one <= 4096)
        likely = dict.fromkeys([*usual, 1])
        readings = {
            str(one): f"{one} to a pixel: most events lie within {right / one:.0f}×{bottom / one:.0f}" for one in likely
        }
        ask(reading, columns, "x and y seem to be in fractions of a pixel", "pixel_steps", readings)
    return None


def _step(fractions: np.ndarray, pixels: int) -> float:
    """People divide by the number of pixels or by the last one's: whichever gives whole pixels back."""
    return 1 / min((pixels, max(pixels - 1, 1)), key=lambda n: np.nanmean(np.abs((fractions * n + 0.5) % 1 - 0.5)))
