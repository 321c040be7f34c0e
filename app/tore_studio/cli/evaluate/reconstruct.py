"""Scores a reconstruction model against the camera's own frames."""

import argparse
import json

from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.reconstruct_sets import framed_recordings
    from tore_core.datasets.settling import name_within
    from tore_core.tasks.reconstruct.reconstruction import Reconstruction
    from tore_core.tasks.reconstruct.scores import SKIPPED_FRAMES

    notes: list[str] = []
    rows = {
        name_within(arguments.data, recording): Reconstruction(recording, arguments.model).score()
        for recording in framed_recordings(arguments.data, notes, SKIPPED_FRAMES + 1, **data_set_options(arguments))
    }
    print_notes(notes)
    if arguments.json:
        print(json.dumps([{"file": name, **scores} for name, scores in rows.items()], indent=2))
        return
    width = max(map(len, rows))
    print(f"{'file':{width}}  frames     MSE    SSIM")
    for name, scores in rows.items():
        print(f"{printable(name):{width}}  {scores['frames']:6}  {scores['mse']:.4f}  {scores['ssim']:.4f}")
