"""`tore tensor`: a representation, or any array that a spec describes, at chosen times."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tore_core.atomic import check_output
from tore_core.errors import ParameterError, ToreError
from tore_core.export import provenance
from tore_core.export.jobs import TensorExport
from tore_core.export.moments import STEP, span
from tore_core.export.tensors import DTYPE, check_request, one_tensor
from tore_core.formats.opening import is_small
from tore_core.pipeline.evaluator import OneUse
from tore_core.pipeline.opening import small_reader
from tore_core.pipeline.specs import RepresentationSpec, Spec, from_json
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.table import REPRESENTATIONS, find
from tore_core.representations.transform import spanning
from tore_core.units import format_duration
from tore_studio.cli.arguments.batching import add_batch, is_batch, run_each
from tore_studio.cli.arguments.inputs import add_input, events_spec, filters_of, new_evaluator, reading_options
from tore_studio.cli.arguments.options import (
    add_output,
    add_parameters,
    add_range,
    add_step,
    parameter_values,
    print_notes,
    print_table,
    run_export,
    time_argument,
    time_range,
)

_FEW_PIXELS = 64 * 64  # so that a group's tensors can wait in memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, ("npz", "h5"), nargs="*")
    parser.add_argument("-r", "--representation", metavar="NAME", help="see --list (default tore)")
    add_parameters(parser)
    parser.add_argument("--list", action=_List, nargs=0, help="list the representations with their parameters")
    parser.add_argument("--spec", metavar="JSON", help="in place of FILE: what the window's Copy as command describes")
    when = parser.add_argument_group("when").add_mutually_exclusive_group(required=True)
    when.add_argument(
        "--at", type=time_argument, nargs="+", action="extend", metavar="TIME", help="from the recording's start"
    )
    add_step(when, "at the end of each whole step")
    when.add_argument("--frames", action="store_true", help="at the times of the camera's own frames")
    when.add_argument("--whole", action="store_true", help="once, at the end, with a window that takes in every event")
    add_range(parser)
    add_output(parser, "an .npz or .h5 file with t and data")
    parser.add_argument("--dtype", type=str.lower, choices=DTYPE.choices, default=DTYPE.default, help=DTYPE.help)
    parser.add_argument("--compress", action="store_true", help="deflate the tensors, which loses nothing")
    add_input(parser)
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> int:
    usage_error = vars(arguments).pop("usage_error")  # which a worker could not be sent
    if arguments.at and (arguments.start, arguments.end) != (None, None):
        raise ParameterError("--at names its own times: leave out --start and --end.")
    if arguments.every is not None:
        STEP.check(arguments.every)
    if arguments.spec is not None:
        return _run_spec(arguments)
    if not arguments.files:
        usage_error("the following arguments are required: FILE")
    kind = find(arguments.representation or "tore")
    given = parameter_values(arguments, kind.parameters)
    values = kind.check(given)
    if "window" in given and given.get("count"):
        raise ParameterError("A window is a duration or a number of events: give window or count, not both.")
    check_request(kind, ".npz" if is_batch(arguments) else arguments.output.suffix, arguments.dtype)
    if not is_batch(arguments):
        check_output(arguments.output, arguments.force, arguments.files)
    if arguments.whole and "window" not in given:
        values.pop("window", None)  # each file's own length
    arguments.representation, arguments.parameter = kind.name, values  # however they were spelt, a batch resumes
    return run_each(arguments, _describe, _write, for_batches=_SmallFiles)


def _run_spec(arguments: argparse.Namespace) -> int:
    others = "files", "representation", "parameter", "whole", "to", "scheduler"
    if any(getattr(arguments, name) for name in others) or reading_options(arguments) or filters_of(arguments):
        raise ParameterError("--spec names its own recordings and parameters: give only the times and the output.")
    spec, arguments.in_batch = from_json(arguments.spec), False
    check_request(Representation, arguments.output.suffix, arguments.dtype)
    check_output(arguments.output, arguments.force)
    try:
        _write(spec, arguments)
    except ToreError:
        raise
    except (TypeError, ValueError, AttributeError, OverflowError, StopIteration) as error:  # JSON does not check them
        raise ParameterError("The parts or values of that spec do not fit together: copy it again.") from error
    return 0


def _describe(arguments: argparse.Namespace) -> RepresentationSpec:
    return RepresentationSpec(events_spec(arguments.file, arguments), arguments.representation, arguments.parameter)


def _write(spec: Spec, arguments: argparse.Namespace) -> None:
    evaluator = new_evaluator(may_be_empty=True)
    export, notes = _export(spec, evaluator.node(next(spec.reads())[0].source), arguments)
    print_notes(notes)
    if arguments.in_batch:
        export.write(evaluator, arguments.output)
    else:
        run_export(export, evaluator, arguments)


def _export(spec: Spec, recording: Recording, arguments: argparse.Namespace) -> tuple[TensorExport, list[str]]:
    """And notes. The `recording` is the source's: filters keep its start and end."""
    start, end = time_range(arguments, recording)
    at = tuple(recording.start + offset for offset in arguments.at) if arguments.at else ()
    late = at and max(at) > recording.end
    notes = [f"{format_duration(max(arguments.at))} is past the end of the recording."] if late else []
    if arguments.whole and isinstance(spec, RepresentationSpec):
        start, end = span(recording, start, end)
        values = spanning(find(spec.name), spec.values, end - start)
        spec, at = RepresentationSpec(spec.events, spec.name, values), (end,)
    every, frames = arguments.every, arguments.frames
    return TensorExport(spec, at, every, frames, start, end, arguments.dtype, arguments.compress), notes


class _SmallFiles:
    """A batch's work. Most of it, for a small file, would be what is the same for all, so that is done here once."""

    def __init__(self, usual: Callable, arguments: argparse.Namespace) -> None:
        self._usual, self._arguments, self._spec = usual, arguments, _describe(arguments)
        self._read = small_reader(**self._spec.events.source.options)
        self._kind, self._about = find(self._spec.name), provenance.about(self._spec)
        plain = arguments.dtype == "float32" and not arguments.compress
        self._is_one = plain and self._kind.dense and arguments.whole and arguments.start is arguments.end is None

    def __call__(self, source: Path, output: Path, **settled: Any) -> Any:
        if self._arguments.frames or not is_small(source):
            return self._usual(source, output, **settled)
        own = _SmallFiles(self._usual, argparse.Namespace(**vars(self._arguments) | settled)) if settled else self
        return partial(own._write, own._read(source), output)

    def _write(self, recording: Recording, output: Path) -> Any:
        if self._is_one and recording.width * recording.height <= _FEW_PIXELS and output.suffix == ".npz":
            end, events = recording.end, self._spec.events
            values = spanning(self._kind, self._spec.values, end - recording.start)
            representation = self._kind(OneUse(recording).node(events) if events.filters else recording, **values)
            return partial(_save, one_tensor(representation, end, self._about), output, recording.notes)
        export, notes = _export(self._spec, recording, self._arguments)
        export.write(OneUse(recording), output)
        return recording.notes + notes


def _save(contents: bytes, output: Path, notes: list[str]) -> list[str]:
    with open(output, "wb", buffering=1 << 12) as file:  # noqa: PTH123 - a size spares a system call
        file.write(contents)
    return notes


class _List(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print_table(REPRESENTATIONS)
        parser.exit()
