"""One job for each recording of a data set: in parallel, resumable, and going on past a bad file.

Workers write into a scratch folder. Only this process gives an output its name, so a job can safely run twice.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tore_core.errors import ToreError, WriteError
from tore_core.export.batch_journal import Journal, digest, stamp
from tore_core.export.batch_plan import Job, plan
from tore_core.export.batch_workers import Results, all_cores, in_processes, in_this_process, on_cluster

Work = Callable[[Path, Path], Sequence[str] | None]  # writes a source's output to a path; may return notes

_GROUP_FILES = 128
_GROUP_BYTES = 1 << 22
_HOPELESS_DEATHS = 8  # beyond the groups that one death takes with it


class Outcome(NamedTuple):
    job: Job
    error: str | None = None
    notes: Sequence[str] = ()
    skipped: bool = False  # an earlier run finished it


class _Task(NamedTuple):
    job: Job
    origin: str
    size: int


class _Made(NamedTuple):
    path: str = ""
    stamps: Sequence[str] = ()  # one for each of the batch's endings
    notes: Sequence[str] = ()
    error: str | None = None


class Batch:
    """`work` must pickle. The `repr` of `recipe` must differ whenever the outputs would.

    `companions` are what `work` adds to an output's name for the files it writes beside it, such as `.times.csv`.
    """

    def __init__(
        self,
        work: Work,
        recipe: object,
        inputs: Iterable[Path],
        folder: Path,
        suffix: str,
        companions: Sequence[str] = (),
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise WriteError(f"{folder} is a file: with several inputs, the output is a folder.")
        self.jobs, self.notes = plan(inputs, folder, suffix)
        self._work, self._recipe, self._suffix = work, digest(recipe), suffix
        self._endings = (*companions, "")
        self._folder = os.path.abspath(folder)
        self._folders: set[str] = set()

    def run(
        self, workers: int | None = None, scheduler: str | None = None, force: bool = False
    ) -> Generator[Outcome, None, None]:
        """One outcome for each job, as they finish. Closing the generator cancels, and keeps what is finished."""
        # The same batch has the same scratch folder, so it also clears what a killed run left.
        scratch = os.path.join(self._folder, f".tore-partial-{digest((self._recipe, self.jobs[0], len(self.jobs)))}")
        try:
            os.makedirs(scratch, exist_ok=True)
            self._journal = Journal(Path(self._folder))
            tasks: list[_Task] = []
            yield from self._sort_out(tasks, force)
            yield from self._execute(tasks, scratch, workers or all_cores(), scheduler)
        except OSError as error:
            raise WriteError(f"Could not write to {self._folder}: {error.strerror or error}.") from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _sort_out(self, tasks: list[_Task], force: bool) -> Iterator[Outcome]:
        """The outcomes of the jobs that are not to be run. The rest go into `tasks`."""
        inputs: set[tuple[int, int]] = set()
        readable = []
        for job in self.jobs:
            try:
                status = os.stat(job.source)
                inputs.add((status.st_dev, status.st_ino))
                size = status.st_size if os.path.splitext(job.source)[1] else _GROUP_BYTES
                readable.append(_Task(job, digest((self._recipe, job.source, stamp(job.source))), size))
            except OSError as error:
                yield Outcome(job, f"Could not read it: {error.strerror or error}.")
        for task in readable:
            names = [task.job.name + ending for ending in self._endings]
            present = [name for name in names if os.path.exists(os.path.join(self._folder, name))]
            origins = [self._journal.origin(name, stamp(os.path.join(self._folder, name))) for name in present]
            others = [(name, origin) for name, origin in zip(present, origins, strict=True) if origin != task.origin]
            if refusal := next(filter(None, (self._refusal(*other, inputs, force) for other in others)), None):
                yield Outcome(task.job, refusal)
            elif present == names and not others:
                yield Outcome(task.job, skipped=True)
            else:
                tasks.append(task)

    def _refusal(self, name: str, origin: str | None, inputs: set[tuple[int, int]], force: bool) -> str | None:
        """Why something that is in an output's way may not be replaced."""
        status = os.stat(target := os.path.join(self._folder, name))
        if status.st_ino and (status.st_dev, status.st_ino) in inputs:
            return f"Its output, {name}, is an input: choose another folder."
        if os.path.isdir(target) and not origin:
            return f"Its output, {name}, is a folder that may hold other files: remove it, or choose another."
        reason = "was made with other parameters or from another input" if origin else "already exists"
        return None if force else f"{name} {reason}: choose another folder, or replace it with --force."

    def _execute(self, tasks: list[_Task], scratch: str, workers: int, scheduler: str | None) -> Iterator[Outcome]:
        make = partial(_make, self._work, scratch, self._suffix, self._endings)

        def results(groups: list[list[_Task]]) -> Results:
            sources = [[task.job.source for task in group] for group in groups]
            if scheduler:
                return on_cluster(make, sources, scheduler)
            return in_processes(make, sources, workers) if workers > 1 else in_this_process(make, sources)

        groups, lost, survivors = _grouped(tasks, workers), [], 0
        if groups:
            with closing(results(groups)) as finished:
                for count, (index, made) in enumerate(finished, 1):
                    if made:
                        survivors += 1
                        yield from self._keep(groups[index], made)
                    elif survivors or count < 2 * workers + _HOPELESS_DEATHS:
                        lost += groups[index]
                    else:
                        raise ToreError("Every worker dies: try one file alone to see why, or use fewer workers.")
        for task in lost:  # alone, to tell a file that kills its worker from those that were beside it
            ((_, made),) = results([[task]])
            yield from self._keep([task], made or [_Made(error="Its worker died, perhaps for want of memory.")])

    def _keep(self, tasks: list[_Task], results: list[_Made]) -> Iterator[Outcome]:
        pairs = list(zip(tasks, results, strict=True))
        self._journal.add(
            (task.job.name + ending, task.origin, each)
            for task, made in pairs
            for ending, each in zip(self._endings, made.stamps, strict=False)
        )
        for task, made in pairs:
            yield Outcome(task.job, made.error or self._name(made, task.job.name), made.notes)

    def _name(self, made: _Made, name: str) -> str | None:
        target = os.path.join(self._folder, name)
        try:
            if (parent := os.path.dirname(target)) not in self._folders:
                os.makedirs(parent, exist_ok=True)
                self._folders.add(parent)
            if not self._suffix and os.path.isdir(target):  # a folder of frames, which nothing can be renamed over
                os.replace(target, f"{made.path}.old")
            for ending in self._endings:
                os.replace(made.path + ending, target + ending)
        except OSError as error:
            return f"Could not write {name}: {error.strerror or error}."
        return None


