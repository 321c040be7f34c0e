"""An open recording's labels, or why it has none."""

from pathlib import Path

from tore_core.errors import ToreError
from tore_core.filters.placement import Placement
from tore_core.labels.collection import Collection
from tore_core.labels.labels import Labels
from tore_core.recording.recording import Recording

_NONE = Collection()


class OpenLabels:
    """The UI thread changes it. Any thread may read `all`, which is replaced and never altered."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.problem = ""
        self._labels: Labels | None = None
        self.refresh()

    @property
    def all(self) -> Collection:
        return _NONE if self._labels is None else self._labels.all

    @property
    def editable(self) -> Labels:
        if self.problem or self._labels is None:
            raise ToreError(self.problem)
        return self._labels

    def placement(self, after: Placement) -> Placement:
        """A panel's, from the sensor itself: the reading options may have turned it already."""
        return (
            after
            if self._labels is None
            else Placement(self._labels.placement.sensor, self._labels.placement.steps + after.steps)
        )

    def show_file(self, path: Path) -> None:
        """In place of the one that its data set keeps."""
        self._labels = Labels(self.editable.recording, file=path)

    def refresh(self) -> bool:
        """True if anything changed."""
        before, self.problem = (self.all, self.problem), ""
        try:
            if not (self.recording.complete or self.recording.live):
                raise ToreError("The recording is still loading: label it once that has finished.")
            self._labels = Labels(self.recording) if self._labels is None else self._labels
            self._labels.refresh()
        except ToreError as error:
            self.problem = str(error)
        return (self.all, self.problem) != before
