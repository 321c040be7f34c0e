"""What a format's `write` is given: the part of a recording to write, in runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tore_core.atomic import check_room, has_room
from tore_core.formats.tables.containers import LAYOUT_VERSION
from tore_core.recording.events import DTYPES
from tore_core.recording.moved import Crop, Moved
from tore_core.recording.recording import Recording
from tore_core.recording.source import Imu, Triggers

Rectangle = tuple[int, int, int, int]  # left, top, width, height
Signal = TypeVar("Signal", Triggers, Imu)
RUN_EVENTS = 1 << 20
_SEARCH_EVENTS = 1 << 16


class Export:
    def __init__(
        self,
        recording: Recording,
        start: int | None,
        end: int | None,
        crop: Rectangle | None,
        progress: Callable[[float], object] | None,
        shift: int = 0,
    ) -> None:
        """`shift` is added to every time that is written."""
        self._shift = shift
        self.recording = recording = Moved(recording, Crop(*map(int, crop))) if crop else recording
        self.notes: list[str] = []
        self.written = False  # whether there has been any event
        self.width, self.height = recording.width, recording.height
        self._span = start, end
        self._positions = recording.positions(start, end)
        self._progress = progress or (lambda fraction: None)
        self._done = 0.0
        self._select_extras()
        self.columns: dict[str, Any] = DTYPES | ({} if recording.stored_labels is None else {"label": np.uint8})

    def _select_extras(self) -> None:
        frames = self.recording.frames
        self._frames = range(len(frames))[self._within(frames.t)]
        self.frame_t = frames.t[self._within(frames.t)] + self._shift
        self.exposure = None if frames.exposure is None else frames.exposure[self._within(frames.t)]
        self.triggers, self.imu = self._part(self.recording.triggers), self._part(self.recording.imu)

    def move(self, shift: int) -> None:
        """Add this too to every time that is written."""
        self._shift += shift
        self._select_extras()

    def drop_negative_times(self) -> None:
        """Of frames, triggers and IMU samples, with a note."""
        before, (start, end) = self._counts(), self._span
        self._span = (-self._shift if start is None else max(start, -self._shift)), end
        self._select_extras()
        for kind, count in self._counts().items():
            if lost := before[kind] - count:
                self.notes.append(f"This format's clock starts at 0; {kind} from before that, left out: {lost:,}.")

    def _counts(self) -> dict[str, int]:
        return {"frames": len(self.frame_t), "triggers": len(self.triggers), "IMU samples": len(self.imu)}

    def _within(self, t: np.ndarray) -> slice:
        return slice(*(None if edge is None else int(t.searchsorted(edge)) for edge in self._span))

    def _part(self, signal: Signal) -> Signal:
        part = signal.between(*self._span)
        return replace(part, t=part.t + self._shift)

    def runs(self, share: float = 1) -> Iterator[dict[str, np.ndarray]]:
        """The events, by column; no run is empty. Going through them is this `share` of the whole job."""
        first, last = self._positions
        for position in range(first, last, RUN_EVENTS):
            stop = min(position + RUN_EVENTS, last)
            run = self._run(position, stop)
            if len(run["t"]):
                self.written = True
                yield run
            self._done += share * (stop - position) / (last - first)
            self._progress(min(self._done, 1))

    def _run(self, first: int, last: int) -> dict[str, np.ndarray]:
        run, labels = self.recording.run(first, last), self.recording.stored_labels
        columns = dict(zip(DTYPES, run.events.columns, strict=True))
        if self._shift:
            columns["t"] = columns["t"] + self._shift
        return columns if labels is None else columns | {"label": labels[run.positions]}

    def time_span(self) -> tuple[int, int]:
        """The times of the first and the last event to be written; zeros if there is none."""
        return (self._ends[0] + self._shift, self._ends[1] + self._shift) if self._ends else (0, 0)

    def has_events(self) -> bool:
        return bool(self._ends)

    @cached_property
    def _ends(self) -> list[int]:
        (first, last), ends = self._positions, []
        starts = range(first, last, _SEARCH_EVENTS)
        for side, order in (0, starts), (-1, starts[::-1]):
            for position in order:  # a filter may leave long stretches empty
                if len(t := self.recording.run(position, min(position + _SEARCH_EVENTS, last)).events.t):
                    ends.append(int(t[side]))
                    break
                self._progress(0)
        return ends

    def count(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        if not self.recording.thinned:
            return self.recording.count(*self._positions)
        return sum(len(run["t"]) for run in self.runs(share=0))

    def check_room(self, path: Path, event_bytes: int | None = None) -> None:
        """Refuse a file that cannot fit: of at least `event_bytes` an event, or else of plain columns and frames."""
        frame_bytes = 0
        if event_bytes is None:
            event_bytes = sum(np.dtype(dtype).itemsize for dtype in self.columns.values())
            frame_bytes = len(self.frame_t) and len(self.frame_t) * self.image(0).nbytes
        most = (self._positions[1] - self._positions[0]) * event_bytes + frame_bytes
        if not has_room(path.parent, most):  # counting can take a pass over the events
            advice = "choose a shorter range, or .aedat4, which is compressed"
            check_room(path.parent, self.count() * event_bytes + frame_bytes, "The recording takes at least", advice)

    def image(self, index: int) -> np.ndarray:
        self._progress(min(self._done, 1))
        return self.recording.frames[self._frames[index]]

    def images(self) -> Iterator[np.ndarray]:
        return map(self.image, range(len(self._frames)))

    def small_arrays(self) -> dict[str, np.ndarray]:
        """All but the events and the images, under the names of our .npz and .h5 layout."""
        arrays: dict[str, Any] = {"width": self.width, "height": self.height, "tore_version": LAYOUT_VERSION}
        if len(self.frame_t):
            arrays |= {"frame_t": self.frame_t} | ({} if self.exposure is None else {"frame_exposure": self.exposure})
        for prefix, signal in (("trigger", self.triggers), ("imu", self.imu)):
            arrays |= {f"{prefix}_{name}": values for name, values in vars(signal).items() if len(signal)}
        return {name: np.asarray(values) for name, values in arrays.items()}

    def cannot_hold(self, format: str, *kinds: str) -> None:
        """Note those of `frames`, `triggers`, `IMU samples`, `exposures` and `labels` that there are."""
        counts = self._counts()
        for kind in kinds:
            if counts.get(kind):
                self.notes.append(f"{format} cannot hold {kind}; left out: {counts[kind]:,}.")
            elif kind == "exposures" and self.exposure is not None and self.exposure.any():
                self.notes.append(f"{format} cannot hold the lengths of exposures, so they are left out.")
            elif kind == "labels" and "label" in self.columns:
                self.notes.append(f"{format} cannot hold the events' labels, so they are left out.")
