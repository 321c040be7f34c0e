"""The exports of the selected recording's labels, in the selected panel's pixels."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from tore_core.errors import ToreError
from tore_core.export import provenance
from tore_core.export.labels.job import BESIDE, FORMAT, TABLES, Entry, LabelsExport, names_of
from tore_core.export.labels.pictures import OTHERS
from tore_core.export.moments import TIME_STEP
from tore_core.labels.labels import Labels
from tore_core.parameters import Choice
from tore_studio.panels.context import PanelContext
from tore_studio.panels.table import kind_named
from tore_studio.viewer.exports import Export, Values, Work, marked_range, range_words, ready_context
from tore_studio.viewer.model import ViewerModel

# Each key is an extension, which a folder lacks, and then the format.
_FOLDERS = {f" {key}": f"{name}, in a folder" for key, name in FORMAT.choices.items() if key not in TABLES}
_TABLES = {".csv": "Every label", ".csv joints": "Joints, for training"}
_WHEN = Choice(
    "when",
    "Times",
    "keys",
    "When the boxes are taken. Choose steps or frames only if every object is labelled throughout.",
    {"keys": "At the boxes' keyframes", "step": "At each step", "frames": "At each camera frame"},
)
_STEP = replace(TIME_STEP, label="Step", help="The time from one to the next, if they are taken at each step.")


def boxes(viewer: ViewerModel) -> Export:
    context = ready_context(viewer)
    if not context.source.labels.editable.all.tracks:
        raise ToreError("There are no boxes to export: press W and drag on a panel to draw one.")
    panels = [context.panel, *(each for each in viewer.workspace.panels if each.input == context.panel.input)]
    shown = {kind.name: (kind, each) for each in panels[::-1] if (kind := kind_named(each.kind).representation)}
    names = {name: kind.title for name, (kind, _) in reversed(shown.items()) if kind.dense} or {"tore": "TORE"}
    names |= {name: title for name, title in OTHERS.items() if name != "frames" or context.has_frames}
    own = kind_named(context.panel.kind).representation
    first = own.name if own and own.name in names else "tore" if "tore" in names else next(iter(names))
    source = Choice("source", "Made from", first, "With its panel's parameters.", names)

    def export(values: Values) -> LabelsExport:
        kind, panel = shown.get(values["source"], (None, None))
        given = viewer.context(panel).representation(kind).values if kind else {}
        return replace(_timed(values), beside=values["beside"], representation=values["source"], values=given)

    return _export(viewer, context, "boxes", (BESIDE, source, _WHEN, _STEP), _FOLDERS, export)


def table(viewer: ViewerModel) -> Export:
    return _export(viewer, ready_context(viewer), "labels", (_WHEN, _STEP), _TABLES, _timed)


def _format(kind: str) -> str:
    return kind.partition(" ")[2] or "csv"


def _timed(values: Values) -> LabelsExport:
    every = values["every"] if values["when"] == "step" else None
    return LabelsExport(_format(values["format"]), every=every, frames=values["when"] == "frames")


def _export(
    viewer: ViewerModel,
    context: PanelContext,
    what: str,
    parameters: tuple,
    kinds: dict,
    export: Callable[[Values], LabelsExport],
) -> Export:
    labels, evaluator = context.source.labels.editable, viewer.evaluator
    source, file, span = labels.recording.source, labels.published.file, marked_range(context)
    (name,) = names_of([source.path or Path("demo" if source.format == "simulated" else "recording")])

    first = next(iter(kinds))  # the others have the same times, and the same kind of output

    def describe(values: Values) -> str:
        planned, entry = export(values | {"format": first}), Entry(name, labels, **span)
        if planned.format in TABLES:
            return f"{range_words(viewer)}: {labels.all.summary}."
        timed = Labels(context.framed, file=file) if planned.frames else labels
        count = len(planned.times(replace(entry, labels=timed)))
        return f"{range_words(viewer)}: the boxes at {count:,} time{'s' * (count != 1)}, with the panel's filters."

    def plan(values: Values, path: Path, force: bool) -> Work:
        def entries() -> Iterable[Entry]:
            filtered = Labels(evaluator.node(context.events), file=file)
            yield Entry(name, filtered, **span, about=provenance.about(context.events))

        planned = export(values)
        return lambda job: planned.run(entries(), 1, path, force, job.progress)

    checked = LabelsExport(_format(first))
    return Export(what, parameters, kinds, plan, describe, check=lambda path, force, _: checked.check(path, force))
