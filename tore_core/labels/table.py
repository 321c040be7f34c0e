"""Reads the table that `tore labels --to csv` writes."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from tore_core.errors import ReadError
from tore_core.filters.placement import Route
from tore_core.inference.label_tables import has_columns, number, read_rows, whole_number
from tore_core.inference.skeleton import JOINTS, MIRRORED
from tore_core.labels.collection import Collection, joints_id, new_id
from tore_core.labels.geometry import mirrors, moved_boxes
from tore_core.labels.items import Bookmark, Changes, Joints, Key, Label, Segment, Track
from tore_core.recording.notes import printable
from tore_core.recording.recording import Recording

COLUMNS = ("recording", "kind", "name", "identity", "t_us", "end_us", "x", "y", "width", "height")
_SAME = 0.05  # pixels; the table rounds, and a lens's way back is not exact
_Rows = list[tuple[int, dict[str, str]]]


def is_table(file: Path) -> bool:
    return has_columns(file, COLUMNS)


def read_table(file: Path, recording: Recording, to_sensor: Route) -> list[Label]:
    """This recording's. Rows of one class and identity become one box, which is out of view where it has no row."""
    labels: list[Label] = []
    boxes, poses = defaultdict[tuple[str, int], dict[int, Key]](dict), dict[int, Joints]()
    for line, row in _rows_of(file, recording):
        try:
            name, t = _text(row["name"]), whole_number(row["t_us"])
            match row["kind"].lower():
                case "bookmark":
                    labels.append(Bookmark(t, name))
                case "segment":
                    labels.append(Segment(t, whole_number(row["end_us"]), name))
                case "box":
                    given = Key(tuple(number(row[each]) for each in COLUMNS[6:]))  # type: ignore[arg-type]
                    box = moved_boxes(to_sensor, np.array(given.box))[0].round(3).tolist()
                    if not 0 <= (identity := whole_number(row["identity"] or "0")) < 2**32:
                        raise ValueError
                    boxes[name, identity][t] = Key(tuple(box))
                case "joint":
                    x, y = to_sensor.points(np.array([[number(row["x"]), number(row["y"])]]))[0].round(3).tolist()
                    joint = JOINTS[MIRRORED[JOINTS.index(name)]] if mirrors(to_sensor) else name
                    poses[t] = Joints(t, (poses[t].corrected if t in poses else {}) | {joint: (x, y)})
                case _:
                    raise ValueError
        except (ValueError, OverflowError) as error:
            raise ReadError(f"Line {line} of {file.name} is no whole segment, box, joint or bookmark.") from error
    places = {t: index for index, t in enumerate(sorted({t for keys in boxes.values() for t in keys}))}
    for (name, identity), keys in boxes.items():
        gaps = [t for t, later in pairwise(sorted(keys)) if places[later] > places[t] + 1]
        labels.append(Track(keys | {t: replace(keys[t], leaves=True) for t in gaps}, name, identity))
    labels += poses.values()
    if not any(each.span[0] <= recording.end and recording.start <= each.span[1] for each in labels):
        raise ReadError(
            f"{file.name} has no label from {recording.start} to {recording.end} µs, when {recording.source.name} runs."
        )
    return labels


def merged(now: Collection, labels: list[Label]) -> Changes:
    """What is there already is not added again, and a box joins that of its class and identity."""
    changes: Changes = {}
    known = {*now.bookmarks.values(), *now.segments.values()}
    tracks = {(each.name, each.identity): id for id, each in now.tracks.items()}
    for label in labels:
        if isinstance(label, Joints):
            old = now.poses.get(joints_id(label.t)) or Joints(label.t, {})
            shown = old.found | old.corrected
            moved = {
                name: point for name, point in label.corrected.items() if point and _differ(point, shown.get(name))
            }
            changes[joints_id(label.t)] = replace(old, corrected=old.corrected | moved)
        elif isinstance(label, Track) and (id := tracks.get((label.name, label.identity))):
            track = now.tracks[id]
            if any(not (there := track.at(t)) or _differ(key.box, there.box) for t, key in label.keys.items()):
                changes[id] = replace(track, keys=track.keys | label.keys)
        elif isinstance(label, Track) or label not in known:
            changes[new_id()] = label
    return changes


def _rows_of(file: Path, recording: Recording) -> _Rows:
    """A table of one recording is taken whatever its name, as files get renamed."""
    by_name = defaultdict[str, _Rows](list)
    for line, row in read_rows(file, COLUMNS):
        by_name[_text(row["recording"])].append((line, row))
    if len(by_name) <= 1:
        return next(iter(by_name.values()), [])
    own = "/" + (recording.source.path or Path("recording")).absolute().with_suffix("").as_posix().removesuffix("_td")
    if not (names := [name for name in by_name if own.endswith(f"/{name}")]):
        raise ReadError(f"{file.name} has the labels of {len(by_name):,} recordings, but not {recording.source.name}.")
    return by_name[max(names, key=len)]


def _text(cell: str) -> str:
    """Without the quote that kept a spreadsheet from running it."""
    quoted = cell[:1] == "'" and cell[1:].lstrip()[:1] in set("=+-@")
    return printable(" ".join(cell[quoted:].split()))


def _differ(first: tuple, second: tuple | None) -> bool:
    return second is None or not np.allclose(first, second, 0, _SAME)
