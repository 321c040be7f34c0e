"""`ts.view`: the window, driven by a script."""

from __future__ import annotations  # so that help() is readable

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output
from tore_core.errors import ParameterError
from tore_core.export.jobs import RecordingExport, TensorExport, VideoExport
from tore_core.export.moments import STEP
from tore_core.export.tensors import DTYPE, dtype_name
from tore_core.export.video_plan import AUTO, VIDEO_PARAMETERS, VideoSettings
from tore_core.formats.writers import LAYOUT
from tore_core.parameters import Integer, Switch, check_time, find, resolve
from tore_core.pipeline.chains import as_chain
from tore_core.pipeline.specs import FilterSpec, enabled
from tore_studio.document import arrange, chains
from tore_studio.document.figure import STYLE
from tore_studio.document.workspace import Input, Panel, Workspace
from tore_studio.panels import editing, reconstruction
from tore_studio.panels.code import array_spec
from tore_studio.panels.context import Annotation, PanelContext
from tore_studio.panels.table import kind_named
from tore_studio.scripting import annotations as drawn
from tore_studio.scripting import arguments
from tore_studio.scripting.arguments import File, Filter, Source
from tore_studio.scripting.figures import Figure
from tore_studio.scripting.session import Session
from tore_studio.viewer import views
from tore_studio.viewer.figures.clip_frames import POINTS_ACROSS, Screen
from tore_studio.viewer.figures.clips import EVERY, FPS, ORBIT, SPEED, Clip, ClipExport
from tore_studio.viewer.figures.figure import in_pixels
from tore_studio.viewer.figures.files import check_suffix, input_files, png, rgba
from tore_studio.viewer.model import ViewerModel

_TENSOR_OPTIONS = STEP, Switch("frames", "frames", False, ""), Switch("compress", "compress", False, "")
Which = int | str | None  # a panel: its place in `panels`, or the first of a kind


