"""`tore run FILE --model MODEL -o OUT`: any model's results over time."""

import argparse
from dataclasses import replace
from pathlib import Path

from tore_core.atomic import check_output
from tore_core.errors import ModelError
from tore_core.export.jobs import first_recording
from tore_core.export.moments import STEP
from tore_core.export.results import ResultsExport
from tore_core.export.tensors import DTYPE
from tore_core.inference.runner import Model
from tore_core.tasks.table import TASKS
from tore_studio.cli.arguments import options
from tore_studio.cli.arguments.inputs import add_input, events_spec, model_spec, new_evaluator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a recording")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="an .onnx file with its card")
    options.add_output(parser, ".npz or .h5 for arrays; .csv for boxes, joints and classes")
    when = parser.add_mutually_exclusive_group()
    when.add_argument(
        "--every", metavar="STEP", help="as in 10ms or 5000events; by default the model's own steps, or else 50ms"
    )
    when.add_argument("--frames", action="store_true", help="at the camera's frames")
    options.add_range(parser)
    parser.add_argument("--dtype", choices=("float32", "float16"), default=DTYPE.default, help="of arrays")
    parser.add_argument(
        "-p", "--parameter", action="append", default=[], metavar="KEY=VALUE", help="an option, as in -p confidence=0.5"
    )
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    task = Model(arguments.model).card.task
    if task not in TASKS or task == "lift":
        command = {"denoise": "tore denoise --model", "lift": "tore pose --lifter"}.get(task)
        advice = f"use {command}" if command else f"expected one of {', '.join(TASKS)}"
        raise ModelError(f"{arguments.model.name} is a model for {task}: {advice}.")
    values = options.parameter_values(arguments, getattr(TASKS[task].load(), "parameters", ()))
    spec = model_spec(task, arguments.model, events_spec(arguments.file, arguments), **values)
    export = ResultsExport(
        spec, arguments.every and STEP.parse(arguments.every), arguments.frames, dtype=arguments.dtype
    )
    export.check(arguments.output)
    check_output(arguments.output, arguments.force, [arguments.file, *spec.all_files()])
    evaluator = new_evaluator()
    start, end = options.time_range(arguments, first_recording(evaluator, spec))
    options.run_export(replace(export, start=start, end=end), evaluator, arguments)
