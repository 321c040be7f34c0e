"""Picks the subcommand and turns bad input into one sentence."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from tore_core.atomic import NO_ROOM
from tore_core.collector import collector_paused
from tore_core.errors import ToreError
from tore_studio.cli.cancelling import CANCELLED, cancellable
from tore_studio.cli.qt import import_qt

# Each is a module of this package with `add_arguments(parser)` and `run(arguments)`, imported only when asked for.
COMMANDS = {
    "info": "summarise a recording, or list a data set",
    "health": "judge recordings: flicker, hot pixels, noise, gaps, saturation and imbalance",
    "suggest": "suggest K, τ and τ′, and IETS's τ⁻ and τ⁺, for recordings or a folder",
    "ages": "show how full each layer of a TORE volume is, and how much τ and τ′ clip",
    "spectrum": "measure how fast the sensor, a region or a pixel flickers",
    "flow": "measure how fast the scene or a region moves",
    "lane": "write a lane of the timeline as CSV: the event rate, frames, triggers, the IMU or a model",
    "convert": "write a recording in another format",
    "labels": "list a recording's labels, or export them as COCO, YOLO, _bbox.npy or CSV",
    "align": "measure the offsets between recordings' clocks",
    "tensor": "write a representation at chosen times",
    "render": "draw panels to a figure or a clip",
    "reconstruct": "turn events into video",
    "denoise": "score events as signal or noise, and keep the signal",
    "pose": "write people's joints over time, in 2D or 3D",
    "classify": "say what each recording shows",
    "run": "write any model's results over time: images, maps, flow, boxes, masks, joints or classes",
    "card": "suggest a card for an ONNX model that has none",
    "simulate": "make events from a video, or the demo scene",
    "record": "save a live stream",
    "serve": "replay a recording as a live stream",
    "train": "train a model (needs the train extra)",
    "evaluate": "score a model on labelled data",
    "experiment": "print a table of the TORE or the IETS paper, from its data set",
    "cache": "show or clear the cache of large recordings",
}


def module_of(command: str) -> str:
    if command in ("run", "card"):
        return f"tore_studio.cli.models.{command}"
    return f"tore_studio.cli.{command}" + ".command" * (command in ("train", "evaluate", "experiment"))


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a pipe in a code page that has no τ
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    words = list(sys.argv[1:] if argv is None else argv)
    if words and words[0] in COMMANDS:
        name = words.pop(0)
        summary = COMMANDS[name]
        parser = argparse.ArgumentParser(prog=f"tore {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    else:
        name = "window"
        parser = argparse.ArgumentParser(
            prog="tore",
            description="Open a recording or a data set in the window; with no file, the simulated demo.",
            epilog="commands (tore COMMAND --help):\n" + "\n".join(f"  {n:13}{text}" for n, text in COMMANDS.items()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    try:
        with cancellable():
            with collector_paused():
                if name == "render":
                    import_qt()
                command = import_module(module_of(name))
            if argv is None and name != "window":  # the process is ours, and collections would only slow it
                gc.freeze()
                atexit.register(gc.freeze)
            command.add_arguments(parser)
            return command.run(parser.parse_args(words)) or 0
    except ToreError as error:
        print(error, file=sys.stderr)
    except MemoryError:
        print("There is not enough memory for this: choose a shorter range or smaller parameters.", file=sys.stderr)
    except BrokenPipeError:
        pass
    except OSError as error:  # such as a folder that may not be entered, met before the file is opened
        if error.filename is not None:
            print(f"Could not use {error.filename}: {error.strerror}.", file=sys.stderr)
        elif error.errno in NO_ROOM:  # under standard output, or a temporary file
            print(f"Could not write: {error.strerror}.", file=sys.stderr)
        else:
            raise
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may be gone
            print("Cancelled.", file=sys.stderr)
        return CANCELLED
    return 1