class Viewer:
    """A window's handle. Times are microseconds on the first recording's clock. Bad input raises a ToreError."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def __repr__(self) -> str:
        return f"<Viewer: {'closed' if self.closed else self._session.window.windowTitle()}>"

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        return self._session.closed

    def close(self) -> None:
        self._session.close()

    def run(self) -> None:
        """Block until the window is closed."""
        self._session.run()

    def wait(self, timeout: float | None = None) -> None:
        """Pause, and block until every panel shows its exact picture. A panel's error is raised."""
        self._session.settle(timeout)

    @property
    def time(self) -> int:
        """Microseconds on the first recording's own clock. The window counts from that recording's start instead."""
        model = self._session.loaded()
        return views.leading(model.workspace, model.sources).t

    @time.setter
    def time(self, t: int) -> None:
        t, model = check_time(t), self._session.loaded()
        zero = views.leading(model.workspace, model.sources).zero
        first, last = (zero + edge for edge in model.span)
        if not first <= t <= last:
            raise ParameterError(f"The time must be on the recording's own clock, from {first} to {last}, not {t}.")
        self._session.assembly.player.go(t - zero)

    @property
    def panels(self) -> list[str]:
        """Each panel's kind. Set it to views, as `tore render --view` takes them."""
        return [panel.kind for panel in self._model.workspace.panels]

    @panels.setter
    def panels(self, given: str | Iterable[str]) -> None:
        if not (layout := arguments.layout_of(given)).views:
            raise ParameterError('Give at least one view, such as "tore".')
        self._session.edit(layout.applied)

    @property
    def lanes(self) -> list[str]:
        """The names of the lanes that the timeline shows. Set it to others, or to None for the usual ones."""
        self._session.loaded()
        return [lane.name for lane in self._session.window.timeline.shown]

    @lanes.setter
    def lanes(self, names: str | Iterable[str] | None) -> None:
        self._session.loaded()
        self._session.window.timeline.show_only(None if names is None else arguments.listed(names))

    def use_preset(self, name: str) -> None:
        self._session.edit(views.Layout(preset=name).applied)

    def get(self, name: str, panel: Which = None) -> Any:
        """A parameter's value in a panel, or else in the first that has it."""
        panels = self._panels(panel)
        find([control for each in panels for control in kind_named(each.kind).controls], name)
        return next(each.values[name] for each in panels if name in each.values)

    def set(self, panel: Which = None, **parameters: Any) -> None:
        """Set parameters in every panel that has them, or in one, where they stop moving with the others'."""
        panels = self._panels(panel)

        def change(workspace: Workspace) -> Workspace:
            if panel is not None:
                workspace = arrange.change(workspace, panels[0].id, own=tuple(sorted({*panels[0].own, *parameters})))
            return views.with_parameters(workspace, parameters, panels)

        self._session.edit(change)

    @property
    def filters(self) -> list[tuple[str, dict[str, Any]]]:
        """The first recording's, in order. Setting it replaces every recording's."""
        return [(each.name, each.keywords) for each in enabled(self._model.workspace.inputs[0].filters)]

    @filters.setter
    def filters(self, given: Filter | Iterable[Filter] | None) -> None:
        chain = as_chain(given)
        self._session.edit(lambda now: replace(now, inputs=tuple(replace(each, filters=chain) for each in now.inputs)))

    def add_filter(self, name: str, *, recording: int = 0, **values: Any) -> None:
        """Add to one recording's filters, as `tore_core.filter` would."""
        input, spec = self._input(recording), FilterSpec.of(name, values)
        self._session.edit(lambda workspace: workspace.with_input(input.id, filters=(*input.filters, spec)))

    @property
    def denoise(self) -> str | None:
        """The method of the first denoised panel. Setting it denoises every panel, or with None no panel."""
        workspace = self._model.workspace
        applied = (chains.denoising(chains.applied(workspace, panel)) for panel in workspace.panels)
        return next((chains.method_name(each[-1]) for each in applied if each), None)

    @denoise.setter
    def denoise(self, method: str | None) -> None:
        off = partial(chains.with_denoising, on=False)
        self._session.edit(lambda now: views.Layout(denoise=method).applied(chains.with_every_chain(now, off)))

    @property
    def denoise_threshold(self) -> float:
        return chains.leading_method(self._model.workspace.inputs[0].filters).values["threshold"]

    @denoise_threshold.setter
    def denoise_threshold(self, threshold: float) -> None:
        self._session.edit(views.Layout(denoise_threshold=threshold).applied)

    @property
    def models(self) -> dict[str, str]:
        """Your own model's file for each task. Set it to ONNX files, or to none for the shipped models."""
        return editing.models_of(self._model.workspace)

    @models.setter
    def models(self, given: File | Iterable[File] | Mapping[str, File] | None) -> None:
        layout = arguments.layout_of(models=list(given.values()) if isinstance(given, Mapping) else given)
        self._session.edit(lambda now: layout.applied(editing.with_shipped_models(now)))

    def open(self, recording: Source, **reading: Any) -> None:
        """Open another recording beside those that are open, with the options of `tore_core.open`."""
        self._session.open_beside(arguments.locations_of([recording], reading)[0], reading)

    @property
    def overlays(self) -> list[str]:
        return [name for source in self._model.sources.values() for name in source.annotations]

    def add_image(
        self,
        values: Any,
        t: Any = None,
        *,
        name: str | None = None,
        duration: int | None = None,
        limits: tuple[float, float] | None = None,
        recording: int = 0,
    ) -> str:
        """Stretch an H×W map or an H×W×3 picture over the sensor: one, one for each time `t`, or a function's."""
        return self._add(drawn.images(values, t, duration, limits), name, "image", recording)

    def add_points(
        self, xy: Any, t: Any = None, *, name: str | None = None, duration: int | None = None, recording: int = 0
    ) -> str:
        """Mark N×2 points: always, each row or array of rows from its time `t`, or as a function of time gives them."""
        return self._add(drawn.points(xy, t, duration), name, "points", recording)

    def add_boxes(
        self,
        boxes: Any,
        t: Any = None,
        *,
        labels: Sequence[Any] | None = None,
        name: str | None = None,
        duration: int | None = None,
        recording: int = 0,
    ) -> str:
        """Like `add_points`, for rows of left, top, width and height."""
        return self._add(drawn.boxes(boxes, t, duration, labels), name, "boxes", recording)

    def remove_overlay(self, name: str) -> None:
        if name not in self.overlays:
            raise ParameterError(f"There is no overlay {name!r}: choose from {', '.join(self.overlays) or 'none'}.")
        self._annotate(name, {})

    def array(self, panel: int | str = 0) -> Any:
        """A panel's exact array at the present time: what its Copy as Python gives."""
        context, evaluator = self._context(panel), self._model.evaluator
        spec = array_spec(context)
        return self._session.work("Working out an array", lambda _: spec.array(evaluator.node(spec), context.t))

    def screenshot(self, path: File | None = None, *, force: bool = False) -> np.ndarray:
        """The whole window once it is exact, as H×W×4 uint8, and in a PNG file if one is named."""
        if path is not None:
            check_suffix(path := arguments.path_of(path), (".png",))
        self.wait()
        self._session.settle_lanes()
        image = self._session.window.grab().toImage()
        if path is not None:
            with atomic_output(path, force, input_files(self._model.sources)) as partial:
                partial.write_bytes(png(image))
        return rgba(image)

    def figure(
        self,
        at: int | Iterable[int] | None = None,
        *,
        resolution: int | tuple[int, int] | None = None,
        label_size: float = 1.0,
        across: int | None = None,
        **settings: Any,
    ) -> Figure:
        """The panels and overlays as `figure` would draw them. The `settings` go over those of the composer."""
        pixels, model = arguments.pixels_of(resolution, settings), self._session.loaded()
        layout = views.Layout(across=across, **arguments.take_figure(settings))
        for name in settings:
            find(STYLE, name)
        workspace = layout.applied(model.workspace)
        if at is not None:
            workspace = views.at_times(workspace, model.sources, arguments.listed(at), layout.vary is not None)
        workspace = replace(workspace, figure=in_pixels(workspace.figure, *pixels, label_size))
        return Figure(workspace, model.sources, model.evaluator)

    def export_clip(
        self,
        path: File,
        start: int | None = None,
        end: int | None = None,
        *,
        resolution: int | tuple[int, int] = POINTS_ACROSS,
        label_size: float = 1.0,
        background: str = "white",
        timestamp: bool = False,
        force: bool = False,
        **playing: Any,
    ) -> None:
        """The panels over a range, as MP4 or GIF. It takes `fps`, `speed` or `every`, and `orbit` too."""
        screen = Screen.of_pixels(*arguments.pixels_of(resolution, {}), label_size, background, timestamp)
        model = self._session.loaded()
        given = {name: find((FPS, SPEED, ORBIT, EVERY), name).check(value) for name, value in playing.items()}
        clip = Clip.over(*views.time_range(model.workspace, model.sources, start, end), **given)
        self._export(ClipExport(model.workspace, model.sources, screen, clip=clip), path, force)

    def export_tensors(
        self,
        path: File,
        start: int | None = None,
        end: int | None = None,
        *,
        panel: int | str = 0,
        at: int | Iterable[int] | None = None,
        dtype: Any = DTYPE.default,
        force: bool = False,
        **options: Any,
    ) -> None:
        """A panel's arrays, as .npz or .h5. It takes `every`, `frames` and `compress` too."""
        options = resolve(_TENSOR_OPTIONS, options) | {"dtype": dtype_name(dtype)}
        context, times = self._context(panel), tuple(map(check_time, arguments.listed(at)))
        start, end = _marked(context, start, end)
        self._export(TensorExport(array_spec(context), times, start=start, end=end, **options), path, force)

    def export_video(
        self,
        path: File,
        start: int | None = None,
        end: int | None = None,
        *,
        panel: Which = None,
        using: str | None = None,
        force: bool = False,
        **settings: Any,
    ) -> list[str]:
        """Video reconstructed from a panel's events, with the settings of `tore reconstruct`. Returns any notes."""
        context = self._context("reconstruction" if panel is None and "reconstruction" in self.panels else panel or 0)
        start, end = _marked(context, start, end)
        video = VideoSettings(**resolve(VIDEO_PARAMETERS, {"rate": AUTO} | settings), start=start, end=end)
        source = resolve((reconstruction.sources(context),), {"using": using} if using else {})["using"]
        export = VideoExport(reconstruction.model(context, source), video, context.model("pose"))
        return self._export(export, path, force)

    def export_recording(
        self,
        path: File,
        start: int | None = None,
        end: int | None = None,
        *,
        panel: int | str = 0,
        zero: bool = False,
        layout: str = LAYOUT.default,
        force: bool = False,
    ) -> list[str]:
        """A panel's events, after its filters and denoising, in the format that the name gives. Returns any notes."""
        context = self._context(panel)
        export = RecordingExport(context.events, *_marked(context, start, end), zero=zero, layout=layout)
        return self._export(export, path, force)

    @property
    def _model(self) -> ViewerModel:
        return self._session.shown()

    def _panels(self, which: Which) -> Sequence[Panel]:
        panels = self._model.workspace.panels
        if which is None:
            return panels
        for n, panel in enumerate(panels):
            if which in (n, n - len(panels), panel.kind):
                return [panel]
        raise ParameterError(f"There is no panel {which!r}: give a kind in {self.panels}, or its place from 0.")

    def _context(self, panel: int | str) -> PanelContext:
        return self._session.loaded().context(self._panels(panel)[0])

    def _input(self, recording: int) -> Input:
        inputs = self._model.workspace.inputs
        return inputs[Integer("recording", "recording", 0, "", 0, len(inputs) - 1).check(recording)]

    def _add(self, annotation: Annotation, name: str | None, kind: str, recording: int) -> str:
        """An overlay that has the name already is replaced."""
        model, input, taken = self._session.loaded(), self._input(recording), self.overlays
        annotation.at(model.sources[input.id].zero(input) + model.workspace.time)  # so that a wrong one raises here
        numbered = (f"{kind} {n}" if n > 1 else kind for n in count(1))
        name = next(each for each in numbered if each not in taken) if name is None else str(name)
        self._annotate(name, {input.id: {name: annotation}})
        return name

    def _annotate(self, name: str, added: Mapping[int, dict[str, Annotation]]) -> None:
        sources = dict(self._model.sources)
        for id, source in sources.items():
            kept = {each: annotation for each, annotation in source.annotations.items() if each != name}
            sources[id] = replace(source, annotations=kept | added.get(id, {}))
        self._model.show_sources(sources)

    def _export(self, export: Any, path: File, force: bool) -> Any:
        file, evaluator = arguments.path_of(path), self._model.evaluator
        return self._session.work(f"Writing {file.name}", lambda job: export.run(evaluator, file, force, job.progress))


