"""Lets a command that writes a range of a recording write one file for each labelled segment."""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from tore_core.atomic import check_output, reporting_failure
from tore_core.errors import ParameterError, ReadError
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import EventsSpec
from tore_core.recording.notes import printable
from tore_core.recording.streams import names_several
from tore_studio.cli.arguments.inputs import add_labels_folder, for_each_stream, new_evaluator, reading_options
from tore_studio.cli.arguments.options import print_notes

Describe = Callable[[argparse.Namespace], EventsSpec]
Write = Callable[[EventsSpec, argparse.Namespace, Evaluator], object]

_RESERVED = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)\d")  # on Windows


def add_segments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("labels")
    group.add_argument("--segments", action="store_true", help="a file for each labelled segment, in OUT/CLASS/")
    add_labels_folder(group)


def run_segments(arguments: argparse.Namespace, describe: Describe, write: Write) -> int:
    from tore_core.datasets.catalogue.listing import is_data_set
    from tore_core.datasets.class_sets import unpacked

    if (arguments.start, arguments.end) != (None, None):
        raise ParameterError("--segments names its own ranges: leave out --start and --end.")
    if arguments.output.suffix.lower()[1:] in arguments.kinds and not arguments.output.is_dir():
        raise ParameterError("With --segments the output is a folder: name one with -o, and the format with --to.")
    with ExitStack() as stack:
        given = [stack.enter_context(unpacked(each)) if is_data_set(each) else each for each in arguments.files]
        return _cut(given, arguments, describe, write)


def _cut(given: list[Path], arguments: argparse.Namespace, describe: Describe, write: Write) -> int:
    from tore_core.datasets.batch_plan import folded, is_collection
    from tore_core.datasets.class_sets import find_samples
    from tore_core.export.labels.job import names_of

    notes, reading = list[str](), reading_options(arguments)
    if names_several(reading.get("stream")):  # all are cut by the first one's segments
        del reading["stream"]
    found = (find_samples(each, notes, arguments.labels, **reading) for each in given)
    if not (samples := [sample for each in found for sample in each if sample.span]):
        raise ReadError("There are no labelled segments there: label some in the window first.")
    files = list(dict.fromkeys(sample.path for sample in samples))
    root = next((each.resolve() for each in given if is_collection(each)), None)
    names, folders = dict(zip(files, names_of(files, root), strict=True)), dict[str, str]()
    outputs, counts = [], Counter[str]()
    for sample in samples:
        if sample.label not in folders:
            folders[sample.label] = _folder_name(sample.label, set(map(folded, folders.values())))
        counts[name := names[sample.path].replace("/", "-")] += 1
        file = f"{name}_{counts[name]:03d}.{arguments.to or arguments.kinds[0]}"
        outputs.append(Path(arguments.output, sample.split, folders[sample.label], file))
        if outputs[-1].parent.is_dir():  # before anything is written
            check_output(outputs[-1], arguments.force)
    print_notes(map(printable, notes))
    for path, cuts in groupby(zip(samples, outputs, strict=True), lambda cut: cut[0].path):
        evaluator = new_evaluator(may_be_empty=True)
        for sample, output in cuts:
            settled = {name: value for name, value in sample.reading.items() if name != "stream"}
            one = argparse.Namespace(**vars(arguments) | settled | {"file": path, "output": output, "in_batch": False})
            spec = describe(one)
            recording = evaluator.node(for_each_stream(spec)[0])
            one.start, one.end = (t - recording.start for t in sample.times(recording))
            with reporting_failure(output):
                output.parent.mkdir(parents=True, exist_ok=True)
            write(spec, one, evaluator)
    print(f"{len(outputs):,} written.", file=sys.stderr)
    return 0


def _folder_name(label: str, taken: set[str]) -> str:
    name = re.sub(r'[<>:"/\\|?*]|^[. ]|[. ]$', "_", printable(label)[:60])
    while name.casefold() in taken or _RESERVED.fullmatch(name):
        name += "_"
    return name
