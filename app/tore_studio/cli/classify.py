"""`tore classify FILE…`: what each recording shows."""

import argparse
import json
import sys
from pathlib import Path

from tore_core.errors import ParameterError, ReadError
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import add_input, events_spec, model_spec, new_evaluator, reading_options
from tore_studio.cli.arguments.options import add_range, print_notes, time_range


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="recordings, or folders of them")
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own classifier; the shipped one reads digits")
    parser.add_argument("--json", action="store_true", help="print a list with file, label and probability for each")
    add_range(parser)
    add_input(parser)


def run(arguments: argparse.Namespace) -> int:
    from tore_core.datasets.batch_plan import is_collection
    from tore_core.datasets.class_sets import recordings_in
    from tore_core.datasets.settling import shared_options
    from tore_core.tasks.classify.classification import classifier

    classifier(arguments.model)  # before any long read
    rows, notes = [], list[str]()
    files = [file for given in arguments.files for file in (recordings_in(given) if is_collection(given) else [given])]
    reading = shared_options(files, notes, **reading_options(arguments))
    print_notes(notes)
    for file in files:
        try:
            events = events_spec(file, argparse.Namespace(**vars(arguments) | reading[file]))
            model = new_evaluator().node(model_spec("classify", arguments.model, events))
            probabilities = model.overall(*time_range(arguments, model.recording))
        except (ReadError, ParameterError) as error:
            if len(files) == 1:
                raise
            print(printable(f"{file}: {error}"), file=sys.stderr)
            continue
        label = max(probabilities, key=probabilities.__getitem__)
        rows.append({"file": str(file), "label": label, "probability": round(probabilities[label], 6)})
        if not arguments.json:
            print(printable(str(file)), printable(label), f"{probabilities[label]:.3f}", sep="\t", flush=True)
    if arguments.json:
        print(json.dumps(rows, indent=2))
    return int(len(rows) < len(files))
