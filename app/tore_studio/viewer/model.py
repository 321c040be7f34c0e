"""The one owner of the workspace and its open recordings. Its clients edit it through here and follow its signals."""

import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.document import arrange, chains, storage
from tore_studio.document.undo import UndoHistory
from tore_studio.document.workspace import Input, Panel, Workspace
from tore_studio.drawing.theme import THEMES
from tore_studio.panels import editing
from tore_studio.panels.context import OpenInput, PanelContext, Sources
from tore_studio.panels.motion.ruler import Ruler
from tore_studio.viewer.job import Job
from tore_studio.viewer.labelling.state import Labelling
from tore_studio.viewer.sketch import Sketch
from tore_studio.viewer.worker import LatestWorker

if TYPE_CHECKING:
    from tore_core.live.status import RecorderStatus


class ViewerModel(QObject):
    """For the UI thread. Bad input raises a ToreError and changes nothing."""

    changed = Signal()  # anything but the time
    moved = Signal()  # the time
    sources_changed = Signal()
    grew = Signal()  # a stream has new events; `sources_changed` follows a few times a second
    selected = Signal()
    hovered = Signal()
    themed = Signal()
    inspecting = Signal()  # a pixel was picked
    region_chosen = Signal()
    sketching = Signal()  # drawing for a filter began or ended, or the ruler changed
    labelled = Signal()  # the labelling tool or selection; the labels themselves count as `changed`
    picked = Signal()  # a label was clicked
    naming = Signal()  # the selected label waits for its class
    label_added = Signal()  # and its class may be typed
    refused = Signal(str)  # one sentence about bad input
    told = Signal(str)
    failed = Signal(object)  # an exception that is no fault of the input
    card_wanted = Signal(object)  # the path of a model that has none
    card_refused = Signal(str, object)  # a sentence, and the path of a model whose card could be mended
    model_loaded = Signal(str, object)  # a sentence, and the path of a model that could be compared with others
    job_started = Signal(Job)
    closing = Signal()

    def __init__(self, workspace: Workspace, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.saved = Workspace()  # as the user's workspace file has it
        self.saved_as: Path | None = None
        self.sources: Sources = {}
        self.history = UndoHistory()
        # Over the sources as they now are; hand it to a worker with the specs. A guess is told once.
        self.evaluator = Evaluator(noted=cache(lambda note: self.told.emit(note)))  # PySide is slow to describe `emit`
        self.theme = THEMES["dark"]
        self.hover: tuple[int, int] | None = None  # on the sensor
        self.sketch: Sketch | None = None
        self.ruler: Ruler | None = None
        self.labelling = Labelling()
        self._workers: list[LatestWorker] = []
        self.analysis = self.new_worker("analysis")  # for what is shown beside the panels
        self.jobs: list[Job] = []
        self._selection: int | None = None

    @property
    def idle(self) -> bool:
        return not self.jobs and all(worker.idle for worker in self._workers)

    @property
    def selection(self) -> Panel | None:
        return self.workspace.panel(self._selection) or next(iter(self.workspace.panels), None)

    @property
    def input(self) -> Input:
        """The recording that the selected panel shows. There must be `sources`."""
        return self.context().input

    @property
    def source(self) -> OpenInput:
        return self.context().source

    @property
    def span(self) -> tuple[int, int]:
        """The first and last time at which any recording has events."""
        zeros = [(source.recording, source.zero(self.workspace.input(id))) for id, source in self.sources.items()]
        spans = [(recording.start - zero, recording.end - zero) for recording, zero in zeros] or [(0, 1)]
        return min(first for first, _ in spans), max(last for _, last in spans)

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

    def context(self, panel: Panel | None = None) -> PanelContext:
        """Of the selected panel unless another is given; with no panels, of a plain one on the first recording."""
        panel = panel or self.selection or Panel(0, "events", input=self.workspace.inputs[0].id)
        return PanelContext(self.workspace, self.sources, panel)

    def scoring(self) -> PanelContext | None:
        """Of the panel that waits for a slow filter on the selected one's recording: that one, or else the first."""
        if not self.sources:
            return None
        panel = self.panel_where(lambda panel: panel.input == self.input.id and chains.is_slow(self.workspace, panel))
        return self.context(panel) if panel else None

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """For a client with nobody to raise to: bad input becomes `refused`, and its controls are put back."""
        try:
            action(*arguments)
        except ToreError as error:
            self.refused.emit(str(error))
            self.changed.emit()

    def edit(self, change: Callable[[Workspace], Workspace], gesture: Hashable = None) -> None:
        edited = change(self.workspace)
        self.history.record(self.workspace, edited, gesture, time.monotonic())
        self._show(edited)

    def look(self, change: Callable[[Workspace], Workspace]) -> None:
        """A change that is no step of the undo history, such as going to another tab."""
        self._show(change(self.workspace))

    def set(self, gesture: Hashable = None, **fields: Any) -> None:
        self.edit(lambda workspace: replace(workspace, **fields), gesture)

    def add_panel(self, kind: str, values: dict[str, Any] | None = None, **fields: Any) -> int:
        """On the selected panel's recording, unless `fields` name another. Returns its id."""
        id = arrange.next_id(self.workspace)
        fields.setdefault("input", self.input.id if self.sources else 0)
        self.edit(lambda workspace: arrange.add(workspace, editing.new_panel(workspace, kind, values, **fields)))
        return id

    def set_panel(self, id: int, gesture: Hashable = None, **fields: Any) -> None:
        self.edit(lambda workspace: arrange.change(workspace, id, **fields), gesture)

    def set_input(self, id: int, gesture: Hashable = None, **fields: Any) -> None:
        self.edit(lambda workspace: workspace.with_input(id, **fields), gesture)

    def set_value(self, id: int, name: str, value: Any) -> None:
        self.edit(lambda workspace: editing.set_value(workspace, id, name, value), (id, name))

    def undo(self) -> None:
        self._restore(self.history.undo(self.workspace))

    def redo(self) -> None:
        self._restore(self.history.redo(self.workspace))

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

    def draw_for(self, sketch: Sketch | None) -> None:
        if sketch != self.sketch:
            self.sketch = sketch
            self.sketching.emit()

    def measure(self, ruler: Ruler | None) -> None:
        self.ruler = ruler
        self.sketching.emit()

    def grow(self, sources: Sources) -> None:
        self._hold(sources)
        self.grew.emit()

    def show_sources(self, sources: Sources, workspace: Workspace | None = None) -> None:
        """Other recordings, with the workspace that goes with them, or more of the same ones."""
        self.workspace = workspace or self.workspace
        self._hold(sources)
        self.sources_changed.emit()
        if workspace is not None:
            self.changed.emit()
            self.moved.emit()

    def save(self, path: Path) -> None:
        storage.save(self.workspace, path)
        self.saved, self.saved_as = self.workspace, path
        self.told.emit(f"Saved {path}.")

    def new_worker(self, name: str) -> LatestWorker:
        """It counts towards `idle`, and is closed with the viewer."""
        self._workers.append(worker := LatestWorker(name, self))
        worker.crashed.connect(self.failed)
        return worker

    def run(self, job: Job, handled: bool = False) -> Job:
        """If it fails the user is told why, unless the caller has that `handled`."""
        if not handled:
            job.failed.connect(lambda error: self.refused.emit(str(error)))
        job.setParent(self)
        job.crashed.connect(self.failed)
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
        self.closing.emit()
        for job in self.jobs:
            job.blockSignals(True)
            job.cancel()
        for job in self.jobs:
            job.wait()  # so that no partial file is left
        for worker in self._workers:
            worker.close()
        for source in self.sources.values():
            if source.stream is not None:
                source.stream.close()  # finishes a recording

    def _hold(self, sources: Sources) -> None:
        self.sources = sources
        self.evaluator = replace(self.evaluator, sources={each.spec: each.recording for each in sources.values()})
        self.evaluator.release()

    def _forget_job(self) -> None:
        self.jobs = [job for job in self.jobs if job is not self.sender()]

    def _restore(self, workspace: Workspace) -> None:
        self._show(editing.with_inputs(workspace, workspace.inputs))

    def _show(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.changed.emit()
