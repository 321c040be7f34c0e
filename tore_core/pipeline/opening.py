"""`tc.open` and its kin: a file is decoded, and the options that turn or invert it are applied as filters."""

import os
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tore_core.formats import opening as decoding
from tore_core.formats.options import check_options
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.recording.streams import ALL, find_streams, names_several, stream_name

if TYPE_CHECKING:
    from tore_core.pipeline.specs import SourceSpec

_Filters = list[tuple[str, dict[str, Any]]]


def open(path: str | os.PathLike, **options: Any) -> Recording:
    """The whole recording, ready to seek in."""
    options, filters = _split(options)
    recording = _filtered(decoding.open(path, **options), filters)
    if recording.cache.folder:
        from tore_core.representations.history.checkpoints import prepare

        prepare(recording)
    return recording


def open_streams(path: str | os.PathLike, stream: str = ALL, **options: Any) -> dict[str, Recording]:
    """Every stream of a file, or those listed as in "left,right", under their short names."""
    recordings = [open(path, **each) for each in per_stream(path, options | {"stream": stream})]
    return {stream_name(each.source) or "events": each for each in recordings}


def per_stream(path: str | os.PathLike, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The options that read each of the streams which the option `stream` names."""
    if not names_several(wanted := options.get("stream")):
        return [dict(options)]
    source = decoding.describe(Path(path), **options)
    return [{**options, "stream": str(number)} for number in find_streams(source.streams, str(wanted), source.name)]


def small_reader(**options: Any) -> Callable[[Path], Recording]:
    """Opens files as `open` does, but never cached, and without frames, triggers or IMU samples. It pickles."""
    options, filters = _split(options)
    return partial(_open_small, options, filters)


def _open_small(options: dict[str, Any], filters: _Filters, path: Path) -> Recording:
    recording = decoding.open_small(path, options)
    return _filtered(recording, filters) if filters else recording


def read_events(path: str | os.PathLike, **options: Any) -> Events:
    """Only the events, in arrays that belong to the caller. Nothing is cached.

    What was dropped or repaired is said in a `ReadWarning`.
    """
    options, filters = _split(options)
    events, size = decoding.read_events(path, **options)
    if not filters:
        return events
    _, *turned = _filtered(Recording(events, *size), filters).run(0, len(events)).events.columns
    return Events(events.t, *map(np.array, turned))


def load(
    path: str | os.PathLike, *, may_be_empty: bool = False, **options: Any
) -> Generator[tuple[Recording, float], None, None]:
    """Ever longer snapshots, each with the fraction done; the last is complete. Closing the generator cancels."""
    options, filters = _split(options)
    with closing(decoding.load(path, may_be_empty=may_be_empty, **options)) as snapshots:
        for recording, fraction in snapshots:
            yield _filtered(recording, filters), fraction


def source_spec(location: str, options: Mapping[str, Any]) -> "SourceSpec":
    """Of a file as it now is."""
    from tore_core.pipeline.specs import SourceSpec

    return SourceSpec(location, dict(options), decoding.stamp(Path(location), options))


def _split(given: Mapping[str, Any]) -> tuple[dict[str, Any], _Filters]:
    options = check_options(given)
    filters: _Filters = [("flip", {"axis": axis}) for axis in "xy" if options.pop(f"flip_{axis}")]
    filters += [("rotate", {"degrees": degrees})] if (degrees := options.pop("rotate")) != "0" else []
    return options, filters + [("polarity", {"invert": True})] * options.pop("invert")


def _filtered(recording: Recording, filters: _Filters) -> Recording:
    if turns := sum(name != "polarity" for name, _ in filters):
        recording.source = replace(recording.source, turns=turns)
    for name, values in filters:
        from tore_core.filters.table import apply_filter

        recording = apply_filter(recording, name, **values)
    return recording
