"""Offers the calibration that came with a recording."""

from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from tore_core.pipeline.specs import FilterSpec, SourceSpec
from tore_core.recording.recording import Recording
from tore_studio.viewer.model import ViewerModel

_FILTER = "undistort"


class LensOffers(QObject):
    """Once for each recording that is opened, unless it is undistorted already."""

    offered = Signal(str, str, object)  # a sentence, a button's words, and what to call to accept

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self._viewer = viewer
        self._seen: set[SourceSpec] = set()
        viewer.sources_changed.connect(self._look)

    def _look(self) -> None:
        files = {each.spec: each.recording for each in self._viewer.sources.values() if each.recording.source.path}
        if all(recording.complete for recording in files.values()):
            if files.keys() - self._seen:
                self._viewer.analysis.submit("lenses", partial(_find, files), self._offer)
            self._seen = set(files)

    def _offer(self, found: dict[SourceSpec, Any]) -> None:
        if finds := list(self._wanting(found).values()):
            names = " and ".join(dict.fromkeys(each.path.name if each.path else "camera_info" for each in finds))
            sentence = (
                f"A calibration came with {'this recording' if len(finds) == 1 else 'these recordings'}: {names}."
            )
            self.offered.emit(sentence, "Undistort", partial(self._viewer.attempt, self._accept, found))

    def _wanting(self, found: dict[SourceSpec, Any]) -> dict[int, Any]:
        """By the ids of the inputs that are still open and have no such filter."""
        return {
            id: found[source.spec]
            for id, source in self._viewer.sources.items()
            if found.get(source.spec) and all(each.name != _FILTER for each in self._viewer.workspace.input(id).filters)
        }

    def _accept(self, found: dict[SourceSpec, Any]) -> None:
        workspace = self._viewer.workspace
        for id, each in self._wanting(found).items():
            filters = (*workspace.input(id).filters, FilterSpec.of(_FILTER, each.values))
            workspace = workspace.with_input(id, filters=filters)
        self._viewer.edit(lambda _: workspace)


def _find(files: dict[SourceSpec, Recording]) -> dict[SourceSpec, Any]:
    from tore_core.formats.calibration.nearby import find_calibration

    return {spec: find_calibration(recording) for spec, recording in files.items()}
