"""`tc.Catalogue`: a data set's samples, listed at once and read as they are needed."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from tore_core.datasets.batch_workers import in_processes
from tore_core.datasets.catalogue.facts import Describe, Facts, Progress, labelled, open_file, read_facts, times_of
from tore_core.datasets.catalogue.listing import Entry, is_data_set, list_entries
from tore_core.datasets.catalogue.problems import BITS, MEASURES, SIDE, own_flags, review
from tore_core.datasets.class_sets import natural
from tore_core.datasets.settling import Options, describe, settle
from tore_core.errors import ParameterError, ReadError
from tore_core.formats.guesses import Guess
from tore_core.formats.options import check_options
from tore_core.labels.collection import Collection
from tore_core.pipeline.chains import as_chain
from tore_core.pipeline.specs import FilterSpec, enabled
from tore_core.recording.recording import Recording

_GROUP_FILES = 64
_adding_classes = threading.Lock()


class Sample(NamedTuple):
    """Its times are µs on its recording's clock. The numbers are 0 for one that cannot be read."""

    name: str
    label: str
    split: str
    format: str
    width: int
    height: int
    events: int
    start: int
    end: int
    notes: tuple[str, ...]
    health: str
    labels: str  # those of its recording, as in "2 segments, 1 box"
    problems: dict[str, str]  # a sentence for each kind, the worst first
    left_out: bool = False

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def rate(self) -> float:
        """Events a second."""
        return self.events * 1e6 / max(self.duration, 1)


