"""The tensors of a catalogue's samples, as a batch: a file for each, in a folder that mirrors the data set."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tore_core.datasets.batch import Batch
from tore_core.datasets.batch_plan import Job, output_names
from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.facts import Progress, open_file, times_of
from tore_core.datasets.catalogue.listing import Entry
from tore_core.datasets.catalogue.problems import BITS
from tore_core.errors import ToreError, WriteError
from tore_core.export.jobs import TensorExport
from tore_core.export.tensors import DTYPE
from tore_core.formats.members import member_at, place
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, FilterSpec, RepresentationSpec, SourceSpec
from tore_core.representations.table import find
from tore_core.representations.transform import spanning

_FEW_FILES = 200  # of a megabyte or less, which are written before workers would have started
_MOST_NAMED = 3

_Own = dict[str, tuple[Entry, dict[str, Any]]]  # by source: those that are cut, or read differently from the rest


@dataclass(frozen=True)
class DataSetExport:
    """A representation at the end of each step of `every` µs or, with None, once over the whole sample."""

    representation: str
    values: dict[str, Any]
    filters: tuple[FilterSpec, ...] = ()
    every: int | None = None
    dtype: str = DTYPE.default
    suffix: str = ".npz"

    def run(
        self, catalogue: Catalogue, rows: Sequence[int], folder: Path, force: bool = False, progress: Progress = float
    ) -> list[str]:
        """Returns notes. A sample that fails does not stop the others, and running it again goes on from there."""
        check_folder(catalogue, folder)
        names = output_names(list(dict.fromkeys(entry.name for entry in catalogue.entries)), self.suffix)
        # A batch has one output for each recording, and one size: a file of the wrong size must not set that.
        rounds: dict[tuple, list[int]] = {}
        for row in sorted(rows):
            odd = catalogue.measures["size"][row] if catalogue.review.flags[row] & BITS["size"] else 0
            rounds.setdefault((row - catalogue.rows_of(row).start, catalogue.entries[row].part, odd), []).append(row)
        errors: dict[str, str | None] = {}
        with TemporaryDirectory(prefix="tore-", ignore_cleanup_errors=True) as unpacked:
            for (number, *_), chosen in rounds.items():
                own, jobs = {}, []
                for row in chosen:
                    progress(len(errors) / len(rows))
                    entry = catalogue.entries[row]
                    name = _numbered(names[entry.name], self.suffix, number, entry)
                    try:
                        source = str(_on_disk(catalogue.path(row), place(Path(unpacked), entry.part)))
                    except (ToreError, OSError) as error:
                        errors[name] = str(error)
                        continue
                    jobs.append(Job(source, name))
                    if (reading := catalogue.reading(row)) != catalogue.options or entry.span:
                        own[source] = entry, reading
                if jobs:
                    batch = self._batch(catalogue, own, jobs, folder)
                    few = len(jobs) <= _FEW_FILES and all(_is_small(job.source) for job in jobs)
                    with closing(batch.run(1 if few else None, force=force)) as outcomes:
                        for outcome in outcomes:
                            errors[outcome.job.name] = outcome.error
                            progress(len(errors) / len(rows))
        return _report(errors)

    def _batch(self, catalogue: Catalogue, own: _Own, jobs: list[Job], folder: Path) -> Batch:
        filtered = replace(self, filters=catalogue.filters + self.filters)
        recipe = filtered, filtered._spec(SourceSpec("", catalogue.options), self.values).key
        work, inputs = partial(filtered._write, catalogue.options, own), [Path(jobs[0].source)]
        batch = Batch(work, recipe, inputs, folder, self.suffix, reading=catalogue.options)
        batch.jobs = jobs
        return batch

    def _spec(self, source: SourceSpec, values: dict[str, Any]) -> RepresentationSpec:
        return RepresentationSpec(EventsSpec(source, self.filters), self.representation, values)

    def _write(self, options: dict[str, Any], own: _Own, source: Path, output: Path, **settled: Any) -> None:
        entry, options = own.get(str(source), (Entry(""), options))
        spec = SourceSpec(str(source), options | settled)
        recording = open_file(source, spec.options)
        start, end = times_of(entry, recording)
        if self.every is None:
            values = {name: value for name, value in self.values.items() if name != "window"}
            export = TensorExport(self._spec(spec, spanning(find(self.representation), values, end - start)), (end,))
        else:
            export = TensorExport(self._spec(spec, self.values), every=self.every, start=start, end=end)
        replace(export, dtype=self.dtype).write(Evaluator({spec: recording}), output)


def check_folder(catalogue: Catalogue, folder: Path) -> None:
    if folder.resolve().is_relative_to(catalogue.root.resolve()):
        raise WriteError(f"{folder} is inside the data set, where its files would count as samples: choose another.")
    if folder.is_file():
        raise WriteError(f"{folder} is a file: choose a folder.")


def _numbered(name: str, suffix: str, number: int, entry: Entry) -> str:
    """A part of a recording goes by its place in the recording's table, and its class."""
    if entry.span is None:
        return name
    label = re.sub(r"\W+", "_", entry.label)
    return f"{name.removesuffix(suffix)}-{number + 1}-{label}{suffix}"


def _on_disk(path: Path, folder: Path) -> Path:
    if (member := member_at(path)) is None:
        return path
    if not (copy := place(folder, member[1])).exists():
        member[0].unpack([member[1]], folder)
    return copy


def _is_small(source: str) -> bool:
    return os.path.isfile(source) and os.path.getsize(source) <= 1 << 20  # noqa: PTH113, PTH202


def _report(errors: dict[str, str | None]) -> list[str]:
    failed = [f"{name}: {error}" for name, error in errors.items() if error]
    if len(failed) == len(errors):
        raise WriteError(f"No sample could be exported. {failed[0]}" if failed else "There is no sample to export.")
    more = [f"And {len(failed) - _MOST_NAMED:,} more."] * (len(failed) > _MOST_NAMED)
    counts = f"{len(errors) - len(failed):,} written" + f", {len(failed):,} failed" * bool(failed)
    return [f"{counts}.", *failed[:_MOST_NAMED], *more]
