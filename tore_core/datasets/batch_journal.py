"""What a batch has finished, kept in its output folder so that a later run can go on from there."""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

from tore_core.formats.guesses import Guess
from tore_core.formats.registry import LEADING_FILES, frame_lists
from tore_core.formats.tables import column_files

NAME = ".tore-batch.jsonl"
VERSION = 1
_GUESS = "guess 1"
_LED_TO = re.compile(r"imu\.txt|images|.*\.(db3|mcap)")


def stamp(path: str | os.PathLike, status: os.stat_result | None = None) -> str:
    """Changes whenever a file, or any file directly in a folder, is written. Renaming it leaves it the same."""
    status = status or os.stat(path)
    if not S_ISDIR(status.st_mode):
        return f"{status.st_size}:{status.st_mtime_ns}"
    return digest(
        sorted((entry.name, stamp(entry) if entry.is_file() else "") for entry in os.scandir(os.fspath(path)))
    )


def input_stamp(
    path: str, lists: dict[str, list[str]] | None = None, output: str = "", status: os.stat_result | None = None
) -> str:
    """As `stamp`, with the other files that reading it may use, which do not include the `output` folder.

    `lists` remembers each folder's lists of frames, and `status` is the path's own if it is known.
    """
    folder, name = os.path.split(path)
    status = status or os.stat(path)
    if S_ISDIR(status.st_mode):
        below = [each for each, _, _ in os.walk(path) if not (output and Path(each).is_relative_to(output))]
        return " ".join(sorted(map(stamp, below))) or stamp(path)
    lists = {} if lists is None else lists
    if folder not in lists:
        lists[folder] = _stamps(frame_lists(Path(path)))
    others: Iterable[str | Path] = ()
    if name in LEADING_FILES:
        others = [os.path.join(folder, each) for each in sorted(os.listdir(folder)) if _LED_TO.fullmatch(each)]
    elif name.lower().endswith(".raw"):
        others = [f"{path[:-4]}.bias"]
    elif name.lower().endswith((".npy", ".txt", ".csv")):
        others = column_files.files(Path(path))
    return " ".join([stamp(path, status), *lists[folder], *_stamps(others)])


def _stamps(paths: Iterable[str | Path]) -> list[str]:
    return [stamp(path) for path in paths if os.path.exists(path)]


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


class Journal:
    """One line for each output: `[version, name, digest of its input and parameters, its own stamp]`.

    A line is written before its output takes its name, so a kill at any moment leaves no output unaccounted for.
    Other lines keep what was guessed of an input, so that resuming need not read it: `["guess 1", digest, guess]`.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._origins: dict[str, dict[str, str]] = defaultdict(dict)
        self.guesses: dict[str, Guess] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # a line that a kill cut short, or a later release's
                    version, *entry = json.loads(line)
                    if version == VERSION:
                        name, origin, output = entry
                        self._origins[name][output] = origin
                    elif version == _GUESS:
                        origin, values = entry
                        self.guesses[origin] = Guess(*values)

    def origin(self, name: str, output: str) -> str | None:
        """What the output with this name and stamp was made from, if a batch made it."""
        return self._origins.get(name, {}).get(output)

    def add(self, outputs: Iterable[tuple[str, str, str]], guesses: dict[str, Guess]) -> None:
        """Each output is a name, an origin and a stamp."""
        lines: list[list] = [[_GUESS, *entry] for entry in guesses.items()]
        self.guesses |= guesses
        for name, origin, output in outputs:
            self._origins[name][output] = origin
            lines.append([VERSION, name, origin, output])
        with self._path.open("ab") as file:
            file.write("".join(f"\n{json.dumps(line)}" for line in lines).encode())
