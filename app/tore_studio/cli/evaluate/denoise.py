"""Scores a denoising method against the events' labels."""

import argparse
import json

from tore_core.filters.denoise.methods import METHOD
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import add_method, data_set_options
from tore_studio.cli.arguments.options import print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_method(parser, "--method", "without --model, score this method")


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.denoise_sets import labelled_recordings
    from tore_core.datasets.settling import name_within
    from tore_core.filters.denoise.denoiser import Denoiser
    from tore_core.filters.denoise.metrics import roc_auc

    method, notes = arguments.method or METHOD.default, list[str]()
    rows = {
        name_within(arguments.data, recording): roc_auc(Denoiser(recording, method, arguments.model))
        for recording in labelled_recordings(arguments.data, notes, **data_set_options(arguments))
    }
    print_notes(notes)
    if arguments.json:
        print(json.dumps([{"file": name, "roc_auc": auc} for name, auc in rows.items()], indent=2))
        return
    known = [auc for auc in rows.values() if auc is not None]
    mean = [("mean", sum(known) / len(known))] if len(known) > 1 else []
    width = max(4, *map(len, rows))
    print(f"{'file':{width}}  ROC AUC")
    for name, auc in [*rows.items(), *mean]:
        print(f"{printable(name):{width}}  {'none: its events all have one label' if auc is None else f'{auc:.4f}'}")
