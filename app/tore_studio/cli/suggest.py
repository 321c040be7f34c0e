"""`tore suggest`: which K, τ and τ′ suit these recordings."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from tore_core.datasets.suggesting import suggest
from tore_core.export.measurements import suggestion_rows, write_csv
from tore_core.units import format_duration
from tore_studio.cli.arguments.inputs import add_input, events_spec, filters_of, reading_options
from tore_studio.cli.arguments.options import add_output, check_csv_output, fraction_bar, print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="recordings, or folders of them")
    parser.add_argument("--json", action="store_true", help="print JSON, with times in microseconds")
    add_output(parser, "a .csv file for the values", required=False)
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    inputs = [*arguments.files, *events_spec(arguments.files[0], arguments).all_files()]
    check_csv_output(arguments, inputs)
    with fraction_bar() as progress:
        found = suggest(arguments.files, filters_of(arguments), progress, **reading_options(arguments))
    print_notes(found.notes)
    if arguments.output:
        write_csv(suggestion_rows(found), arguments.output, arguments.force, inputs)
    if arguments.json:
        print(json.dumps(asdict(found), indent=2))
        return
    print(f"TORE  {_options(found.tore)}\n{found.reason}\n\nIETS  {_options(found.iets)}\n{found.iets_reason}")


def _options(values: dict[str, int]) -> str:
    """As `tore tensor` takes them."""
    words = {name: value if name == "k" else format_duration(value) for name, value in values.items()}
    return " ".join(f"-p {name}={str(text).replace(' ', '').replace('µ', 'u')}" for name, text in words.items())
