"""What can be exported from the panels: each export's settings, and the engine's spec that they amount to."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tore_core.atomic import check_output
from tore_core.errors import ToreError
from tore_core.export import motion
from tore_core.export.jobs import RecordingExport, StreamsExport, TensorExport, VideoExport
from tore_core.export.measurements import Rows, map_rows, write_csv
from tore_core.export.moments import STEP, EventStep, likely_steps, steps
from tore_core.export.results import ResultsExport, suffixes
from tore_core.export.tensors import DTYPE
from tore_core.export.video_plan import AUTO, VIDEO_PARAMETERS, VideoSettings, events_in, suited_rate, summary
from tore_core.export.video_writers import VIDEO_FORMATS, check_video_output
from tore_core.formats import writing
from tore_core.formats.writers import LAYOUT, WRITERS, writer_for
from tore_core.inference.card import read_card
from tore_core.parameters import Choice, Duration, Integer, Parameter, Switch
from tore_core.representations.motion.flow import Flow
from tore_core.representations.tore import TAU
from tore_core.units import format_bytes, format_count, format_duration
from tore_studio.document import chains
from tore_studio.document.figure import GROUND, TIMESTAMP, FigureSettings, InFigure
from tore_studio.document.workspace import Panel
from tore_studio.panels import reconstruction
from tore_studio.panels.context import PanelContext
from tore_studio.panels.models import choice
from tore_studio.panels.table import kind_named
from tore_studio.viewer import describing
from tore_studio.viewer.cutting import RANGE, REGION, Cutting
from tore_studio.viewer.figures import clips
from tore_studio.viewer.figures.clip_frames import Screen
from tore_studio.viewer.figures.clips import FPS, ORBIT, SPEED, Clip, ClipExport
from tore_studio.viewer.figures.figure import MAX_SIDE, FigureExport, in_pixels
from tore_studio.viewer.figures.files import CLIPS, STILLS, check_suffix
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

WHAT = Choice("what", "Show", "all", "What goes into it.", {"all": "All panels", "selected": "The selected panel"})
WIDTH = Integer("width", "Width in pixels", 2400, "Labels keep their size beside the pictures.", 64, MAX_SIDE)
DENOISED = Switch(
    "denoised",
    "Apply the denoising filters",
    False,
    "Those for noise and hot pixels, or the default one if the panel has none. Its other filters always apply.",
)
WHEN = Choice(
    "when",
    "Times",
    "step",
    "When tensors are taken.",
    {"step": "At each step", "frames": "At each camera frame", "now": "Only now"},
)
ROWS = Choice("rows", "Rows", "mean", "What a row holds.", {"mean": "The mean flow", "pixels": "Each active pixel"})
IN_REGION = Switch("region", "Only the region", True, "Take the pixels inside the dragged region.")
HISTORY = Switch(
    "history",
    "Start τ earlier, for TORE",
    False,
    "Also write the events of the τ before the start, so that TORE values within the range stay the same.",
)
ZERO = Switch("zero", "Count times from zero", False, "The first event that is written gets the time 0.")
EVERY = Switch("every", "All the open recordings", False, "As the streams of one file, on the first one's clock.")
LAST = Duration("duration", "Duration", 5_000_000, "How much of the stream's past to save.")
_VIDEO_LABELS = {
    "playback": "Played at (frames/s)",
    "side_by_side": "Show the camera's frames beside it",
    "timestamp": "Show the time",
    "events": "Draw the events on it",
    "skeleton": "Draw the pose on it",
}
_RECORDINGS = {f"{each.extensions[0]} {each.layout}".strip(): each.title for each in WRITERS}
_MAP_COLUMNS = {"frequency": "hz", "activity": "events_per_second", "compensated": "events"}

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
    kinds: Mapping[str, str]  # each extension's name; a layout may follow the extension, as in `.h5 dsec`
    plan: Callable[[Values, Path, bool], Work]  # from the settings and `format`, the path and whether to replace it
    describe: Callable[[Values], str] = lambda _: ""
    values: Values = field(default_factory=dict)  # in place of the defaults
    unused: Callable[[Values], Collection[str]] = lambda _: ()  # the settings that have no effect at these values
    variant: Callable[[Values], str] = lambda _: ""  # ends the file's suggested name
    check: Callable[..., None] = check_output
    previews: Previews | None = None
    cutting: Cutting | None = None
    title: str = ""  # of its dialog, unless that is "Export" and `what`
    cancelled: str = ""  # what to say then, if something is left
    verb: str = "Export"
    then: Callable[[Path, str], object] | None = None  # takes the file, and the message that would have been shown


def figure(viewer: ViewerModel) -> Export:
    """The workspace holds its settings."""

    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, STILLS)
        return _work(viewer, FigureExport(viewer.workspace, viewer.sources), path, force)

    ready_context(viewer)
    return Export("figure", (), {".pdf": "PDF", ".svg": "SVG", ".png": "PNG image"}, plan)


def picture(viewer: ViewerModel, what: str) -> Work:
    """Work that gives a QImage, of the `figure`, or of `all` the panels or the `selected` one as they are now."""
    workspace, evaluator = viewer.workspace, viewer.evaluator
    if what != "figure":
        only = viewer.selection.id if viewer.selection and what == "selected" else None
        panels = tuple(replace(each, figure=InFigure(only in (None, each.id))) for each in workspace.panels)
        workspace = replace(workspace, panels=panels, figure=in_pixels(FigureSettings(), 2000, None, 1))
    export = FigureExport(workspace, viewer.sources)
    return lambda _: export.image(evaluator)


def clip(viewer: ViewerModel, size: Size, speed: float) -> Export:
    def clip_of(values: Values) -> Clip:
        return Clip(*viewer.marked, values["fps"], values["speed"], values["orbit"], values["every"], context.panel.id)

    def describe(values: Values) -> str:
        by_events = isinstance(values["every"], EventStep)
        count = _likely(viewer, context, values["every"]) if by_events else len(clip_of(values).times())
        frames = f"{_about(context) * by_events}{count:,} frames"
        return f"{range_words(viewer)}: {frames}, lasting {count / values['fps']:.3g} s."

    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, CLIPS)
        return _work(viewer, ClipExport(*_drawing(viewer, size, values), clip=clip_of(values)), path, force)

    context = ready_context(viewer)
    parameters = WHAT, WIDTH, GROUND, SPEED, clips.EVERY, FPS, ORBIT, TIMESTAMP
    values = {"width": 1280, "speed": speed, "background": "dark", "timestamp": True}
    kinds = {".mp4": "H.264 video", ".gif": "GIF"}
    return Export("clip", parameters, kinds, plan, describe, values, lambda now: ["speed"] * bool(now["every"]))


def video(viewer: ViewerModel) -> Export:
    context = ready_context(viewer, viewer.panel_where(lambda each: each.kind == "reconstruction"))
    recording, source = context.source.recording, reconstruction.sources(context)

    def export(values: Values) -> VideoExport:
        settings = VideoSettings(**{each.name: values[each.name] for each in VIDEO_PARAMETERS}, **marked_range(context))
        seen = _denoised(context, values)
        return VideoExport(reconstruction.model(seen, values["using"]), settings, seen.model("pose"))

    def describe(values: Values) -> str:
        planned, seen = export(values | {"denoised": False}), _denoised(context, values)
        what = f"{range_words(viewer)}{describing.after(seen.events.filters)}:\n"
        if step := events_in(rate := planned.settings.rate):
            return f"{what}{_about(seen)}{_likely(viewer, seen, step):,} frames, one every {step}."
        times, notes = planned.plan(viewer.evaluator)
        if rate.endswith("x") and len(times) > 1 and seen.has_frames:
            made = format_count(1e6 * (len(times) - 1) / max(times[-1] - times[0], 1))
            notes = [f"{rate[:-1]}× the camera's frame rate is {made} frames/s.", *notes]
        return " ".join([f"{what}{summary(times, planned.settings)}.", *notes])

    def plan(values: Values, path: Path, force: bool) -> Work:
        return _work(viewer, export(values), path, force)

    evaluator, (first, last) = viewer.evaluator, (context.zero + time for time in viewer.marked)
    t = context.t if first < context.t < last else (first + last) // 2
    rate = suited_rate(recording, VideoSettings(**marked_range(context)))
    previews = Previews(source, ("denoised",), lambda values: evaluator.hurried(export(values).spec).at(t))
    worded = (replace(each, label=_VIDEO_LABELS.get(each.name, each.label)) for each in VIDEO_PARAMETERS)
    values = {"denoised": chains.denoises(context.events.filters), "rate": rate, "upscale": AUTO}
    return Export(
        "reconstructed video",
        (source, *worded, DENOISED),
        VIDEO_FORMATS,
        plan,
        describe,
        values,
        unused=lambda now: ["playback"] * (now["timing"] == "real" and now["rate"].endswith(("x", "fps", "events"))),
        variant=lambda now: f"-from-{now['using']}",
        check=check_video_output,
        previews=previews,
    )


def tensors(viewer: ViewerModel, step: EventStep | None = None) -> Export:
    context = ready_context(viewer, viewer.panel_where(lambda each: kind_named(each.kind).representation))
    panel, kind = context.panel, kind_named(context.panel.kind)
    if kind.representation is None:
        raise ToreError("No panel shows a representation: add one, such as TORE, to export its tensors.")
    viewer.select(panel.id)

    def export(values: Values, of: PanelContext = context) -> TensorExport:
        at, frames = (of.t,) if values["when"] == "now" else (), values["when"] == "frames"
        return TensorExport(kind.array_spec(of), at, values["every"], frames, **marked_range(of), dtype=values["dtype"])

    def describe(values: Values) -> str:
        raw, evaluator = export(values, _denoised(context, {"denoised": False})), viewer.evaluator  # loads no model
        by_events = values["when"] == "step" and isinstance(values["every"], EventStep)
        count = _likely(viewer, context, values["every"]) if by_events else len(raw.times(evaluator))
        one = replace(raw, at=(context.t,))
        shape, size = "×".join(map(str, one.shape(evaluator))), format_bytes(count * one.size(evaluator))
        what = describing.representation(kind.title, kind.parameters, panel.values, context.events.filters)
        when, about = "Now" if values["when"] == "now" else range_words(viewer), _about(context) * by_events
        return f"{what}.\n{when}: {about}{count:,} tensor{'s' * (count != 1)} of {shape}, {size}."

    def plan(values: Values, path: Path, force: bool) -> Work:
        return _work(viewer, export(values), path, force)

    parameters = WHEN, replace(STEP, label="Step"), replace(DTYPE, label="Data type")
    values = {"every": step or _usual_step(viewer)}
    kinds = {".npz": "NumPy archive", ".h5": "HDF5"}
    return Export("tensors", parameters, kinds, plan, describe, values, unused_step)


def results(viewer: ViewerModel) -> Export:
    context = ready_context(viewer, viewer.panel_where(lambda each: each.kind == "model"))
    if context.panel.kind != "model":
        raise ToreError("No panel shows a model's result: load a model, or add the panel Model result.")
    spec, model = choice.spec(context), choice.chosen(context.workspace, context.panel)
    whens = {"steps": "The model's steps"} if read_card(choice.path_of(model)).stepped else {}
    whens |= {"every": "Regular times"} | ({"frames": "Camera frames"} if context.has_frames else {})

    def plan(values: Values, path: Path, force: bool) -> Work:
        every = values["every"] if values["when"] == "every" else None
        export = ResultsExport(spec, every, values["when"] == "frames", **marked_range(context))
        export.check(path)
        return _work(viewer, export, path, force)

    words = f"What {choice.name_of(context.workspace, model)} gives.\n{range_words(viewer)}."
    parameters = Choice("when", "At", next(iter(whens)), "When results are taken.", whens), replace(STEP, label="Every")
    names = {".csv": "Table", ".npz": "NumPy archive", ".h5": "HDF5"}
    kinds = {each: names[each] for each in suffixes(spec.task)}
    return Export("model's results", parameters, kinds, plan, lambda _: words, unused=unused_step)


def flow(viewer: ViewerModel, step: EventStep | None = None) -> Export:
    """Of the selected panel's events, unless it shows no flow and another does."""
    showing = viewer.panel_where(lambda each: each.kind == Flow.name or each.values.get("flow"))
    context = ready_context(viewer, showing)
    evaluator, spec, span = viewer.evaluator, context.representation(Flow), marked_range(context)

    def describe(values: Values) -> str:
        rows = "a row for each active pixel" if values["rows"] == "pixels" else "the mean of the active pixels"
        when = "Now" if values["when"] == "now" else f"{range_words(viewer)}, at each step"
        return f"{when}: {rows}, in pixels a second."

    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, (".csv",))
        measure = motion.pixel_rows if values["rows"] == "pixels" else motion.mean_rows
        inputs = [context.source.recording.source.path, *spec.all_files()]

        def work(job: Job) -> None:
            node, times = evaluator.node(spec), [context.t]
            if values["when"] == "step":
                times = steps(node.recording, values["every"], **span, progress=lambda _: job.progress(0)).tolist()
            rows = measure(node, times, context.region if values.get("region") else None, job.progress)
            write_csv(rows, path, force, inputs)

        return work

    when = replace(WHEN, help="When it is taken.", choices={name: WHEN.choices[name] for name in ("step", "now")})
    parameters = ROWS, when, replace(STEP, label="Step"), *[IN_REGION] * bool(context.region)
    values = {"every": step or _usual_step(viewer)}
    return Export("optical flow", parameters, {".csv": "CSV"}, plan, describe, values, unused_step)


