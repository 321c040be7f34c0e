"""Scores by position, filled block by block in any order."""

import os
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np
from numba import njit

from tore_core.errors import WriteError
from tore_core.threads import split

# A score is stored in 16 bits, rounded down to a multiple of 1/STEPS, which 0.5 is.
STEPS = 1 << 14
NO_SCORE = -1


def lowest_code(threshold: float) -> int:
    """The lowest stored value that `scores >= threshold` keeps."""
    return int(np.ceil(np.float32(threshold) * STEPS))


def decode(codes: np.ndarray) -> np.ndarray:
    scores = codes * np.float32(1 / STEPS)
    scores[codes == NO_SCORE] = np.nan
    return scores


class ScoreStore:
    """Any thread may call any method. A block that is `done` never changes again; the others hold nothing.

    A position that the recording has already filtered out holds NO_SCORE.
    """

    def __init__(self, count: int, block: int, folder: Path | None) -> None:
        self.count = count
        self.block = block
        self.done = np.zeros(-(-count // block), np.bool_)
        self._lock = threading.Lock()
        self._folder = folder if count else None
        self._histogram = np.zeros(STEPS + 1, np.int64)
        self._counted = self.done.copy()
        if self._folder is None:
            self.codes = np.zeros(count, np.int16)
            return
        try:
            self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115 - lives as long as the store
            weakref.finalize(self, self._file.close)
            self._file.truncate(2 * count)
        except OSError as error:
            raise self._refusal(error) from error
        self.codes = np.asarray(np.memmap(self._file, np.int16, "r", shape=count))

    def span(self, block: int) -> tuple[int, int]:
        return block * self.block, min((block + 1) * self.block, self.count)

    def blocks(self, first: int, last: int) -> slice:
        """The blocks that positions `[first, last)` touch."""
        return slice(first // self.block, -(-last // self.block)) if first < last else slice(0, 0)

    def missing(self, first: int, last: int) -> np.ndarray:
        """Those of them that are not done."""
        blocks = self.blocks(first, last)
        return blocks.start + np.flatnonzero(~self.done[blocks])

    def put(self, block: int, scores: np.ndarray, present: np.ndarray | None) -> None:
        """Store a block's scores: one for each position, or for each that is `present`."""
        first, last = self.span(block)
        codes = _encode(scores)
        if present is not None:
            packed, codes = codes, np.full(last - first, NO_SCORE, np.int16)
            codes[present] = packed
        with self._lock:
            if self._folder is None:
                self.codes[first:last] = codes
            else:
                try:
                    self._write(2 * first, codes.view(np.uint8))
                except OSError as error:
                    raise self._refusal(error) from error
            self.done[block] = True

    def histogram(self) -> np.ndarray:
        """How often each stored value from 0 to STEPS occurs so far."""
        with self._lock:
            for block in np.flatnonzero(self.done & ~self._counted).tolist():
                _tally(self.codes[slice(*self.span(block))], self._histogram)
                self._counted[block] = True
            return self._histogram.copy()

    def count_from(self, code: int, edges: np.ndarray) -> np.ndarray:
        """How many of the scores so far are at least `code`, between each pair of ascending positions."""
        done = self.done.copy()

        def count(first: int, last: int) -> np.ndarray:
            return _count_from(self.codes, done, self.block, edges[first : last + 1], np.int16(code))

        return np.concatenate(split(count, len(edges) - 1))

    def _write(self, offset: int, data: np.ndarray) -> None:
        """Not through the map, where a full disk would kill the process."""
        while len(data):
            if hasattr(os, "pwrite"):  # forked processes share the file's position
                written = os.pwrite(self._file.fileno(), data.data, offset)
            else:
                self._file.seek(offset)
                written = self._file.write(data.data)
            offset, data = offset + written, data[written:]

    def _refusal(self, error: OSError) -> WriteError:
        return WriteError(f"Could not keep the denoising scores in {self._folder}: {error.strerror or error}.")


@njit(nogil=True, cache=True)
def _encode(scores: np.ndarray) -> np.ndarray:
    codes = np.empty(len(scores), np.int16)
    for i in range(len(scores)):
        codes[i] = np.int32(scores[i] * np.float32(STEPS))
    return codes


@njit(nogil=True, cache=True)
def _tally(codes: np.ndarray, histogram: np.ndarray) -> None:
    for code in codes:
        if 0 <= code <= STEPS:  # not NO_SCORE, nor anything that a damaged file holds
            histogram[code] += 1


@njit(nogil=True, cache=True)
def _count_from(codes: np.ndarray, done: np.ndarray, block: int, edges: np.ndarray, code: np.int16) -> np.ndarray:
    counts = np.zeros(len(edges) - 1, np.int64)
    for index in range(len(counts)):
        first = edges[index]
        while first < edges[index + 1]:
            last = min(edges[index + 1], (first // block + 1) * block)
            if done[first // block]:
                run, count = codes[first:last], np.int32(0)
                for i in range(len(run)):
                    count = np.int32(count + (run[i] >= code))
                counts[index] += count
            first = last
    return counts
