"""`tore labels`: lists the labels of recordings, or exports them for other tools."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tore_core.datasets.catalogue.listing import is_data_set, list_entries
from tore_core.datasets.settling import shared_options
from tore_core.errors import ParameterError, ReadError
from tore_core.export import provenance
from tore_core.export.labels import pictures
from tore_core.export.labels.job import BESIDE, FORMAT, Entry, LabelsExport, format_for, names_of
from tore_core.labels.labels import Labels
from tore_core.recording.notes import printable
from tore_core.units import format_clock
from tore_studio.cli.arguments.inputs import add_input, add_labels_folder, events_spec, new_evaluator, reading_options
from tore_studio.cli.arguments.options import (
    add_output,
    add_parameters,
    add_range,
    add_step,
    fraction_bar,
    parameter_values,
    print_notes,
    time_range,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="recordings, or folders or .zip files of them"
    )
    add_output(parser, "a .csv file, or a folder for boxes; without it, the labels are listed", required=False)
    parser.add_argument("--to", type=str.lower, choices=FORMAT.choices, help=FORMAT.help)
    parser.add_argument("--beside", type=str.lower, choices=BESIDE.choices, help=BESIDE.help)
    parser.add_argument(
        "-r", "--representation", type=str.lower, default="tore", metavar="NAME", help="or frames, or reconstruction"
    )
    add_parameters(parser)
    when = parser.add_argument_group("when", "By default, at the boxes' keys.").add_mutually_exclusive_group()
    add_step(when, "at the end of each whole step")
    when.add_argument("--frames", action="store_true", help="at the times of the camera's own frames")
    add_range(parser)
    parser.add_argument("--classes", default="", metavar="NAME,…", help="the classes that get the first numbers")
    add_labels_folder(parser)
    parser.add_argument("--from", dest="published", type=Path, metavar="FILE", help="a data set's file of labels")
    add_input(parser)


def run(arguments: argparse.Namespace) -> None:
    given, notes = arguments.files, list[str]()
    sets = {each: list_entries(each, notes) for each in given if is_data_set(each)}
    found = ([each / entry.name for entry in sets[each]] if each in sets else [each] for each in given)
    if not (files := list(dict.fromkeys(file for each in found for file in each))):
        raise ReadError(f"There are no recordings in {given[0]}: choose another folder.")
    if arguments.published and len(files) > 1:
        raise ParameterError("--from names the labels of one recording: give only that one.")
    names = names_of(files, next(iter(sets), None))

    def entries() -> Iterator[Entry]:
        reading = shared_options(files, notes, **reading_options(arguments))
        for file, name in zip(files, names, strict=True):
            events = events_spec(file, argparse.Namespace(**vars(arguments) | reading[file]))
            try:
                recording = new_evaluator(with_notes=len(files) == 1).node(events)
            except ReadError as error:
                if file in given:
                    raise
                notes.append(f"Left out: {error}")
                continue
            labels = Labels(recording, arguments.labels, arguments.published)
            if labels.published.error:
                raise labels.published.error
            notes.extend(f"{name}: {note}" for note in labels.notes)
            yield Entry(name, labels, *time_range(arguments, recording), provenance.about(events))

    if arguments.output is None and arguments.to:
        raise ParameterError("Name the output with -o.")
    if arguments.output is None:
        bare = 0
        for entry in entries():
            if len(files) == 1 or len(entry.labels):
                print(*map(printable, _listed(entry, len(files) == 1)), sep="\n")
            else:
                bare += 1
        if bare:
            print(f"Recordings with no labels: {bare:,}.")
    else:
        export = LabelsExport(
            format_for(arguments.output, arguments.to),
            arguments.beside,
            arguments.representation,
            parameter_values(arguments, pictures.kind_named(arguments.representation).parameters),
            every=arguments.every,
            frames=arguments.frames,
            classes=tuple(filter(None, map(str.strip, arguments.classes.split(",")))),
        )
        with fraction_bar() as progress:
            more = export.run(entries(), len(files), arguments.output, arguments.force, progress)
        notes += more
    print_notes(map(printable, notes))


def _listed(entry: Entry, alone: bool) -> Iterator[str]:
    """Times count from the recording's start, as the options' do."""
    labels, zero = entry.labels.all, entry.labels.recording.start
    yield f"{entry.name}: {labels.summary}"
    if alone:
        for bookmark in labels.bookmarks.values():
            yield f"  bookmark  {format_clock(bookmark.t - zero)}  {bookmark.name}".rstrip()
        for segment in labels.segments.values():
            yield f"  segment   {' to '.join(format_clock(t - zero) for t in segment.span)}  {segment.name}".rstrip()
        for name, count in Counter(each.name for each in labels.tracks.values()).most_common():
            yield f"  boxes     {count:,} × {name or 'no class'}"
