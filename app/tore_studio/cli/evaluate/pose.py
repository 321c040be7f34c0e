"""Scores a 2D pose model against true joints."""

import argparse
import json
from typing import Any

from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.pose_sets import labelled_recordings
    from tore_core.datasets.settling import name_within
    from tore_core.tasks.pose.pose2d import Pose
    from tore_core.tasks.pose.scores import score_pose

    notes: list[str] = []
    labelled = labelled_recordings(arguments.data, notes, arguments.labels, **data_set_options(arguments))
    print_notes(notes)
    rows = [
        {"file": name_within(arguments.data, each), **score_pose(Pose(each, arguments.model), truth)}
        for each, truth in labelled
    ]
    print_rows(rows, arguments.json)


def print_rows(rows: list[dict[str, Any]], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    table = [list(rows[0])]
    table += [
        [
            "none" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else printable(str(cell))
            for cell in row.values()
        ]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
