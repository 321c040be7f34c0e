"""`tc.suggest`: values for TORE and IETS that suit recordings, files or whole folders."""

import os
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tore_core.analysis.tuning.suggestion import Suggestion, flicker_warning, suggestion_for
from tore_core.analysis.tuning.timing import STRETCHES, Timing, measure_timing
from tore_core.datasets.catalogue.listing import is_data_set, list_entries
from tore_core.datasets.settling import shared_options
from tore_core.errors import ParameterError, ReadError
from tore_core.formats.members import member_at
from tore_core.pipeline.chains import Step, as_chain
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.opening import load
from tore_core.pipeline.specs import EventsSpec, FilterSpec, SourceSpec, enabled
from tore_core.recording.recording import Recording

MOST_RECORDINGS = 64
MOST_BYTES, FEWEST_FILES = 1 << 30, 4  # large files are sampled more thinly

Source = Recording | str | os.PathLike
Progress = Callable[[float], object]
Item = TypeVar("Item")


def suggest(
    sources: Source | Iterable[Source],
    filters: Step | Iterable[Step] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Suggestion:
    """One suggestion for a recording, a file, a folder, or several of them. Each recording counts the same.

    `options` are those of `tc.open`. `progress(fraction)` may raise to cancel.
    """
    given = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if not given or not all(isinstance(each, Source) for each in given):
        raise ParameterError("suggest needs recordings, or the names of files or folders.")
    chain, notes, timings = enabled(as_chain(filters)), list[str](), []
    found = list(dict.fromkeys(each for source in given for each in _recordings(source)))
    chosen = _sample(found)
    if len(chosen) < len(found):
        notes.append(f"Measured {len(chosen)} of the {len(found):,} recordings, evenly spread.")
    reading = shared_options([each for each in chosen if isinstance(each, Path)], notes, **options)
    stretches = max(1, min(STRETCHES, 2 * STRETCHES // len(chosen)))
    left_out: list[ReadError] = []
    warning = ""
    for index, source in enumerate(chosen):
        report = partial(_report, progress, index, len(chosen))
        try:
            recording = _opened(source, chain, reading, partial(report, 0))
            if len(found) == 1 and isinstance(source, Path):
                notes += recording.notes
            if (timing := measure_timing(recording, stretches, partial(report, 1))) is None:
                name = recording.source.name or "The recording"
                raise ReadError(f"{name} has no events to go by{': check the filters' * recording.thinned}.")
            timings.append(timing)
            warning = flicker_warning(recording) if len(found) == 1 else ""
        except ReadError as error:
            left_out.append(error)
    if not timings:
        raise left_out[0]
    values = suggestion_for(Timing.pooled(timings), (*notes, *(f"Left out: {error}" for error in left_out)))
    return replace(values, reason=values.reason + warning, iets_reason=values.iets_reason + warning)


def _recordings(source: Source) -> list[Recording] | list[Path]:
    if isinstance(source, Recording):
        return [source]
    if not is_data_set(path := Path(source)):
        return [path]
    if not (entries := list_entries(path, [])):
        raise ReadError(f"There are no recordings in {path}: choose another folder.")
    return [path / each.name for each in entries]


def _sample(found: list[Recording | Path]) -> list[Recording | Path]:
    chosen = _spread(found, MOST_RECORDINGS)
    size = sum(_bytes(each) for each in chosen if isinstance(each, Path))
    return chosen if size <= MOST_BYTES else _spread(found, max(len(chosen) * MOST_BYTES // size, FEWEST_FILES))


def _spread(items: list[Item], most: int) -> list[Item]:
    count = min(len(items), most)
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _bytes(path: Path) -> int:
    with suppress(OSError, ReadError):  # reading it will say why
        if member := member_at(path):
            return getattr(member[0].files.get(member[1]), "file_size", 0)
        return sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))
    return 0


def _opened(
    source: Recording | Path, chain: tuple[FilterSpec, ...], reading: dict[Path, dict[str, Any]], progress: Progress
) -> Recording:
    """Unlike `tc.open` it makes no checkpoints."""
    if isinstance(source, Path):
        with closing(load(source, **reading[source])) as snapshots:
            for source, fraction in snapshots:  # noqa: B007
                progress(fraction)
    assert isinstance(source, Recording)
    spec = SourceSpec(source.source.name)
    return Evaluator({spec: source}).node(EventsSpec(spec, chain))


def _report(progress: Progress | None, index: int, count: int, half: int, fraction: float) -> None:
    """Reading a recording is the first half of its share, and measuring it the second."""
    if progress:
        progress((index + (half + fraction) / 2) / count)
