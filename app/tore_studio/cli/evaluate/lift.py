"""Scores a lifter against true 3D joints, beside triangulation."""

import argparse
from pathlib import Path

from tore_core.errors import ReadError
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.evaluate.pose import print_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cameras",
        type=Path,
        metavar="FILE",
        help="each folder's labelled recordings, by name, are these cameras' views",
    )


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.pose_sets import labelled_recordings
    from tore_core.datasets.settling import name_within
    from tore_core.inference.cameras import read_cameras
    from tore_core.tasks.pose.pose3d import Pose3d
    from tore_core.tasks.pose.scores import score_pose3d

    notes: list[str] = []
    cameras = arguments.cameras
    if cameras:
        read_cameras(cameras)  # before a long read
    scenes: dict[str, list] = {}
    for recording, truth in labelled_recordings(arguments.data, notes, arguments.labels, **data_set_options(arguments)):
        name = name_within(arguments.data, recording)
        scenes.setdefault(name if cameras is None else name.rpartition("/")[0], []).append((recording, truth))
    print_notes(notes)
    rows = []
    for scene, views in scenes.items():
        name = scene or (arguments.data if arguments.data.is_dir() else arguments.data.parent).resolve().name
        truth = views[0][1]
        if truth.points is None:
            raise ReadError(f"The true joints of {name} have no columns X, Y and Z: add them, in millimetres.")
        space = Pose3d([recording for recording, _ in views], cameras, model=arguments.model)
        rows.append({"scene": name, **score_pose3d(space, truth.t, truth.points)})
    print_rows(rows, arguments.json)
