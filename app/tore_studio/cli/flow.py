"""`tore flow`: what moves, and how fast."""

import argparse
import csv
import sys
from pathlib import Path

from tore_core.analysis.region import on_sensor
from tore_core.errors import ParameterError
from tore_core.export import measurements, moments, motion
from tore_core.representations.motion.flow import Flow
from tore_core.units import format_duration
from tore_studio.cli.arguments import options
from tore_studio.cli.arguments.inputs import add_input, events_spec, new_evaluator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    parser.add_argument("--region", metavar="LEFT,TOP,WIDTH,HEIGHT", help="a rectangle, in place of the whole sensor")
    parser.add_argument("--pixels", action="store_true", help="a row for each active pixel, in place of their mean")
    when, time = parser.add_mutually_exclusive_group(), options.time_argument
    when.add_argument("--at", type=time, nargs="+", action="extend", metavar="TIME", help="from the recording's start")
    options.add_step(when, "at the end of each whole step (default 50ms)")
    options.add_range(parser)
    options.add_parameters(parser)
    options.add_output(parser, "a .csv file; without one, the rows are printed", required=False)
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    events, output = events_spec(arguments.file, arguments), arguments.output
    region = None if arguments.region is None else options.parse_region(arguments.region)
    values, inputs = options.parameter_values(arguments, Flow.parameters), [arguments.file, *events.all_files()]
    if arguments.at and (arguments.start, arguments.end) != (None, None):
        raise ParameterError("--at names its own times: leave out --start and --end.")
    options.check_csv_output(arguments, inputs, ": for arrays, use tore tensor -r flow")
    recording = new_evaluator().node(events)
    if arguments.at:
        times = [recording.start + offset for offset in arguments.at]
        if max(times) > recording.end:
            options.print_notes([f"{format_duration(max(arguments.at))} is past the end of the recording."])
    else:
        start, end = moments.span(recording, *options.time_range(arguments, recording))
        step = min(moments.STEP.default, end - start) if arguments.every is None else arguments.every
        times = moments.steps(recording, step, start, end).tolist()
    measure = motion.pixel_rows if arguments.pixels else motion.mean_rows
    flow, region = Flow(recording, **values), region and on_sensor(recording, region)
    if output is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(measurements.cells, measure(flow, times, region)))
        return
    with options.fraction_bar() as progress:
        rows = measure(flow, times, region, progress)
        measurements.write_csv(rows, output, arguments.force, [*inputs, recording.source.path])
