"""Scores a classifier on labelled recordings."""

import argparse
import json
from typing import Any

from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.arguments.progress import ProgressBar


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.class_sets import find_samples, score_classifier, unpacked
    from tore_core.tasks.classify.classification import classifier

    model, notes = classifier(arguments.model), list[str]()
    with unpacked(arguments.data) as folder:
        samples = find_samples(folder, notes, arguments.labels, **data_set_options(arguments))
        for split in ("test", "val"):
            chosen = [sample for sample in samples if sample.split == split]
            if 0 < len(chosen) < len(samples):
                notes.append(f"Only the data set's {split} split is scored.")
            samples = chosen or samples
        with ProgressBar(len(samples), "sample") as bar:
            scores = score_classifier(model, samples, notes, bar.update)
    print_notes(map(printable, notes))
    print_scores(scores, arguments.json)


def print_scores(scores: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        return
    auc = "none" if scores["auc"] is None else f"{scores['auc']:.4f}"
    print(f"{scores['samples']:,} samples, accuracy {scores['accuracy']:.4f}, AUC {auc}")
    print("Confusion (a row for each true class, and columns in the same order for the answers):")
    labels = [printable(label) for label in scores["labels"]]
    width, digits = max(map(len, labels)), len(str(max(map(max, scores["confusion"]))))
    for label, row in zip(labels, scores["confusion"], strict=True):
        print(f"  {label:{width}} ", *(f"{count or '.':>{digits}}" for count in row))
