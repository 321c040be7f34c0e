"""The forms in which detectors give their boxes, and the suppression of those that overlap."""

from typing import NamedTuple

import numpy as np

from tore_core.parameters import Choice

FORM = Choice(
    "form",
    "Box format",
    None,
    "How the network's output lists its boxes.",
    {
        "yolov8": "YOLOv8 or YOLO11",
        "yolov5": "YOLOv5, or decoded YOLOX",
        "yolox": "YOLOX, not decoded",
        "corners": "Corners, score and class",
        "yolov7": "YOLOv7, end to end",
    },
)
SUPPRESSED = ("corners", "yolov7")  # by the network itself
STRIDES = (8, 16, 32)


class Candidates(NamedTuple):
    corners: np.ndarray  # N×4: left, top, right and bottom
    scores: np.ndarray
    classes: np.ndarray


def columns(form: str, classes: int) -> int:
    return {"yolov8": 4 + classes, "corners": 6, "yolov7": 7}.get(form, 5 + classes)


def cells(size: tuple[int, ...]) -> np.ndarray:
    """The x, y and stride of each of YOLOX's predictions, for an input of that height and width."""
    grids = [np.indices((size[0] // each, size[1] // each))[::-1].reshape(2, -1).T for each in STRIDES]
    return np.vstack([np.insert(grid, 2, stride, 1) for grid, stride in zip(grids, STRIDES, strict=True)])


def candidates(output: np.ndarray, form: str, classes: int, size: tuple[int, int]) -> Candidates | None:
    """None if the output does not have that form."""
    rows = np.asarray(output[0] if output.ndim == 3 else output, np.float32)
    if rows.ndim != 2 or (width := columns(form, classes)) not in rows.shape:
        return None
    if rows.shape[1] != width or (form == "yolov8" and len(rows) == width):
        rows = rows.T
    if form in SUPPRESSED:
        corners, score, kind = (slice(0, 4), 4, 5) if form == "corners" else (slice(1, 5), 6, 5)
        whole = np.isin(rows[rows[:, score] > 0, kind], np.arange(classes)).all()
        return Candidates(rows[:, corners], rows[:, score], rows[:, kind].astype(np.intp)) if whole else None
    centres, sides = rows[:, :2], rows[:, 2:4]
    if form == "yolox":
        if len(grid := cells(size)) != len(rows):
            return None
        centres, sides = (centres + grid[:, :2]) * grid[:, 2:], np.exp(np.minimum(sides, 20)) * grid[:, 2:]
    odds = rows[:, 4:] if form == "yolov8" else rows[:, 5:] * rows[:, 4:5]
    return Candidates(np.hstack([centres - sides / 2, centres + sides / 2]), odds.max(1), odds.argmax(1))


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """N×M: the intersection over the union of boxes that are given by their corners."""
    a, b = first[:, None], second[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    areas = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    return shared / np.maximum(areas - shared, 1e-12)


def suppress(found: Candidates, order: np.ndarray, overlap: float, most: int) -> np.ndarray:
    """Of the candidates in `order`, those that no earlier one of their class overlaps by more than `overlap`."""
    kept: list[int] = []
    while len(order) and len(kept) < most:
        best, order = order[0], order[1:]
        kept.append(best)
        close = overlaps(found.corners[[best]], found.corners[order])[0] > overlap
        order = order[~(close & (found.classes[order] == found.classes[best]))]
    return np.array(kept, np.intp)
