"""`tore train TASK DATA -o MODEL`: hands over to the task's module here.

That has `add_arguments(parser)` for its own options, and `run(arguments)`, which gets `data`, `output` and `force`.
"""

import argparse
from importlib import import_module
from pathlib import Path

from tore_core.tasks.extras import check_installed
from tore_studio.cli.arguments.options import add_output
from tore_studio.cli.evaluate.command import TASKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", choices=TASKS, metavar="TASK", help=f"one of {', '.join(TASKS)}")
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="DATA -o MODEL", help="see tore train TASK --help")


def run(arguments: argparse.Namespace) -> int | None:
    check_installed()
    recipe = import_module(f"{__package__}.{arguments.task}")
    parser = argparse.ArgumentParser(prog=f"tore train {arguments.task}", description=recipe.__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the training data")
    add_output(parser, "the .onnx file to write; its card goes beside it")
    recipe.add_arguments(parser)
    return recipe.run(parser.parse_args(arguments.rest))
