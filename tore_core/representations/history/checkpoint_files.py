"""One layout's checkpoints on disk. All the sets in a folder share one allowance, and each file has checksums."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
from zlib_ng.zlib_ng import crc32

from tore_core.atomic import atomic_output
from tore_core.recording.cache import CHECKPOINT_BYTES
from tore_core.representations.history.fifo import Layout
from tore_core.threads import split

_SPARE_DISK_BYTES = 1 << 30
_PIECE_BYTES = 1 << 18  # summed while it is still in the processor's cache
_SUM_BYTES = 4
_USUAL = "fifo-4x32"


class CheckpointFiles:
    """File `n` holds the FIFO at position `n × step`: for each polarity, its slots and then their checksum.

    A set that is alone keeps every file. With more sets, each keeps only every second, fourth and so on.
    """

    def __init__(self, folder: Path, layout: Layout, least_spacing: int) -> None:
        self._folder = folder / f"fifo-{layout.depth}x{layout.bits}"
        self._half = layout.size * layout.dtype.itemsize // 2
        self.step = max(least_spacing, -(-2 * (self._half + _SUM_BYTES) // CHECKPOINT_BYTES))

    def spacing(self) -> int:
        """As the folder now stands: this or another process may add a set at any time."""
        return self.step * self._strides()[self._folder]

    def last(self, spacing: int) -> int:
        """The position that the files reach with no gap."""
        names, position = {file.name for file in self._folder.glob("*")}, 0
        while str((position + spacing) // self.step) in names:
            position += spacing
        return position

    def read(self, position: int, slots: np.ndarray) -> bool:
        """Whether the file is there and sound. If not, `slots` holds anything."""

        def read_halves(first: int, last: int) -> bool:
            with self._file(position).open("rb", buffering=0) as file:
                file.seek(first * (self._half + _SUM_BYTES))
                for half in slots[first:last]:
                    data, total = half.data.cast("B"), position & 0xFFFFFFFF
                    while count := file.readinto(data[:_PIECE_BYTES]):
                        total, data = crc32(data[:count], total), data[count:]
                    if len(data) or file.read(_SUM_BYTES) != total.to_bytes(_SUM_BYTES):
                        return False
            return True

        def attempt(first: int, last: int) -> bool:
            with suppress(OSError):  # here, so that no thread is still reading once the failure is known
                return read_halves(first, last)
            return False

        return all(split(attempt, 2, 2 if self._half > 8 * _PIECE_BYTES else 1))

    def write(self, position: int, slots: np.ndarray) -> None:
        if shutil.disk_usage(self._folder.parent).free < _SPARE_DISK_BYTES:
            raise OSError("the disk is nearly full")
        if not self._folder.exists():
            self._folder.mkdir(exist_ok=True)
            self._thin()
        with atomic_output(self._file(position), force=True) as path, path.open("wb") as file:
            for half in slots:
                file.write(half.data)
                file.write(crc32(half.data, position & 0xFFFFFFFF).to_bytes(_SUM_BYTES))

    def _file(self, position: int) -> Path:
        return self._folder / str(position // self.step)

    def _strides(self) -> dict[Path, int]:
        """The usual layout keeps at least half of the allowance, and the others share the rest."""
        sets = {self._folder, *self._folder.parent.glob("fifo-*")}
        others = sum(each.name != _USUAL for each in sets)
        return {each: min(others + 1, 2) if each.name == _USUAL else 2 << (others - 1).bit_length() for each in sets}

    def _thin(self) -> None:
        for folder, stride in self._strides().items():
            for file in folder.glob("[0-9]*"):
                with suppress(OSError, ValueError):
                    if int(file.name) % stride:
                        file.unlink()
