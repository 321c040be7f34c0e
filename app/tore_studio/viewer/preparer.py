"""Work that makes later frames quick or exact: denoising scores from the playhead outwards, and seek checkpoints."""

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError, UnreadableModelError
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.renderer import Renderer


class Preparer(QObject):
    """It takes one short step at a time, so that the next can start from what the panels then show."""

    scored = Signal()

    def __init__(self, viewer: ViewerModel, renderer: Renderer) -> None:
        super().__init__(viewer)
        self.viewer, self.renderer = viewer, renderer
        self.worker = viewer.new_worker("preparer")
        self.error: ToreError | None = None  # of the last step
        self._done: object = None  # what there is nothing left to do for
        renderer.delivered.connect(self._plan)

    def _plan(self) -> None:
        frames, evaluator = self.renderer.frames, self.viewer.evaluator
        needs = [need for frame in frames for need in frame.needs]
        unfinished = [need for frame in frames for need in frame.unfinished]
        job = {spec for spec, _ in needs}, [each.stop for each in evaluator.sources.values()], unfinished
        outdated = any(events.source not in evaluator.sources for spec, _ in needs for events, _ in spec.reads())
        if outdated or job == self._done or not self.worker.idle:
            return

        def step() -> tuple[bool, bool]:
            recordings = [evaluator.node(events) for spec, _ in needs for events, _ in spec.reads()]
            before = [each.progress for each in recordings]
            more = evaluator.prepare(unfinished) or evaluator.prepare(needs)
            return more, before != [each.progress for each in recordings]

        self._done = job
        self.worker.submit("step", step, self._go_on)

    def _go_on(self, outcome: tuple[bool, bool] | ToreError) -> None:
        if isinstance(outcome, ToreError):
            # A model's file may be half written. Its panels say so if that lasts.
            if str(outcome) != str(self.error) and not isinstance(outcome, UnreadableModelError):
                self.viewer.refused.emit(str(outcome))
            self.error = outcome
            return
        self.error, (more, scored) = None, outcome
        if scored:
            self.renderer.request()
            self.scored.emit()
        if more:
            self._done = None
        self._plan()
