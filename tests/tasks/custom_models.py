"""Tiny models of each type of result, whose outputs are known."""

import numpy as np

from tests.inference.graphs import Builder

COUNTS = {
    "version": 2,
    "representation": "event_count",
    "parameters": {"window": 20_000},
    "input_shape": [1, 2, None, None],
}


def of_counts(path, task, kernel, **card):
    """Each layer of its output is a weighted sum of the ON and OFF counts."""
    node, kernel = Builder(), np.array(kernel, np.float32)[..., None, None]
    card = COUNTS | {"task": task, "output_shape": [1, len(kernel), None, None]} | card
    return node.save(path, {"x": [1, 2, "h", "w"]}, {"y": node("Conv", "x", kernel)}, card)


def fixed(path, task, output, size=(64, 96), metadata=None, **card):
    """It always gives `output`."""
    node, output = Builder(), np.array(output, np.float32)
    given = node("Add", output, node("Mul", node("ReduceMax", "x", keepdims=0), 0.0))
    stored = COUNTS | {"task": task, "input_shape": [1, 2, *size], "output_shape": [None] * output.ndim} | card
    return node.save(path, {"x": [1, 2, *size]}, {"y": given}, stored if task else None, metadata)


# Centre, size, and the odds of two classes. The second overlaps the first, and so does the third, of another class.
OBJECTS = np.array(
    [
        [20, 20, 16, 12, 0.9, 0.1],
        [21, 20, 16, 12, 0.8, 0.0],
        [20, 21, 16, 12, 0.1, 0.7],
        [90, 40, 20, 10, 0.6, 0.2],
        [50, 50, 10, 10, 0.2, 0.1],
    ]
)


def yolo_output(form):
    """For a 64×96 input, which has 126 cells at the usual strides."""
    kept = OBJECTS[[0, 2, 3]]
    corners = np.hstack([kept[:, :2] - kept[:, 2:4] / 2, kept[:, :2] + kept[:, 2:4] / 2])
    score, kind = kept[:, 4:].max(1), kept[:, 4:].argmax(1)
    if form == "corners":
        return np.pad(np.column_stack([corners, score, kind]), [(0, 7), (0, 0)])[None]
    if form == "yolov7":
        return np.column_stack([0 * score, corners, kind, score])
    rows = np.tile([48.0, 32, 4, 4, 0.01, 0.01, 0.01], (126 * (3 if form == "yolov5" else 1), 1))
    rows[:, :4] *= form != "yolox"
    for (x, y, w, h, *odds), (index, column, row, stride) in zip(
        OBJECTS, [(26, 2, 2, 8), (103, 1, 1, 16), (120, 0, 0, 32), (125, 2, 1, 32), (0, 0, 0, 8)], strict=True
    ):
        raw = x / stride - column, y / stride - row, np.log(w / stride), np.log(h / stride)
        rows[index] = *(raw if form == "yolox" else (x, y, w, h)), 0.9, *np.divide(odds, 0.9)
    return np.hstack([rows[:, :4], rows[:, 5:] * rows[:, 4:5]]).T[None] if form == "yolov8" else rows[None]


def detector(path, form="yolov8", **card):
    return fixed(path, "detect", yolo_output(form), **{"labels": ["car", "person"], "options": {"form": form}} | card)


def heat_maps(path, places, **card):
    """Gaussians at a quarter of the input's resolution."""
    y, x = (np.indices((16, 24)) + 0.5) * 4 - 0.5
    maps = [peak * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 72) for a, b, peak in places]
    return fixed(path, "keypoints", [maps], **{"labels": ["nose", "left paw", "tail"][: len(places)]} | card)


OF_EACH = {  # a model, and an option that changes its values
    "map": lambda path: (of_counts(path, "map", [[1, 2]]), {"scale": 3}),
    "flow": lambda path: (of_counts(path, "flow", [[1, 0], [0, -1]]), {"order": "yx"}),
    "segment": lambda path: (of_counts(path, "segment", [[1, 1]], labels=["still", "busy"]), {"threshold": 1.5}),
    "detect": lambda path: (detector(path), {"confidence": 0.65}),
    "keypoints": lambda path: (heat_maps(path, [(30, 20, 1), (60, 40, 0.5)]), {"threshold": 0.7}),
}
