"""`tore spectrum`: what flickers, and how fast."""

import argparse
import json
from pathlib import Path

import numpy as np

from tore_core.analysis.frequency import WINDOW, Frequency
from tore_core.analysis.region import on_sensor
from tore_core.analysis.spectra import spectrogram, spectrum
from tore_core.errors import ParameterError
from tore_core.export import measurements
from tore_core.units import format_count
from tore_studio.cli.arguments.inputs import add_input, events_spec, new_evaluator
from tore_studio.cli.arguments.options import (
    add_output,
    add_range,
    check_csv_output,
    fraction_bar,
    parse_region,
    time_argument,
    time_range,
)

_LISTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--pixel", metavar="X,Y", help="one pixel, in place of the whole sensor")
    place.add_argument("--region", metavar="LEFT,TOP,WIDTH,HEIGHT", help="a rectangle")
    add_range(parser)
    parser.add_argument("--segment", type=time_argument, default=0, metavar="TIME", help="the length of one transform")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_output(parser, "a .csv file for the spectrum", required=False)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--spectrogram", action="store_true", help="write the spectrum over time instead")
    what.add_argument("--map", action="store_true", help="write each pixel's frequency at the range's end instead")
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    events, region, output = events_spec(arguments.file, arguments), _region(arguments), arguments.output
    inputs = [arguments.file, *events.all_files()]
    if output is None and (arguments.spectrogram or arguments.map):
        raise ParameterError("A spectrogram or a map needs a file: add -o OUT.csv.")
    check_csv_output(arguments, inputs)
    recording = new_evaluator().node(events)
    start, end = time_range(arguments, recording)
    with fraction_bar() as progress:
        found = spectrum(recording, region, start, end, arguments.segment, progress)
    rows = measurements.spectrum_rows(found)
    if arguments.spectrogram:
        with fraction_bar() as progress:
            rows = measurements.spectrogram_rows(
                spectrogram(recording, region, start, end, arguments.segment, progress)
            )
    elif arguments.map:
        end = recording.end if end is None else min(end, recording.end)
        hz = Frequency(recording, window=WINDOW.default if start is None else min(end - start, WINDOW.default)).at(end)
        left, top, width, height = on_sensor(recording, region or (0, 0, recording.width, recording.height))
        inside = np.zeros(hz.shape, np.bool_)
        inside[top : top + height, left : left + width] = True
        rows = measurements.map_rows(hz * inside, "hz")
    if output is not None:
        measurements.write_csv(rows, output, arguments.force, [*inputs, recording.source.path])
    lines = [{"hz": hz, "amplitude": found.at(hz)} for hz in found.fundamentals(_LISTED)]
    if arguments.json:
        print(json.dumps({"peak_hz": found.peak_hz, "resolution_hz": found.resolution, "peaks": lines}, indent=2))
        return
    for index, line in enumerate(lines):
        print(f"{'also' if index else 'peak'}  {line['hz']:9.2f} Hz  {format_count(line['amplitude'])} events/s")
    if not lines:
        print("No frequency stands out.")


def _region(arguments: argparse.Namespace) -> tuple[int, int, int, int] | None:
    if arguments.pixel is None and arguments.region is None:
        return None
    return parse_region(arguments.region or f"{arguments.pixel},1,1", "--pixel 30,20 or --region 10,5,64,48")