def view(
    recording: Source | Iterable[Source],
    views: str | Iterable[str] | None = None,
    at: int | None = None,
    **choices: Any,
) -> Viewer:
    """Open the window on a file, a recording, your own arrays, a list of up to four, a stream's URL or a workspace.

        viewer = tore_studio.view(dict(t=t, x=x, y=y, p=p), time_unit="s", size=(346, 260))
        viewer.time = 250_000  # microseconds
        viewer.add_image(depth)  # also add_points and add_boxes

    Arrays may also be a structured array or a data frame. Their times are microseconds unless `time_unit` says
    otherwise, and their sensor's size is guessed unless it is given. The other arguments are those of `figure`.
    It returns as soon as there is something to show: outside a notebook, end with `viewer.run()`.
    """
    reading = arguments.take_reading(choices)
    locations, layout = arguments.locations_of(recording, reading), arguments.layout_of(views, **choices)
    viewer = Viewer(Session(locations, reading, layout))
    try:
        if at is not None:
            viewer.time = at
    except BaseException:
        viewer.close()
        raise
    return viewer


def _marked(context: PanelContext, start: int | None, end: int | None) -> tuple[int | None, int | None]:
    """A limit that is not given is the window's mark, if it has one."""
    zero, workspace = context.zero, context.workspace
    return (
        zero + workspace.mark_in if start is None and workspace.mark_in is not None else start,
        zero + workspace.mark_out if end is None and workspace.mark_out is not None else end,
    )
