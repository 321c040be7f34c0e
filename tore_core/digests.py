"""What a file holds, in a few characters."""

import hashlib
import os
from functools import lru_cache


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
