"""`tore tensor`: a representation at chosen times."""

import argparse
import sys
import textwrap
from typing import Any

import numpy as np

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.export.moments import STEP, frame_times, span, stepped_times
from tore_core.export.tensors import DTYPE, check_request, write_in_place, write_tensors
from tore_core.formats.opening import is_small, open_small
from tore_core.parameters import Choice
from tore_core.recording.recording import Recording
from tore_core.representations.table import REPRESENTATIONS, find
from tore_core.representations.transform import spanning
from tore_core.units import format_duration
from tore_studio.cli.batching import add_batch, is_batch, run_each
from tore_studio.cli.denoising import add_input, open_input
from tore_studio.cli.options import (
    add_output,
    add_parameters,
    add_range,
    parameter_values,
    print_notes,
    progress_bar,
    time_argument,
    time_range,
)
from tore_studio.cli.reading import reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, ("npz", "h5"))
    parser.add_argument("-r", "--representation", default="tore", metavar="NAME", help="see --list (default tore)")
    add_parameters(parser)
    parser.add_argument("--list", action=_List, nargs=0, help="list the representations with their parameters")
    when = parser.add_argument_group("when").add_mutually_exclusive_group(required=True)
    when.add_argument(
        "--at", type=time_argument, nargs="+", action="extend", metavar="TIME", help="from the recording's start"
    )
    when.add_argument("--every", type=time_argument, metavar="TIME", help="at the end of each whole step")
    when.add_argument("--frames", action="store_true", help="at the times of the camera's own frames")
    when.add_argument("--whole", action="store_true", help="once, at the end, with a window that takes in every event")
    add_range(parser)
    add_output(parser, "an .npz or .h5 file with t and data")
    parser.add_argument("--dtype", type=str.lower, choices=DTYPE.choices, default=DTYPE.default, help=DTYPE.help)
    parser.add_argument("--compress", action="store_true", help="deflate the tensors, which loses nothing")
    add_input(parser)


def run(arguments: argparse.Namespace) -> int:
    kind = find(arguments.representation)
    given = parameter_values(arguments, kind.parameters)
    values = kind.check(given)
    if "window" in given and given.get("count"):
        raise ParameterError("A window is a duration or a number of events: give window or count, not both.")
    if arguments.at and (arguments.start, arguments.end) != (None, None):
        raise ParameterError("--at names its own times: leave out --start and --end.")
    if arguments.every is not None:
        STEP.check(arguments.every)
    check_request(kind, ".npz" if is_batch(arguments) else arguments.output.suffix, arguments.dtype)
    if not is_batch(arguments):
        check_output(arguments.output, arguments.force, arguments.files)
    if arguments.whole and "window" not in given:
        values.pop("window", None)  # each file's own length
    arguments.representation, arguments.parameter = kind.name, values  # however they were spelt, a batch resumes
    return run_each(arguments, write)


def write(arguments: argparse.Namespace) -> None:
    recording = _open(arguments)
    kind, values = find(arguments.representation), arguments.parameter
    start, end = time_range(arguments, recording)
    if arguments.whole:
        start, end = span(recording, start, end)
        values, times = spanning(kind, values, end - start), np.array([end])
    elif arguments.at:
        times = _given_times(recording, arguments.at)
    elif arguments.frames:
        times = frame_times(recording, start, end)
    else:
        times = stepped_times(recording, arguments.every, start, end)
    details = {"reading": reading_options(arguments), "denoising": _denoising(recording)}
    job = kind(recording, **values), times, arguments.output
    if arguments.in_batch:
        write_in_place(*job, arguments.dtype, arguments.compress, None, details)
        return
    with progress_bar(len(times), "tensor") as bar:
        write_tensors(
            *job,
            dtype=arguments.dtype,
            compress=arguments.compress,
            force=arguments.force,
            progress=lambda fraction: bar.update(round(fraction * len(times)) - bar.n),
            details=details,
        )


def _open(arguments: argparse.Namespace) -> Recording:
    more = arguments.frames or arguments.denoise or arguments.denoise_model or arguments.denoise_threshold
    if more or not (arguments.in_batch and is_small(arguments.file)):
        return open_input(arguments.file, arguments, may_be_empty=True)
    recording = open_small(arguments.file, **reading_options(arguments))
    print_notes(recording.notes)
    return recording


def _given_times(recording: Recording, offsets: list[int]) -> np.ndarray:
    if max(offsets) > recording.end - recording.start:
        print_notes([f"{format_duration(max(offsets))} is past the end of the recording."])
    return recording.start + np.array(offsets, np.int64)


def _denoising(recording: Any) -> dict[str, Any] | None:
    if not hasattr(recording, "denoiser"):
        return None
    model = recording.denoiser.model
    return {"method": recording.denoiser.method, "threshold": recording.threshold, "model": model and model.name}


class _List(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        for name, kind in REPRESENTATIONS.items():
            print(f"{name}: {kind.help}")
            for each in kind.parameters:
                choices = f" ({', '.join(each.choices)})" if isinstance(each, Choice) else ""
                default = f"  {each.name}={each.format(each.default).replace(' ', '')}"
                print(
                    textwrap.fill(each.help + choices, 110, initial_indent=f"{default:25} ", subsequent_indent=" " * 26)
                )
        sys.stdout.flush()
        print_notes(REPRESENTATIONS.notes)
        parser.exit()
