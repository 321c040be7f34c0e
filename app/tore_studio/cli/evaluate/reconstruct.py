"""Scores a reconstruction against the camera's own frames, and measures how steady its video is."""

import argparse
import json

from tore_core.recording.notes import printable
from tore_studio.cli.arguments.inputs import data_set_options
from tore_studio.cli.arguments.options import print_notes
from tore_studio.cli.arguments.using import add_using, using_values

_COLUMNS = {  # heading, width and decimals
    "hidden": ("hidden", 6, 0),
    "frames": ("frames", 6, 0),
    "mse": ("MSE", 6, 4),
    "psnr": ("PSNR", 6, 2),
    "ssim": ("SSIM", 6, 4),
    "blend_psnr": ("blend PSNR", 10, 2),
    "blend_ssim": ("blend SSIM", 10, 4),
    "flicker": ("flicker", 7, 2),
    "pulse": ("pulse", 5, 2),
}

add_arguments = add_using


def run(arguments: argparse.Namespace) -> None:
    from tore_core.datasets.reconstruct_sets import framed_recordings
    from tore_core.datasets.settling import name_within
    from tore_core.tasks.reconstruct.flicker import steadiness
    from tore_core.tasks.reconstruct.hidden_frames import LEAST_FRAMES
    from tore_core.tasks.reconstruct.reconstruction import Reconstruction
    from tore_core.tasks.reconstruct.scores import SKIPPED_FRAMES

    notes: list[str] = []
    files: list[dict] = []
    least = LEAST_FRAMES if arguments.using == "frames" else SKIPPED_FRAMES + 1
    for recording in framed_recordings(arguments.data, notes, least, **data_set_options(arguments)):
        view = Reconstruction(recording, arguments.model, **using_values(arguments))
        name = name_within(arguments.data, recording)
        files.append({"file": name} | view.score() | steadiness(view.at, recording.frames.t))
    print_notes(notes)
    if arguments.json:
        print(json.dumps(files, indent=2))
        return
    rows = [file | part for file in files for part in file.get("hidden", [{}])]
    columns = {key: column for key, column in _COLUMNS.items() if key in rows[0]}
    width = max(len("file"), *(len(row["file"]) for row in rows))
    print(f"{'file':{width}}", *(f"{heading:>{size}}" for heading, size, _ in columns.values()), sep="  ")
    for row in rows:
        cells = (f"{row[key]:{size}.{decimals}f}" for key, (_, size, decimals) in columns.items())
        print(f"{printable(row['file']):{width}}", *cells, sep="  ")
