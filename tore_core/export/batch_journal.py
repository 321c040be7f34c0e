"""What a batch has finished, kept in its output folder so that a later run can go on from there."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

NAME = ".tore-batch.jsonl"
VERSION = 1


def stamp(path: str | os.PathLike) -> str:
    """Changes whenever a file, or any file directly in a folder, is written. Renaming it leaves it the same."""
    status = os.stat(path)
    if not S_ISDIR(status.st_mode):
        return f"{status.st_size}:{status.st_mtime_ns}"
    return digest(
        sorted((entry.name, stamp(entry) if entry.is_file() else "") for entry in os.scandir(os.fspath(path)))
    )


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


class Journal:
    """One line for each output: `[version, name, digest of its input and parameters, its own stamp]`.

    A line is written before its output takes its name, so a kill at any moment leaves no output unaccounted for.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._origins: dict[str, dict[str, str]] = defaultdict(dict)
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a line that a kill cut short, or a later release's
                    version, name, origin, output = json.loads(line)
                    if version == VERSION:
                        self._origins[name][output] = origin

    def origin(self, name: str, output: str) -> str | None:
        """What the output with this name and stamp was made from, if a batch made it."""
        return self._origins.get(name, {}).get(output)

    def add(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Each is a name, an origin and a stamp."""
        with self._path.open("ab") as file:
            file.write("".join(f"\n{json.dumps([VERSION, *entry])}" for entry in entries).encode())
