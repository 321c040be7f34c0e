"""Scores by position, filled in any order."""

import os
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np
from numba import njit

from tore_core.errors import WriteError
from tore_core.filters.denoise.spans import Spans, clipped, gaps, joined
from tore_core.recording.events import Run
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
    """For the positions `[first, last)`. Any thread may call any method.

    Those that are `scored` never change again, and hold NO_SCORE where an earlier filter left no event.
    """

    def __init__(self, first: int, last: int, folder: Path | None, earlier: "ScoreStore | None" = None) -> None:
        self.first, self.last = first, last
        self.scored: Spans = ()
        self._counted: Spans = ()
        self._lock = threading.Lock()
        self._folder = folder if first < last else None
        self._histogram = np.zeros(STEPS + 1, np.int64)
        if self._folder is None:
            self._codes = np.zeros(last - first, np.int16)
        else:
            try:
                self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115 - lives as long as the store
                weakref.finalize(self, self._file.close)
                self._file.truncate(2 * (last - first))
            except OSError as error:
                raise self._refusal(error) from error
            self._codes = np.asarray(np.memmap(self._file, np.int16, "r", shape=last - first))
        if earlier:
            self._histogram = earlier.histogram()
            self._counted = clipped(earlier._counted, first, last)
            for low, high in self._counted:
                self._keep(low, earlier.codes(slice(low, high)))

    @property
    def nbytes(self) -> int:
        """The system gives the array memory only as it is written."""
        return 0 if self._folder else 2 * sum(high - low for low, high in self.scored)

    def codes(self, positions: slice | np.ndarray) -> np.ndarray:
        """Anything, where they are not scored."""
        if isinstance(positions, slice):
            return self._codes[positions.start - self.first : positions.stop - self.first : positions.step]
        return self._codes[positions - self.first]

    def put(self, run: Run, scores: np.ndarray) -> None:
        """Store the run's span, with a score for each of its events."""
        self._keep(run.span.start, run.spread(_encode(scores), NO_SCORE))

    def histogram(self) -> np.ndarray:
        """How often each stored value from 0 to STEPS has occurred so far, here and in the earlier stores."""
        with self._lock:
            for span in self.scored:
                for low, high in gaps(self._counted, *span):
                    _tally(self.codes(slice(low, high)), self._histogram)
            self._counted = self.scored
            return self._histogram.copy()

    def count_from(self, code: int, edges: np.ndarray) -> np.ndarray:
        """How many of the scores so far are at least `code`, between each pair of ascending positions."""
        spans = np.array(self.scored, np.int64).reshape(-1, 2) - self.first

        def count(first: int, last: int) -> np.ndarray:
            return _count_from(self._codes, spans, edges[first : last + 1] - self.first, np.int16(code))

        return np.concatenate(split(count, len(edges) - 1))

    def _keep(self, first: int, codes: np.ndarray) -> None:
        with self._lock:
            if self._folder is None:
                self._codes[first - self.first :][: len(codes)] = codes
            else:
                try:
                    self._write(2 * (first - self.first), codes.view(np.uint8))
                except OSError as error:
                    raise self._refusal(error) from error
            self.scored = joined(self.scored, first, first + len(codes))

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
def _count_from(codes: np.ndarray, spans: np.ndarray, edges: np.ndarray, code: np.int16) -> np.ndarray:
    counts = np.zeros(len(edges) - 1, np.int64)
    for index in range(len(counts)):
        for low, high in spans:
            last = min(high, edges[index + 1])
            for first in range(max(low, edges[index]), last, 1 << 30):  # 32-bit sums vectorise better
                run, count = codes[first : min(first + (1 << 30), last)], np.int32(0)
                for i in range(len(run)):
                    count = np.int32(count + (run[i] >= code))
                counts[index] += count
    return counts
