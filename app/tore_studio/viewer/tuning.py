"""Follows the ages in a panel's TORE volume, and applies suggested values."""

import time
from collections import deque
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from tore_core.analysis.tuning.ages import Ages, measure_ages
from tore_core.analysis.tuning.suggestion import Suggestion
from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.suggesting import suggest
from tore_core.errors import ToreError
from tore_core.pipeline.evaluator import Evaluator
from tore_core.representations.iets import WINDOW, Iets
from tore_core.representations.inceptive import TAU_MINUS, TAU_PLUS
from tore_core.representations.tore import TAU, TAU_PRIME, K
from tore_studio.document import chains
from tore_studio.document.workspace import Panel
from tore_studio.panels import editing
from tore_studio.panels.context import PanelContext
from tore_studio.panels.table import kind_named
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player

VOLUME, BURSTS = (K, TAU, TAU_PRIME), (WINDOW, TAU_MINUS, TAU_PLUS)
_QUICK, _PATIENT = 1 << 22, 1 << 27  # the most events read while things change, and once they rest
_REST, _STALE = 0.4, 5.0  # seconds
_PLAYING, _PAUSED = 50, 3  # how many times as long as a measurement took it waits before the next


def volume_panel(viewer: ViewerModel) -> Panel | None:
    """The one that the side bar's K, τ and τ′ belong to."""
    return viewer.panel_where(lambda panel: TAU_PRIME in kind_named(panel.kind).parameters)


def volume_values(context: PanelContext) -> dict[str, int]:
    return {each.name: context.values[each.name] for each in VOLUME}


def apply_suggestion(viewer: ViewerModel, panel: Panel, found: Suggestion, for_iets: bool = False) -> None:
    """As one step of the undo history."""
    parameters, values = (BURSTS, found.iets) if for_iets else (VOLUME, found.tore)
    own = {each.name: values[each.name] for each in parameters if each in kind_named(panel.kind).parameters}
    viewer.edit(lambda workspace: editing.set_values(workspace, panel.id, own))
    viewer.told.emit(f"{found.iets_reason if for_iets else found.reason} Ctrl+Z goes back.")


def suggest_for(viewer: ViewerModel, panel: Panel | None, for_iets: bool = False) -> None:
    """Measure the panel's events, and apply the outcome unless it has been given others meanwhile."""
    if panel is None or not viewer.sources:
        return
    events, evaluator = viewer.context(panel).events, viewer.evaluator

    def apply(found: Suggestion) -> None:
        if (now := viewer.workspace.panel(panel.id)) and viewer.sources and viewer.context(now).events == events:
            viewer.attempt(apply_suggestion, viewer, now, found, for_iets)

    job = Job("Measuring how fast the scene moves", lambda job: suggest(evaluator.node(events), progress=job.progress))
    job.succeeded.connect(apply)
    viewer.run(job)


def suggest_for_samples(viewer: ViewerModel, catalogue: Catalogue, rows: np.ndarray) -> None:
    """After the first recording's filters. It goes to a selected IETS panel, or else to TORE, added if need be."""
    selected = viewer.selection
    for_iets = selected is not None and kind_named(selected.kind).representation is Iets
    if not len(rows):
        raise ToreError("No sample is listed: clear the search first.")
    if not (for_iets or volume_panel(viewer)):
        viewer.add_panel("tore")
    panel = selected if for_iets else volume_panel(viewer)
    filters = chains.for_any_recording(viewer.workspace.inputs[0].filters) if viewer.workspace.inputs else ()

    def work(job: Job) -> Suggestion:
        return suggest(map(catalogue.path, rows.tolist()), filters, job.progress, **catalogue.options)

    job = Job("Measuring how fast the samples move", work)
    job.succeeded.connect(lambda found: viewer.attempt(apply_suggestion, viewer, panel, found, for_iets))
    viewer.run(job)


class AgeSampler(QObject):
    """It spaces its measurements by what they cost, so that playback keeps its pace."""

    measured = Signal()

    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__(viewer)
        self.viewer, self.player = viewer, player
        self.ages: Ages | None = None
        self.partial = False  # some events are not read or judged yet
        self._wanted = False
        self._worker = viewer.new_worker("ages")
        self._asked: tuple[object, int] = None, 0
        self._costs = deque([0.0], maxlen=2)  # the lesser counts, as the first also loads kernels
        self._ended = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._measure)
        for signal in (viewer.changed, viewer.moved, viewer.selected, viewer.sources_changed, player.changed):
            signal.connect(self._plan)
        viewer.closing.connect(partial(self.want, False))

    def want(self, wanted: bool) -> None:
        self._wanted = wanted
        self._plan()

    def rescored(self) -> None:
        if self.partial:
            self._asked = None, 0
            self._plan()

    @property
    def _playing(self) -> bool:
        return bool(self.player.playback.direction or self.player.playback.live)

    def _plan(self) -> None:
        if not self._wanted:
            self._timer.stop()
        elif self._worker.idle and not (self._playing and self._timer.isActive()):
            cost = min(self._costs)
            pause = min(max(_PLAYING * cost, 0.2), _STALE) if self._playing else min(_PAUSED * cost, _REST)
            self._timer.start(max(round(1000 * (self._ended + pause - time.monotonic())), 0))

    def _measure(self) -> None:
        viewer, (last, most) = self.viewer, self._asked
        if viewer.sources and self.player.renderer.starting:  # its kernels would be compiled ahead of the panels'
            self._timer.start(100)
            return
        if not viewer.sources or (panel := volume_panel(viewer)) is None:
            self._asked, self.ages = (None, 0), None
            self.measured.emit()
            return
        context = viewer.context(panel)
        asked = context.events, context.source.recording.stop, context.t, volume_values(context)
        if asked == last and (most == _PATIENT or self._playing or self.ages is None or self.ages.whole):
            return
        if asked == last and (left := self._ended + _REST - time.monotonic()) > 0:
            self._timer.start(round(1000 * left) + 1)
            return
        self._asked = asked, _PATIENT if asked == last else _QUICK
        self._worker.submit("ages", partial(_ages, context, viewer.evaluator, self._asked[1]), self._receive)

    def _receive(self, found: tuple[Ages, bool, float] | ToreError) -> None:
        """The panels say why, if their filters cannot be applied."""
        self.ages, self.partial, cost = (None, False, 0.0) if isinstance(found, ToreError) else found
        self._costs += [cost] * (self._asked[1] == _QUICK)
        self._ended = time.monotonic()
        self.measured.emit()
        self._plan()


def _ages(context: PanelContext, evaluator: Evaluator, most: int) -> tuple[Ages, bool, float]:
    """With whether they are partial, and the seconds that they took. It shares the panel's preview of a slow filter."""
    began, t, values = time.perf_counter(), context.t, volume_values(context)
    recording = evaluator.node(context.events).preview(t - values["tau"], t)
    ages = measure_ages(recording, t, **values, most_events=0 if recording.cache.short_lived else most)
    exact = (recording.live or recording.complete) and recording.is_exact(t - ages.history, t)
    return ages, not exact, time.perf_counter() - began
