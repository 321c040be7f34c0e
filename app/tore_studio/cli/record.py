"""`tore record`: save a live stream."""

import argparse
import signal
import sys
from contextlib import suppress
from time import monotonic, sleep

from tqdm import tqdm

from tore_core.errors import ParameterError, WriteError
from tore_core.formats.writers import WRITABLE
from tore_core.live.sources.camera import list_cameras
from tore_core.live.stream import Stream
from tore_core.units import format_count
from tore_studio.cli.arguments.options import add_output, print_notes, time_argument
from tore_studio.signals import ending_signals

_POLL_SECONDS = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", metavar="URL", help="dv://HOST:PORT, udp://HOST:PORT?size=WxH or camera://")
    add_output(parser, f"{', '.join(WRITABLE)}; .aedat4 is written as it comes, the others at the end", required=False)
    parser.add_argument(
        "--duration", "--end", type=time_argument, metavar="TIME", help="stop after this much of the stream's time"
    )
    parser.add_argument("--idle", type=time_argument, metavar="TIME", help="stop once no event has come for this long")
    parser.add_argument("--size", metavar="WxH", help="the sensor's size, for a udp:// URL that does not state it")
    parser.add_argument("--list-cameras", action="store_true", help="list the USB cameras and their URLs")
    parser.set_defaults(usage_error=parser.error)


def run(arguments: argparse.Namespace) -> None:
    if arguments.list_cameras:
        rows = [f"{camera.url}  {camera}  {camera.problem or ''}".strip() for camera in list_cameras()]
        print("\n".join(rows) or "No camera is plugged in.")
        return
    if not (arguments.url and arguments.output):
        arguments.usage_error("a URL and -o OUT are required")
    if any(time is not None and time <= 0 for time in (arguments.duration, arguments.idle)):
        raise ParameterError("--duration and --idle must be longer than 0.")
    url = arguments.url + (f"{'&' if '?' in arguments.url else '?'}size={arguments.size}" if arguments.size else "")
    stream = Stream(url, memory=0)
    interrupts: list[int] = []
    # Never raising, so that a second Ctrl-C cannot cut the finishing short.
    handlers = {
        number: signal.signal(number, lambda number, _: interrupts.append(number)) for number in ending_signals()
    }
    try:
        with stream:
            stream.start_recording(arguments.output, arguments.force, arguments.duration)
            _watch(stream.start(), arguments, interrupts)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    status = stream.status()
    assert status.recorder is not None
    print_notes([*status.notes, *status.recorder.notes])
    if status.recorder.error:
        raise WriteError(status.recorder.error)
    print(status.recorder, file=sys.stderr)


def _watch(stream: Stream, arguments: argparse.Namespace, interrupts: list[int]) -> None:
    """Returns when it is time to stop."""
    said, events, heard, first_heard = "", 0, monotonic(), None
    with tqdm(bar_format="{desc}", leave=False, disable=None) as line, suppress(BrokenPipeError):
        while not interrupts:
            status, now = stream.status(), monotonic()
            if status.state == "closed" or not (status.recorder and status.recorder.active):
                return
            if status.events > events or status.state == "starting":
                events, heard = status.events, now
                first_heard = first_heard or (now if events else None)
            if arguments.idle and now - heard > arguments.idle / 1e6:
                return
            overdue = arguments.duration and first_heard and now - first_heard > arguments.duration / 1e6
            if overdue and now - heard > 1:  # no later event may ever come to end it
                return
            if status.state in ("waiting", "live") and status.sentence != said:
                line.write(said := status.sentence, file=sys.stderr)
            line.set_description_str(f"{status.recorder} {format_count(status.rate)} events/s; Ctrl-C stops.")
            sleep(_POLL_SECONDS)