def _grouped(tasks: list[_Task], workers: int) -> list[list[_Task]]:
    """Small files go together, to share the cost of a hand-over. Groups shrink towards the end, to finish evenly."""
    groups: list[list[_Task]] = []
    size = most = 0
    for index, task in enumerate(tasks):
        if not groups or len(groups[-1]) >= most or size + task.size > _GROUP_BYTES:
            groups.append([])
            size, most = 0, min(_GROUP_FILES, 1 + index // workers, (len(tasks) - index) // (4 * workers))
        groups[-1].append(task)
        size += task.size
    return groups


def _make(work: Work, scratch: str, suffix: str, endings: Sequence[str], sources: list[str]) -> list[_Made]:
    """In a worker."""
    try:
        folder = tempfile.mkdtemp(dir=scratch)
    except OSError as error:
        where = os.path.dirname(scratch)
        raise WriteError(f"A worker cannot write to {where} ({error.strerror}): choose a folder it shares.") from error
    results = []
    for index, source in enumerate(sources):
        path = os.path.join(folder, f"{index}{suffix}")
        try:
            notes = work(Path(source), Path(path))
            results.append(_Made(path, [stamp(path + ending) for ending in endings], notes or ()))
        except Exception as error:  # whatever is wrong with one file, the others go on
            results.append(_Made(error=str(error) if isinstance(error, ToreError) else f"It failed with {error!r}."))
            if os.path.isfile(path):
                os.unlink(path)
    return results
