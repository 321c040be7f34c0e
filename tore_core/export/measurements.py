"""Spectra, maps, ages, findings and catalogues as CSV. Times are microseconds on the recording's clock."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tore_core.analysis.health import Finding, Health
from tore_core.analysis.spectra import Spectrogram
from tore_core.analysis.tuning.ages import Ages
from tore_core.analysis.tuning.suggestion import Suggestion
from tore_core.atomic import atomic_output
from tore_core.filters.flicker.spectrum import Spectrum
from tore_core.recording.notes import printable

if TYPE_CHECKING:
    from tore_core.datasets.catalogue.catalogue import Sample

Rows = Iterator[Sequence[object]]  # the first is the header


def write_csv(rows: Rows, path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> None:
    with atomic_output(path, force, inputs) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(cells, rows))


def cells(row: Sequence[object]) -> list[object]:
    return [f"{cell:.7g}" if isinstance(cell, float) else cell for cell in row]


def spectrum_rows(spectrum: Spectrum) -> Rows:
    yield "hz", "amplitude"
    yield from zip(spectrum.hz.tolist(), spectrum.amplitude.tolist(), strict=True)


def spectrogram_rows(spectrogram: Spectrogram) -> Rows:
    yield "t", "hz", "amplitude", "peak_hz"
    for t, column, peak in zip(spectrogram.t.tolist(), spectrogram.amplitude, spectrogram.peak_hz, strict=True):
        strongest = None if np.isnan(peak) else float(peak)
        for hz, amplitude in zip(spectrogram.hz.tolist(), column.tolist(), strict=True):
            yield t, hz, amplitude, strongest


def map_rows(values: np.ndarray, name: str) -> Rows:
    """The pixels that have a value."""
    yield "x", "y", name
    y, x = np.nonzero(values > 0)
    yield from zip(x.tolist(), y.tolist(), values[y, x].tolist(), strict=True)


def sample_rows(samples: Iterable["Sample"]) -> Rows:
    names = "file", "class", "split", "format", "width", "height", "events", "start_us", "duration_us", "rate"
    yield *names, "problems", "details", "health", "labels", "notes"
    for each in samples:
        numbers = each.width, each.height, each.events, each.start, each.duration, each.rate
        details = " ".join(dict.fromkeys(each.problems.values()))
        words = "; ".join(each.problems), details, each.health, each.labels, " ".join(each.notes)
        named = map(as_text, (each.name, each.label, each.split, each.format))
        yield *named, *(numbers if each.width else [None] * len(numbers)), *map(as_text, words)


def as_text(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + printable(text)


def activity_rows(health: Health) -> Rows:
    seconds = max(int(health.rates.edges[-1] - health.rates.edges[0]), 1) / 1e6
    return map_rows(health.activity.sum(0) / seconds, "events_per_second")


def finding_rows(health: Health) -> Rows:
    yield [*(each.name for each in fields(Finding)), "cure"]
    yield from ((*astuple(finding), group.cure) for group in health.groups for finding in group.findings)


def age_rows(ages: Ages) -> Rows:
    """The bins that hold any cell."""
    yield "layer", "age_from", "age_to", "cells"
    for layer, index in np.argwhere(ages.counts).tolist():
        yield layer + 1, *ages.edges[index : index + 2].tolist(), int(ages.counts[layer, index])


def layer_rows(ages: Ages) -> Rows:
    layers = ages.layers()
    yield list(layers[0])
    yield from (list(layer.values()) for layer in layers)


def suggestion_rows(suggestion: Suggestion) -> Rows:
    values = suggestion.tore | suggestion.iets | {"pace": suggestion.pace}
    yield list(values)
    yield list(values.values())
