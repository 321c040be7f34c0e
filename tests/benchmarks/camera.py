"""A long EVT3 file in a real camera's own words."""

import numpy as np

from tests.conftest import SHARED
from tests.formats import samples


def camera_evt3(times):
    """Yields the header, then the real file's words again and again with their clock moved on."""
    data = (SHARED / "recordings/evt3/expelliarmus_evt3_sample.raw").read_bytes()
    words = np.frombuffer(data[data.index(b"system_ID 48\n") + 13 :], "<u2").copy()
    highs = np.flatnonzero(words >> 12 == 8)
    values = (words[highs] & 0xFFF).astype(np.int64)
    yield samples.raw_header("3.0", (1280, 720))
    for lap in range(times):
        words[highs] = 0x8000 | (values - values[0] + lap * (values[-1] - values[0] + 1)) & 0xFFF
        yield words.tobytes()
