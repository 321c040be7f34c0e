"""`tore convert`: a recording, or part of one, in another format."""

import argparse
import re
from pathlib import Path

from tore_core.atomic import check_output
from tore_core.export.jobs import RecordingExport, StreamsExport
from tore_core.formats.writers import LAYOUT, WRITABLE, writer_for
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec, FilterSpec
from tore_studio.cli.arguments.batching import RECORDING_KINDS, add_batch, is_batch, run_each
from tore_studio.cli.arguments.inputs import add_input, events_spec, for_each_stream, new_evaluator
from tore_studio.cli.arguments.options import add_output, add_range, run_export, time_argument, time_range
from tore_studio.cli.arguments.segments import add_segments, run_segments

_DEFAULT_TAU = "5s"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, RECORDING_KINDS)
    add_output(parser, f"the format goes by its extension: {', '.join(WRITABLE)}")
    add_range(parser)
    parser.add_argument("--crop", type=_crop, metavar="X,Y,W,H", help="keep only this rectangle of the sensor")
    parser.add_argument(
        "--history",
        type=time_argument,
        nargs="?",
        const=_DEFAULT_TAU,
        default=0,
        metavar="TAU",
        help=f"also keep the τ before --start ({_DEFAULT_TAU} unless given), so that TORE values stay the same",
    )
    parser.add_argument("--zero", action="store_true", help="count times from the first event that is written")
    parser.add_argument("--layout", type=str.lower, choices=LAYOUT.choices, default=LAYOUT.default, help=LAYOUT.help)
    add_segments(parser)
    add_input(parser)


def _crop(text: str) -> dict[str, int]:
    if not (match := re.fullmatch(r"(\d+),(\d+),(\d+)[,x×](\d+)", text.replace(" ", ""))):
        raise argparse.ArgumentTypeError("write the left, top, width and height, as in 100,50,320,240")
    return dict(zip(("left", "top", "width", "height"), map(int, match.groups()), strict=True))


def run(arguments: argparse.Namespace) -> int:
    if arguments.layout != LAYOUT.default and (arguments.segments or is_batch(arguments)):
        arguments.to = arguments.to or "h5"
        writer_for(Path(f"*.{arguments.to}"), layout=arguments.layout)
    return (run_segments if arguments.segments else run_each)(arguments, _describe, _write)


def _describe(arguments: argparse.Namespace) -> EventsSpec:
    events = events_spec(arguments.file, arguments)
    return events.then(FilterSpec.of("crop", arguments.crop)) if arguments.crop else events


def _write(spec: EventsSpec, arguments: argparse.Namespace, evaluator: Evaluator | None = None) -> None:
    writer_for(arguments.output, layout=arguments.layout)  # both before a long read
    check_output(arguments.output, arguments.force, [arguments.file])
    specs, evaluator = tuple(for_each_stream(spec)), evaluator or new_evaluator(may_be_empty=True)
    writer_for(arguments.output, len(specs), arguments.layout)
    part = *time_range(arguments, evaluator.node(specs[0])), arguments.history, arguments.zero, arguments.layout
    export = StreamsExport(specs, (0,) * len(specs), *part) if len(specs) > 1 else RecordingExport(specs[0], *part)
    run_export(export, evaluator, arguments)
