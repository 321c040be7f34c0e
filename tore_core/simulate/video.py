"""Events from an ordinary video."""

import tempfile
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import IO, Any

import av
import numpy as np

from tore_core.errors import ParameterError, ReadError, WriteError
from tore_core.formats.footage.video_index import open_container
from tore_core.recording.events import DTYPES, Events
from tore_core.recording.frames import Frames
from tore_core.recording.recording import MAX_PIXELS, MAX_SIDE, Recording
from tore_core.recording.source import Source
from tore_core.simulate.sensor import Sensor

_LINEAR = np.linspace(0, 1, 256, dtype=np.float32) ** np.float32(2.2)


def from_video(
    path: str | PathLike[str],
    *,
    size: tuple[int, int] | None = None,
    start: int | None = None,
    end: int | None = None,
    seed: int = 0,
    scratch: Path | None = None,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Recording:
    """What a sensor would make of the frames in `[start, end)`, which it keeps in grey. The first frame is at 0.

    Events and frames lie in temporary files in `scratch`, so any length fits. `progress` may raise to cancel.
    """
    path, times, notes = Path(path), [], ["This recording is simulated from a video."]
    sensor = None
    try:
        with ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for _ in range(len(DTYPES) + 2)]
            for t, image, fraction in stack.enter_context(closing(_frames(path, size, notes))):
                if end is not None and t >= end:
                    break
                if start is None or t >= start:
                    sensor = sensor or Sensor(image.shape[1], image.shape[0], seed, **settings)
                    events, labels = sensor.see(t, _LINEAR[image])
                    for file, values in zip(files, (*events.columns, labels, image), strict=True):
                        file.write(np.ascontiguousarray(values).data)
                    times.append(t)
                if progress:
                    progress(fraction)
            if sensor is None or len(times) < 2:
                where = "" if start is None and end is None else " in that range"
                raise ReadError(f"{path.name} has fewer than two frames{where}, so nothing changes to make events.")
            *columns, labels, images = map(_mapped, files, (*DTYPES.values(), np.uint8, np.uint8))
    except OSError as error:
        raise WriteError(f"Could not keep the simulated events on disk: {error.strerror or error}.") from error
    frames = Frames(images.reshape(-1, sensor.height, sensor.width), np.array(times, np.int64))
    source = Source(f"{path.name} (simulated)", "simulated", path)
    return Recording(Events(*columns), sensor.width, sensor.height, frames, notes, source, labels=labels)


def _mapped(file: IO[bytes], dtype: Any) -> np.ndarray:
    file.flush()
    return np.memmap(file, dtype, "r") if file.tell() else np.empty(0, dtype)


def _frames(path: Path, size: tuple[int, int] | None, notes: list[str]) -> Generator[tuple[int, np.ndarray, float]]:
    """Each frame's time, its grey image the right way up, and the fraction of the file read."""
    if not path.is_file():
        raise ReadError(f"There is no video at {path}: check the name.")
    count, t = 0, -1
    try:
        with path.open("rb") as file, open_container(file) as container:
            stream = container.streams.video[0]
            period, length = round(1e6 / (stream.guessed_rate or 25)), path.stat().st_size
            for count, frame in enumerate(container.decode(stream), 1):
                stamp = round(frame.time * 1e6) if frame.pts is not None else None
                turns = round(frame.rotation / 90)
                if count == 1:
                    origin = stamp or 0
                    width, height = size or (frame.width, frame.height)[:: -1 if turns % 2 else 1]
                    if not (min(width, height) > 0 and max(width, height) <= MAX_SIDE and width * height <= MAX_PIXELS):
                        raise ParameterError(f"A sensor cannot be {width}×{height}: choose a smaller size.")
                t = stamp - origin if stamp is not None and stamp - origin > t else (t + period if count > 1 else 0)
                lying = (height, width) if turns % 2 else (width, height)
                image = frame.reformat(*lying, "gray", interpolation="AREA", dst_color_range="JPEG").to_ndarray()
                yield t, np.rot90(image, turns), file.tell() / length
    except (av.FFmpegError, IndexError, OSError) as error:
        if count < 2:
            raise ReadError(f"{path.name} cannot be read as a video: choose a file such as an .mp4.") from error
        notes.append(f"The video is damaged after {count:,} frames; the rest is left out.")