class Catalogue(Sequence[Sample]):
    """A folder or a `.zip` of recordings. Nothing is ever written into it. `options` are those of `tc.open`.

    Without `segments`, a recording that a table cuts into several samples is listed once, whole. `progress` is
    called while the folders are listed, and may raise to cancel that.
    """

    def __init__(
        self,
        path: str | os.PathLike,
        filters: Any = (),
        segments: bool = True,
        health: bool = True,
        progress: Progress = float,
        **options: Any,
    ) -> None:
        check_options(options)
        self.root, self.options, self._health = Path(os.path.abspath(path)), options, health  # noqa: PTH100
        self.filters: tuple[FilterSpec, ...] = enabled(as_chain(filters)) if filters else ()
        self.notes: list[str] = []
        self.entries = self._listed(segments, progress)
        self.facts: list[Facts | None] = [None] * len(self.entries)
        self.measures = np.zeros(len(self.entries), MEASURES)
        self.classes, self.class_numbers = _numbered([each.label for each in self.entries])
        self.splits, self.split_numbers = _numbered([each.split for each in self.entries])
        self._part_numbers = _numbered([each.part for each in self.entries])[1]
        self.review = review(self.measures, self._part_numbers, self.class_numbers)
        self.left_out = np.zeros(len(self.entries), bool)
        self._laid_out: dict[int, str] = {}  # the classes that segments have overruled
        self._guesses: dict[int, Guess] = {}  # by a file's first row
        self._settled: dict[str, Options] = {}
        self._complete = False

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<Catalogue {self.root.name!r}: {len(self):,} samples>"

    def __getitem__(self, index: Any) -> Any:
        """The first use reads every sample, as each is judged beside the others."""
        rows = range(len(self))[index]
        self.scan()
        return self.sample(rows) if isinstance(rows, int) else list(map(self.sample, rows))

    def path(self, row: int) -> Path:
        """Where `tc.open` finds it, inside a `.zip` too."""
        return self.root / self.entries[row].name

    def reading(self, row: int) -> Options:
        """The options that open it, with those that the other files have settled."""
        return self.options | self._settled.get(self.entries[row].name, {})

    def open(self, row: int, progress: Progress = float) -> Recording:
        """Its whole recording, filtered."""
        return open_file(self.path(row), self.reading(row), self.filters, progress)

    def times(self, row: int, recording: Recording) -> tuple[int, int]:
        return times_of(self.entries[row], recording)

    def sample(self, row: int) -> Sample:
        """As far as it is known."""
        entry, facts, found = self.entries[row], self.facts[row] or Facts(), self.review
        problems = dict(found.sentences(row, facts, self.entries[found.twin[row]].name))
        numbers = facts.width, facts.height, facts.events, facts.start, facts.end
        return Sample(
            entry.name,
            entry.label,
            entry.split,
            facts.format,
            *numbers,
            facts.notes,
            facts.verdict,
            facts.labels[1],
            problems,
            facts.left_out,
        )

    def scan(self, progress: Progress = float, workers: int = 1, describe: Describe | None = None) -> None:
        """Read every sample that has not been read, in several processes if there are `workers`."""
        if self._complete:
            return
        files = [rows for rows in self.files() if self.facts[rows[0]] is None]
        self._read_all(files, workers, describe, progress)
        self._read_all(self.settle(), workers, describe, lambda _: progress(1.0))
        self.judge()
        self._complete = True

    # The steps of `scan`, for a caller that takes them a few at a time.

    def files(self) -> Iterator[range]:
        """The rows of each recording."""
        row = 0
        while row < len(self):
            yield (rows := self.rows_of(row))
            row = rows.stop

    def rows_of(self, row: int) -> range:
        """Those that share its recording."""
        first, last, name = row, row + 1, self.entries[row].name
        while first and self.entries[first - 1].name == name:
            first -= 1
        while last < len(self.entries) and self.entries[last].name == name:
            last += 1
        return range(first, last)

    def read(self, rows: range, progress: Progress = float) -> None:
        self._keep(rows, *read_facts(*self._job(rows), self.filters, self._health, None, progress))

    def relabel(self, row: int, labels: Collection) -> bool:
        """For a recording whose labels were edited after it was read. True if that changes its rows."""
        changed = False
        for each in self.rows_of(row):
            if (facts := self.facts[each]) and (now := labelled(facts, labels)) != facts:
                self.facts[each], self.measures["labels"][each], changed = now, now.labels[0], True
                self._classify(each, now)
        return changed

    def judge(self) -> None:
        """Compare the samples that have been read."""
        self.review = review(self.measures.copy(), self._part_numbers, self.class_numbers)

    def settle(self) -> list[range]:
        """Once all are read: the recordings to read again, since the others settle what they had to guess.

        A file of the wrong size has no say, and neither have files that share no size, as they are not one data set.
        """
        self.judge()
        odd, alike = self.review.flags & BITS["size"], (self.review.size > 0) | self.measures["cut_out"]
        parts: dict[str, dict[int, Guess]] = {}
        for row, guess in self._guesses.items():
            if (alike[row] or guess.doubts) and not odd[row]:
                parts.setdefault(self.entries[row].part, {})[row] = guess
        settled = {row: each for part in parts.values() for row, each in settle(part, pad_cut_outs=False).items()}
        self._settled |= {self.entries[row].name: options for row, options in settled.items()}
        self.notes += describe(settled)
        self._guesses = {}
        return [self.rows_of(row) for row in settled]

    def _listed(self, segments: bool, progress: Progress) -> list[Entry]:
        try:
            if not is_data_set(self.root):
                what = "is not a folder or a .zip of several recordings" if self.root.exists() else "does not exist"
                raise ParameterError(f"{self.root} {what}: choose a data set.")
            entries = list_entries(self.root, self.notes, lambda: progress(0))
        except OSError as error:
            raise ReadError(f"Could not read {self.root}: {error.strerror or error}.") from error
        if not entries:
            raise ReadError(f"There are no recordings in {self.root}: choose another folder.")
        if segments:
            return entries
        whole = (Entry(each.name, "", each.split, part=each.part) if each.span else each for each in entries)
        return list(dict.fromkeys(whole))

    def _job(self, rows: range) -> tuple[Path, list[Entry], Options]:
        return self.path(rows[0]), self.entries[rows.start : rows.stop], self.reading(rows[0])

    def _read_all(self, files: list[range], workers: int, describe: Describe | None, progress: Progress) -> None:
        read = partial(_read_group, partial(read_facts, filters=self.filters, health=self._health, describe=describe))
        size = min(_GROUP_FILES, len(files) // (8 * workers) + 1)
        groups = [files[first : first + size] for first in range(0, len(files), size)]
        jobs = [list(map(self._job, group)) for group in groups]
        finished = in_processes(read, jobs, workers) if workers > 1 else (each for each in enumerate(map(read, jobs)))
        with closing(finished):
            for count, (index, results) in enumerate(finished, 1):
                for rows, result in zip(groups[index], results or map(partial(_alone, read), jobs[index]), strict=True):
                    self._keep(rows, *result)
                progress(count / len(groups))

    def _keep(self, rows: range, found: list[Facts], guess: Guess) -> None:
        if (guess.family or guess.layout) and self.entries[rows[0]].name not in self._settled:
            self._guesses[rows[0]] = guess
        for row, facts in zip(rows, found, strict=True):
            numbers = facts.events, facts.end - facts.start, facts.width * SIDE + facts.height, facts.checksum
            self.facts[row] = facts
            self.measures[row] = *numbers, facts.labels[0], own_flags(facts), True, bool(guess.family), guess.cut_out
            self._classify(row, facts)

    def _classify(self, row: int, facts: Facts) -> None:
        """Its segments' class takes the place of the layout's, as in training.

        New classes only ever go at the end, so that the numbers stay right for a thread that is reading them.
        """
        entry, self.left_out[row] = self.entries[row], facts.left_out
        if (label := facts.label or self._laid_out.get(row, entry.label)) != entry.label:
            with _adding_classes:
                self.classes += (label,) * (bool(label) and label not in self.classes)
            self._laid_out.setdefault(row, entry.label)
            self.entries[row] = replace(entry, label=label)
            self.class_numbers[row] = self.classes.index(label) if label else -1


def _numbered(names: list[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct ones in natural order, and each one's place among those; -1 for none."""
    distinct = tuple(sorted(set(names) - {""}, key=natural))
    places = {name: place for place, name in enumerate(distinct)} | {"": -1}
    return distinct, np.fromiter(map(places.__getitem__, names), np.int32, len(names))


def _read_group(read: Callable, jobs: list[tuple]) -> list:
    return [read(*job) for job in jobs]


def _alone(read: Callable, job: tuple) -> tuple[list[Facts], Guess]:
    """To tell a file that kills its worker from those that were beside it."""
    ((_, results),) = in_processes(read, [[job]], 1)
    return results[0] if results else ([Facts("Its reader died, perhaps for want of memory.")] * len(job[1]), Guess())
