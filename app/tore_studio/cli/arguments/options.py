"""Options that several commands share."""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tore_core.atomic import check_output
from tore_core.errors import ParameterError
from tore_core.export.moments import STEP, Step
from tore_core.parameters import Choice, Parameter, find
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.settings_text import split_pairs
from tore_core.plugins import PluginTable
from tore_core.recording.recording import Recording
from tore_core.units import format_duration, parse_time
from tore_studio.cli.arguments.progress import ProgressBar


def time_argument(text: str) -> int:
    try:
        return parse_time(text)
    except ParameterError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def step_argument(text: str) -> Step:
    with suppress(ParameterError):  # a time's range is checked where it is used
        return parse_time(text)
    try:
        return STEP.parse(text)
    except ParameterError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_step(parser: argparse._ActionsContainer, help: str) -> None:
    parser.add_argument("--every", type=step_argument, metavar="STEP", help=f"{help}, as in 2.5ms or 5000events")


def times_argument(text: str) -> list[int]:
    return [time_argument(part) for part in text.split(",")]


def add_offsets(parser: argparse._ActionsContainer) -> None:
    help = "what to add to the first clock to get each, as in 0,-20ms; tore align measures them"
    parser.add_argument("--offsets", type=times_argument, metavar="TIME,…", help=help)


def check_offsets(offsets: list[int] | None, count: int) -> None:
    if offsets and len(offsets) != count:
        raise ParameterError(f"Give an offset for each of the {count} recordings, not {len(offsets)}.")


def add_output(parser: argparse.ArgumentParser, help: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="OUT", help=help)
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")


def check_csv_output(arguments: argparse.Namespace, inputs: Iterable[Path | None], hint: str = "") -> None:
    """If one was asked for."""
    if arguments.output is not None:
        if arguments.output.suffix.lower() != ".csv":
            raise ParameterError(f"The output must be a .csv file{hint}.")
        check_output(arguments.output, arguments.force, inputs)


def add_range(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--start", type=time_argument, metavar="TIME", help="from the recording's start, as in 1.5s")
    parser.add_argument("--end", type=time_argument, metavar="TIME", help="from the recording's start; not included")


def time_range(arguments: argparse.Namespace, recording: Recording) -> tuple[int | None, int | None]:
    """`--start` and `--end` on the recording's own clock; None where not given."""
    start, end = (None if offset is None else recording.start + offset for offset in (arguments.start, arguments.end))
    if start is not None and start >= recording.end:
        length = format_duration(recording.end - recording.start)
        raise ParameterError(f"--start is past the end of the recording, which lasts {length}.")
    if end is not None and end <= (recording.start if start is None else start):
        raise ParameterError("--end must come after the start.")
    return start, end


def parse_region(text: str, example: str = "--region 10,5,64,48") -> tuple[int, int, int, int]:
    try:
        left, top, width, height = map(int, text.split(","))
    except ValueError:
        raise ParameterError(f"Give whole numbers, as in {example}.") from None
    return left, top, width, height


def add_cameras(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--cameras", type=Path, metavar="FILE", help="for 3D pose: a rig's calibration, or projection matrices"
    )
    parser.add_argument("--channels", type=int, nargs="+", metavar="N", help="which of its cameras to use, from 0")


def add_parameters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-p", "--parameter", action="append", default=[], metavar="KEY=VALUE", help="as in -p k=8 -p tau=500ms"
    )


def parameter_values(arguments: argparse.Namespace, parameters: tuple[Parameter, ...]) -> dict[str, Any]:
    return {key: find(parameters, key).parse(text) for key, text in split_pairs(arguments.parameter).items()}


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def print_table(table: PluginTable) -> None:
    """Each representation or filter with its parameters, and then why any plugin was left out."""
    for name, kind in table.items():
        print(f"{name}: {kind.help}")
        for each in kind.parameters:
            choices = f" ({', '.join(each.choices)})" if isinstance(each, Choice) else ""
            default = f"  {each.name}={each.format(each.default).replace(' ', '')}"
            print(textwrap.fill(each.help + choices, 110, initial_indent=f"{default:25} ", subsequent_indent=" " * 26))
    sys.stdout.flush()
    print_notes(table.notes)


@contextmanager
def fraction_bar() -> Iterator[Callable[..., None]]:
    """Yields `progress(fraction, losses=None)`; training passes its losses by name, to be shown beside the bar."""
    with ProgressBar(100, "%") as bar:

        def progress(fraction: float, losses: Mapping[str, float] | None = None) -> None:
            remark = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()) if losses else ""
            bar.update(round(100 * fraction) - bar.n, remark)

        yield progress


def run_export(export: Any, evaluator: Evaluator, arguments: argparse.Namespace) -> None:
    """One of `tore_core.export.jobs`, to the output, with a progress bar and then its notes."""
    with fraction_bar() as progress:
        notes = export.run(evaluator, arguments.output, arguments.force, progress)
    print_notes(notes)
