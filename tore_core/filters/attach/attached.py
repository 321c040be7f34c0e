"""A recording with another camera's pictures as its frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tore_core.digests import fingerprint
from tore_core.filters.attach.placing import Warp, warp_for
from tore_core.filters.attach.timing import footage_of, timing_for
from tore_core.recording.cache import Cache
from tore_core.recording.events import Run
from tore_core.recording.filtered import Filtered
from tore_core.recording.frames import Frames
from tore_core.recording.recording import Recording

if TYPE_CHECKING:
    from tore_core.formats.footage.images import Images
    from tore_core.formats.footage.video import Video


def attach(recording: Recording, values: Mapping[str, Any]) -> "Attached":
    footage = footage_of(values)
    timing, warp = timing_for(recording, footage, values), warp_for(recording, footage, values)
    key = ascii([footage.stamp, *values.items(), values["calibration"] and fingerprint(values["calibration"])])
    frames = Frames(WarpedImages(footage.pictures, timing.numbers, warp), timing.t, timing.exposure, key)
    return Attached(recording, frames, (*footage.notes, *timing.notes, *warp.notes))


class Attached(Filtered):
    """It shares its parent's cache, so a new alignment keeps every score and checkpoint."""

    def __init__(self, parent: Recording, frames: Frames, notes: tuple[str, ...]) -> None:
        super().__init__(parent, parent.cache)
        self.frames, self._own_notes = replace(frames), notes
        self.notes += notes
        vars(self).update(thinned=parent.thinned)

    def __reduce__(self) -> tuple:
        return Attached, (self.parent, self.frames, self._own_notes)

    def count_by_polarity(self, edges: np.ndarray) -> np.ndarray:
        return self.parent.count_by_polarity(edges)

    def _map(self, run: Run) -> Run:
        return run

    def _on(self, parent: Recording) -> Recording:
        return Attached(parent, self.frames, self._own_notes)


@dataclass(frozen=True, eq=False)
class WarpedImages(Sequence):
    pictures: "Video | Images"
    numbers: range
    warp: Warp
    recent: Cache = field(default_factory=lambda: Cache(most=8))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, numbers=self.numbers[index])
        number = self.numbers[index]
        return self.recent.get(number, lambda: self._warped(number))

    def _warped(self, number: int) -> np.ndarray:
        image = self.warp(self.pictures.image(number))
        image.flags.writeable = False
        return image
