"""Lets a command that reports on one recording report on each recording of a data set."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from tore_core.atomic import check_output
from tore_core.datasets.batch_workers import all_cores
from tore_core.datasets.catalogue.catalogue import Catalogue, Sample
from tore_core.datasets.catalogue.facts import Describe
from tore_core.datasets.catalogue.problems import FINDINGS, KINDS
from tore_core.errors import ReadError
from tore_core.export.measurements import sample_rows, write_csv
from tore_core.recording.notes import printable
from tore_core.units import format_count, format_duration
from tore_studio.cli.arguments.inputs import filters_of, reading_options
from tore_studio.cli.arguments.options import fraction_bar, print_notes

_FEW_FILES = 200  # which one process reads before several would have started
_HEADINGS = "Recording", "Class", "Split", "Sensor", "Duration", "Events", "Events/s", "Labels", "Problems"
_NUMBERS = range(3, 7)  # these columns are set to the right


def report(arguments: argparse.Namespace, describe: Describe, health: bool) -> None:
    """`describe` gives what the command's JSON has for one recording."""
    if arguments.csv:
        check_output(arguments.csv, arguments.force, [arguments.file])
    catalogue = Catalogue(arguments.file, filters_of(arguments), False, health, **reading_options(arguments))
    with fraction_bar() as progress:
        workers = all_cores() if len(catalogue) > _FEW_FILES else 1
        catalogue.scan(progress, workers, describe if arguments.json else None)
    samples = list(catalogue)
    print_notes(map(printable, catalogue.notes))
    if arguments.csv:
        write_csv(sample_rows(samples), arguments.csv, arguments.force, map(catalogue.path, range(len(samples))))
    if arguments.json:
        print(json.dumps(list(_objects(catalogue, samples)), indent=2))
    else:
        print("\n".join(printable(line).rstrip() for line in (*_table(samples), *_summary(catalogue, samples, health))))
    if not any(sample.width for sample in samples):
        raise ReadError(printable(f"No recording could be read. {next(iter(samples[0].problems.values()))}"))


def _objects(catalogue: Catalogue, samples: list[Sample]) -> Iterator[dict[str, Any]]:
    for row, (sample, facts) in enumerate(zip(samples, catalogue.facts, strict=True)):
        assert facts
        own = {"file": sample.name, "path": str(catalogue.path(row)), "class": sample.label or None}
        own |= {"split": sample.split or None, "error": facts.error or None}
        yield own | (facts.more or {}) | own | {"labels": sample.labels or None, "problems": sample.problems}


def _table(samples: list[Sample]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_cells, samples)]
    widths = {at: max(len(row[at]) for row in rows) for at in range(len(_HEADINGS)) if any(row[at] for row in rows[1:])}
    for row in rows:
        yield "  ".join((row[at].rjust if at in _NUMBERS else row[at].ljust)(width) for at, width in widths.items())


def _cells(sample: Sample) -> tuple[str, ...]:
    size, length = f"{sample.width}×{sample.height}", format_duration(sample.duration, 3)
    numbers = (size, length, f"{sample.events:,}", format_count(sample.rate)) if sample.width else ("",) * 4
    return (
        sample.name,
        sample.label,
        sample.split,
        *numbers,
        sample.labels,
        ", ".join(KINDS[kind] for kind in sample.problems).lower(),
    )


def _summary(catalogue: Catalogue, samples: list[Sample], health: bool) -> Iterator[str]:
    classes = f" in {len(catalogue.classes):,} classes" * (len(catalogue.classes) > 1)
    events, length = sum(each.events for each in samples), sum(each.duration for each in samples)
    yield ""
    count = f"{len(samples):,} recording{'s' * (len(samples) > 1)}"
    yield f"{count}{classes}: {events:,} events in {format_duration(length, 4)}."
    counts = Counter(kind for each in samples for kind in each.problems)
    for kind in filter(counts.__contains__, KINDS):
        yield f"{KINDS[kind]}: {counts[kind]:,}"
        if kind not in FINDINGS:
            listed = [each for each in samples if kind in each.problems][:10]
            yield from (f"  {each.name}: {each.problems[kind]}" for each in listed)
            yield from [f"  and {counts[kind] - len(listed):,} more"] * (counts[kind] > len(listed))
    if health and not counts:
        yield "They all look sound."
