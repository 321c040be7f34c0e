"""The one owner of the workspace. Widgets edit it through here and follow its signals."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_studio.document import arrange
from tore_studio.document.undo import History
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.drawing.theme import THEMES
from tore_studio.panels import editing
from tore_studio.panels.context import Source
from tore_studio.panels.toolbox import Toolbox
from tore_studio.viewer.job import Job
from tore_studio.viewer.worker import Latest

if TYPE_CHECKING:
    from tore_core.live.status import RecorderStatus


class Studio(QObject):
    changed = Signal()  # anything but the time
    moved = Signal()  # the time
    sources_changed = Signal()
    grew = Signal()  # a stream has new events; `sources_changed` follows a few times a second
    selected = Signal()
    hovered = Signal()
    themed = Signal()
    inspecting = Signal()  # a pixel or a region was picked
    refused = Signal(str)  # one sentence about bad input
    told = Signal(str)
    job_started = Signal(Job)

    def __init__(self, workspace: Workspace, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.saved = Workspace()  # as the user's workspace file has it
        self.sources: tuple[Source, ...] = ()
        self.history = History()
        self.toolbox = Toolbox()
        self.theme = THEMES["dark"]
        self.hover: tuple[int, int] | None = None
        self.analysis = Latest("analysis", self)  # for what is shown beside the panels
        self.jobs: list[Job] = []
        self._selection: int | None = None

    @property
    def selection(self) -> Panel | None:
        return self.workspace.panel(self._selection) or next(iter(self.workspace.panels), None)

    @property
    def input(self) -> int:
        """Which recording the selected panel shows."""
        return min(self.selection.input, max(len(self.sources) - 1, 0)) if self.selection else 0

    @property
    def span(self) -> tuple[int, int]:
        """The first and last time at which any recording has events."""
        spans = [
            (source.recording.start - self.zero(n), source.recording.end - self.zero(n))
            for n, source in enumerate(self.sources)
        ]
        return (min(first for first, _ in spans), max(last for _, last in spans)) if spans else (0, 1)

    @property
    def marked(self) -> tuple[int, int]:
        """Between the in and out marks; the whole span where one is not set."""
        (first, last), workspace = self.span, self.workspace
        return (
            first if workspace.mark_in is None else workspace.mark_in,
            last if workspace.mark_out is None else workspace.mark_out,
        )

    def panel_where(self, suits: Callable[[Panel], object]) -> Panel | None:
        """The selected panel if it suits, or else the first that does."""
        return next((panel for panel in (self.selection, *self.workspace.panels) if panel and suits(panel)), None)

    def zero(self, input: int) -> int:
        """The workspace's time 0 on one recording's own clock."""
        return self.sources[input].origin + self.workspace.inputs[input].offset

    def edit(self, change: Callable[[Workspace], Workspace], gesture: Hashable = None) -> None:
        """Bad input leaves the workspace as it was."""
        try:
            edited = change(self.workspace)
        except ToreError as error:
            self.refused.emit(str(error))
            edited = self.workspace
        self.history.record(self.workspace, edited, gesture, time.monotonic())
        self._show(edited)

    def set(self, gesture: Hashable = None, **fields: Any) -> None:
        self.edit(lambda workspace: replace(workspace, **fields), gesture)

    def set_panel(self, id: int, gesture: Hashable = None, **fields: Any) -> None:
        self.edit(lambda workspace: arrange.change(workspace, id, **fields), gesture)

    def set_value(self, id: int, name: str, value: Any) -> None:
        self.edit(lambda workspace: editing.set_value(workspace, id, name, value), (id, name))

    def undo(self) -> None:
        self._show(editing.with_inputs(self.history.undo(self.workspace), self.workspace.inputs))

    def redo(self) -> None:
        self._show(editing.with_inputs(self.history.redo(self.workspace), self.workspace.inputs))

    def seek(self, time: int) -> None:
        first, last = self.span
        time = min(max(int(time), first), last)
        if time != self.workspace.time:
            self.workspace = replace(self.workspace, time=time)
            self.moved.emit()

    def select(self, id: int) -> None:
        if id != self._selection:
            self._selection = id
            self.selected.emit()

    def point_at(self, pixel: tuple[int, int] | None) -> None:
        if pixel != self.hover:
            self.hover = pixel
            self.hovered.emit()

    def grow(self, sources: tuple[Source, ...]) -> None:
        self.sources = sources
        self.toolbox.retain(source.recording for source in sources)
        self.grew.emit()

    def show_sources(self, sources: tuple[Source, ...], workspace: Workspace | None = None) -> None:
        """Other recordings, with the workspace that goes with them, or more of the same ones."""
        self.sources, self.workspace = sources, workspace or self.workspace
        self.toolbox.retain(source.recording for source in sources)
        self.sources_changed.emit()
        if workspace is not None:
            self.changed.emit()
            self.moved.emit()

    def run(self, job: Job, handled: bool = False) -> Job:
        """If it fails the user is told why, unless the caller has that `handled`."""
        if not handled:
            job.failed.connect(lambda error: self.refused.emit(str(error)))
        self.jobs.append(job)
        job.ended.connect(self._forget_job)
        self.job_started.emit(job)
        job.start()
        return job

    def report_recording(self, recorder: "RecorderStatus") -> None:
        """Say how a stream's recording ended."""
        told = self.refused if recorder.error else self.told
        told.emit(" ".join([str(recorder), f"It is in {recorder.path.parent}.", *recorder.notes]))

    def close(self) -> None:
        for job in self.jobs:
            job.blockSignals(True)
            job.cancel()
        for job in self.jobs:
            job.wait()  # so that no partial file is left
        self.analysis.close()
        for source in self.sources:
            if source.stream is not None:
                source.stream.close()  # finishes a recording

    def _forget_job(self) -> None:
        self.jobs = [job for job in self.jobs if job is not self.sender()]

    def _show(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.changed.emit()
