"""`tore reconstruct FILE -o OUT`."""

import argparse
from dataclasses import replace
from pathlib import Path

from tore_core.export.video_plan import PLAYBACK, RATE, SIDE_BY_SIDE, TIMESTAMP, VideoSettings
from tore_studio.cli.batching import add_batch, run_each
from tore_studio.cli.denoising import add_input, open_input
from tore_studio.cli.options import add_output, add_range, fraction_bar, print_notes, time_range


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, ("mp4", "mkv", "npz", "png"))
    add_output(parser, ".mp4, .mkv (lossless), .npz, or a folder for PNGs")
    parser.add_argument("--rate", default=RATE.default, help=f"{RATE.help} Default {RATE.default}.")
    parser.add_argument("--real-time", action="store_true", help="play as fast as it happened, not in slow motion")
    parser.add_argument("--playback", default=str(PLAYBACK.default), metavar="FPS", help=f"{PLAYBACK.help} Default 30.")
    parser.add_argument("--side-by-side", action="store_true", help=SIDE_BY_SIDE.help)
    parser.add_argument("--timestamp", action="store_true", help=TIMESTAMP.help)
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own network: an .onnx file with its card")
    add_range(parser)
    add_input(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_each(arguments, _run_one, [".times.csv"] if arguments.to in (None, "mp4", "mkv") else [])


def _run_one(arguments: argparse.Namespace) -> None:
    from tore_core.export.video import export_video
    from tore_core.export.video_writers import check_video_output
    from tore_core.tasks.reconstruct.reconstruction import Reconstruction

    timing, playback = "real" if arguments.real_time else "slow", PLAYBACK.parse(arguments.playback)
    settings = VideoSettings(arguments.rate, timing, playback, arguments.side_by_side, arguments.timestamp)
    check_video_output(arguments.output, arguments.force, [arguments.file, arguments.model])
    recording = open_input(arguments.file, arguments)
    start, end = time_range(arguments, recording)
    with fraction_bar() as progress:
        notes = export_video(
            Reconstruction(recording, arguments.model),
            arguments.output,
            replace(settings, start=start, end=end),
            force=arguments.force,
            progress=progress,
        )
    print_notes(notes)