def map_values(viewer: ViewerModel) -> Export:
    """What a panel shows now, with its own window."""
    if (panel := viewer.panel_where(lambda each: each.kind in _MAP_COLUMNS)) is None:
        raise ToreError("No panel shows a map: add a frequency map, an activity map or a motion-compensated view.")
    context, evaluator, kind = ready_context(viewer, panel), viewer.evaluator, kind_named(panel.kind)
    spec, words = kind.array_spec(context), f"{kind.title}, now: a row for each pixel that has a value."
    return _table(
        context,
        f"map of {panel.kind}" if panel.kind != "compensated" else "compensated events",
        words,
        lambda: map_rows(spec.array(evaluator.node(spec), context.t), _MAP_COLUMNS[panel.kind]),
    )


def ruler(viewer: ViewerModel) -> Export:
    if (drawn := viewer.ruler) is None or len(drawn.ends) < 2 or drawn.ends[0].input not in viewer.sources:
        raise ToreError("The ruler has no reading: press U, and click two places.")
    context = ready_context(viewer, viewer.panel_where(lambda each: each.input == drawn.ends[0].input))
    rows = list(drawn.rows(context.placement, context.source.zero(context.input)))
    return _table(context, "the ruler", "Its two ends, their distance and the speed.", lambda: iter(rows))


