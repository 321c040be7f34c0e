"""`tore serve`: replay a recording as a live stream."""

import argparse
import math
import sys
from contextlib import suppress
from pathlib import Path

from tore_core.live.address import LOOPBACK, Address
from tore_core.live.senders.serving import Server
from tore_studio.cli.arguments.inputs import add_input, events_spec, new_evaluator
from tore_studio.cli.arguments.options import add_range, time_range

_PORT = 7777


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument(
        "url",
        nargs="?",
        metavar="URL",
        help=f"dv://HOST:PORT to serve on, or udp://HOST:PORT?format=faery to send to; by default dv://{LOOPBACK}:{_PORT}",
    )
    parser.add_argument("--speed", type=_speed, default=1.0, help="a multiple of the true pace, or max; by default 1")
    parser.add_argument("--loop", action="store_true", help="start again at the end, with time running on")
    add_range(parser)
    add_input(parser)


def _speed(text: str) -> float:
    with suppress(ValueError):
        if (speed := math.inf if text.lower() == "max" else float(text.lower().rstrip("x×"))) > 0:
            return speed
    raise argparse.ArgumentTypeError("write a number above 0, as in 0.5 or 4, or max")


def run(arguments: argparse.Namespace) -> None:
    if arguments.url:
        Address.parse(arguments.url)  # before a long read
    recording = new_evaluator().node(events_spec(arguments.file, arguments))
    start, end = time_range(arguments, recording)
    url = arguments.url or f"dv://{LOOPBACK}:{_PORT}" + f"?frames={_PORT + 1}" * bool(len(recording.frames))
    with Server(recording, url, arguments.speed, arguments.loop) as server:
        print(f'Serving {arguments.file.name}; watch it with: tore "{server.url}"', file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):  # the usual way to end a loop
            server.run(start, end)
