"""What a file holds, in a few characters."""

import hashlib
import os
import stat
import time
from functools import lru_cache
from typing import Any

_LARGE = 1 << 25
_FEW_FILES = 64
_SECONDS_PER_FILE = 2e-4


def file_digest(path: str | os.PathLike) -> str:
    """Empty if the file cannot be read. It is read again only once it has been written or replaced."""
    try:
        status = os.stat(path)  # noqa: PTH116 - called for every frame
        return _digest(os.fspath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    except (OSError, ValueError):
        return ""


@lru_cache(maxsize=256)
def _digest(path: str, size: int, *_: int) -> str:
    if not size:  # nor is a pipe or a device read
        return "empty"
    with open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def fingerprint(path: str | os.PathLike, fresh: bool = False) -> str:
    """Changes when a file does, or any file in a folder. A large file counts by its size and dates.

    Unless it must be `fresh`, a folder of many files is looked through only now and then: every two seconds for 10,000.
    """
    try:
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISDIR(status.st_mode):
            return file_digest(path) if status.st_size <= _LARGE else str(_marks(status))
        known = _folder(os.fspath(path), *_marks(status))
        if fresh or time.monotonic() >= known.get("until", 0):
            with os.scandir(os.fspath(path)) as entries:
                files = sorted((each.name, _marks(each.stat())) for each in entries if each.is_file())
            known["digest"] = hashlib.sha256(ascii(files).encode()).hexdigest()[:32]
            known["until"] = time.monotonic() + (len(files) > _FEW_FILES) * len(files) * _SECONDS_PER_FILE
        return known["digest"]
    except (OSError, ValueError):
        return ""


def _marks(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@lru_cache(maxsize=64)
def _folder(*_: object) -> dict[str, Any]:
    return {}
