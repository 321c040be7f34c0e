"""`tore align FILE FILE…`: the offset of each recording's clock from the first's."""

import argparse
import json
from pathlib import Path

from tore_core.analysis.clocks.align import BY, align
from tore_core.atomic import check_output
from tore_core.errors import ParameterError, WriteError
from tore_core.export.jobs import StreamsExport
from tore_core.formats.writers import SEVERAL
from tore_core.pipeline.specs import EventsSpec, SourceSpec
from tore_core.recording.alignment import Alignment
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording
from tore_core.recording.streams import full_name
from tore_studio.cli.arguments.inputs import add_reading, for_each_stream, new_evaluator, reading_options
from tore_studio.cli.arguments.options import add_output, check_offsets, fraction_bar, run_export, times_argument
from tore_studio.document import storage
from tore_studio.document.workspace import MAX_INPUTS, Input, Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="the others are aligned to the first")
    parser.add_argument("--by", choices=BY.choices, default=BY.default, help=BY.help)
    parser.add_argument(
        "--near", type=times_argument, metavar="TIME,…", help="rough offsets, as in 0,1.2s, for triggers that repeat"
    )
    parser.add_argument("--json", action="store_true", help="print a list with an object for each recording")
    add_output(parser, f"a {storage.SUFFIX} workspace, or all of them on one clock as {', '.join(SEVERAL)}", False)
    add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    sources = (SourceSpec(str(file), reading_options(arguments)) for file in arguments.files)
    specs, evaluator = for_each_stream(*map(EventsSpec, sources)), new_evaluator()
    if len(specs) < 2:
        raise ParameterError("Aligning needs two recordings: name another file, or add --stream all.")
    check_offsets(arguments.near, len(specs))
    as_workspace = _check_output(arguments, len(specs))
    recordings: list[Recording] = list(map(evaluator.node, specs))
    found = []
    for number, other in enumerate(recordings[1:], 1):
        near = arguments.near[number] - arguments.near[0] if arguments.near else None
        with fraction_bar() as progress:
            found.append(align(recordings[0], other, arguments.by, near=near, progress=progress))
    if as_workspace:
        storage.save(_workspace(specs, recordings, found), arguments.output)
    elif arguments.output:
        run_export(StreamsExport(tuple(specs), (0, *(each.offset for each in found))), evaluator, arguments)
    _report([full_name(each.source) for each in recordings], found, arguments.json)


def _check_output(arguments: argparse.Namespace, count: int) -> bool:
    """Whether it is a workspace."""
    if (output := arguments.output) is None:
        return False
    if output.suffix.lower() not in (kinds := (storage.SUFFIX, *SEVERAL)):
        raise WriteError(f"Aligned recordings cannot be written as {output.name}: end the name in {', '.join(kinds)}.")
    check_output(output, arguments.force, arguments.files)
    if (as_workspace := output.suffix.lower() == storage.SUFFIX) and count > MAX_INPUTS:
        raise WriteError(f"A workspace holds up to {MAX_INPUTS} recordings, not {count}: name fewer.")
    return as_workspace


def _workspace(specs: list[EventsSpec], recordings: list[Recording], found: list[Alignment]) -> Workspace:
    from tore_studio.panels import rigs
    from tore_studio.panels.context import OpenInput
    from tore_studio.viewer import clocks, views
    from tore_studio.viewer.opening.loading import aligned

    inputs = (Input(str(Path(each.source.location).absolute()), each.source.options, n) for n, each in enumerate(specs))
    sources = {n: OpenInput(each.source, recordings[n]) for n, each in enumerate(specs)}
    workspace = rigs.laid_out(aligned(Workspace(tuple(inputs)), sources))
    for id, alignment in enumerate(found, 1):
        workspace = clocks.with_alignment(workspace, sources, id, alignment)
    return views.at_time(workspace, sources, None)


def _report(names: list[str], found: list[Alignment], as_json: bool) -> None:
    if as_json:
        rows = [{"name": names[0], "offset_us": 0, "method": None, "confidence": None, "evidence": ""}]
        rows += [
            dict(zip(rows[0], (name, each.offset, each.method, each.confidence, each.evidence), strict=True))
            for name, each in zip(names[1:], found, strict=True)
        ]
        print(json.dumps(rows, indent=1))
        return
    for name, each in zip(names[1:], found, strict=True):
        print(printable(f"{name}: {each}"))
    print("--offsets " + ",".join(["0", *(f"{each.offset}us" for each in found)]))
