"""Lets a command that turns one recording into one output take several files and folders."""

import argparse
import io
import sys
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from tore_core.datasets.batch_plan import is_collection
from tore_core.errors import ParameterError
from tore_core.formats.writers import WRITABLE
from tore_core.pipeline.specs import Spec
from tore_core.recording.notes import printable
from tore_core.recording.streams import names_several
from tore_studio.cli.arguments.inputs import reading_options
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.arguments.progress import ProgressBar

Describe = Callable[[argparse.Namespace], Spec]
Write = Callable[[Any, argparse.Namespace], object]

RECORDING_KINDS = ("npz", *(extension[1:] for extension in WRITABLE if extension != ".npz"))

_MOST_NOTES = 10
_NOT_IN_RECIPE = ("files", "output", "force", "jobs", "scheduler", "to")
_IN_SPEC = ("filter", "denoise", "denoise_threshold", "denoise_model", "model", "method", "threshold", "parameter")
_one_at_a_time = threading.Lock()  # a Dask worker may have several threads, and they share standard error


def add_batch(parser: argparse.ArgumentParser, kinds: Sequence[str], nargs: str = "+") -> None:
    """`kinds` are the extensions that the command writes, the default first."""
    parser.add_argument("files", nargs=nargs, type=Path, metavar="FILE", help="a recording; or several, or folders")
    group = parser.add_argument_group("data sets", "With several files or a folder, OUT is a folder that mirrors them.")
    group.add_argument(
        "--to", type=lambda text: text.lower().lstrip("."), choices=kinds, help=f"what to write (default {kinds[0]})"
    )
    group.add_argument("-j", "--jobs", type=int, metavar="N", help="worker processes (default: one for each core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must share the folders")
    parser.set_defaults(kinds=kinds)


def is_batch(arguments: argparse.Namespace) -> bool:
    files = arguments.files
    into_folder = arguments.output is not None and arguments.output.is_dir() and "png" not in arguments.kinds
    return bool(len(files) > 1 or arguments.to or arguments.scheduler or into_folder) or is_collection(files[0])


def run_each(
    arguments: argparse.Namespace,
    describe: Describe,
    write: Write,
    companions: Sequence[str] = (),
    for_batches: Callable | None = None,
) -> int:
    """Describe and write with `arguments.file` and `.output` set: here, or in a worker for each file of a data set.

    `for_batches` makes a batch's work of its own, from the usual one and the arguments that all the files share.
    """
    if not is_batch(arguments):
        arguments = argparse.Namespace(**vars(arguments), file=arguments.files[0], in_batch=False)
        write(describe(arguments), arguments)
        return 0
    from importlib.metadata import version

    from tore_core.datasets.batch import Batch

    if arguments.jobs is not None and arguments.jobs < 1:
        raise ParameterError("--jobs must be 1 or more.")
    kind = arguments.to or arguments.kinds[0]
    if arguments.output is None or (
        arguments.output.suffix.lower()[1:] in arguments.kinds and not arguments.output.is_dir()
    ):
        raise ParameterError(
            "With several files or a folder, the output is a folder: name one with -o, and the format with --to."
        )
    options = {name: value for name, value in sorted(vars(arguments).items()) if name not in _NOT_IN_RECIPE}
    files = {name: value.absolute() for name, value in options.items() if isinstance(value, Path)}  # such as models
    for file in [*files.values(), *(Path(path) for each in arguments.filter for path in each.files.values())]:
        if not file.exists():
            raise ParameterError(f"{file} does not exist: check the name.")
    spec = describe(shared := argparse.Namespace(**options | files, file=""))
    settings = {name: value for name, value in options.items() if name not in _IN_SPEC}
    recipe = version("tore-studio"), write.__module__, spec.key, settings
    work = partial(_quietly, describe, write, options | files)
    suffix = "" if kind == "png" else f".{kind}"  # pictures go into a folder
    reading = reading_options(arguments)
    if names_several(reading.get("stream")):  # guesses are settled on each file's first
        del reading["stream"]
    batch = Batch(
        for_batches(work, shared) if for_batches else work,
        recipe,
        arguments.files,
        arguments.output,
        suffix,
        companions,
        reading,
    )
    return _report(batch, arguments)


def _report(batch: Any, arguments: argparse.Namespace) -> int:
    from tore_core.datasets.settling import describe

    last = {}
    print_notes(map(printable, batch.notes))
    outcomes = batch.run(arguments.jobs, arguments.scheduler, arguments.force)
    with ProgressBar(len(batch.jobs), "file") as bar, closing(outcomes):
        for outcome in outcomes:
            bar.update(outcome.job not in last)
            last[outcome.job] = outcome
    failures = [f"{job.source}: {outcome.error}" for job, outcome in last.items() if outcome.error]
    notes = Counter(note for outcome in last.values() for note in outcome.notes)
    skipped = sum(outcome.skipped for outcome in last.values())
    print_notes(describe(batch.settled))
    print_notes(f"{printable(note)} ({count:,} of the files)" for note, count in notes.most_common(_MOST_NOTES))
    if len(notes) > _MOST_NOTES:
        print_notes([f"There are {len(notes) - _MOST_NOTES:,} rarer notes: tore info shows those of a file."])
    written = len(batch.jobs) - skipped - len(failures)
    print(
        f"{written:,} written, {skipped:,} already done, {len(failures):,} failed{':' if failures else '.'}",
        file=sys.stderr,
    )
    for failure in sorted(failures):
        print(f"  {printable(failure)}", file=sys.stderr)
    return int(bool(failures))


def _quietly(
    describe: Describe, write: Write, options: dict[str, Any], source: Path, output: Path, **settled: Any
) -> list[str]:
    """In a worker: write one output, and hand back the notes that it would have printed."""
    text, arguments = io.StringIO(), argparse.Namespace()
    arguments.__dict__ = dict(options, file=source, output=output, force=False, in_batch=True, **settled)
    with _one_at_a_time, redirect_stdout(text), redirect_stderr(text):
        write(describe(arguments), arguments)
    return [line.removeprefix("Note: ") for line in text.getvalue().split("\n") if line.startswith("Note: ")]
