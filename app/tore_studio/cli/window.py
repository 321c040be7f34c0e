"""`tore`: the window."""

import argparse
import os
import sys
from importlib.metadata import version
from pathlib import Path

from tore_core.errors import ToreError
from tore_studio.cli.denoising import add_method
from tore_studio.cli.options import add_cameras
from tore_studio.cli.reading import add_reading, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="up to four recordings, a stream's URL, or a .tore workspace"
    )
    parser.add_argument("--model", type=Path, action="append", default=[], metavar="FILE", help="your own .onnx model")
    add_cameras(parser)
    add_method(parser, "--denoise", "show every panel denoised by this method")
    add_reading(parser)
    parser.add_argument("--version", action="version", version=f"TORE Studio {version('tore-studio')}")


def run(arguments: argparse.Namespace) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ToreError(
            "There is no display for the window: run it on a desktop, or draw to a file with `tore render`."
        )
    try:
        from tore_studio.window.shell.application import launch
    except ImportError as error:
        if ".so" not in str(error):
            raise
        raise ToreError(f"Qt needs a system library ({error}): install the packages that the README lists.") from error
    cameras = (
        {"cameras": str(arguments.cameras.absolute()), "channels": tuple(arguments.channels or ())}
        if arguments.cameras
        else {}
    )
    return launch(arguments.files, reading_options(arguments), arguments.model, cameras, arguments.denoise)
