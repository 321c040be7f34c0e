"""Writing a recording in the format that the file's extension names."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial as bound
from pathlib import Path

from tore_core.atomic import atomic_output
from tore_core.errors import ParameterError
from tore_core.formats.selection import Export, Rectangle
from tore_core.formats.writers import LAYOUT, Writer, writer_for
from tore_core.recording.recording import Recording
from tore_core.recording.streams import camera_streams, named_as_cameras, stream_name


def write(
    recording: Recording,
    path: str | os.PathLike,
    *,
    start: int | None = None,
    end: int | None = None,
    crop: Rectangle | None = None,
    history: int = 0,
    zero: bool = False,
    layout: str = LAYOUT.default,
    force: bool = False,
    progress: Callable[[float], object] | None = None,
) -> list[str]:
    """Write `[start - history, end)`, whole or not at all. Returns notes on what the format cannot hold.

    `crop` is (left, top, width, height). With `zero`, times count from the first event that is written.
    `layout="dsec"` arranges an HDF5 file as DSEC's are. `progress` is given the fraction done, and may raise to cancel.
    """
    path = Path(path)
    writer = writer_for(path, layout=layout)
    export = Export(recording, _with_history(start, history), end, crop, progress)
    with atomic_output(path, force, [recording.source.path]) as partial:
        _prepare([export], writer, partial, zero)
        writer.module.write(export, partial)
    return export.notes + ["No event is left to write, so the file holds none."] * (not export.written)


def write_several(
    recordings: Sequence[Recording],
    path: Path,
    offsets: Sequence[int],
    *,
    start: int | None = None,
    end: int | None = None,
    history: int = 0,
    zero: bool = False,
    layout: str = LAYOUT.default,
    force: bool = False,
    progress: Callable[[float], object] | None = None,
) -> list[str]:
    """As the streams of one file, on the first's clock: a time there plus `offsets[i]` is that of recording `i`."""
    writer = writer_for(path, len(recordings), layout)
    start, done = _with_history(start, history), [0.0] * len(recordings)

    def advance(index: int, fraction: float) -> None:
        done[index] = fraction
        if progress:
            progress(sum(done) / len(done))

    earliest = min(each.start - offset for each, offset in zip(recordings, offsets, strict=True))
    earliest = earliest if start is None else max(earliest, start)
    delay = max(-earliest, 0) if any(offsets) and not zero else 0  # DV starts at 0
    exports = {}
    for index, (name, recording, offset) in enumerate(zip(_stream_names(recordings), recordings, offsets, strict=True)):
        first, last = (None if edge is None else edge + offset for edge in (start, end))
        exports[name] = Export(recording, first, last, None, bound(advance, index), delay - offset)
    with atomic_output(path, force, [each.source.path for each in recordings]) as partial:
        _prepare(list(exports.values()), writer, partial, zero)
        writer.module.write_several(exports, partial)
    notes = [f"All times are {delay:,} µs later than on the first recording's clock, so that none is negative."]
    notes *= bool(delay)
    for name, export in exports.items():
        notes += [f"{name}: {note}" for note in export.notes + ["No event is left to write."] * (not export.written)]
    return notes


def _prepare(exports: list[Export], writer: Writer, path: Path, zero: bool) -> None:
    """Streams keep one clock, so with `zero` it starts at the first event of any."""
    firsts = [export.time_span()[0] for export in exports if export.has_events()] if zero else []
    for export in exports:
        if firsts:
            export.move(-min(firsts))
            if writer.clock_from_zero:
                export.drop_negative_times()
        export.check_room(path, writer.event_bytes)


def _with_history(start: int | None, history: int) -> int | None:
    if history < 0:
        raise ParameterError("The history to keep cannot be negative.")
    return None if start is None else start - history


def _stream_names(recordings: Sequence[Recording]) -> list[str]:
    """Their own where they can, but such that cameras are known as cameras when the file is read."""
    sources = [each.source for each in recordings]
    names = [re.sub(r"\W", "_", stream_name(each) or Path(each.name).stem) for each in sources]
    tables = all(stream_name(each) and each.stream not in camera_streams(each) for each in sources)
    if len(set(names)) == len(names) and (tables or len(named_as_cameras(names)) == len(names)):
        return names
    return [f"camera_{number}" for number in range(len(names))]
