"""The input of every command that reads events: the reading options, and `--denoise`."""

import argparse
from pathlib import Path

from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import METHOD, THRESHOLD
from tore_core.recording.recording import Recording
from tore_studio.cli.reading import add_reading, open_recording


def add_input(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    group = parser.add_argument_group("denoising")
    add_method(group, "--denoise", "leave out the events that this method scores as noise")
    group.add_argument("--denoise-threshold", metavar="SCORE", help="keep scores from this up (default 0.5)")
    group.add_argument("--denoise-model", type=Path, metavar="FILE", help="your own denoising network, an .onnx file")


def add_method(parser: argparse._ActionsContainer, flag: str, help: str) -> None:
    names = ", ".join(METHOD.choices)
    parser.add_argument(flag, type=str.lower, choices=METHOD.choices, metavar="METHOD", help=f"{help}: {names}")


def open_input(path: Path | str, arguments: argparse.Namespace, may_be_empty: bool = False) -> Recording:
    """With its notes printed, and denoised if that was asked for. `start` and `end` are the file's either way."""
    if not (arguments.denoise or arguments.denoise_model):
        if arguments.denoise_threshold is not None:
            raise ParameterError("--denoise-threshold needs a method: add --denoise fast.")
        return open_recording(path, arguments, may_be_empty)
    from tore_core.filters.denoise.denoiser import Denoiser

    threshold = THRESHOLD.parse(arguments.denoise_threshold or str(THRESHOLD.default))
    recording = open_recording(path, arguments, may_be_empty)
    denoiser = Denoiser(recording, arguments.denoise or METHOD.default, arguments.denoise_model)
    return denoiser.apply(threshold, same_span=True)
