"""Scores a model of maps, flow, masks, boxes or keypoints."""

import argparse
import json

from tore_core.inference.runner import Model
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.result_sets import score_model

    notes: list[str] = []
    scores = score_model(arguments.data, Model(arguments.model), notes, **data_set_options(arguments))
    print_notes(notes)
    if arguments.json:
        print(json.dumps(scores, indent=2))
        return
    rows = {
        printable(f"{name} {part}".strip()): each
        for name, value in scores.items()
        for part, each in (value if isinstance(value, dict) else {"": value}).items()
    }
    for name, value in rows.items():
        print(
            name.ljust(max(map(len, rows))),
            f"{value:.4f}" if isinstance(value, float) else str(value).lower(),
            sep="  ",
        )
