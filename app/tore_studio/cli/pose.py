"""`tore pose FILE… -o OUT.csv`: a person's joints over time, in 2D or 3D."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tore_core.atomic import atomic_output, check_output
from tore_core.errors import ParameterError, WriteError
from tore_core.export.moments import check_model_runs
from tore_core.units import format_duration
from tore_studio.cli.denoising import add_input, open_input
from tore_studio.cli.options import (
    add_cameras,
    add_output,
    add_range,
    print_notes,
    progress_bar,
    time_argument,
    time_range,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a recording, or up to four views of one scene"
    )
    add_output(parser, "a .csv file with t_us, joint, x, y and confidence, and for 3D X, Y and Z in millimetres")
    parser.add_argument("--every", type=time_argument, default=40_000, metavar="TIME", help="default 40ms")
    add_range(parser)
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
    group.add_argument(
        "--offsets", type=_times, metavar="TIME,…", help="what to add to the first clock to get each, as in 0,-20ms"
    )
    group.add_argument("--triangulate", action="store_true", help="cross the rays instead of using the lifter")
    group.add_argument("--lifter", type=Path, metavar="FILE", help="your own 3D model")
    add_input(parser)


def _times(text: str) -> list[int]:
    return [time_argument(part) for part in text.split(",")]


def _mask(text: str) -> tuple[int | None, tuple[float, ...]]:
    view, _, rectangle = text.rpartition(":")
    try:
        left, top, width, height = map(float, rectangle.split(","))
        return int(view) if view else None, (left, top, width, height)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a mask: write left,top,width,height in pixels.") from None


def run(arguments: argparse.Namespace) -> None:
    from tore_core.inference.joint_files import write_joints
    from tore_core.tasks.pose.pose2d import Pose

    output, inputs = arguments.output, [*arguments.files, arguments.cameras]
    if output.suffix.lower() != ".csv":
        raise WriteError(f"Joints are written as CSV: choose a name that ends in .csv, unlike {output.name}.")
    check_output(output, arguments.force, inputs)
    if arguments.every <= 0:
        raise ParameterError("--every must be longer than 0.")
    if any(view is not None and not 1 <= view <= len(arguments.files) for view, _ in arguments.mask):
        raise ParameterError(f"A mask's view must be from 1 to {len(arguments.files)}.")
    cameras = _cameras(arguments)
    poses = [
        Pose(
            open_input(file, arguments),
            arguments.model,
            [mask for view, mask in arguments.mask if view in (None, index)],
        )
        for index, file in enumerate(arguments.files, 1)
    ]
    space = _space(poses, cameras, arguments)
    recording = poses[0].recording
    start, end = time_range(arguments, recording)
    last = recording.end if end is None else min(end - 1, recording.end)
    times = range(min(recording.start + arguments.every, last) if start is None else start, last + 1, arguments.every)
    check_model_runs(len(times), "poses", "a longer --every or a shorter range")

    def frames() -> Iterator[tuple[int, Any, Any]]:
        with progress_bar(len(times), "frame") as bar:
            for t in times:
                yield t, poses[0].at(t + (space.offsets[0] if space else 0)), space.at(t) if space else None
                bar.update()

    with atomic_output(output, arguments.force, inputs) as scratch:
        found = write_joints(scratch, frames(), space is not None)
    if found < len(times):
        print_notes([f"Nobody is seen at {len(times) - found:,} of the {len(times):,} times."])


def _cameras(arguments: argparse.Namespace) -> Any:
    from tore_core.inference.cameras import read_cameras

    if arguments.cameras is None:
        if arguments.channels:
            raise ParameterError("--channels chooses among the matrices of --cameras FILE: add that.")
        return None
    return read_cameras(arguments.cameras, arguments.channels or ())


def _space(poses: list[Any], cameras: Any, arguments: argparse.Namespace) -> Any:
    """The 3D pose, if anything asks for one."""
    if len(poses) == 1 and not (
        arguments.lift or arguments.cameras or arguments.triangulate or arguments.lifter or arguments.offsets
    ):
        return None
    from tore_core.tasks.pose.pose3d import Pose3d

    space = Pose3d(
        poses, cameras, arguments.offsets, arguments.lifter, "triangulation" if arguments.triangulate else "lifter"
    )
    if arguments.offsets is None and any(space.offsets):
        shifts = ", ".join(map(format_duration, space.offsets))
        print_notes(
            [f"The recordings' clocks do not overlap, so their starts are brought together (offsets {shifts})."]
        )
    if space.relative:
        print_notes(["One camera shows no depth: X, Y and Z count from the hips, for a person taken to be 1.7 m tall."])
    return space
