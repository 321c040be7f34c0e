"""A camera's pictures together with whatever says when they were taken."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tore_core.digests import fingerprint
from tore_core.errors import ReadError
from tore_core.formats.footage.companions import companions
from tore_core.formats.footage.images import Images, image_names
from tore_core.formats.footage.places import is_list, lists_beside, pictures_at
from tore_core.formats.footage.time_lists import TimeList, read_list, times_in_names
from tore_core.recording.notes import printable

if TYPE_CHECKING:
    from tore_core.formats.footage.video import Video


@dataclass(frozen=True, eq=False)
class Footage:
    name: str
    stamp: str  # changes when its files do
    pictures: "Video | Images"
    listed: TimeList | None = None
    t: np.ndarray | None = None  # a video's own times, in µs since its first frame
    notes: tuple[str, ...] = ()


def open_footage(path: Path, times: Path | None = None, find_times: bool = True, has_unit: bool = False) -> Footage:
    """`path` is a video, a folder, one of its images, or a list that names images. Each is opened once."""
    try:
        if not path.exists():
            raise ReadError(f"There is no video or folder at {path}: check the name.")
        files = [path, *companions(path), *([times] if times else [])]
        stamp = " ".join([*(fingerprint(each, fresh=True) for each in files), str(path.stat().st_mtime_ns)])
        return _open(pictures_at(path.absolute()), times and times.absolute(), find_times, has_unit, stamp)
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error


@lru_cache(maxsize=4)
def _open(path: Path, times: Path | None, find_times: bool, has_unit: bool, stamp: str) -> Footage:
    name = printable(path.name)
    lists = [times] if times else lists_beside(path) if find_times else []
    if path.is_dir():
        if not (names := image_names(path)):
            raise ReadError(f"The folder {name} holds no images: choose the one with the .png, .jpg or .tif files.")
        in_names = times_in_names(names, has_unit) if find_times and not times else None
        listed = _fitting(lists, name, len(names), names, required=in_names is None) or in_names
        chosen = [each.rpartition("/")[2] for each in listed.names] if listed and listed.names else names
        left_out = len(set(names) - set(chosen))
        notes = (
            (f"Images in {name} that {listed.owner} does not list, left out: {left_out:,}.",)
            if listed and left_out
            else ()
        )
        return Footage(name, stamp, Images(path, chosen), listed, notes=notes)
    if is_list(path):
        if not (listed := read_list(path)).names:
            raise ReadError(f"{name} names no images: attach the video or the folder, and give this list as its times.")
        return Footage(
            name,
            stamp,
            Images(path.parent, listed.names),
            _fitting([times] if times else [], name, len(listed)) or listed,
        )
    if not (path.is_file() and path.stat().st_size):
        raise ReadError(f"{name} is empty and cannot be read as a video: choose another file.")
    from tore_core.formats.footage.video import Video

    video = Video(path)
    return Footage(name, stamp, video, _fitting(lists, name, len(video)), video.t, video.notes)


def _fitting(
    lists: list[Path], name: str, count: int, names: list[str] | None = None, required: bool = True
) -> TimeList | None:
    """The first that names these images or has a time for each. If none does, the likeliest one's fault is raised."""
    faults = []
    for path in lists:
        try:
            listed = read_list(path)
        except ReadError as error:
            faults.append(error)
            continue
        missing = sorted({each.rpartition("/")[2] for each in listed.names} - set(names)) if names else []
        if missing:
            faults.append(
                ReadError(printable(f"{listed.owner} names {missing[0]}, which is not in {name}: correct the list."))
            )
        elif len(listed) == count or (names and listed.names):
            return listed if names else replace(listed, names=())
        else:
            counts = f"{listed.owner} has {len(listed):,} times, but {name} has {count:,} frames"
            faults.append(ReadError(f"{counts}: give a list with one for each as times=, or the frame rate as rate=."))
    if faults and required:
        raise faults[0]
    return None
