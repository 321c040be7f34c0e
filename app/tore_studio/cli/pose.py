"""`tore pose FILE… -o OUT.csv`: people's joints over time, in 2D or 3D."""

import argparse
from pathlib import Path

from tore_core.errors import ParameterError
from tore_core.export.jobs import JointsExport, first_recording
from tore_core.inference.cameras import read_cameras
from tore_core.pipeline.specs import ModelSpec
from tore_core.tasks.pose.pose3d import MOST_VIEWS
from tore_core.tasks.pose.settings import FOLLOW, PEOPLE
from tore_core.units import format_duration
from tore_studio.cli.arguments.inputs import add_input, events_spec, for_each_stream, model_spec, new_evaluator
from tore_studio.cli.arguments.options import (
    add_cameras,
    add_offsets,
    add_output,
    add_range,
    check_offsets,
    print_notes,
    run_export,
    time_argument,
    time_range,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a recording, or up to four views of one scene"
    )
    add_output(parser, "a .csv file with t_us, joint, x, y and confidence, and for 3D X, Y and Z in millimetres")
    parser.add_argument("--every", type=time_argument, default=JointsExport.every, metavar="TIME", help="default 40ms")
    add_range(parser)
    parser.add_argument(
        "--people", metavar="N", help="look for up to so many; from 2, a person column has their numbers"
    )
    parser.add_argument("--follow", metavar="TIME", help="how long people keep their numbers; default 120s")
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own 2D model")
    parser.add_argument(
        "--mask",
        action="append",
        default=[],
        type=_mask,
        metavar="[VIEW:]X,Y,W,H",
        help="leave out a rectangle, such as a lamp: in one view (the first is 1), or in all",
    )
    group = parser.add_argument_group("3D")
    group.add_argument("--3d", dest="lift", action="store_true", help="from one recording, relative to the hips")
    add_cameras(group)
    add_offsets(group)
    group.add_argument("--triangulate", action="store_true", help="cross the rays instead of using the lifter")
    group.add_argument("--lifter", type=Path, metavar="FILE", help="your own 3D model")
    add_input(parser)


def _mask(text: str) -> tuple[int | None, tuple[float, ...]]:
    view, _, rectangle = text.rpartition(":")
    try:
        left, top, width, height = map(float, rectangle.split(","))
        return int(view) if view else None, (left, top, width, height)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a mask: write left,top,width,height in pixels.") from None


def run(arguments: argparse.Namespace) -> None:
    JointsExport.check(arguments.output, arguments.force, [*arguments.files, arguments.cameras])
    if arguments.every <= 0:
        raise ParameterError("--every must be longer than 0.")
    spec, evaluator = _describe(arguments), new_evaluator()
    model = evaluator.node(spec)
    if spec.task == "lift" and arguments.offsets is None and any(model.offsets):
        shifts = ", ".join(map(format_duration, model.offsets))
        print_notes(
            [f"The recordings' clocks do not overlap, so their starts are brought together (offsets {shifts})."]
        )
    if spec.task == "lift" and model.relative:
        print_notes(["One camera shows no depth: X, Y and Z count from the hips, for a person taken to be 1.7 m tall."])
    start, end = time_range(arguments, first_recording(evaluator, spec))
    run_export(JointsExport(spec, arguments.every, start, end), evaluator, arguments)


def _describe(arguments: argparse.Namespace) -> ModelSpec:
    """The 3D pose, if anything asks for one."""
    given = {each: getattr(arguments, each.name) for each in (PEOPLE, FOLLOW)}
    several = {each.name: each.parse(text) for each, text in given.items() if text is not None}
    if FOLLOW.name in several and several.get(PEOPLE.name, 1) == 1:
        raise ParameterError("--follow is for several people: add --people N.")
    if arguments.cameras:
        read_cameras(arguments.cameras, arguments.channels or ())  # before a long read
    elif arguments.channels:
        raise ParameterError("--channels chooses among the cameras of --cameras FILE: add that.")
    views = for_each_stream(*(events_spec(file, arguments) for file in arguments.files))
    check_offsets(arguments.offsets, len(views))
    if len(views) > MOST_VIEWS:
        raise ParameterError(f"3D pose takes 1 to {MOST_VIEWS} recordings, not {len(views)}.")
    if any(view is not None and not 1 <= view <= len(views) for view, _ in arguments.mask):
        raise ParameterError(f"A mask's view must be from 1 to {len(views)}.")
    poses = []
    for index, events in enumerate(views, 1):
        masks = [mask for view, mask in arguments.mask if view in (None, index)]
        poses.append(model_spec("pose", arguments.model, events, masks=masks, **several))
    if len(poses) == 1 and not (
        arguments.lift or arguments.cameras or arguments.triangulate or arguments.lifter or arguments.offsets
    ):
        return poses[0]
    method = "triangulation" if arguments.triangulate else "lifter"
    values = {"offsets": arguments.offsets, "channels": arguments.channels or (), "method": method}
    files = {"model": arguments.lifter, "cameras": arguments.cameras}
    return ModelSpec("lift", tuple(poses), values, {key: str(path) for key, path in files.items() if path})