def _table(context: PanelContext, what: str, words: str, rows: Callable[[], Rows]) -> Export:
    def plan(values: Values, path: Path, force: bool) -> Work:
        check_suffix(path, (".csv",))
        inputs = [context.source.recording.source.path, *context.events.all_files()]
        return lambda _: write_csv(rows(), path, force, inputs)

    return Export(what, (), {".csv": "CSV"}, plan, lambda _: words)


def recording(viewer: ViewerModel, cut: bool = False) -> Export:
    """The range starts as the marks'. The region starts as the whole picture or, to `cut`, as the dragged one."""
    context, span = ready_context(viewer), viewer.span
    workspace, seen = context.workspace, viewer.evaluator.node(context.before_denoising)
    tau = max((panel.values.get("tau", 0) for panel in workspace.panels), default=0) or TAU.default
    marks = workspace.mark_in, workspace.mark_out
    cutting = Cutting(seen.unjudged, context.zero, workspace.time, span, marks)

    def export(values: Values) -> RecordingExport | StreamsExport:
        (start, end), box = cutting.range(values), cutting.region(values)
        several = values.get("every")
        views = [_denoised(each, values) for each in (map(context.on, workspace.inputs) if several else [context])]
        part = {"history": tau * values["history"], "zero": values["zero"], "layout": _layout(values)}
        part |= {name: None if t is None else views[0].zero + t for name, t in (("start", start), ("end", end))}
        if not several:
            return RecordingExport(views[0].events.then(*[chains.crop_to(box)] if box else []), **part)
        if box:
            raise ToreError("A region is one recording's: choose Whole picture, or export that recording alone.")
        offsets = tuple(view.zero - views[0].zero for view in views)
        return StreamsExport(tuple(view.events for view in views), offsets, **part)

    def describe(values: Values) -> str:
        export(values)
        filters = () if values.get("every") else _denoised(context, values).events.filters
        return f"{cutting.in_words(values)}{describing.after(filters)}."

    def plan(values: Values, path: Path, force: bool) -> Work:
        writer_for(path, len(workspace.inputs) if values.get("every") else 1, _layout(values))
        return _work(viewer, export(values), path, force)

    parameters = *RANGE, *REGION, ZERO, HISTORY, DENOISED, *[EVERY] * (len(workspace.inputs) > 1)
    values = cutting.range_values(viewer.marked) | cutting.region_values(context.region if cut else None)
    values["denoised"] = chains.denoises(context.events.filters)
    what, title = ("cut", "Cut out a range and a region") if cut else ("recording", "")
    return Export(what, parameters, _RECORDINGS, plan, describe, values, cutting=cutting, title=title)


