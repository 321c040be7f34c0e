"""Opens recordings and workspaces. Until one has something to show, and if it fails, the window keeps what it had."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.analysis.overview import opening_moment
from tore_core.errors import ToreError
from tore_core.formats.options import AmbiguousError
from tore_studio.document import storage
from tore_studio.document.workspace import DEMO, Input, Workspace, Zoom, is_file
from tore_studio.panels import editing
from tore_studio.panels.context import Source
from tore_studio.viewer.job import Job
from tore_studio.viewer.loading import Loading
from tore_studio.viewer.model import Studio
from tore_studio.viewer.player import Player
from tore_studio.window.dialogs import unsaved


class Opener(QObject):
    opened = Signal(object)  # a path or URL worth remembering
    ambiguous = Signal(object, object)  # the error, and what to call with the options that settle it
    costly = Signal(str, object, bool, object)  # a verb, what it would lose, whether saving helps, and how to go on

    def __init__(self, studio: Studio, player: Player) -> None:
        super().__init__(studio)
        self.studio, self.player = studio, player
        self._job: Job | None = None
        self._before: tuple[tuple[Source, ...], Workspace] | None = None  # while an unfinished one is on show
        self._shown_at = 0

    def open(self, locations: Sequence[str], options: dict[str, Any] | None = None) -> None:
        """A workspace file, or recordings to put side by side."""
        if len(locations) == 1 and locations[0].lower().endswith(storage.SUFFIX):
            self.open_workspace(Path(locations[0]))
            return
        first, *others = (_absolute(Input(location, options or {})) for location in locations)

        def fresh(workspace: Workspace) -> Workspace:
            while len(workspace.inputs) > 1 and any(panel.input == 0 for panel in workspace.panels):
                workspace = editing.without_input(workspace, 1)
            kept = Workspace(panels=workspace.panels, denoising=workspace.denoising, models=workspace.models)
            kept = editing.with_inputs(kept, (first,))
            for other in others:
                kept = editing.beside(kept, other)
            return kept

        self._load(fresh, find_moment=True, replaces=True)

    def open_beside(self, location: str) -> None:
        if self.studio.sources:
            self._load(lambda workspace: editing.beside(workspace, _absolute(Input(location))))
        else:
            self.open([location])

    def open_workspace(self, path: Path, remember: bool = True) -> None:
        self._load(lambda _: editing.checked(storage.load(path)), replaces=True, file=path if remember else None)

    def read_again(self, index: int, options: dict[str, Any]) -> None:
        self._load(
            lambda workspace: replace(_with_options(workspace, index, options), zoom=Zoom(), pixel=None, region=None)
        )

    def close_input(self, index: int) -> None:
        self._load(lambda workspace: editing.without_input(workspace, index))

    def _load(
        self,
        change: Callable[[Workspace], Workspace],
        find_moment: bool = False,
        replaces: bool = False,
        file: Path | None = None,
        agreed: bool = False,
    ) -> None:
        """If it `replaces` the workspace, perhaps by one from a `file`, the bookmarks and masks go."""
        if self._job is not None:
            self._job.cancel()
            self._give_up(self._job)
        try:
            target = change(self.studio.workspace)
        except ToreError as error:
            self.studio.refused.emit(str(error))
            return
        held = [] if find_moment else list(zip(self.studio.workspace.inputs, self.studio.sources, strict=False))
        loading = Loading(target.inputs, held)
        work = unsaved.unsaved_work(self.studio) if replaces else []
        losses = unsaved.ended_recordings(source for source in self.studio.sources if not loading.keeps(source)) + work
        again = partial(self._load, find_moment=find_moment, replaces=replaces, file=file, agreed=True)
        if losses and not agreed:
            self.costly.emit("Open" if replaces else "Close", losses, bool(work), partial(again, change))
            return

        def note_saved(_: object) -> None:
            if replaces and job is self._job:
                self.studio.saved = target if file else Workspace()
                if file:
                    self.opened.emit(str(file.absolute()))

        job = self._job = Job(_title(target.inputs[-1]), loading.run)
        job.succeeded.connect(note_saved)
        job.offered.connect(partial(self._show, job, target, find_moment))
        job.succeeded.connect(partial(self._finish, job, target, find_moment))
        job.failed.connect(lambda error: self._fail(job, error, target, loading.index, again))
        job.cancelled.connect(partial(self._give_up, job))
        job.ended.connect(lambda: self._release(loading.connected))
        self.studio.run(job, handled=True)

    def _show(self, job: Job, target: Workspace, find_moment: bool, sources: Sequence[Source]) -> None:
        studio = self.studio
        if job is not self._job:
            return
        if self._before is not None:
            studio.show_sources(tuple(sources))
            return
        self._before = studio.sources, studio.workspace
        first = sources[0]
        if find_moment:
            target = replace(target, time=opening_moment(first.recording) - first.origin)
        if not studio.sources or first is not studio.sources[0]:
            self.player.suit(first.recording.end - first.origin if first.recording.complete else 1 << 40)
        studio.show_sources(tuple(sources), target)
        self._shown_at = studio.workspace.time  # held within what has been read

    def _finish(self, job: Job, target: Workspace, find_moment: bool, sources: Sequence[Source]) -> None:
        if job is not self._job:
            return
        studio, first = self.studio, sources[0]
        untouched = (
            self._before is not None and studio.workspace.time == self._shown_at and not self.player.playback.direction
        )
        self._show(job, target, find_moment, sources)
        if untouched:  # the moment was chosen from the first part alone, or lay beyond it
            self.player.suit(first.recording.end - first.origin)
            studio.seek(opening_moment(first.recording) - first.origin if find_moment else target.time)
        before, self._job, self._before = self._before, None, None
        self._release(before[0] if before else ())
        self.player.go_live()
        if find_moment and target.inputs[0].location != DEMO:
            self.opened.emit(target.inputs[0].location)

    def _fail(self, job: Job, error: ToreError, target: Workspace, index: int, again: Callable[..., None]) -> None:
        if job is not self._job:
            return
        self._give_up(job)
        if isinstance(error, AmbiguousError) and error.candidates:

            def retry(options: dict[str, Any]) -> None:
                again(lambda _: _with_options(target, index, target.inputs[index].options | options))

            self.ambiguous.emit(error, retry)
        else:
            self.studio.refused.emit(str(error))

    def _release(self, sources: Iterable[Source]) -> None:
        """Close the streams that are no longer on show, which finishes any recording of them."""
        for stream in {source.stream for source in sources} - {source.stream for source in self.studio.sources}:
            if stream is not None:
                job = Job("Closing the stream", partial(_close, stream), writes=True)
                if (recorder := stream.status().recorder) is not None and recorder.active:
                    job.succeeded.connect(self.studio.report_recording)
                self.studio.run(job)

    def _give_up(self, job: Job) -> None:
        if job is self._job:
            before, self._job, self._before = self._before, None, None
            if before is not None:
                self.studio.show_sources(*before)


def _close(stream: Any, _: Job) -> Any:
    stream.close()
    return stream.status().recorder


def _title(input: Input) -> str:
    if input.location == DEMO:
        return "Simulating the demo"
    return f"Opening {Path(input.location).name if is_file(input) else input.location}"


def _absolute(input: Input) -> Input:
    return replace(input, location=str(Path(input.location).absolute())) if is_file(input) else input


def _with_options(workspace: Workspace, index: int, options: dict[str, Any]) -> Workspace:
    inputs = (replace(input, options=options) if n == index else input for n, input in enumerate(workspace.inputs))
    return replace(workspace, inputs=tuple(inputs))
