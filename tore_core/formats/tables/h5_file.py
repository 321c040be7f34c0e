"""Opens an HDF5 file for writing, so that a full disk is an ordinary OSError.

HDF5 does not recover from a failed write: it cannot close the file, and may crash as the process ends. So it writes
through a file that keeps its failure to itself, to be raised once HDF5 has returned.
"""

import io
from pathlib import Path
from typing import Any

import h5py


class H5Output:
    def __init__(self, path: Path) -> None:
        self._disk = _QuietFile(path, "w+")
        self.file = h5py.File(self._disk, "w")

    def check(self) -> None:
        """Call it after each large write."""
        if self._disk.failure:
            raise self._disk.failure

    def close(self) -> None:
        try:
            with self._disk:
                self.file.close()
        finally:
            self.check()


class _QuietFile(io.FileIO):
    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while len(rest) and not self.failure:  # a write may be partial
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)  # which would keep HDF5's buffer in view after it is freed
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0
