"""Keeps two running batches from writing the same outputs. Those with different outputs may share a folder."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tore_core.datasets.batch_plan import folded
from tore_core.errors import WriteError
from tore_core.scratch import PREFIX

_CLAIM = "outputs.json"


@contextmanager
def claimed(scratch: Path, names: Iterable[str]) -> Iterator[None]:
    """List the outputs in the batch's scratch folder, and only then look at the lists of the others."""
    wanted = {folded(name): name for name in names}
    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):  # a disk with no locks: each output is checked as it is named
            held.enter_context(_lock(scratch))
            (scratch / _CLAIM).write_text(json.dumps(list(wanted)))
        for other in scratch.parent.glob(f"{PREFIX}*/{_CLAIM}"):
            if other.parent != scratch and (shared := wanted.keys() & _live_claim(other)):
                name = scratch.parent / wanted[min(shared)]
                raise WriteError(f"Another batch is writing {name}: wait for it to end, or choose another folder.")
        yield


def _lock(scratch: Path) -> FileLock:
    return FileLock(scratch / "outputs.lock", timeout=0)


def _live_claim(claim: Path) -> list[str]:
    with suppress(OSError, ValueError, NotImplementedError):  # just ended, or just begun and about to see ours
        names = json.loads(claim.read_bytes())
        try:
            with _lock(claim.parent):
                return []
        except Timeout:
            return names
    return []
