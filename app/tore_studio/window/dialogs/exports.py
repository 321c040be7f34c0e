"""The export dialogs. Each export runs as a background job, on exact values."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from tore_core.atomic import check_output
from tore_core.export import moments
from tore_core.export.tensors import DTYPE, write_tensors
from tore_core.export.video import export_video
from tore_core.export.video_plan import VIDEO_PARAMETERS, VideoSettings, plan_video
from tore_core.export.video_writers import VIDEO_FORMATS, check_video_output
from tore_core.formats import writing
from tore_core.parameters import Choice, Integer, Parameter, Switch
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.representations.tore import TAU
from tore_core.tasks.reconstruct.reconstruction import Reconstruction
from tore_core.units import format_bytes, format_duration
from tore_studio.document.workspace import Panel
from tore_studio.panels.reconstruction import overrides
from tore_studio.panels.table import kind_named
from tore_studio.viewer.figure import GROUND, MAX_SIDE, TIMESTAMP, Figure, Sheet
from tore_studio.viewer.figure_files import (
    CLIPS,
    FPS,
    ORBIT,
    SPEED,
    STILLS,
    Clip,
    check_suffix,
    write_clip,
    write_still,
)
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import Studio
from tore_studio.viewer.player import Player
from tore_studio.window.board.board import Board
from tore_studio.window.dialogs.export_dialog import ExportDialog

WHAT = Choice("what", "Show", "all", "What goes into it.", {"all": "All panels", "selected": "The selected panel"})
WIDTH = Integer("width", "Width in pixels", 2400, "Labels keep their size beside the pictures.", 64, MAX_SIDE)
DENOISED = Switch("denoised", "Denoised", False, "With the method and threshold of the Denoise tab.")
WHEN = Choice(
    "when",
    "Times",
    "step",
    "When tensors are taken.",
    {"step": "At each step", "frames": "At each camera frame", "now": "Only now"},
)
HISTORY = Switch("history", "With the τ before the range", False, "So that TORE values within the range stay the same.")
CROP = Switch("crop", "Only the region", False, "Keep the events inside the dragged region.")


class Exports:
    def __init__(
        self, window: QWidget, studio: Studio, player: Player, board: Board, folder: Callable[[], Path]
    ) -> None:
        self.window, self.studio, self.player, self.board, self.folder = window, studio, player, board, folder

    def figure(self, what: str = "all") -> None:
        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            check_suffix(path, STILLS)
            figure = self._figure(values)
            return lambda _: _with(figure, lambda: write_still(figure, path, force))

        self._ask(
            "figure",
            (WHAT, WIDTH, GROUND, TIMESTAMP),
            {".png": "PNG image", ".pdf": "PDF"},
            plan,
            values={"what": what},
        )

    def copy_figure(self, what: str) -> None:
        def copy(image: Any) -> None:
            QGuiApplication.clipboard().setImage(image)
            self.studio.told.emit("The picture is on the clipboard.")

        if self.studio.sources and self.studio.workspace.panels:
            figure = self._figure({"what": what, "width": 2000, "background": "white", "timestamp": False})
            job = Job("Drawing the picture", lambda _: _with(figure, figure.image))
            job.succeeded.connect(copy)
            self.studio.run(job)

    def clip(self) -> None:
        def clip_of(values: dict[str, Any]) -> Clip:
            return Clip(*self.studio.marked, values["fps"], values["speed"], values["orbit"])

        def describe(values: dict[str, Any]) -> str:
            count = len(clip_of(values).times())
            return f"{self._range_words()}: {count:,} frames, lasting {count / values['fps']:.3g} s."

        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            check_suffix(path, CLIPS)
            figure, clip = self._figure(values), clip_of(values)
            return lambda job: _with(figure, lambda: write_clip(figure, clip, path, force, job.progress))

        values = {"width": 1280, "speed": self.player.playback.speed, "background": "dark", "timestamp": True}
        self._ask(
            "clip",
            (WHAT, WIDTH, GROUND, SPEED, FPS, ORBIT, TIMESTAMP),
            {".mp4": "H.264 video", ".gif": "GIF"},
            plan,
            describe,
            values,
        )

    def video(self) -> None:
        panel = self.studio.panel_where(lambda each: each.kind == "reconstruction")

        def settings_of(values: dict[str, Any]) -> VideoSettings:
            start, end = self._range()
            return VideoSettings(**{each.name: values[each.name] for each in VIDEO_PARAMETERS}, start=start, end=end)

        def describe(values: dict[str, Any]) -> str:
            times, notes = plan_video(self._raw(), settings_of(values))
            return " ".join([f"{self._range_words()}: {len(times):,} frames.", *notes])

        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            events, settings = self._events(values["denoised"]), settings_of(values)
            model, given = self.studio.workspace.models.get("reconstruct"), overrides(panel.values) if panel else {}
            return lambda job: export_video(
                Reconstruction(events(), model, **given), path, settings, force=force, progress=job.progress
            )

        values = {"denoised": bool(panel and panel.denoised)}
        self._ask(
            "reconstructed video",
            (*VIDEO_PARAMETERS, DENOISED),
            VIDEO_FORMATS,
            plan,
            describe,
            values,
            check_video_output,
        )

    def tensors(self) -> None:
        panel = self.studio.panel_where(lambda each: kind_named(each.kind).representation)
        if panel is None:
            self.studio.refused.emit("No panel shows a representation: add one, such as TORE, to export its tensors.")
            return
        kind = kind_named(panel.kind)
        assert kind.representation is not None
        make: Callable[[Recording], Representation] = partial(kind.representation, **kind.numbers(panel.values))
        self.studio.select(panel.id)

        def times_of(values: dict[str, Any]) -> Any:
            if values["when"] == "now":
                return [self.studio.zero(panel.input) + self.studio.workspace.time + panel.shift]
            if values["when"] == "frames":
                return moments.frame_times(self._raw(), *self._range())
            return moments.stepped_times(self._raw(), values["every"], *self._range())

        def describe(values: dict[str, Any]) -> str:
            shape, count = make(self._raw()).shape, len(times_of(values))
            size = format_bytes(count * math.prod(shape) * np.dtype(values["dtype"]).itemsize)
            numbers = ", ".join(f"{each.label} = {each.format(panel.values[each.name])}" for each in kind.parameters)
            what = f"{kind.title}{', denoised' * panel.denoised}, with {numbers}"
            return f"{what}.\n{self._range_words()}: {count:,} tensors of {'×'.join(map(str, shape))}, {size}."

        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            events, times, workspace = self._events(panel.denoised, panel), times_of(values), self.studio.workspace
            denoising = asdict(workspace.denoising_of(panel)) if panel.denoised else None
            details = {"reading": workspace.inputs[panel.input].options, "denoising": denoising}
            return lambda job: write_tensors(
                make(events()), times, path, dtype=values["dtype"], force=force, progress=job.progress, details=details
            )

        parameters = WHEN, replace(moments.STEP, label="Step"), replace(DTYPE, label="Type")
        first, last = self.studio.marked
        values = {"every": min(moments.STEP.default, 10 ** int(math.log10(max(last - first, 10) / 2)))}
        self._ask("tensors", parameters, {".npz": "NumPy archive", ".h5": "HDF5"}, plan, describe, values)

    def recording(self) -> None:
        workspace = self.studio.workspace
        tau = max((panel.values.get("tau", 0) for panel in workspace.panels), default=0) or TAU.default

        def plan(values: dict[str, Any], path: Path, force: bool) -> Callable[[Job], Any]:
            writing.format_for(path)
            events, (start, end) = self._events(values["denoised"]), self._range()
            part = {
                "start": start,
                "end": end,
                "history": tau * values.get("history", 0),
                "crop": workspace.region if values.get("crop") else None,
            }
            return lambda job: writing.write(events(), path, **part, force=force, progress=job.progress)

        parameters = [DENOISED] + [HISTORY] * (workspace.mark_in is not None) + [CROP] * (workspace.region is not None)
        kinds = {suffix: format.title for suffix, format in writing.WRITABLE.items()}
        values = {"denoised": any(panel.denoised for panel in workspace.panels)}
        self._ask("recording", parameters, kinds, plan, lambda _: f"{self._range_words()}.", values)

    def _ask(
        self,
        what: str,
        parameters: Sequence[Parameter],
        kinds: Mapping[str, str],
        plan: Callable[[dict[str, Any], Path, bool], Callable[[Job], Any]],
        describe: Callable[[dict[str, Any]], str] = lambda _: "",
        values: Mapping[str, Any] | None = None,
        check: Callable[..., None] = check_output,
    ) -> None:
        studio = self.studio
        if not studio.sources or not studio.workspace.panels:
            studio.refused.emit("There is nothing to export: open a recording and add a panel first.")
        elif not all(source.live or source.recording.complete for source in studio.sources):
            studio.refused.emit("The recording is still loading: export it once that has finished.")
        else:
            path = self._raw().source.path
            name = f"{path.stem if path else 'stream' if studio.sources[0].live else 'demo'}-{what.split()[-1]}"
            inputs = [source.recording.source.path for source in studio.sources]
            guard = lambda path, force: check(path, force, inputs)  # noqa: E731
            ExportDialog(
                self.window, studio, what, parameters, values, self.folder() / name, kinds, describe, guard, plan
            ).open()

    def _figure(self, values: dict[str, Any]) -> Figure:
        """As large in points as it is on screen, so that it looks the same."""
        studio, selection = self.studio, self.studio.selection
        only = selection.id if selection and values["what"] == "selected" else None
        width = max((self.board.frames[only] if only else self.board).width(), 480)
        floating = any(panel.floating for panel in studio.workspace.panels)
        sheet = Sheet(
            width,
            None if only or floating else max(self.board.height(), 300),
            values["width"] / width,
            values["background"],
            values["timestamp"],
        )
        return Figure(studio.workspace, studio.sources, sheet, only, studio.toolbox)

    def _raw(self) -> Recording:
        return self.studio.sources[self.studio.input].recording

    def _events(self, denoised: bool, panel: Panel | None = None) -> Callable[[], Recording]:
        """For the job's thread, as making a denoiser takes time."""
        recording, workspace, toolbox = self._raw(), self.studio.workspace, self.studio.toolbox
        if not denoised:
            return lambda: recording
        return lambda: toolbox.denoiser(recording, workspace, panel).apply(
            workspace.denoising.threshold, same_span=True
        )

    def _range(self) -> tuple[int | None, int | None]:
        workspace, zero = self.studio.workspace, self.studio.zero(self.studio.input)
        start, end = (None if mark is None else zero + mark for mark in (workspace.mark_in, workspace.mark_out))
        return start, end

    def _range_words(self) -> str:
        if self._range() == (None, None):
            return "The whole recording (the in and out marks choose a part)"
        return "From {} to {}".format(*(format_duration(time, 6) for time in self.studio.marked))


def _with(figure: Figure, work: Callable[[], Any]) -> Any:
    with closing(figure):
        return work()
