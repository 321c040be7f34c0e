"""One job for each recording of a data set: in parallel, resumable, and going on past a bad file.

Workers write into a scratch folder. Only this process gives an output its name, so a job can safely run twice.

What files leave to be guessed is settled once for them all. Most data sets agree with themselves, so the jobs start at
once and report their guesses, and only the files that turn out to differ from the rest are done again.
"""

import os
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from stat import S_ISDIR
from typing import Any, NamedTuple

from tore_core.atomic import publish
from tore_core.datasets.batch_claims import claimed
from tore_core.datasets.batch_journal import Journal, digest, input_stamp, stamp
from tore_core.datasets.batch_plan import Job, plan
from tore_core.datasets.batch_workers import Results, all_cores, in_processes, in_this_process, on_cluster
from tore_core.datasets.settling import Options, settle, survey
from tore_core.errors import ToreError, WriteError
from tore_core.formats.guesses import Guess, collecting
from tore_core.frame_folder import publish_frames
from tore_core.scratch import PREFIX, scratch_folder

# Writes a source's output to a path, with any settled reading options as keywords. It may return notes. For a small
# file it may only read, and return what does the rest: taking each step for a whole group in a row is quicker.
Work = Callable[..., Sequence[str] | Callable | None]

_GROUP_FILES = 128
_GROUP_BYTES = 1 << 22
_HOPELESS_DEATHS = 8  # beyond the groups that one death takes with it
_FIRST_LOOK = 8  # after so many jobs, and each time that they double, see whether the files agree


class Outcome(NamedTuple):
    job: Job
    error: str | None = None
    notes: Sequence[str] = ()
    skipped: bool = False  # an earlier run finished it


class _Task(NamedTuple):
    job: Job
    key: str  # of the input and the parameters
    size: int
    options: Options  # what the other files settle for it
    replaces: Sequence[str] = ()  # the stamps of what is in its outputs' way, once that is known to be allowed

    @property
    def origin(self) -> str:
        return f"{self.key}+{digest(sorted(self.options.items()))}" if self.options else self.key


class _Made(NamedTuple):
    path: str = ""
    stamps: Sequence[str] = ()  # one for each of the batch's endings
    notes: Sequence[str] = ()
    error: str | None = None
    guess: Guess | None = None


