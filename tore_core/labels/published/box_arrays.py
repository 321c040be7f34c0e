"""Boxes over time as a NumPy array with named fields: Prophesee's `_bbox.npy` and DSEC-Detection's `tracks.npy`."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from tore_core.errors import ReadError
from tore_core.labels.items import FARTHEST, Key, Track

# As in Prophesee's toolbox. Gen1's files say `ts` and `confidence`.
DTYPE = np.dtype(
    {
        "names": ["t", "x", "y", "w", "h", "class_id", "track_id", "class_confidence"],
        "formats": ["<i8", "<f4", "<f4", "<f4", "<f4", "<u4", "<u4", "<f4"],
        "offsets": [0, 8, 12, 16, 20, 24, 28, 32],
        "itemsize": 40,
    }
)
CLASS_NAMES = "label_map_dictionary.json"
GEN1 = ("car", "pedestrian")
MEGAPIXEL = ("pedestrian", "two wheeler", "car", "truck", "bus", "traffic sign", "traffic light")
DSEC = ("pedestrian", "rider", "car", "bus", "truck", "bicycle", "motorcycle", "train")

_OLD_NAMES = {"t": "ts", "class_confidence": "confidence"}
_GAP = 1.6  # usual steps between labelled times, beyond which an object is taken to have left


def read_rows(path: Path) -> np.ndarray:
    """As `DTYPE`. A box with no identity has the largest `track_id`."""
    try:
        with path.open("rb") as file:
            stored = np.lib.format.read_array(file, allow_pickle=False).ravel()
        names = stored.dtype.names or ()
        fields = {name: name if name in names else _OLD_NAMES.get(name) for name in DTYPE.names or ()}
        if len(stored) and (missing := [name for name in "txywh" if fields[name] not in names]):
            raise ReadError(f"{path.name} has no field {missing[0]}: boxes need t, x, y, w, h and class_id.")
        rows = np.zeros(len(stored), DTYPE)
        rows["class_confidence"], rows["track_id"] = 1, 2**32 - 1
        with np.errstate(all="ignore"):
            for name, field in fields.items():
                if field in names:
                    rows[name] = stored[field]
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
    except (ValueError, TypeError, EOFError, SyntaxError, MemoryError) as error:
        raise ReadError(f"{path.name} is damaged, or not an array of boxes: copy or download it again.") from error
    return rows


def as_tracks(rows: np.ndarray, classes: Sequence[str], notes: list[str]) -> dict[str, Track]:
    """Rows of one `track_id` and class are one object, unless two of them share a time: then each stands alone."""
    boxes = np.column_stack([rows[name] for name in "xywh"]).astype(float)
    sound = (abs(boxes).sum(1) < FARTHEST) & (boxes[:, 2:] > 0).all(1) & (rows["t"] > -(2**62)) & (rows["t"] < 2**62)
    notes += [f"Boxes with no area, left out: {np.count_nonzero(~sound):,}."] * (not sound.all())
    times = np.unique(rows["t"])
    order = np.flatnonzero(sound)[np.lexsort([rows[name][sound] for name in ("t", "class_id", "track_id")])]
    rows, boxes = rows[order], boxes[order]
    t, identity, number = rows["t"], rows["track_id"], rows["class_id"]
    same = (np.diff(identity) == 0) & (np.diff(number) == 0)
    nameless = identity == 2**32 - 1
    alone = nameless | np.isin(identity, identity[1:][same & (np.diff(t) == 0)])
    same &= ~alone[1:]
    usual = np.median(np.diff(times)) if len(times) > 1 else 0
    skips = (np.diff(times.searchsorted(t)) > 1) | (np.diff(t) > _GAP * usual)
    leaves = np.append(same & skips, False)[: len(rows)].tolist()
    scores = np.nan_to_num(rows["class_confidence"]).tolist()
    keys, moments = list(map(Key, map(tuple, boxes.tolist()), leaves, scores)), t.tolist()
    tracks = {}
    for first, last in pairwise([0, *(np.flatnonzero(~same) + 1).tolist(), len(rows)] if len(rows) else []):
        own, kind = int(identity[first]) * (not nameless[first]), int(number[first])
        id = f"box {order[first]}" if alone[first] else f"track {own} {kind}"
        name = classes[kind] if kind < len(classes) else str(kind)
        tracks[id] = Track(dict(zip(moments[first:last], keys[first:last], strict=True)), name, own)
    return tracks
