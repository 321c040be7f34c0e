"""Reads one recording of a data set, and keeps a few facts about each of its samples."""

import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tore_core.analysis.health import check_health
from tore_core.datasets.catalogue.listing import Entry
from tore_core.datasets.class_sets import Sample
from tore_core.datasets.settling import survey
from tore_core.errors import ToreError
from tore_core.formats.guesses import Guess, collecting
from tore_core.formats.options import AmbiguousError
from tore_core.labels.collection import Collection
from tore_core.labels.labels import Labels
from tore_core.pipeline.opening import load
from tore_core.pipeline.specs import EventsSpec, FilterSpec, SourceSpec
from tore_core.recording.recording import Recording

Progress = Callable[[float], object]  # it may raise to cancel
Describe = Callable[[Recording, Any], Any]  # from a recording and its `Health`, if that was checked

_COMPARED = 4096  # events at a sample's start, which tell it from another that is as long


class Facts(Struct, frozen=True, gc=False):
    """Of one sample. If it has an `error`, the rest is not known."""

    error: str = ""
    ambiguous: bool = False  # a reading option would settle the error
    format: str = ""
    width: int = 0
    height: int = 0
    events: int = 0
    start: int = 0
    end: int = 0
    notes: tuple[str, ...] = ()
    verdict: str = ""  # on its whole recording, as are the findings
    findings: tuple[str, ...] = ()  # the kinds that count against it
    checksum: int = 0
    labels: tuple[int, str] = (0, "")  # how many its recording has, and of what kinds
    label: str = ""  # the class that its segments give it
    left_out: bool = False
    more: Any = None  # what the caller's `describe` gave


def open_file(
    path: Path, options: dict[str, Any], filters: Sequence[FilterSpec] = (), progress: Progress = float
) -> Recording:
    with closing(load(path, may_be_empty=True, **options)) as snapshots:
        for snapshot, fraction in snapshots:
            recording = snapshot
            progress(fraction)
    for each in filters:
        recording = EventsSpec(SourceSpec(str(path)), (each,)).build(recording)
    return recording


def times_of(entry: Entry, recording: Recording) -> tuple[int, int]:
    if entry.span is None:
        return recording.start, recording.end
    return Sample(Path(entry.name), entry.label, span=entry.span, by_number=entry.by_number).times(recording)


def read_facts(
    path: Path,
    entries: Sequence[Entry],
    options: dict[str, Any],
    filters: Sequence[FilterSpec] = (),
    health: bool = True,
    describe: Describe | None = None,
    progress: Progress = float,
) -> tuple[list[Facts], Guess]:
    """For each of a file's `entries`, with what the file left to be guessed."""
    try:
        with collecting() as guesses:
            recording = open_file(path, options, filters, progress)
        found = check_health(recording, progress) if health and recording.stop else None
        labels = _labels(recording)
        whole = {
            "format": recording.source.format,
            "width": recording.width,
            "height": recording.height,
            "notes": tuple(map(sys.intern, recording.notes)),
            "verdict": sys.intern(found.verdict) if found else "",
            "findings": tuple(kind for kind, total in found.totals.items() if total and kind != "peak")
            if found
            else (),
            "more": describe and describe(recording, found),
        }
        guess = guesses[-1] if guesses else survey(path, options)  # a large file may come from the cache
        return [labelled(_of_sample(recording, entry, whole), labels) for entry in entries], guess
    except Exception as error:  # whatever is wrong with one file, the others go on
        sentence = str(error) if isinstance(error, ToreError) else f"It failed with {error!r}."
        ambiguous = isinstance(error, AmbiguousError)
        return [Facts(sentence, ambiguous)] * len(entries), survey(path, options) if ambiguous else Guess()


def labelled(facts: Facts, labels: Collection | None) -> Facts:
    """With what its recording's labels say of it. None stands for labels that cannot be read."""
    if labels is None or not labels.items or facts.error:
        return replace(facts, labels=(0, "unreadable" * (labels is None)), label="", left_out=False)
    span, counted = (facts.start, facts.end), (len(labels.items), labels.summary)
    return replace(facts, labels=counted, label=labels.class_of(*span), left_out=bool(labels.left_out(*span)))


def _labels(recording: Recording) -> Collection | None:
    try:
        return Labels(recording).all
    except ToreError:  # opening it in the window says why
        return None


def _of_sample(recording: Recording, entry: Entry, whole: dict[str, Any]) -> Facts:
    try:
        start, end = times_of(entry, recording)
    except ToreError as error:
        return Facts(str(error))
    first, last = recording.positions(start, end)
    head = recording.run(first, min(first + _COMPARED, last)).events
    checksum = zlib.crc32(b"".join(column.tobytes() for column in (head.t - start, head.x, head.y, head.p)))
    return Facts(events=recording.count(first, last), start=start, end=end, checksum=checksum, **whole)