class Batch:
    """`work` must pickle. The `repr` of `recipe` must differ whenever the outputs would.

    `companions` are what `work` adds to an output's name for the files it writes beside it, such as `.times.csv`.
    `reading` holds the options with which `work` opens its source, if it does.
    """

    def __init__(
        self,
        work: Work,
        recipe: object,
        inputs: Iterable[Path],
        folder: Path,
        suffix: str,
        companions: Sequence[str] = (),
        reading: Options | None = None,
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise WriteError(f"{folder} is a file: with several inputs, the output is a folder.")
        self.jobs, self.notes = plan(inputs, folder, suffix)
        self.settled: dict[str, Options] = {}  # by source
        self._work, self._recipe, self._suffix, self._reading = work, digest(recipe), suffix, reading
        self._endings = (*companions, "")
        self._folder = os.path.abspath(folder)
        self._folders: set[str] = set()
        self._inputs: set[tuple[int, int]] = set()

    def run(
        self, workers: int | None = None, scheduler: str | None = None, force: bool = False
    ) -> Generator[Outcome, None, None]:
        """Outcomes as they come; a job's last one counts. Closing the generator cancels, and keeps what is finished."""
        self._workers, self._scheduler, self._force = workers or all_cores(), scheduler, force
        try:
            os.makedirs(self._folder, exist_ok=True)
            with scratch_folder(self._folder) as scratch, claimed(scratch, (job.name for job in self.jobs)):
                self._journal = Journal(Path(self._folder))
                tasks: list[_Task] = []
                yield from self._find_inputs(tasks)
                yield from self._run(tasks, partial(_make, self._work, str(scratch), self._suffix, self._endings))
        except OSError as error:
            raise WriteError(f"Could not write to {self._folder}: {error.strerror or error}.") from error

    def _find_inputs(self, tasks: list[_Task]) -> Iterator[Outcome]:
        """The outcomes of the jobs whose input is not there. The rest go into `tasks`."""
        lists: dict[str, list[str]] = {}
        for job in self.jobs:
            try:
                status = os.stat(job.source)
                self._inputs.add((status.st_dev, status.st_ino))
                size = _GROUP_BYTES if S_ISDIR(status.st_mode) else status.st_size
                key = digest((self._recipe, job.source, input_stamp(job.source, lists, self._folder, status)))
                tasks.append(_Task(job, key, size, {}))
            except OSError as error:
                yield Outcome(job, f"Could not read it: {error.strerror or error}.")

    def _run(self, tasks: list[_Task], make: Callable) -> Iterator[Outcome]:
        if self._reading is None:
            yield from self._round(tasks, make)
            return
        done: dict[Job, Options] = {}
        if not self._settle(tasks):
            look = _FIRST_LOOK
            with closing(self._round(tasks, make)) as outcomes:
                for outcome in outcomes:
                    done[outcome.job] = {}
                    yield outcome
                    if len(done) == look:
                        look *= 2
                        if 4 * len(self._settle([task for task in tasks if task.job in done])) > len(done):
                            break  # reading the rest first is quicker than doing so many twice
        unknown = [task for task in tasks if task.key not in self._journal.guesses]
        with closing(self._in_workers(partial(_survey, self._reading), unknown)) as surveyed:
            for group, guesses in surveyed:
                self._journal.add((), {task.key: guess for task, guess in zip(group, guesses or (), strict=False)})
        self._settle(tasks)
        tasks = [task._replace(options=self.settled.get(task.job.source, {})) for task in tasks]
        yield from self._round([task for task in tasks if done.get(task.job) != task.options], make)

    def _settle(self, tasks: list[_Task]) -> dict[str, Options]:
        known = self._journal.guesses
        self.settled = settle({task.job.source: known[task.key] for task in tasks if task.key in known})
        return self.settled

    def _round(self, tasks: list[_Task], make: Callable) -> Generator[Outcome, None, None]:
        due: list[_Task] = []
        yield from self._sort_out(tasks, due)
        with closing(self._in_workers(make, due)) as finished:
            for group, made in finished:
                yield from self._keep(group, made or [_Made(error="Its worker died, perhaps for want of memory.")])

    def _sort_out(self, tasks: list[_Task], due: list[_Task]) -> Iterator[Outcome]:
        """The outcomes of the jobs that are not to be run. The rest go into `due`."""
        # With nothing in the folder, there is no need to look for each output. Naming one still checks.
        fresh = all(name.startswith(PREFIX) for name in os.listdir(self._folder))
        for task in tasks:
            if fresh or not (present := self._present(task)):
                due.append(task)
                continue
            origins = {name: self._journal.origin(name, each) for name, each in present.items()}
            # This very job's output gives way when the data set is settled otherwise.
            others = [(name, origin) for name, origin in origins.items() if not (origin or "").startswith(task.key)]
            if refusal := next(filter(None, (self._refusal(*other) for other in others)), None):
                yield Outcome(task.job, refusal)
            elif len(present) == len(self._endings) and set(origins.values()) == {task.origin}:
                yield Outcome(task.job, skipped=True)
            else:
                due.append(task._replace(replaces=list(present.values())))

    def _present(self, task: _Task) -> dict[str, str]:
        """The stamps of whatever has the names of its outputs."""
        paths = {(name := task.job.name + ending): os.path.join(self._folder, name) for ending in self._endings}
        return {name: stamp(path) for name, path in paths.items() if os.path.exists(path)}

    def _refusal(self, name: str, origin: str | None) -> str | None:
        """Why something that is in an output's way may not be replaced."""
        status = os.stat(target := os.path.join(self._folder, name))
        if status.st_ino and (status.st_dev, status.st_ino) in self._inputs:
            return f"Its output, {name}, is an input: choose another folder."
        if os.path.isdir(target) and not origin:
            return f"Its output, {name}, is a folder that may hold other files: remove it, or choose another."
        reason = "was made with other parameters or from another input" if origin else "already exists"
        return None if self._force else f"{name} {reason}: choose another folder, or replace it with --force."

    def _in_workers(self, function: Callable, tasks: list[_Task]) -> Generator[tuple[list[_Task], Any], None, None]:
        """Groups of tasks, each with its results. A task that kills its worker comes alone, with None."""
        workers = self._workers

        def results(groups: list[list[_Task]]) -> Results:
            sources = [[(task.job.source, task.options) for task in group] for group in groups]
            if self._scheduler:
                return on_cluster(function, sources, self._scheduler)
            return in_processes(function, sources, workers) if workers > 1 else in_this_process(function, sources)

        groups, lost, survivors = _grouped(tasks, workers), [], 0
        if groups:
            with closing(results(groups)) as finished:
                for count, (index, made) in enumerate(finished, 1):
                    if made:
                        survivors += 1
                        yield groups[index], made
                    elif survivors or count < 2 * workers + _HOPELESS_DEATHS:
                        lost += groups[index]
                    else:
                        raise ToreError("Every worker dies: try one file alone to see why, or use fewer workers.")
        for task in lost:  # alone, to tell a file that kills its worker from those that were beside it
            ((_, made),) = results([[task]])
            yield [task], made

    def _keep(self, tasks: list[_Task], results: list[_Made]) -> Iterator[Outcome]:
        pairs = list(zip(tasks, results, strict=True))
        outputs = [
            (task.job.name + ending, task.origin, each)
            for task, made in pairs
            for ending, each in zip(self._endings, made.stamps, strict=False)
        ]
        self._journal.add(outputs, {task.key: made.guess for task, made in pairs if made.guess and not task.options})
        for task, made in pairs:
            yield Outcome(task.job, made.error or self._name(made, task), made.notes)

    def _name(self, made: _Made, task: _Task) -> str | None:
        target = os.path.join(self._folder, task.job.name)
        try:
            if (parent := os.path.dirname(target)) not in self._folders:
                os.makedirs(parent, exist_ok=True)
                self._folders.add(parent)
            replace = self._force or (bool(task.replaces) and list(self._present(task).values()) == task.replaces)
            if self._suffix:
                publish([(made.path + ending, target + ending) for ending in self._endings], replace)
            else:
                publish_frames(Path(made.path), Path(target), replace)
        except WriteError as error:
            return str(error)
        except OSError as error:
            return f"Could not write {task.job.name}: {error.strerror or error}."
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


def _survey(reading: Options, sources: list[tuple[str, Options]]) -> list[Guess]:
    """In a worker."""
    return [survey(source, reading) for source, _ in sources]


def _make(
    work: Work, scratch: str, suffix: str, endings: Sequence[str], sources: list[tuple[str, Options]]
) -> list[_Made]:
    """In a worker."""
    try:
        folder = tempfile.mkdtemp(dir=scratch)
    except OSError as error:
        where = os.path.dirname(scratch)
        raise WriteError(f"A worker cannot write to {where} ({error.strerror}): choose a folder it shares.") from error
    parents, names = cache(Path), [f"{index}{suffix}" for index in range(len(sources))]
    states: list[Any] = []  # for each file: its next step, and in the end its notes or its error
    for (source, options), name in zip(sources, names, strict=True):
        parent, file = os.path.split(source)  # joining a name to a path is quicker than parsing a whole one
        states.append(partial(work, parents(parent) / file, parents(folder) / name, **options))
    guessed: dict[int, Guess] = {}
    with collecting() as guesses:
        while due := [index for index, state in enumerate(states) if callable(state)]:
            for index in due:
                try:
                    states[index] = states[index]()
                except Exception as error:  # whatever is wrong with one file, the others go on
                    states[index] = _failed(folder + os.sep + names[index], error)
                if guesses:
                    guessed[index] = guesses[-1]
                    guesses.clear()
    return [
        state if isinstance(state, _Made) else _finished(folder + os.sep + name, endings, state, guessed.get(index))
        for index, (name, state) in enumerate(zip(names, states, strict=True))
    ]


def _finished(path: str, endings: Sequence[str], notes: Sequence[str] | None, guess: Guess | None) -> _Made:
    try:
        return _Made(path, [stamp(path + ending) for ending in endings], notes or (), None, guess)
    except OSError as error:
        return _failed(path, error)


def _failed(path: str, error: Exception) -> _Made:
    if os.path.isfile(path):
        os.unlink(path)
    return _Made(error=str(error) if isinstance(error, ToreError) else f"It failed with {error!r}.")
