"""`tore evaluate DATA --model FILE`: hands over to the task on the model's card."""

import argparse
from importlib import import_module
from pathlib import Path

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.runner import Model
from tore_core.tasks import table
from tore_studio.cli.arguments.inputs import add_filtered_reading, add_labels_folder

# Each is a module here that needs no PyTorch. It has `run(arguments)`, which gets `data`, `json` and `model`
# (a path, or None for the task's shipped model), and `add_arguments(parser)` if it has options of its own.
TASKS = (*table.SHIPPED_TASKS, "denoise")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled data: a file or a folder")
    parser.add_argument("--model", type=Path, metavar="FILE", help="an .onnx file with its card beside it")
    parser.add_argument("--task", choices=TASKS, help="without --model, score this task's shipped model")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    for task in TASKS:
        if add := getattr(import_module(f"{__package__}.{task}"), "add_arguments", None):
            add(parser.add_argument_group(f"options for {task}"))
    add_labels_folder(parser)
    add_filtered_reading(parser)


def run(arguments: argparse.Namespace) -> int | None:
    task = Model(arguments.model, arguments.task).card.task if arguments.model else arguments.task
    if arguments.using and task not in (None, "reconstruct"):
        raise ParameterError(f"--using is for reconstruction, not {task}: leave it out.")
    task = "reconstruct" if arguments.using else task
    if task is None:
        raise ParameterError(f"Name a model with --model FILE, or a shipped one with --task ({', '.join(TASKS)}).")
    if task in table.TASKS.keys() - TASKS:
        return import_module(f"{__package__}.custom").run(arguments)
    if task not in TASKS:
        raise ModelError(f"{arguments.model.name} cannot be scored: expected one of {', '.join(TASKS)}, found {task}.")
    return import_module(f"{__package__}.{task}").run(arguments)
