"""Work that makes later frames quick or exact: seek checkpoints, and denoising scores from the playhead outwards."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_core.recording.recording import Recording
from tore_core.representations.history.checkpoints import prepare
from tore_core.representations.tore import TAU
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.viewer.model import Studio
from tore_studio.viewer.worker import Latest

_CHECKPOINTS_AT_ONCE = 4


class Chores(QObject):
    scored = Signal()

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.studio = studio
        self.worker = Latest("chores", self)
        self._refusal = ""
        studio.changed.connect(self._plan)
        studio.sources_changed.connect(self._plan)

    def _plan(self) -> None:
        """One short step at a time, so that the next can start from where the playhead then is."""
        studio, workspace = self.studio, self.studio.workspace
        scoring: dict[tuple[int, str], Callable[[], bool]] = {}
        prepared: Callable[[], bool] | None = None  # for the first TORE panel
        for panel in workspace.panels:
            if panel.input >= len(studio.sources):
                continue
            source = studio.sources[panel.input]
            if panel.uses_scores and (source.recording.complete or source.live):
                t = studio.zero(panel.input) + workspace.time + panel.shift
                scoring[panel.input, workspace.denoising_of(panel).method] = partial(
                    self._score, source.recording, workspace, panel, t
                )
            if not prepared and panel.kind == "tore" and not panel.denoised and source.recording.complete:
                prepared = partial(
                    prepare, source.recording, panel.values["k"], panel.values["tau"], _CHECKPOINTS_AT_ONCE
                )

        def step() -> tuple[bool, bool]:
            more = [work() for work in scoring.values()]
            return bool(scoring), any(more) or (prepared is not None and not prepared())

        self.worker.submit("step", step, self._go_on)

    def _score(self, recording: Recording, workspace: Workspace, panel: Panel, t: int) -> bool:
        history = max(each.values.get("tau", TAU.default) for each in workspace.panels)
        window = max(each.values.get("window", 0) for each in workspace.panels)
        denoiser = self.studio.toolbox.denoiser(recording, workspace, panel)
        # Panels with a window are finished first, as a history of τ can take far longer.
        waiting = recording.complete and not denoiser.is_scored(t - window, t)
        return denoiser.score_next(t, window if waiting else history)

    def _go_on(self, outcome: Any) -> None:
        if isinstance(outcome, ToreError):
            if str(outcome) != self._refusal:
                self._refusal = str(outcome)
                self.studio.refused.emit(self._refusal)
            return
        scored, more = outcome
        if scored:
            self.scored.emit()
        if more:
            self._plan()
