"""What `--train FOLDER` does for every experiment."""

import argparse
from collections.abc import Callable
from pathlib import Path

from tore_core.errors import WriteError
from tore_core.tasks.extras import check_installed
from tore_studio.cli.arguments.options import fraction_bar


def trained(arguments: argparse.Namespace, name: str, notes: list[str], train: Callable[..., object]) -> Path:
    """The model of that name in the folder. `train(path, progress)` makes it, unless an earlier run has."""
    folder, path = arguments.train, arguments.train / f"{name}.onnx"
    if path.is_file():
        notes.append(f"{path} is there already, and is scored as it is: remove it to train again.")
        return path
    check_installed()
    if folder.is_file():
        raise WriteError(f"{folder} is a file: give --train a folder for the models.")
    folder.mkdir(parents=True, exist_ok=True)
    with fraction_bar() as progress:
        train(path, progress)
    return path
