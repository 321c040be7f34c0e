"""The life of a script's window: opening, waiting and closing, with every failure raised in the script."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent

from tore_core.errors import ToreError
from tore_studio.document.workspace import Workspace
from tore_studio.scripting import host
from tore_studio.scripting.environment import environment_kept
from tore_studio.viewer import views
from tore_studio.viewer.assembly import Assembly
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening.opener import Location, Opener

_open: set["Session"] = set()  # so a window outlives its handle


class Session:
    def __init__(self, locations: Sequence[Location], reading: dict[str, Any], layout: views.Layout) -> None:
        """The window appears once there is something to show, or a stream says that it is waiting for that."""
        with environment_kept():
            own = host.start_for_windows()
            from tore_studio.window.controls.style import OURS
            from tore_studio.window.shell.application import configure
            from tore_studio.window.shell.main_window import MainWindow

        self.assembly = Assembly()
        self.window: Any = None
        self._model, self._layout = self.assembly.viewer, layout
        self._opening: Job | None = None
        self._error: BaseException | None = None
        _open.add(self)
        try:
            self._model.sources_changed.connect(self._lay_out)
            waiting, told = list[str](), list[str]()
            self._model.told.connect(remember := lambda sentence: told.append(sentence))
            self.assembly.opener.open(locations, reading)
            self._follow_opening().explained.connect(waiting.append)
            self._until(lambda: self._model.sources or waiting)
            if own is not None and not own.property(OURS):
                configure(own)
            self.window = MainWindow(self.assembly, scripted=True)
            self.window.closed.connect(self._let_go)
            for job in self._model.jobs:
                self._model.job_started.emit(job)
            if self._model.sources:
                self._model.show_sources(self._model.sources, self._model.workspace)
            self._model.told.disconnect(remember)
            for sentence in told:
                self._model.told.emit(sentence)
            self.window.show()
            self._until(lambda: True)
        except BaseException:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return self.assembly.closed

    def shown(self) -> ViewerModel:
        """Once it has some of each recording."""
        self._await(lambda: self._model.sources)
        return self._model

    def loaded(self, timeout: float | None = None) -> ViewerModel:
        """Once it has read each file to its end."""

        def whole() -> bool:
            sources = self._model.sources.values()
            return bool(sources) and all(each.recording.complete or each.recording.live for each in sources)

        self._await(lambda: self._opening is None and whole(), timeout)
        return self._model

    def edit(self, change: Callable[[Workspace], Workspace]) -> None:
        self.shown().edit(lambda workspace: self._tried(change(workspace)))

    def open_beside(self, location: Location, reading: dict[str, Any]) -> None:
        """Through an opener of its own, as the window's would ask the user about an ambiguous file."""
        Opener(self.loaded(), self.assembly.player).open_beside(location, reading)
        self._follow_opening()
        self.loaded()

    def settle(self, timeout: float | None = None) -> None:
        model, renderer, preparer = self.loaded(timeout), self.assembly.renderer, self.assembly.preparer
        self.assembly.player.play(0)
        renderer.request()

        def settled() -> bool:
            improving = any(frame.unfinished for frame in renderer.frames) and not preparer.worker.idle
            return renderer.idle and model.analysis.idle and not improving

        self._until(settled, timeout)
        for error in filter(None, [*(picture.error for picture in renderer.pictures.values()), preparer.error]):
            raise error

    def settle_lanes(self) -> None:
        """A stream's lanes are never finished."""
        model, worker = self.shown(), self.window.timeline.worker
        if not any(source.stream for source in model.sources.values()):
            self._until(lambda: model.analysis.idle and worker.idle)

    def work(self, title: str, work: Callable[[Job], Any]) -> Any:
        """On a thread, so that the window goes on and shows the progress. An interrupt cancels it."""
        outcome: dict[str, Any] = {}

        def guarded(job: Job) -> None:
            try:
                outcome["value"] = work(job)
            except Exception as error:
                outcome["error"] = error

        job = self.loaded().run(Job(title, guarded, writes=True))
        try:
            self._until(lambda: job not in self._model.jobs)
        except BaseException:
            job.cancel()
            job.wait()
            raise
        if "value" not in outcome:
            raise outcome.get("error") or ToreError(f"{title} was cancelled in the window.")
        return outcome["value"]

    def run(self) -> None:
        host.check_thread()
        host.run_until(lambda: self.closed, interval=100)
        self.close()

    def close(self) -> None:
        host.check_thread()
        if self.window is not None:
            self.window.close_without_asking()
        self.assembly.close()
        self._let_go()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # no event loop may ever run again

    def _let_go(self) -> None:
        _open.discard(self)
        self.window = None

    def _follow_opening(self) -> Job:
        job = self._opening = self._model.jobs[-1]
        for signal in (job.failed, job.crashed):
            signal.connect(lambda error: setattr(self, "_error", error))
        job.ended.connect(self._opening_ended)
        return job

    def _opening_ended(self) -> None:
        self._opening = None
        if self.assembly.opener.busy:  # a data set has been listed, or its first sample is bad
            self._error = None
            self._follow_opening()

    def _lay_out(self) -> None:
        """As soon as the recordings are there, and once."""
        layout, self._layout = self._layout, views.Layout()
        try:
            if layout != self._layout:
                self._model.edit(lambda workspace: self._tried(layout.applied(workspace)))
        except Exception as error:
            self._error = error

    def _tried(self, workspace: Workspace) -> Workspace:
        """A filter can be checked only against its recording."""
        lead = views.leading(workspace, self._model.sources)
        for input in workspace.inputs:
            self._model.evaluator.node(lead.on(input).events)
        return workspace

    def _await(self, done: Callable[[], object], timeout: float | None = None) -> None:
        self._check()
        if not done():
            self._until(done, timeout)

    def _until(self, done: Callable[[], object], timeout: float | None = None) -> None:
        host.run_until(lambda: self._check() or done(), timeout)

    def _check(self) -> bool:
        host.check_thread()
        error, self._error = self._error, None
        if error is not None:
            raise error
        if self.closed:
            raise ToreError("The window has been closed: open another with ts.view.")
        if self._opening is None and not self._model.sources:
            raise ToreError("The window has no recording, as its opening failed or was cancelled.")
        return False


def _close_all() -> None:
    for session in list(_open):
        session.close()


host.at_exit(_close_all)
