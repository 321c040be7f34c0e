"""The reading options, and opening a recording, for every command."""

import argparse
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_core.formats.options import OPTIONS
from tore_core.parameters import Choice, Parameter, Switch
from tore_core.recording.recording import Recording
from tore_studio.cli.options import fraction_bar, print_notes

_METAVARS = {"size": "WxH", "stream": "STREAM", "columns": "ORDER", "time_unit": "UNIT", "pixel_steps": "N"}


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    for option in OPTIONS:
        flag = "--" + option.name.replace("_", "-")
        if isinstance(option, Switch):
            group.add_argument(flag, action="store_true", default=None, help=option.help)
        else:
            metavar = "{" + ",".join(option.choices) + "}" if isinstance(option, Choice) else _METAVARS[option.name]
            group.add_argument(flag, type=partial(_parse, option), metavar=metavar, help=option.help)


def _parse(option: Parameter, text: str) -> Any:
    try:
        return option.parse(text)
    except ParameterError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as keywords for `tore_core.open`."""
    return {one.name: value for one in OPTIONS if (value := getattr(arguments, one.name, None)) is not None}


def load_recording(path: Path | str, arguments: argparse.Namespace, may_be_empty: bool = False) -> Recording:
    """With a progress bar."""
    from tore_core.formats.opening import load

    snapshots = load(path, may_be_empty=may_be_empty, **reading_options(arguments))
    with fraction_bar() as progress, closing(snapshots):
        for snapshot, fraction in snapshots:
            recording = snapshot
            progress(fraction)
    return recording


def open_recording(path: Path | str, arguments: argparse.Namespace, may_be_empty: bool = False) -> Recording:
    """With its notes printed. The engine makes its checkpoints as far as the command seeks."""
    recording = load_recording(path, arguments, may_be_empty)
    print_notes(recording.notes)
    return recording
