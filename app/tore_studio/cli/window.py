"""`tore`: the window."""

import argparse
import gc
import os
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from tore_core.collector import collector_paused
from tore_core.errors import ToreError
from tore_studio.cli.arguments.inputs import add_method, add_reading, reading_options
from tore_studio.cli.arguments.options import add_cameras
from tore_studio.cli.qt import import_qt

if TYPE_CHECKING:
    from tore_studio.viewer.model import ViewerModel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="up to four recordings, a data set's folder or .zip, a stream's URL, or a .tore workspace",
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
        with collector_paused():
            import_qt()
            from tore_studio.window.shell.application import launch
    except ImportError as error:
        if ".so" not in str(error):
            raise
        raise ToreError(f"Qt needs a system library ({error}): install the packages that the README lists.") from error
    gc.freeze()  # a full collection holds up the UI thread, and need not look through the modules
    return launch(arguments.files, reading_options(arguments), partial(_apply_options, arguments))


def _apply_options(arguments: argparse.Namespace, viewer: "ViewerModel") -> None:
    from tore_studio.viewer.user_models import load_model, use_cameras
    from tore_studio.viewer.views import Layout

    if arguments.denoise:
        viewer.edit(Layout(denoise=arguments.denoise).applied)
    for model in arguments.model:
        load_model(viewer, model)
    if arguments.cameras:
        use_cameras(viewer, arguments.cameras, arguments.channels or ())
