"""`tore denoise`: score a recording's events, and write the kept ones, the scores, or both."""

import argparse
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from tore_core.atomic import atomic_output, check_output, check_room
from tore_core.errors import WriteError
from tore_core.export.jobs import RecordingExport
from tore_core.filters.denoise.denoiser import Denoiser
from tore_core.filters.denoise.methods import METHOD, METHODS
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.formats.writers import WRITABLE, writer_for
from tore_core.pipeline.specs import EventsSpec
from tore_studio.cli.arguments.batching import RECORDING_KINDS, add_batch, is_batch, run_each
from tore_studio.cli.arguments.inputs import add_filtered_reading, add_method, denoising, events_spec, new_evaluator
from tore_studio.cli.arguments.options import (
    add_output,
    add_parameters,
    add_range,
    parameter_values,
    run_export,
    time_range,
)
from tore_studio.cli.arguments.progress import ProgressBar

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
    add_filtered_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.scores and is_batch(arguments):
        raise WriteError("--scores is for one recording: leave it out, or give one file and one output.")
    return run_each(arguments, _describe, _write)


def _describe(arguments: argparse.Namespace) -> EventsSpec:
    values = parameter_values(arguments, METHODS[arguments.method or METHOD.default].parameters)
    last = denoising(arguments.method, arguments.threshold, arguments.model, **values)
    return events_spec(arguments.file, arguments).then(last)


def _write(spec: EventsSpec, arguments: argparse.Namespace) -> None:
    _check_outputs(arguments)
    evaluator = new_evaluator(may_be_empty=True)
    denoiser, threshold = evaluator.node(spec).denoiser, spec.filters[-1].values["threshold"]
    recording = denoiser.recording
    start, end = time_range(arguments, recording)
    first, last = recording.positions(start, end)
    count = recording.count(first, last)

    with ExitStack() as outputs:  # the scores appear only once the recording has been written too
        inputs = [recording.source.path]
        scores = arguments.scores and outputs.enter_context(atomic_output(arguments.scores, arguments.force, inputs))
        if scores:
            check_room(scores.parent, 4 * count, "The scores take", "choose a shorter range")
        kept = _score(denoiser, first, last, count, threshold, scores)
        if arguments.output:
            run_export(RecordingExport(spec, start, end), evaluator, arguments)

    share = f" ({kept / count:.1%})" if count else ""
    print(f"Kept {kept:,} of {count:,} events{share} with {denoiser.method} at a threshold of {threshold:g}.")
    if recording.labels is not None and (auc := roc_auc(denoiser, start, end)) is not None:
        print(f"ROC AUC: {auc:.4f}")


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Before the long work."""
    if arguments.output:
        writer_for(arguments.output)
    if arguments.scores and arguments.scores.suffix.lower() != ".npy":
        raise WriteError(f"The scores cannot be written as {arguments.scores.name}: end the name in .npy.")
    for path in filter(None, (arguments.output, arguments.scores)):
        check_output(path, arguments.force, [arguments.file])


def _score(denoiser: Denoiser, first: int, last: int, count: int, threshold: float, path: Path | None) -> int:
    """Score the `count` events at positions `[first, last)`, into `path` if there is one. Returns how many stay."""
    kept, step = 0, min(_BLOCKS_AT_ONCE * denoiser.block, 1 << 21)
    with ExitStack() as stack, ProgressBar(count, "events") as bar:
        if file := path and stack.enter_context(path.open("wb")):
            header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": (count,)}
            np.lib.format.write_array_header_1_0(file, header)
        for position in range(first, last, step):
            scores = denoiser.scores_between(position, min(position + step, last))
            kept += int(np.count_nonzero(scores >= threshold))
            if file:
                file.write(scores.data)
            bar.update(len(scores))
    return kept
