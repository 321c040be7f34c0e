"""Every kind of label in one CSV file."""

from collections.abc import Iterator

import numpy as np

from tore_core.inference.skeleton import JOINTS
from tore_core.labels.labels import Labels
from tore_core.labels.table import COLUMNS


def rows(name: str, labels: Labels, times: list[int], start: int, end: int) -> Iterator[list]:
    """Of `[start, end]`, with the boxes at `times`."""
    name = as_text(name)
    for bookmark in labels.bookmarks:
        if start <= bookmark.t <= end:
            yield _padded(name, "bookmark", as_text(bookmark.name), "", bookmark.t)
    for segment in labels.segments:
        if segment.start < end and start < segment.end:
            yield _padded(name, "segment", as_text(segment.name), "", max(segment.start, start), min(segment.end, end))
    for t in times:
        found = labels.boxes(t)
        assert found.identities is not None
        for box, label, identity in zip(found.boxes, found.labels, found.identities.tolist(), strict=True):
            yield _padded(name, "box", as_text(label), identity, t, "", *_cells(box))
    track = labels.joints().between(start, end + 1)
    for t, joints in zip(track.t.tolist(), track.joints, strict=True):
        for joint, place in zip(JOINTS, joints, strict=True):
            if place[2]:
                yield _padded(name, "joint", joint, "", t, "", *_cells(place[:2]))


def as_text(text: str) -> str:
    """A spreadsheet would run one that begins as a formula does."""
    return f"'{text}" if text.lstrip()[:1] in set("=+-@") else text


def _padded(*cells: object) -> list:
    return [*cells, *[""] * (len(COLUMNS) - len(cells))]


def _cells(values: np.ndarray) -> list[str]:
    return [f"{round(value, 3):.10g}" for value in values.tolist()]
