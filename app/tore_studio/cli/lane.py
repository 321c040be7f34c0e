"""`tore lane`: the numbers behind a lane of the timeline."""

import argparse
import csv
import sys
from pathlib import Path

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.export import lanes, measurements
from tore_studio.cli.arguments import options
from tore_studio.cli.arguments.inputs import add_input, events_spec, new_evaluator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    parser.add_argument("lane", choices=lanes.LANES, metavar="LANE", help=f"one of {', '.join(lanes.LANES)}")
    options.add_step(parser, "a row for each step of the rate (default 1ms) or of a model (default 40ms)")
    parser.add_argument("--region", metavar="LEFT,TOP,WIDTH,HEIGHT", help="the rate of a rectangle")
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own .onnx model")
    options.add_range(parser)
    options.add_output(parser, "a .csv file; without one, the rows are printed", required=False)
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    events, output = events_spec(arguments.file, arguments), arguments.output
    region = None if arguments.region is None else options.parse_region(arguments.region)
    inputs = [arguments.file, arguments.model, *events.all_files()]
    if output is not None:
        if output.suffix.lower() != ".csv":
            raise ParameterError("The output must be a .csv file.")
        check_output(output, arguments.force, inputs)
    recording = new_evaluator().node(events)
    chosen = {"every": arguments.every, "region": region, "model": arguments.model}
    with options.fraction_bar() as progress:
        start, end = options.time_range(arguments, recording)
        rows = lanes.column_rows(lanes.lane(recording, arguments.lane, start, end, **chosen, progress=progress))
    if output is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(measurements.cells, rows))
    else:
        measurements.write_csv(rows, output, arguments.force, [*inputs, recording.source.path])
