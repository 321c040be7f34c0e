"""Finds a recording's calibration where its data set, or the program that made it, keeps one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tore_core.errors import ToreError
from tore_core.formats.calibration.choice import choose, side_of
from tore_core.formats.calibration.files import own_calibration, read_calibrations
from tore_core.formats.calibration.matlab import DVSNOISE20_LENS
from tore_core.recording.calibration import Camera
from tore_core.recording.recording import Recording

_PLAIN_NAMES = ("calib.txt", "camchain.yaml", "camera_info.yaml", "calibration.json", "calibration.yaml")


class Found(NamedTuple):
    path: Path | None  # None for the recording's own
    camera: Camera
    values: dict[str, str]  # for the filter `undistort`


def find_calibration(recording: Recording) -> Found | None:
    """The first that can be read and suits the sensor. Nothing is applied."""
    source = recording.source
    with suppress(ToreError):
        if own := own_calibration(source):
            return Found(None, choose([own], recording, "").camera, {})
    for path in _places(source.path.absolute(), side_of(source)) if source.path else ():
        with suppress(ToreError, OSError):
            if path.is_file():
                cameras = read_calibrations(path)
                chosen = choose(cameras, recording, path.name)
                named = {"camera": chosen.camera.name} if len(cameras) > 1 else {}
                return Found(path, chosen.camera, {"calibration": str(path)} | named)
    return None


def _places(path: Path, side: str) -> Iterator[Path]:
    folder, stem = path.parent, path.stem
    if stem == "events":  # DSEC: unpacked whole, or one archive to a folder
        yield from (folder / name for name in ("rectify_map.h5", "rectify_maps.h5"))
        yield folder.parent.parent / "calibration" / "cam_to_cam.yaml"
        yield folder.parent / re.sub("events_(left|right)$", "calibration", folder.name) / "cam_to_cam.yaml"
    if match := re.fullmatch(r"(\D+)\d*_data", stem):  # MVSEC: one calibration for each scene
        scene = match[1]
        for place in folder, folder / f"{scene}_calib", folder / "calib", folder.parent / f"{scene}_calib":
            yield from (place / f"camchain-imucam-{scene}.yaml", place / f"{scene}_{side or 'left'}_x_map.txt")
    for name in f"{stem}-camchain", f"{stem}-camchain-imucam", f"camchain-{stem}", f"camchain-imucam-{stem}":  # Kalibr
        yield folder / f"{name}.yaml"
    if re.search("-events_(left|right)$", stem):  # TUM-VIE has two, and its files do not say which is theirs
        both = [place / f"camera-calibration{each}.json" for place in (folder, folder.parent) for each in "AB"]
        with suppress(OSError):
            if len({each.name for each in both if each.is_file()}) == 1:
                yield from both
    yield from (folder / name for name in _PLAIN_NAMES)
    yield from (place / "camera" / DVSNOISE20_LENS for place in (folder, folder.parent))
