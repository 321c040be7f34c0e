"""The sensors people have, for files that do not state their size."""

import re
from functools import lru_cache

from tore_core.errors import ParameterError
from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE

Size = tuple[int, int]

# By area: N-MNIST, DVS128, DAVIS240, ATIS, DVXplorer Lite, DAVIS346, GenX320, VGA, CeleX-IV, HD, CeleX-V, Samsung Gen4.
SIZES: tuple[Size, ...] = (
    (34, 34),
    (128, 128),
    (240, 180),
    (304, 240),
    (320, 240),
    (346, 260),
    (320, 320),
    (640, 480),
    (768, 640),
    (1280, 720),
    (1280, 800),
    (1280, 960),
)

_NAMES: dict[str, Size] = {
    r"(dvs|tmpdiff|davis)_?128(?!0)": (128, 128),
    r"scidvs": (112, 126),
    r"davis_?208|pixelparade|sensitive192": (208, 192),
    r"(davis|dvs)_?240|sbret10": (240, 180),
    r"davis_?346": (346, 260),
    r"dvxplorer_?lite": (320, 240),
    r"genx?_?320": (320, 320),
    r"(davis|dvs)_?(het|rgbw?)?640|dvxplorer|gen_?3|imx637|vga": (640, 480),
    r"gen_?4|imx636|imx646|1280x720": (1280, 720),
    r"gen_?1\b|gen1_|\batis": (304, 240),
}


@lru_cache
def size_by_name(text: str) -> Size | None:
    return next((size for pattern, size in _NAMES.items() if re.search(pattern, text, re.IGNORECASE)), None)


def smallest_fit(width: int, height: int) -> Size:
    """The smallest known sensor that is at least this large; if there is none, this size."""
    return next((size for size in SIZES if size[0] >= width and size[1] >= height), (width, height))


def check_size(width: int, height: int) -> Size:
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and int(width) * int(height) <= MAX_PIXELS):
        limits = f"a side can have 1 to {MAX_SIDE} pixels, and a sensor {MAX_PIXELS:,} in all"
        raise ParameterError(f"A sensor of {width}×{height} is out of range: {limits}.")
    if width != int(width) or height != int(height):
        raise ParameterError(f"A sensor's size is in whole pixels, not {width}×{height}.")
    return int(width), int(height)
