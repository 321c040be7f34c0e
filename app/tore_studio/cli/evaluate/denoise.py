"""Scores a denoising method against the events' labels."""

import argparse
import json
from typing import Any

from tore_core.filters.denoise.methods import METHOD
from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import add_method, data_set_options
from tore_studio.cli.arguments.mask import add_optional_mask, mask_values
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.evaluate.pose import print_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_method(parser, "--method", "without --model, score this method")
    add_optional_mask(parser)


def run(arguments: argparse.Namespace) -> None:
    values = mask_values(arguments)
    if arguments.probability_mask:
        _by_mask(arguments, values)
    else:
        _by_column(arguments)


def _by_mask(arguments: argparse.Namespace, values: dict[str, Any]) -> None:
    from tore_core.analysis.probability.rpmd import DROP_ALL, KEEP_ALL, score_denoisers
    from tore_core.datasets.denoise_sets import masks_of, rotations_in
    from tore_core.datasets.settling import name_within
    from tore_core.filters.denoise.denoiser import Denoiser

    rows, notes = [], list[str]()
    for _, mask in masks_of(rotations_in(arguments.data), notes, values, **data_set_options(arguments)):
        denoiser = Denoiser(mask.recording, arguments.method or METHOD.default, arguments.model)
        scores = score_denoisers(mask, {"rpmd": denoiser})
        name = name_within(arguments.data, mask.recording)
        rows.append({"file": name, "rpmd": scores["rpmd"], "keep_all": scores[KEEP_ALL], "drop_all": scores[DROP_ALL]})
    print_notes(map(printable, notes))
    print_rows(rows, arguments.json)


def _by_column(arguments: argparse.Namespace) -> None:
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
