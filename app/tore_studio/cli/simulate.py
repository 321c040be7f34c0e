"""`tore simulate [VIDEO] -o OUT`."""

import argparse
from pathlib import Path

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.formats.options import OPTIONS
from tore_core.parameters import find
from tore_core.simulate.settings import SEED, SENSOR_PARAMETERS
from tore_studio.cli.arguments.options import (
    add_output,
    add_parameters,
    add_range,
    fraction_bar,
    parameter_values,
    print_notes,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, nargs="?", metavar="VIDEO", help="any video; without one, the demo scene")
    parser.add_argument(
        "--rotation", action="store_true", help="instead, a DAVIS that rotates, with its frames and gyroscope"
    )
    add_output(parser, "the recording to write, in the format its extension names")
    add_range(parser)
    parser.add_argument("--size", metavar="WxH", help="the sensor's size; by default the video's")
    parser.add_argument("--seed", default="0", metavar="N", help=SEED.help)
    add_parameters(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    lines = (f"  {f'{one.name}={one.format(one.default)}':22}{one.help}" for one in SENSOR_PARAMETERS)
    parser.epilog = "the sensor's parameters (-p), with their defaults:\n" + "\n".join(lines)


def run(arguments: argparse.Namespace) -> None:
    from tore_core.formats.writers import writer_for
    from tore_core.formats.writing import write

    output, span = arguments.output, {"start": arguments.start, "end": arguments.end}
    writer_for(output)
    check_output(output, arguments.force, [arguments.video])
    settings = parameter_values(arguments, SENSOR_PARAMETERS) | {"seed": SEED.parse(arguments.seed)}
    size = arguments.size and find(OPTIONS, "size").parse(arguments.size)
    if arguments.rotation:
        from tore_core.simulate.rotation import SIZE, rotation

        if arguments.video:
            raise ParameterError("--rotation has a scene of its own: leave out the video.")
        recording = rotation(size or SIZE, **settings)
    elif arguments.video:
        from tore_core.simulate.video import from_video

        with fraction_bar() as progress:
            settings |= {"scratch": output.parent, "progress": progress}
            recording = from_video(arguments.video, size=size, **span, **settings)
    else:
        from tore_core.simulate.demo import HEIGHT, WIDTH, demo

        if size and tuple(size) != (WIDTH, HEIGHT):
            raise ParameterError(f"The demo scene is always {WIDTH}×{HEIGHT}: leave out --size, or name a video.")
        recording = demo(**settings)
    first, last = recording.positions(**span)
    if first == last:
        raise ParameterError("The sensor made no events: choose a range with motion in it, or lower thresholds.")
    print_notes([*recording.notes, *write(recording, output, **span, force=arguments.force)])
