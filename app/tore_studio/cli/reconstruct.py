"""`tore reconstruct FILE -o OUT`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from tore_core.export.jobs import VideoExport, first_recording
from tore_core.export.video_plan import (
    AUTO,
    EVENTS,
    PLAYBACK,
    RATE,
    SIDE_BY_SIDE,
    SKELETON,
    TIMESTAMP,
    UPSCALE,
    VideoSettings,
    summary,
)
from tore_core.pipeline.specs import ModelSpec
from tore_core.tasks.reconstruct.using import FOR_VIDEO
from tore_studio.cli.arguments.batching import add_batch, run_each
from tore_studio.cli.arguments.inputs import add_input, events_spec, model_spec, new_evaluator
from tore_studio.cli.arguments.options import add_output, add_range, run_export, time_range
from tore_studio.cli.arguments.using import add_using, using_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, ("mp4", "mkv", "npz", "png"))
    add_output(parser, ".mp4, .mkv (lossless), .npz, or a folder for PNGs")
    add_using(parser, FOR_VIDEO)
    parser.add_argument("--rate", default=AUTO, help=f"{RATE.help} Default 8x, or 5s for a short file with no frames.")
    parser.add_argument("--real-time", action="store_true", help="play as fast as it happened, not in slow motion")
    parser.add_argument("--playback", default=str(PLAYBACK.default), metavar="FPS", help=f"{PLAYBACK.help} Default 30.")
    parser.add_argument("--side-by-side", action="store_true", help=SIDE_BY_SIDE.help)
    parser.add_argument("--timestamp", action="store_true", help=TIMESTAMP.help)
    parser.add_argument(
        "--upscale", choices=UPSCALE.choices, default=UPSCALE.default, help=f"{UPSCALE.help} Default off."
    )
    parser.add_argument("--show-events", action="store_true", help=EVENTS.help)
    parser.add_argument("--skeleton", action="store_true", help=SKELETON.help)
    parser.add_argument("--model", type=Path, metavar="FILE", help="your own network: an .onnx file with its card")
    add_range(parser)
    add_input(parser)


def run(arguments: argparse.Namespace) -> int:
    return run_each(arguments, _describe, _write, [".times.csv"] if arguments.to in (None, "mp4", "mkv") else [])


def _describe(arguments: argparse.Namespace) -> ModelSpec:
    values = ({} if arguments.model else {"using": FOR_VIDEO}) | using_values(arguments)
    return model_spec("reconstruct", arguments.model, events_spec(arguments.file, arguments), **values)


def _write(spec: ModelSpec, arguments: argparse.Namespace) -> None:
    from tore_core.export.video_writers import check_video_output

    timing, playback = "real" if arguments.real_time else "slow", PLAYBACK.parse(arguments.playback)
    settings = VideoSettings(arguments.rate, timing, playback, arguments.side_by_side, arguments.timestamp)
    settings = replace(settings, upscale=arguments.upscale, events=arguments.show_events, skeleton=arguments.skeleton)
    check_video_output(arguments.output, arguments.force, [arguments.file, arguments.model])
    evaluator = new_evaluator()
    start, end = time_range(arguments, first_recording(evaluator, spec))
    export = VideoExport(spec, replace(settings, start=start, end=end))
    if sys.stderr.isatty():
        print(f"{summary(export.plan(evaluator)[0], settings)}.", file=sys.stderr)
    run_export(export, evaluator, arguments)
