"""`tore denoise`: score a recording's events, and write the kept ones, the scores, or both."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tore_core.atomic import atomic_output, check_output, check_room
from tore_core.errors import WriteError
from tore_core.filters.denoise.denoiser import Denoiser
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.formats.writing import WRITABLE, format_for, write
from tore_studio.cli.arguments.batching import RECORDING_KINDS, add_batch, is_batch, run_each
from tore_studio.cli.arguments.inputs import add_method, add_reading, load_recording
from tore_studio.cli.arguments.options import (
    add_output,
    add_parameters,
    add_range,
    fraction_bar,
    parameter_values,
    print_notes,
    progress_bar,
    time_range,
)

_BLOCKS_AT_ONCE = 16  # enough for every core, and few enough for the progress bar to move


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, RECORDING_KINDS)
    add_output(parser, f"the kept events, with the frames: {', '.join(WRITABLE)}", required=False)
    add_method(parser, "--method", f"how events are scored (default {METHOD.default})")
    parser.add_argument("--denoise", dest="method", type=str.lower, choices=METHOD.choices, help=argparse.SUPPRESS)
    parser.add_argument("--threshold", metavar="SCORE", help="keep scores from this up (default 0.5)")
    parser.add_argument("--scores", type=Path, metavar="OUT.npy", help="one float32 from 0 to 1 for each input event")
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own network: an .onnx file with its card")
    add_parameters(parser)
    add_range(parser)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.scores and is_batch(arguments):
        raise WriteError("--scores is for one recording: leave it out, or give one file and one output.")
    return run_each(arguments, _run_one)


def _run_one(arguments: argparse.Namespace) -> None:
    method = arguments.method or METHOD.default
    values = parameter_values(arguments, METHODS[method].parameters)
    threshold = THRESHOLD.parse(arguments.threshold or str(THRESHOLD.default))
    _check_outputs(arguments)
    recording = load_recording(arguments.file, arguments, may_be_empty=True)
    print_notes(recording.notes)
    start, end = time_range(arguments, recording)
    denoiser = Denoiser(recording, method, arguments.model, **values)
    first, last = recording.positions(start, end)

    with ExitStack() as outputs:  # the scores appear only once the recording has been written too
        inputs = [recording.source.path]
        scores = arguments.scores and outputs.enter_context(atomic_output(arguments.scores, arguments.force, inputs))
        if scores:
            check_room(scores.parent, 4 * (last - first), "The scores take", "choose a shorter range")
        kept = _score(denoiser, first, last, threshold, scores)
        if arguments.output:
            with fraction_bar() as progress:
                notes = write(
                    denoiser.apply(threshold),
                    arguments.output,
                    start=start,
                    end=end,
                    force=arguments.force,
                    progress=progress,
                )
            print_notes(notes)

    share = f" ({kept / (last - first):.1%})" if last > first else ""
    print(f"Kept {kept:,} of {last - first:,} events{share} with {method} at a threshold of {threshold:g}.")
    if recording.labels is not None and (auc := roc_auc(denoiser, start, end)) is not None:
        print(f"ROC AUC: {auc:.4f}")


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Before the long work."""
    if arguments.output:
        format_for(arguments.output)
    if arguments.scores and arguments.scores.suffix.lower() != ".npy":
        raise WriteError(f"The scores cannot be written as {arguments.scores.name}: end the name in .npy.")
    for path in filter(None, (arguments.output, arguments.scores)):
        check_output(path, arguments.force, [arguments.file])


def _score(denoiser: Denoiser, first: int, last: int, threshold: float, path: Path | None) -> int:
    """Score positions `[first, last)` run by run, into `path` if there is one. Returns how many are kept."""
    kept, step = 0, min(_BLOCKS_AT_ONCE * denoiser.store.block, 1 << 21)
    with ExitStack() as stack, progress_bar(last - first, "events") as bar:
        if file := path and stack.enter_context(path.open("wb")):
            header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": (last - first,)}
            np.lib.format.write_array_header_1_0(file, header)
        for position in range(first, last, step):
            scores = denoiser.scores_between(position, min(position + step, last))
            kept += int(np.count_nonzero(scores >= threshold))
            if file:
                file.write(scores.data)
            bar.update(len(scores))
    return kept
