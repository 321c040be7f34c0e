"""Outputs that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tore_core.errors import WriteError


def check_output(path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an output that would destroy something."""
    if not path.parent.is_dir():
        raise WriteError(f"The folder {path.parent} does not exist: create it or choose another.")
    if not (path.exists() or path.is_symlink()):
        return
    if path.exists() and any(source is not None and source.exists() and path.samefile(source) for source in inputs):
        raise WriteError(f"{path} is the input: choose another name for the output.")
    if path.is_dir():
        raise WriteError(f"{path} is a folder: choose another name for the output.")
    if not force:
        raise WriteError(f"{path} already exists: choose another name, or replace it with --force.")


@contextmanager
def atomic_output(path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> Iterator[Path]:
    """Yield a path of the same name in a scratch folder. All that is written there moves beside `path` on success."""
    try:
        check_output(path, force, inputs)
        scratch = Path(tempfile.mkdtemp(prefix=".tore-partial-", dir=path.parent))
        try:
            yield scratch / path.name
            check_output(path, force)  # another job may have taken the name meanwhile
            for written in sorted(scratch.iterdir(), key=lambda file: file.name == path.name):
                written.replace(path.parent / written.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise WriteError(f"Could not write {path}: {error.strerror or error}.") from error
