"""Opens recordings and workspaces. Until one has something to show, and if it fails, the viewer keeps what it had."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.analysis.overview import opening_moment
from tore_core.datasets.catalogue.listing import is_data_set
from tore_core.errors import ToreError
from tore_core.formats.options import AmbiguousError
from tore_core.pipeline.specs import DEMO, SourceSpec
from tore_core.recording.recording import Recording
from tore_studio.document import storage
from tore_studio.document.undo import UndoHistory
from tore_studio.document.workspace import ARRAYS, Input, Workspace, Zoom, is_file
from tore_studio.panels import editing, rigs
from tore_studio.panels.context import OpenInput, Sources
from tore_studio.panels.layouts import tabs
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening import losses, samples
from tore_studio.viewer.opening.loading import Loading, aligned
from tore_studio.viewer.player import Player
from tore_studio.wording import names_reading_option

Location = str | Recording
_numbers = count(1)


@dataclass(frozen=True)
class _Opening:
    change: Callable[..., Workspace]  # made once there is something to show, so edits until then are kept
    replaces: bool = False  # the recordings, bookmarks and masks all go
    file: Path | None = None  # the workspace that replaces them
    automatic: bool = False  # that file is soon written over, so it does not count as saved
    given: tuple[OpenInput, ...] = ()  # recordings that need no reading
    options: dict[int, dict[str, Any]] = field(default_factory=dict)  # answers to questions, by input
    added: Sequence[Input] = ()  # `change` takes them after the workspace
    keeps: bool = False  # it is a data set's next sample, so the filters and masks stay after all
    shown: Callable[[], object] | None = None  # for a data set's sample: called once it is open
    failed: Callable[[], object] = lambda: None

    def made(self, workspace: Workspace) -> Workspace:
        workspace = self.change(workspace, *self.added)
        for id, options in self.options.items():
            workspace = workspace.with_input(id, options=workspace.input(id).options | options)
        return workspace

    def as_read(self, loading: Loading) -> "_Opening":
        """With an input for each camera of a file. Those hold the answers already."""
        return replace(self, added=loading.added, options={}) if self.added else self

    @property
    def finds_moment(self) -> bool:
        return self.replaces and self.file is None


class Opener(QObject):
    """Opening returns at once. What is wrong beforehand is raised, and what goes wrong later is `failed`."""

    opened = Signal(object)  # a path or URL worth remembering
    failed = Signal(object)  # a ToreError
    ambiguous = Signal(object, object)  # the error, and what to call with the options that settle it
    adjustable = Signal(object, object)  # likewise, after `failed`, if a reading option may help
    costly = Signal(str, object, bool, object)  # a verb, what it would lose, whether saving helps, and how to go on

    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__(viewer)
        self.viewer, self.player = viewer, player
        self.browse: Callable[[Path, dict[str, Any]], object] | None = None  # what opens a data set, if anything does
        self._job: Job | None = None
        self._before: tuple[Sources, Workspace] | None = None  # while an unfinished one is on show
        self._shown = Workspace()  # as that was first shown
        self._wanted = 0  # the time that it asked for
        self._unaligned: list[int] = []  # its inputs whose clocks can be judged only once they are read

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def job(self) -> Job | None:
        return self._job

    def open(self, locations: Sequence[Location], options: dict[str, Any] | None = None) -> None:
        """A workspace file, a data set, or recordings to put side by side."""
        if len(locations) == 1 and isinstance(locations[0], str) and locations[0].lower().endswith(storage.SUFFIX):
            self.open_workspace(Path(locations[0]))
            return
        if self.browse and len(locations) == 1 and isinstance(locations[0], str) and is_data_set(Path(locations[0])):
            self.browse(Path(locations[0]), options or {})
            return
        inputs, given = zip(*(input_for(location, options or {}) for location in locations), strict=True)
        self._load(_Opening(rigs.replacing_inputs, True, given=sum(given, ()), added=inputs))

    def open_sample(
        self,
        location: str,
        options: dict[str, Any],
        keeps: bool,
        shown: Callable[[], object],
        failed: Callable[[], object],
    ) -> None:
        """One of a data set's. If it `keeps`, it only takes the place of the one before."""
        viewer, sample = self.viewer, Input(location, options)
        change = samples.in_place_of_all if keeps else rigs.replacing_inputs
        opening = _Opening(change, True, added=[sample], keeps=keeps, shown=shown, failed=failed)
        if keeps and len(viewer.workspace.inputs) > 1 and not viewer.workspace.is_rig:
            opening = replace(opening, change=partial(samples.in_place_of_first, sample), added=())
        self._load(opening)

    def open_beside(self, location: Location, options: dict[str, Any] | None = None) -> None:
        if not self.viewer.sources:
            self.open([location], options)
            return
        input, given = input_for(location, options or {})
        self._load(_Opening(lambda now, *added: reduce(editing.beside, added, now), given=given, added=[input]))

    def open_workspace(self, path: Path, automatic: bool = False) -> None:
        stored = tabs.completed(editing.loaded(path))
        self._load(_Opening(lambda _: stored, True, path, automatic))

    def read_again(self, id: int, options: dict[str, Any]) -> None:
        fields = {"options": options, "region": None, "start": None}
        self._load(_Opening(lambda now: replace(now.with_input(id, **fields), zoom=Zoom(), pixel=None)), stale=id)

    def close_input(self, id: int) -> None:
        if len(self.viewer.sources) < 2:
            raise ToreError("This is the only recording: open another to replace it.")
        self._load(_Opening(lambda now: editing.without_input(now, id)))

    def _load(self, opening: _Opening, stale: int | None = None, agreed: bool = False) -> None:
        if self._job is not None:
            self._job.cancel()
            self._give_up(self._job)
        viewer, target = self.viewer, opening.made(self.viewer.workspace)
        kept = {} if opening.replaces else {id: source for id, source in viewer.sources.items() if id != stale}
        at_hand = [*(() if opening.finds_moment and not opening.keeps else viewer.sources.values()), *opening.given]
        loading = Loading(target.inputs, kept, at_hand, len(opening.added))
        saved = samples.what_stays(viewer.workspace) if opening.keeps else viewer.saved
        work = losses.unsaved_work(viewer.workspace, saved) if opening.replaces else []
        lost = losses.ended_recordings(each for each in viewer.sources.values() if not loading.keeps(each)) + work
        again = partial(self._load, stale=stale, agreed=True)
        if lost and not agreed:
            self.costly.emit("Open" if opening.replaces else "Close", lost, bool(work), partial(again, opening))
            return
        job = self._job = Job(_title(target.inputs[-1]), lambda job: [loading.run(job)])
        job.offered.connect(lambda sources: self._show(job, opening.as_read(loading), *sources))
        job.succeeded.connect(lambda sources: self._finish(job, opening.as_read(loading), sources[0], loading.notes))
        job.failed.connect(lambda error: self._fail(job, error, opening, loading.input.id, again))
        job.cancelled.connect(partial(self._give_up, job))
        job.ended.connect(lambda: self._release(loading.connected))
        viewer.run(job, handled=True)

    def _show(self, job: Job, opening: _Opening, sources: Sources) -> None:
        viewer, workspace, first = self.viewer, self.viewer.workspace, next(iter(sources.values())).recording
        if job is not self._job:
            return
        if beginning := self._before is None:
            self._before, workspace = (viewer.sources, workspace), opening.made(workspace)
            self._unaligned = [input.id for input in workspace.inputs if input.start is None]
            last = next(iter(viewer.sources.values())).recording if opening.keeps else first
            if (last.width, last.height) != (first.width, first.height):
                workspace = samples.without_places(workspace)
            if opening.finds_moment:
                workspace = replace(workspace, time=opening_moment(first) - first.origin)
            if opening.replaces:
                self.player.suit(first.end - first.origin if first.complete else 1 << 40)
        for id in self._unaligned:
            workspace = workspace.with_input(id, start=None)
        workspace, self._wanted = aligned(workspace, sources), workspace.time if beginning else self._wanted
        viewer.show_sources(sources, workspace if workspace != viewer.workspace or beginning else None)
        self._shown = viewer.workspace if beginning else self._shown  # with its time held within what has been read

    def _finish(self, job: Job, opening: _Opening, sources: Sources, notes: list[str]) -> None:
        if job is not self._job:
            return
        viewer, first = self.viewer, next(iter(sources.values()))
        untouched = self._before and viewer.workspace.time == self._shown.time and not self.player.playback.direction
        self._show(job, opening, sources)
        if untouched and opening.replaces:  # the moment was chosen from the first part alone, or lay beyond it
            self.player.suit(first.recording.end - first.recording.origin)
            viewer.seek(
                opening_moment(first.recording) - first.recording.origin if opening.finds_moment else self._wanted
            )
        before, self._job, self._before = self._before, None, None
        self._release(before[0].values() if before else ())
        self.player.go_live()
        if notes:
            viewer.told.emit(" ".join(notes))
        if opening.replaces:
            viewer.history, viewer.saved_as = UndoHistory(), None if opening.automatic else opening.file
            viewer.saved = self._shown if viewer.saved_as else Workspace()
            if opening.shown:
                opening.shown()
            elif viewer.saved_as or not (opening.file or first.spec.location.startswith((DEMO, ARRAYS))):
                self.opened.emit(str(opening.file.absolute()) if opening.file else first.spec.location)

    def _fail(self, job: Job, error: ToreError, opening: _Opening, id: int, again: Callable[[_Opening], None]) -> None:
        def retry(options: dict[str, Any]) -> None:
            again(replace(opening, options=opening.options | {id: opening.options.get(id, {}) | options}))

        if job is self._job:
            self._give_up(job)
            if isinstance(error, AmbiguousError) and error.candidates:
                self.ambiguous.emit(error, retry)
            else:
                self.failed.emit(error)
                if names_reading_option(str(error)):
                    self.adjustable.emit(error, retry)
                opening.failed()

    def _release(self, sources: Iterable[OpenInput]) -> None:
        """Close the streams that are no longer on show, which finishes any recording of them."""
        for stream in {each.stream for each in sources} - {each.stream for each in self.viewer.sources.values()}:
            if stream is not None:
                job = Job("Closing the stream", partial(_close, stream), writes=True)
                if (recorder := stream.status().recorder) is not None and recorder.active:
                    job.succeeded.connect(self.viewer.report_recording)
                self.viewer.run(job)

    def _give_up(self, job: Job) -> None:
        """Go back to the recordings of before, with any edits made since to what they share with the new ones."""
        if job is self._job:
            before, self._job, self._before = self._before, None, None
            if before is not None:
                now, (sources, old) = self.viewer.workspace, before
                edited = [group for group in _SHARED if attrgetter(*group)(now) != attrgetter(*group)(self._shown)]
                edits = {name: getattr(now, name) for group in edited for name in group}
                self.viewer.show_sources(sources, editing.with_inputs(replace(old, **edits), old.inputs))


_SHARED = ("panels", "tabs", "tab"), ("models",)  # each group goes together


def _close(stream: Any, _: Job) -> Any:
    stream.close()
    return stream.status().recorder


def _title(input: Input) -> str:
    if input.location == DEMO:
        return "Preparing the simulated demo"
    return f"Opening {Path(input.location).name if is_file(input) else input.location}"


def input_for(location: Location, options: dict[str, Any]) -> tuple[Input, tuple[OpenInput, ...]]:
    if isinstance(location, Recording):
        spec = SourceSpec(f"{ARRAYS}{next(_numbers)}")
        return Input(spec.location), (OpenInput(spec, location),)
    return Input(str(Path(location).absolute()) if is_file(Input(location)) else location, options), ()