def _layout(values: Values) -> str:
    return values.get("format", "").partition(" ")[2] or LAYOUT.default


def last_seconds(stream: "Stream") -> Export:
    snapshot = stream.snapshot()  # what is there now, however long the settings take
    assert snapshot is not None

    def plan(values: Values, path: Path, force: bool) -> Work:
        writer_for(path, layout=(layout := _layout(values)))
        start = snapshot.end - values["duration"]
        short = ["The stream in memory was shorter than that."] * (start < snapshot.start)
        write = partial(writing.write, snapshot, path, start=start, zero=values["zero"], layout=layout, force=force)
        return lambda job: write(progress=job.progress) + short

    return Export("the last seconds", (LAST, ZERO), _RECORDINGS, plan, lambda _: "Up to the moment you clicked.")


def ready_context(viewer: ViewerModel, panel: Panel | None = None) -> PanelContext:
    if not viewer.sources or not viewer.workspace.panels:
        raise ToreError("There is nothing to export: open a recording and add a panel first.")
    if not all(source.recording.live or source.recording.complete for source in viewer.sources.values()):
        raise ToreError("The recording is still loading: export it once that has finished.")
    return viewer.context(panel)


def unused_step(values: Values) -> list[str]:
    return ["every"] * (values["when"] not in ("step", "every"))


