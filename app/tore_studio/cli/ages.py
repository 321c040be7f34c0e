"""`tore ages`: how full each layer of a TORE volume is, and how much τ and τ′ clip."""

import argparse
import json
from pathlib import Path

from tore_core.analysis.overview import busiest_moment
from tore_core.analysis.tuning.ages import measure_ages
from tore_core.errors import ParameterError
from tore_core.export import measurements
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore
from tore_core.units import format_bytes, format_clock, format_duration, format_share
from tore_studio.cli.arguments import options
from tore_studio.cli.arguments.inputs import add_input, events_spec, new_evaluator

_SHARES = {"empty": "empty", "at_tau": "at τ", "at_tau_prime": "at τ′", "filled": "filled", "adds": "adds"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    help = "from the recording's start (default: its busiest moment)"
    parser.add_argument("--at", type=options.time_argument, metavar="TIME", help=help)
    options.add_parameters(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_output(parser, "a .csv file with a row for each layer", required=False)
    parser.add_argument("--histogram", action="store_true", help="write the distribution of each layer's ages instead")
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    events, values = events_spec(arguments.file, arguments), options.parameter_values(arguments, (K, TAU, TAU_PRIME))
    Tore.check(values)
    if arguments.histogram and arguments.output is None:
        raise ParameterError("A histogram needs a file: add -o OUT.csv.")
    options.check_csv_output(arguments, inputs := [arguments.file, *events.all_files()])
    recording = new_evaluator().node(events)
    t = busiest_moment(recording) if arguments.at is None else recording.start + arguments.at
    if t > recording.end:
        options.print_notes([f"{format_duration(t - recording.start)} is past the end of the recording."])
    ages = measure_ages(recording, t, **values)
    if arguments.output:
        rows = (measurements.age_rows if arguments.histogram else measurements.layer_rows)(ages)
        measurements.write_csv(rows, arguments.output, arguments.force, [*inputs, recording.source.path])
    if arguments.json:
        given = {"t": t, "k": ages.k, "tau": ages.tau, "tau_prime": ages.tau_prime}
        print(json.dumps(given | ages.shares() | {"layers": ages.layers()}, indent=2))
        return
    limits = f"τ = {format_duration(ages.tau)} and τ′ = {format_duration(ages.tau_prime)}"
    print(f"At {format_clock(t - recording.start)}, with K = {ages.k}, {limits}:\n")
    print("".join(f"{title:>9}" for title in ("layer", *_SHARES.values(), "volume")))
    for layer in ages.layers():
        shares = ("" if layer[name] is None else format_share(layer[name]) for name in _SHARES)
        print("".join(f"{cell:>9}" for cell in (layer["layer"], *shares, format_bytes(layer["bytes"]))))
