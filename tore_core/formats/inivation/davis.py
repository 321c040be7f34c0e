"""A DAVIS camera's frames and IMU samples, which AEDAT 2 stores word by word between the events."""

import re

import numpy as np
from numba import njit

from tore_core.formats.reading import Reading
from tore_core.recording.sensors import Size

_RESET, _SIGNAL, _IMU = 0, 1, 3  # bits 10 and 11 of a word whose top bit is set
# How far the current frame has got.
RESETS, SIGNALS, LAST_X, LAST_Y, FIRST_RESET_T, LAST_RESET_T, OPENED, CLOSED = range(8)


class FrameCollector:
    """Each pixel is read twice, after its reset and after the exposure; its brightness is the drop between the two."""

    def __init__(self, reading: Reading, size: Size) -> None:
        self.reading = reading
        self._reads = np.full((2, *size[::-1]), -1, np.int16)
        self._state = np.zeros(8, np.int64)

    def feed(self, addresses: np.ndarray, t: np.ndarray) -> None:
        index = 0
        while (index := _collect(addresses, t, index, self._reads, self._state)) < len(addresses):
            self.finish()

    def finish(self) -> None:
        state, (reset, signal) = self._state, self._reads
        if state[SIGNALS]:
            read = signal >= 0
            region = np.count_nonzero(read.any(axis=0)) * np.count_nonzero(read.any(axis=1))
            # A window on the sensor is a frame too, but the first that a file holds may be just the end of a whole one.
            window = state[SIGNALS] == state[RESETS] == region
            if state[SIGNALS] >= 0.99 * read.size or (window and state[OPENED] == state[LAST_RESET_T] and _inner(read)):
                image = (np.where(read, reset - signal, 0).clip(0).astype(np.uint16) << 6)[::-1]
                exposure = max(0, int(state[CLOSED] - state[OPENED]))
                self.reading.extras.add_frame(int(state[OPENED]) + exposure // 2, image, exposure)
            else:
                self.reading.notes.count("Incomplete frames, left out: {}.")
        if state[RESETS]:
            self._reads.fill(-1)
        state[:] = 0


def _inner(read: np.ndarray) -> bool:
    return not (read[:, 0].all() or read[:, -1].all() or read[0].all() or read[-1].all())


@njit(nogil=True, cache=True)
def _collect(addresses: np.ndarray, t: np.ndarray, first: int, reads: np.ndarray, state: np.ndarray) -> int:
    """Stops at the word that begins the next frame, or at the end."""
    for index in range(first, len(addresses)):
        word = np.int64(addresses[index])
        kind, x, y = word >> 10 & 3, word >> 12 & 0x3FF, word >> 22 & 0x1FF
        if not word >> 31 or kind > _SIGNAL or y >= reads.shape[1] or x >= reads.shape[2]:
            continue
        if kind == _RESET:
            leapt = abs(x - state[LAST_X]) > 1 and abs(y - state[LAST_Y]) > 1
            if state[SIGNALS] and (leapt or reads[_RESET, y, x] >= 0):
                return index
            if not state[RESETS]:
                state[FIRST_RESET_T] = t[index]
            state[RESETS] += reads[_RESET, y, x] < 0
            state[LAST_X], state[LAST_Y], state[LAST_RESET_T] = x, y, t[index]
            if state[SIGNALS]:  # a rolling shutter, which exposes each column from its own reset
                state[OPENED] = state[FIRST_RESET_T]
        elif reads[_RESET, y, x] < 0 or reads[_SIGNAL, y, x] >= 0:
            continue
        else:
            if not state[SIGNALS]:
                state[OPENED], state[CLOSED] = state[LAST_RESET_T], t[index]
            state[SIGNALS] += 1
        reads[kind, y, x] = word & 0x3FF
    return len(addresses)


class ImuCollector:
    """A sample is seven words: three of acceleration, the temperature, and three of rotation."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._words, self._t = np.empty(0, np.uint32), np.empty(0, np.int64)
        ranges = [re.search(r"\d+$", reading.details.get(name, "")) for name in ("ImuAccelScale", "ImuGyroScale")]
        self._assumed = not all(ranges)
        self._g, self._degrees = (int(one[0]) if one else usual for one, usual in zip(ranges, (8, 1000), strict=True))

    def feed(self, addresses: np.ndarray, t: np.ndarray) -> None:
        ours = (addresses >> 31 == 1) & (addresses >> 10 & 3 == _IMU)
        words, t = np.concatenate([self._words, addresses[ours]]), np.concatenate([self._t, t[ours]])
        self._words, self._t = words[-6:], t[-6:]
        starts = np.flatnonzero(words[:-6] >> 28 & 7 == 0)
        samples = words[starts[:, None] + np.arange(7)]
        sound = (samples >> 28 & 7 == np.arange(7)).all(axis=1)
        values = (samples[sound] >> 12).astype(np.int16) / 32768
        self.reading.extras.add_imu(t[starts[sound]], values[:, :3] * self._g, values[:, 4:] * self._degrees)

    def finish(self) -> None:
        if self._assumed and len(self._words):
            self.reading.notes.add(
                f"The IMU's ranges are not stated: ±{self._g} g and ±{self._degrees}°/s are assumed."
            )
