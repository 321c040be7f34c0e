"""The demo for the window: simulated once, and from then on read from the user's cache folder."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output
from tore_core.errors import ToreError
from tore_core.formats.cache import entries
from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording
from tore_core.simulate import demo


def snapshots() -> Iterator[tuple[Recording, float]]:
    """Ever more of it, with the fraction done."""
    path = entries.folder().with_name("demo.npz")
    if (kept := _read(path)) is not None:
        yield kept, 1.0
        return
    for recording, fraction in demo.growing():
        if recording.complete:
            _write(recording, path)
        yield recording, fraction


def _recipe() -> str:
    """Another simulator, or NumPy's random numbers, may give other events."""
    code = b"".join(each.read_bytes() for each in sorted(Path(__file__).parent.glob("*.py")))
    return f"{hashlib.sha256(code).hexdigest()} {np.__version__}"


def _read(path: Path) -> Recording | None:
    with suppress(Exception), np.load(path) as file:  # a damaged file raises all kinds, and fails its checksums
        if file["recipe"] == _recipe():
            events, frames = Events(*(file[name] for name in "txyp")), Frames(file["frames"], file["frame_t"])
            return demo.as_recording(events, frames, file["labels"])
    return None


def _write(recording: Recording, path: Path) -> None:
    arrays: dict[str, Any] = dict(zip("txyp", recording.stored.columns, strict=True))
    arrays |= {"frames": recording.frames.images, "frame_t": recording.frames.t, "labels": recording.labels}
    with suppress(ToreError, OSError):  # then it is simulated again
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(path, force=True) as scratch:
            np.savez(scratch, recipe=_recipe(), **arrays)
