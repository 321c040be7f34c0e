"""What can be exported from the panels: each export's settings, and the engine's spec that they amount to."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tore_core.atomic import check_output
from tore_core.errors import ToreError
from tore_core.export.jobs import RecordingExport, StreamsExport, TensorExport, VideoExport
from tore_core.export.moments import STEP
from tore_core.export.tensors import DTYPE
from tore_core.export.video_plan import AUTO, VIDEO_PARAMETERS, VideoSettings, suited_rate, summary
from tore_core.export.video_writers import VIDEO_FORMATS, check_video_output
from tore_core.formats import writing
from tore_core.formats.writers import WRITABLE, writer_for
from tore_core.parameters import Choice, Duration, Integer, Parameter, Switch
from tore_core.representations.tore import TAU
from tore_core.units import format_bytes, format_duration
from tore_studio.document import chains
from tore_studio.document.workspace import Panel
from tore_studio.panels import reconstruction
from tore_studio.panels.context import PanelContext
from tore_studio.panels.table import kind_named
from tore_studio.viewer.figure import GROUND, MAX_SIDE, TIMESTAMP, Sheet
from tore_studio.viewer.figure_files import (
    CLIPS,
    FPS,
    ORBIT,
    SPEED,
    STILLS,
    Clip,
    ClipExport,
    FigureExport,
    check_suffix,
)
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

WHAT = Choice("what", "Show", "all", "What goes into it.", {"all": "All panels", "selected": "The selected panel"})
WIDTH = Integer("width", "Width in pixels", 2400, "Labels keep their size beside the pictures.", 64, MAX_SIDE)
DENOISED = Switch(
    "denoised", "Denoised", False, "With the denoising filters of the panel's chain, or else the default."
)
WHEN = Choice(
    "when",
    "Times",
    "step",
    "When tensors are taken.",
    {"step": "At each step", "frames": "At each camera frame", "now": "Only now"},
)
HISTORY = Switch("history", "With the τ before the range", False, "So that TORE values within the range stay the same.")
CROP = Switch("crop", "Only the region", False, "Keep the events inside the dragged region.")
EVERY = Switch("every", "All the open recordings", False, "As the streams of one file, on the first one's clock.")
LAST = Duration("duration", "The last", 5_000_000, "How much of the stream's past to save.")
_RECORDINGS = {suffix: format.title for suffix, format in WRITABLE.items()}

Values = dict[str, Any]
Work = Callable[[Job], Any]  # on exact values; it may give notes
Size = Callable[[int | None], tuple[int, int | None]]  # in points, of the one panel with this id or of them all


@dataclass(frozen=True)
class Previews:
    """A picture for each choice of one setting."""

    choice: Choice
    depends_on: Sequence[str]  # the other settings that change them
    picture: Callable[[Values], Any]  # grey or RGB, from 0 to 1; any thread may call it


@dataclass(frozen=True)
class Export:
    what: str
    parameters: Sequence[Parameter]
    kinds: Mapping[str, str]  # each extension's name
    plan: Callable[[Values, Path, bool], Work]  # from the settings, the path and whether to replace it
    describe: Callable[[Values], str] = lambda _: ""
    values: Values = field(default_factory=dict)  # in place of the defaults
    check: Callable[..., None] = check_output
    previews: Previews | None = None


def figure(viewer: ViewerModel, size: Size, what: str = "all") -> Export:
    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, STILLS)
        return _work(viewer, FigureExport(*_drawing(viewer, size, values)), path, force)

    _context(viewer)
    kinds = {".png": "PNG image", ".pdf": "PDF"}
    return Export("figure", (WHAT, WIDTH, GROUND, TIMESTAMP), kinds, plan, values={"what": what})


def picture(viewer: ViewerModel, size: Size, what: str) -> Work:
    """Work that gives a QImage."""
    values = {"what": what, "width": 2000, "background": "white", "timestamp": False}
    export, evaluator = FigureExport(*_drawing(viewer, size, values)), viewer.evaluator
    return lambda _: export.image(evaluator)


def clip(viewer: ViewerModel, size: Size, speed: float) -> Export:
    def clip_of(values: Values) -> Clip:
        return Clip(*viewer.marked, values["fps"], values["speed"], values["orbit"])

    def describe(values: Values) -> str:
        count = len(clip_of(values).times())
        return f"{_range_words(viewer)}: {count:,} frames, lasting {count / values['fps']:.3g} s."

    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, CLIPS)
        return _work(viewer, ClipExport(*_drawing(viewer, size, values), clip=clip_of(values)), path, force)

    _context(viewer)
    parameters = WHAT, WIDTH, GROUND, SPEED, FPS, ORBIT, TIMESTAMP
    values = {"width": 1280, "speed": speed, "background": "dark", "timestamp": True}
    return Export("clip", parameters, {".mp4": "H.264 video", ".gif": "GIF"}, plan, describe, values)


def video(viewer: ViewerModel) -> Export:
    context = _context(viewer, viewer.panel_where(lambda each: each.kind == "reconstruction"))
    recording, source = context.source.recording, reconstruction.sources(context)

    def export(values: Values) -> VideoExport:
        settings = VideoSettings(**{each.name: values[each.name] for each in VIDEO_PARAMETERS}, **_range(context))
        seen = _denoised(context, values)
        return VideoExport(reconstruction.model(seen, values["using"]), settings, seen.model("pose"))

    def describe(values: Values) -> str:
        planned = export(values | {"denoised": False})
        times, notes = planned.plan(viewer.evaluator)
        return " ".join([f"{_range_words(viewer)}:\n{summary(times, planned.settings)}.", *notes])

    def plan(values: Values, path: Path, force: bool) -> Work:
        return _work(viewer, export(values), path, force)

    evaluator, (first, last) = viewer.evaluator, (context.zero + time for time in viewer.marked)
    t = context.t if first < context.t < last else (first + last) // 2
    previews = Previews(source, ("denoised",), lambda values: evaluator.node(export(values).spec).at(t))
    rate = suited_rate(recording, VideoSettings(**_range(context)))
    parameters = source, *VIDEO_PARAMETERS, DENOISED
    values = {"denoised": chains.denoises(context.events.filters), "rate": rate, "upscale": AUTO}
    return Export(
        "reconstructed video", parameters, VIDEO_FORMATS, plan, describe, values, check_video_output, previews
    )


def tensors(viewer: ViewerModel) -> Export:
    context = _context(viewer, viewer.panel_where(lambda each: kind_named(each.kind).representation))
    panel, kind = context.panel, kind_named(context.panel.kind)
    if kind.representation is None:
        raise ToreError("No panel shows a representation: add one, such as TORE, to export its tensors.")
    viewer.select(panel.id)

    def export(values: Values, of: PanelContext = context) -> TensorExport:
        at, frames = (of.t,) if values["when"] == "now" else (), values["when"] == "frames"
        return TensorExport(kind.array_spec(of), at, values["every"], frames, **_range(of), dtype=values["dtype"])

    def describe(values: Values) -> str:
        raw, evaluator = export(values, _denoised(context, {"denoised": False})), viewer.evaluator  # loads no model
        numbers = ", ".join(f"{each.label} = {each.format(panel.values[each.name])}" for each in kind.parameters)
        shape, size = "×".join(map(str, raw.shape(evaluator))), format_bytes(raw.size(evaluator))
        filters = chains.in_words(context.workspace, panel)
        what = f"{kind.title}{filters and ', '}{filters}, with {numbers}"
        return f"{what}.\n{_range_words(viewer)}: {len(raw.times(evaluator)):,} tensors of {shape}, {size}."

    def plan(values: Values, path: Path, force: bool) -> Work:
        return _work(viewer, export(values), path, force)

    parameters, (first, last) = (WHEN, replace(STEP, label="Step"), replace(DTYPE, label="Type")), viewer.marked
    values = {"every": min(STEP.default, 10 ** int(math.log10(max(last - first, 10) / 2)))}
    return Export("tensors", parameters, {".npz": "NumPy archive", ".h5": "HDF5"}, plan, describe, values)


def recording(viewer: ViewerModel) -> Export:
    context = _context(viewer)
    workspace, region = context.workspace, context.region
    tau = max((panel.values.get("tau", 0) for panel in workspace.panels), default=0) or TAU.default

    def plan(values: Values, path: Path, force: bool) -> Work:
        writer_for(path, len(workspace.inputs) if values.get("every") else 1)
        if values.get("every"):
            if values.get("crop"):
                raise ToreError("The region is one recording's: untick it, or export that recording alone.")
            return _work(viewer, _streams(context, values, tau * values.get("history", 0)), path, force)
        events = _denoised(context, values).events
        if region and values.get("crop"):
            events = events.then(chains.crop_to(region))
        export = RecordingExport(events, **_range(context), history=tau * values.get("history", 0))
        return _work(viewer, export, path, force)

    parameters = [DENOISED] + [HISTORY] * (workspace.mark_in is not None) + [CROP] * (region is not None)
    parameters += [EVERY] * (len(workspace.inputs) > 1)
    values = {"denoised": chains.denoises(context.events.filters)}
    return Export("recording", parameters, _RECORDINGS, plan, lambda _: f"{_range_words(viewer)}.", values)


def _streams(context: PanelContext, values: Values, history: int) -> StreamsExport:
    views = [_denoised(context.on(input), values) for input in context.workspace.inputs]
    offsets = tuple(view.zero - views[0].zero for view in views)
    return StreamsExport(tuple(view.events for view in views), offsets, **_range(views[0]), history=history)


def last_seconds(stream: "Stream") -> Export:
    snapshot = stream.snapshot()  # what is there now, however long the settings take
    assert snapshot is not None

    def plan(values: Values, path: Path, force: bool) -> Work:
        writer_for(path)
        start = snapshot.end - values["duration"]
        short = ["The stream in memory was shorter than that."] * (start < snapshot.start)
        return lambda job: writing.write(snapshot, path, start=start, force=force, progress=job.progress) + short

    return Export("the last seconds", (LAST,), _RECORDINGS, plan, lambda _: "Up to the moment you clicked.")


def _context(viewer: ViewerModel, panel: Panel | None = None) -> PanelContext:
    if not viewer.sources or not viewer.workspace.panels:
        raise ToreError("There is nothing to export: open a recording and add a panel first.")
    if not all(source.recording.live or source.recording.complete for source in viewer.sources.values()):
        raise ToreError("The recording is still loading: export it once that has finished.")
    return viewer.context(panel)


def _denoised(context: PanelContext, values: Values) -> PanelContext:
    return context.denoising(values["denoised"])


def _work(viewer: ViewerModel, export: Any, path: Path, force: bool) -> Work:
    evaluator = viewer.evaluator
    return lambda job: export.run(evaluator, path, force, job.progress)


def _drawing(viewer: ViewerModel, size: Size, values: Values) -> tuple[Any, Any, Sheet, int | None]:
    only = viewer.selection.id if viewer.selection and values["what"] == "selected" else None
    width, height = size(only)
    sheet = Sheet(width, height, values["width"] / width, values["background"], values["timestamp"])
    return viewer.workspace, viewer.sources, sheet, only


def _range(context: PanelContext) -> dict[str, Any]:
    marks = {"start": context.workspace.mark_in, "end": context.workspace.mark_out}
    return {name: None if mark is None else context.zero + mark for name, mark in marks.items()}


def _range_words(viewer: ViewerModel) -> str:
    if viewer.workspace.mark_in is None and viewer.workspace.mark_out is None:
        return "The whole recording (the in and out marks choose a part)"
    return "From {} to {}".format(*(format_duration(time, 6) for time in viewer.marked))
