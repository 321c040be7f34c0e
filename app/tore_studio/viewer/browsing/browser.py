"""The data set that is open: which of its samples are listed, and which one the panels show."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.predictions import Predictions
from tore_core.datasets.catalogue.query import MISTAKEN, Query
from tore_core.errors import ToreError
from tore_core.pipeline.specs import EventsSpec, ModelSpec, SourceSpec, enabled
from tore_studio.document import chains
from tore_studio.viewer.browsing.survey import Survey
from tore_studio.viewer.browsing.thumbnails import Thumbnails
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening.opener import Opener
from tore_studio.viewer.player import Player
from tore_studio.viewer.renderer import Renderer
from tore_studio.viewer.tuning import suggest_for_samples
from tore_studio.viewer.worker import LatestWorker

_LISTING = "listing"  # a property of the jobs that list a data set
_MOST_TRIED = 20  # samples at the start, to find one that opens


class Browser(QObject):
    """A `row` is a sample's number in the catalogue, and a `place` its number among those listed."""

    opened = Signal()  # another data set, or none
    listed = Signal(bool)  # other rows; True if the user asked for them
    updated = Signal()  # more is known of them
    moved = Signal()  # another sample is the current one

    def __init__(self, viewer: ViewerModel, opener: Opener, player: Player, renderer: Renderer) -> None:
        super().__init__(viewer)
        self.viewer, self._opener, self._player, self._renderer = viewer, opener, player, renderer
        self.survey: Survey | None = None
        self.thumbnails: Thumbnails | None = None
        self.query, self.rows = Query(), np.empty(0, int)
        self.current: int | None = None
        self._place = 0  # of the current row, or where it was before it left the list
        self._suited = 0.0  # the speed that the last sample opened with; another is the user's own
        self._workers: list[LatestWorker] = []
        self._predicting, self._own_model = False, viewer.workspace.models.get("classify")
        self._model: ModelSpec | None = None
        opener.browse = self.open
        opener.opened.connect(self._leave_sample)
        viewer.changed.connect(self._follow_workspace)
        viewer.changed.connect(self._follow_labels)
        viewer.closing.connect(self._stop)

    @property
    def catalogue(self) -> Catalogue | None:
        return self.survey.catalogue if self.survey else None

    @property
    def predictions(self) -> Predictions | None:
        return self.survey.predictions if self.survey else None

    @property
    def predicting(self) -> bool:
        return self._predicting

    @property
    def place(self) -> int | None:
        return self._place if self._place < len(self.rows) and self.rows[self._place] == self.current else None

    def open(self, path: Path, options: dict[str, Any]) -> None:
        for earlier in self.viewer.jobs:
            if earlier.property(_LISTING):
                earlier.cancel()
        job = Job(f"Listing {path.name}", lambda job: [Catalogue(path, progress=lambda _: job.check(), **options)])
        job.setProperty(_LISTING, True)
        job.succeeded.connect(lambda found: None if job.stopping else self._adopt(*found))
        self.viewer.run(job)

    def close(self) -> None:
        """The panels keep their sample."""
        self._stop()
        self.opened.emit()

    def ask(self, **fields: Any) -> None:
        """Change some fields of the query."""
        self.query = replace(self.query, **fields)
        self._list(True)

    def go(self, row: int, tries: int = 0) -> None:
        """Show a sample. If it cannot be opened the next is tried, up to `tries` times."""
        if (survey := self.survey) is None:
            return
        survey.hold()
        catalogue, inputs = survey.catalogue, self.viewer.workspace.inputs
        keeping = bool(inputs) and Path(inputs[0].location).is_relative_to(catalogue.root)
        playback, self.current = self._player.playback, row
        self._find_current()
        self.moved.emit()

        def shown() -> None:
            source, input = next(iter(self.viewer.sources.values())), self.viewer.workspace.inputs[0]
            if catalogue.entries[row].span:
                start, end = (t - source.zero(input) for t in catalogue.times(row, source.recording))
                self.viewer.set(mark_in=start, mark_out=end)
                self.viewer.seek((start + end) // 2)
            chosen, self._suited = playback.speed != self._suited, self._player.playback.speed
            if keeping and (chosen or playback.direction):
                self._player.set(speed=playback.speed)
            if keeping and playback.direction:
                self.viewer.seek(self.viewer.marked[playback.direction < 0])
                self._player.play(playback.direction)

        def failed() -> None:
            if tries and self.current == row and row + 1 < len(catalogue):
                self.go(row + 1, tries - 1)

        self._opener.open_sample(
            str(catalogue.path(row)), catalogue.reading(row), keeping, partial(self.viewer.attempt, shown), failed
        )

    def go_to(self, place: int) -> None:
        if len(self.rows) and (place := min(max(place, 0), len(self.rows) - 1)) != self.place:
            self.go(int(self.rows[place]))

    def step(self, places: int) -> None:
        self.go_to(self._place + places - (self.place is None and places > 0))

    def check_shown(self) -> None:
        """Keys are meant for the current sample, but the panels keep the last one while it cannot be opened."""
        if (catalogue := self.catalogue) is not None and self.current is not None and self.viewer.sources:
            wanted, shown = catalogue.path(self.current), Path(self.viewer.input.location)
            if shown.is_relative_to(catalogue.root) and all(
                Path(each.location) != wanted for each in self.viewer.workspace.inputs
            ):
                raise ToreError(f"{wanted.name} is not open, and the panels show {shown.name}: go to another sample.")

    def predict(self, on: bool) -> None:
        """With the workspace's classifier, after the first recording's filters."""
        self._predicting = on
        if not on:
            self.query = replace(self.query, answer="", only="" if self.query.only == MISTAKEN else self.query.only)
        self._follow_model()
        self.updated.emit()

    def suggest(self) -> None:
        """Set the panels' parameters from the listed samples."""
        if self.catalogue is not None:
            suggest_for_samples(self.viewer, self.catalogue, self.rows)

    def _adopt(self, catalogue: Catalogue) -> None:
        self._stop()
        self._workers = self._workers or [self.viewer.new_worker(name) for name in ("survey", "thumbnails")]
        survey = self.survey = Survey(self, catalogue, self._workers[0], self._busy)
        self.thumbnails = Thumbnails(survey, catalogue, self._workers[1], survey.check)
        self.rows = survey.shown
        survey.advanced.connect(self._advanced)
        survey.refused.connect(self._give_up_model)
        self.opened.emit()
        self._opener.opened.emit(str(catalogue.root))
        self.viewer.attempt(self.go, 0, _MOST_TRIED)
        self._predicting = bool(self._own_model)
        self._follow_model()
        survey.resume()
        if catalogue.notes:
            self.viewer.told.emit(" ".join(catalogue.notes[:3]))

    def _stop(self) -> None:
        if self.survey is not None:
            self.survey.stop()
            self.survey.deleteLater()
        self.survey = self.thumbnails = self.current = self._model = None
        self.query, self.rows, self._place = Query(), np.empty(0, int), 0

    def _leave_sample(self) -> None:
        """Something else was opened."""
        self.current = None
        self.updated.emit()

    def _busy(self) -> bool:
        """On the survey's thread."""
        return self._opener.busy or not all(lane.worker.idle for lane in self._renderer.lanes)

    def _advanced(self, judged: bool) -> None:
        self._follow_labels()
        if judged and self.query != Query(split=self.query.split):
            self._list(False)
        self.updated.emit()

    def _list(self, asked: bool) -> None:
        if self.survey is not None:
            self.rows = self.survey.shown = self.query.rows(self.survey.catalogue, self.predictions)
            self._place = 0 if asked else self._place
            self._find_current()
            self.listed.emit(asked)

    def _find_current(self) -> None:
        self._place = int(next(iter(np.flatnonzero(self.rows == self.current)), self._place))

    def _follow_labels(self) -> None:
        catalogue, source = self.catalogue, next(iter(self.viewer.sources.values()), None)
        if catalogue is None or source is None or self.current is None or source.labels.problem:
            return
        if source.spec.location == str(catalogue.path(self.current)) and catalogue.relabel(
            self.current, source.labels.all
        ):
            self._list(False)
            self.updated.emit()

    def _follow_workspace(self) -> None:
        if (own := self.viewer.workspace.models.get("classify")) != self._own_model:
            self._own_model = own
            self.predict(bool(own))
        elif self._predicting:
            self._follow_model()

    def _follow_model(self) -> None:
        survey, inputs, spec = self.survey, self.viewer.workspace.inputs, None
        filters = enabled(chains.for_any_recording(inputs[0].filters)) if inputs else ()
        if survey is None:
            return
        if self._predicting:
            files = {"model": self._own_model} if self._own_model else {}
            spec = ModelSpec("classify", (EventsSpec(SourceSpec(""), filters),), files=files)
        if spec == self._model:
            return

        def adopt(predictions: Predictions | ToreError | None) -> None:
            if survey is not self.survey or spec is not self._model:
                return
            if isinstance(predictions, ToreError):
                self._give_up_model(str(predictions))
                return
            if predictions and self.query.answer not in predictions.labels:
                self.query = replace(self.query, answer="")
            survey.predictions = predictions
            survey.resume()
            self._list(False)
            self.updated.emit()

        self._model = spec
        if spec is None:
            adopt(None)
        else:
            self.viewer.analysis.submit(
                "predict", partial(Predictions, survey.catalogue, self._own_model, filters), adopt
            )

    def _give_up_model(self, sentence: str) -> None:
        self.viewer.refused.emit(sentence)
        self.predict(False)
