"""The events that a command reads: its reading options and filters, as a spec, and the evaluator that opens them."""

import argparse
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import METHOD, THRESHOLD
from tore_core.filters.table import BUILT_IN, FILTERS
from tore_core.formats.options import OPTIONS
from tore_core.parameters import Choice, Parameter, Switch
from tore_core.pipeline.chains import as_chain, load_filters
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.opening import load, per_stream
from tore_core.pipeline.specs import EventsSpec, FilterSpec, ModelSpec, SourceSpec, enabled
from tore_core.recording.recording import Recording
from tore_studio.cli.arguments.options import fraction_bar, print_notes, print_table

_METAVARS = {"size": "WxH", "stream": "STREAM", "columns": "ORDER", "time_unit": "UNIT", "pixel_steps": "N"}


def add_input(parser: argparse.ArgumentParser) -> None:
    add_filtered_reading(parser)
    group = parser.add_argument_group("denoising")
    add_method(group, "--denoise", "after the filters, leave out the events that this method scores as noise")
    group.add_argument("--denoise-threshold", metavar="SCORE", help="keep scores from this up (default 0.5)")
    group.add_argument("--denoise-model", type=Path, metavar="FILE", help="your own denoising network, an .onnx file")


def add_labels_folder(parser: argparse._ActionsContainer) -> None:
    help = "a folder of labels, if not the one chosen in the window"
    parser.add_argument("--labels", type=Path, metavar="FOLDER", help=help)


def add_method(parser: argparse._ActionsContainer, flag: str, help: str) -> None:
    names = ", ".join(METHOD.choices)
    parser.add_argument(flag, type=str.lower, choices=METHOD.choices, metavar="METHOD", help=f"{help}: {names}")


def add_filtered_reading(parser: argparse.ArgumentParser) -> None:
    add_reading(parser)
    group = parser.add_argument_group("filters")
    group.add_argument(
        "--filter",
        action=_AddFilter,
        default=(),
        metavar="NAME[:KEY=VALUE,…]",
        help=f"as in flip:axis=x; several apply in order: {', '.join(BUILT_IN)}",
    )
    group.add_argument(
        "--filters",
        action=_AddChain,
        dest="filter",
        default=(),
        metavar="FILE",
        help="a saved chain of filters, which applies at this place among the others",
    )
    group.add_argument(
        "--list-filters",
        action=_ListFilters,
        nargs=0,
        default=argparse.SUPPRESS,
        help="list the filters with their parameters",
    )


class _AddFilter(argparse.Action):
    def __call__(self, parser: Any, arguments: argparse.Namespace, text: Any, *_: Any) -> None:
        arguments.filter += enabled(as_chain(text))


class _AddChain(argparse.Action):
    def __call__(self, parser: Any, arguments: argparse.Namespace, text: Any, *_: Any) -> None:
        arguments.filter += enabled(load_filters(text))


class _ListFilters(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print_table(FILTERS)
        parser.exit()


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    for option in OPTIONS:
        flag = "--" + option.name.replace("_", "-")
        if isinstance(option, Switch):
            group.add_argument(flag, action="store_true", default=None, help=option.help)
        else:
            metavar = "{" + ",".join(option.choices) + "}" if isinstance(option, Choice) else _METAVARS[option.name]
            group.add_argument(flag, type=partial(_parse, option), metavar=metavar, help=option.help)


def _parse(option: Parameter, text: str) -> Any:
    try:
        return option.parse(text)
    except ParameterError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, as keywords for `tore_core.open`."""
    given = vars(arguments)
    return {one.name: given[one.name] for one in OPTIONS if given.get(one.name) is not None}


def filters_of(arguments: argparse.Namespace) -> tuple[FilterSpec, ...]:
    """Each `--filter`, and then `--denoise`."""
    method, threshold, model = map(vars(arguments).get, ("denoise", "denoise_threshold", "denoise_model"))
    if method or model:
        return *arguments.filter, denoising(method, threshold, model)
    if threshold is not None:
        raise ParameterError("--denoise-threshold needs a method: add --denoise fast.")
    return arguments.filter


def denoising(method: str | None, threshold: str | None, model: Path | None, **values: Any) -> FilterSpec:
    values["threshold"] = THRESHOLD.parse(threshold or str(THRESHOLD.default))
    return FilterSpec.of(method or METHOD.default, values | ({"model": str(model)} if model else {}))


def events_spec(file: Path | str, arguments: argparse.Namespace) -> EventsSpec:
    return EventsSpec(SourceSpec(str(file), reading_options(arguments)), filters_of(arguments))


def names_data_set(path: Path) -> bool:
    if not (path.suffix.lower() == ".zip" or path.is_dir()):
        return False  # with nothing imported
    from tore_core.datasets.catalogue.listing import is_data_set

    return is_data_set(path)


def for_each_stream(*specs: EventsSpec) -> list[EventsSpec]:
    """`--stream` may be a list, or `all`."""
    return [
        EventsSpec(SourceSpec(spec.source.location, options), spec.filters)
        for spec in specs
        for options in per_stream(spec.source.location, spec.source.options)
    ]


def model_spec(task: str, model: Path | None, *inputs: EventsSpec | ModelSpec, **values: Any) -> ModelSpec:
    return ModelSpec(task, inputs, values, {"model": str(model)} if model else {})


def data_set_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """As keywords for the functions of `tore_core.datasets`."""
    return reading_options(arguments) | ({"filters": arguments.filter} if arguments.filter else {})


def new_evaluator(may_be_empty: bool = False, with_notes: bool = True) -> Evaluator:
    """It opens each recording with a progress bar, and prints its notes."""

    def opened(source: SourceSpec) -> Recording:
        snapshots = load(source.location, may_be_empty=may_be_empty, **source.options)
        with fraction_bar() as progress, closing(snapshots):
            for snapshot, fraction in snapshots:
                recording = snapshot
                progress(fraction)
        print_notes(recording.notes if with_notes else ())
        return recording

    return Evaluator(open=opened, noted=cache(lambda note: print_notes([note] * with_notes)))