def _likely(viewer: ViewerModel, context: PanelContext, step: EventStep) -> int:
    """How many steps lie between the marks. Counting them could hold up the window."""
    recording = viewer.evaluator.node(context.denoising(False).events)
    return likely_steps(recording, step, **marked_range(context))


def _about(context: PanelContext) -> str:
    return "up to about " if chains.is_slow(context.workspace, context.panel) else "about "


def _denoised(context: PanelContext, values: Values) -> PanelContext:
    return context.denoising(values["denoised"])


def _work(viewer: ViewerModel, export: Any, path: Path, force: bool) -> Work:
    evaluator = viewer.evaluator
    return lambda job: export.run(evaluator, path, force, job.progress)


def _drawing(viewer: ViewerModel, size: Size, values: Values) -> tuple[Any, Any, Screen, int | None]:
    only = viewer.selection.id if viewer.selection and values["what"] == "selected" else None
    width, height = size(only)
    screen = Screen(width, height, values["width"] / width, values["background"], values["timestamp"])
    return viewer.workspace, viewer.sources, screen, only


def _usual_step(viewer: ViewerModel) -> int:
    first, last = viewer.marked
    return min(STEP.default, 10 ** int(math.log10(max(last - first, 10) / 2)))


def marked_range(context: PanelContext) -> dict[str, Any]:
    marks = {"start": context.workspace.mark_in, "end": context.workspace.mark_out}
    return {name: None if mark is None else context.zero + mark for name, mark in marks.items()}


def range_words(viewer: ViewerModel) -> str:
    if viewer.workspace.mark_in is None and viewer.workspace.mark_out is None:
        return "The whole recording (the in and out marks choose a part)"
    return "From {} to {}".format(*(format_duration(time, 6) for time in viewer.marked))
