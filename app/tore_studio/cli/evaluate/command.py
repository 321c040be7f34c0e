"""`tore evaluate DATA --model FILE`: hands over to the task on the model's card."""

import argparse
from importlib import import_module
from pathlib import Path

from tore_core.errors import ModelError, ParameterError
from tore_core.inference.runner import Model
from tore_studio.cli.reading import add_reading

# Each names a module that needs no PyTorch, with `add_arguments(parser)` for its own options, and `run(arguments)`,
# which also gets `arguments.data`, `.json` and `.model` (a path, or None for the task's shipped model).
TASKS = {
    "reconstruct": "tore_studio.cli.evaluate.reconstruct",
    "denoise": "tore_studio.cli.evaluate.denoise",
    "pose": "tore_studio.cli.evaluate.pose",
    "lift": "tore_studio.cli.evaluate.lift",
    "classify": "tore_studio.cli.evaluate.classify",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="labelled data: a file or a folder")
    parser.add_argument("--model", type=Path, metavar="FILE", help="an .onnx file with its card beside it")
    parser.add_argument("--task", choices=TASKS, help="without --model, score this task's shipped model")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    for task, module in TASKS.items():
        import_module(module).add_arguments(
            parser.add_argument_group(f"options for {task}", conflict_handler="resolve")
        )
    add_reading(parser)


def run(arguments: argparse.Namespace) -> int | None:
    task = Model(arguments.model, arguments.task).card.task if arguments.model else arguments.task
    if task is None:
        raise ParameterError(f"Name a model with --model FILE, or a shipped one with --task ({', '.join(TASKS)}).")
    if task not in TASKS:
        raise ModelError(f"{arguments.model.name} cannot be scored: expected one of {', '.join(TASKS)}, found {task}.")
    return import_module(TASKS[task]).run(arguments)
