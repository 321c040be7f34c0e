"""libcaer's polarity events, as AEDAT 3 files and ROS messages hold them."""

import numpy as np

from tore_core.formats.reading import Reading


def add_polarity_events(reading: Reading, data: bytes | np.ndarray, lap: int | np.ndarray) -> None:
    """`lap` is added to the 31-bit times."""
    words, times = np.frombuffer(data, "<u4", len(data) // 8 * 2).reshape(-1, 2).T.copy()
    room = reading.reserve(len(words))
    np.add(times, lap, out=room.t, dtype=np.int64)
    room.x[:], room.y[:], room.p[:] = words >> 17, words >> 2 & 0x7FFF, words >> 1 & 1
    count = int(np.count_nonzero(valid := words & 1 == 1))
    if count < len(words):
        reading.notes.count("Events marked as invalid, dropped: {}.", len(words) - count)
        for column in room.columns:
            column[:count] = column[valid]
    reading.commit(count)
