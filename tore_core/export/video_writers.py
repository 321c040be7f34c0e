"""Grey frames to MP4, MKV, PNGs or `.npz`, each with the frames' times, and whole or not at all."""

import io
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tore_core.errors import WriteError
from tore_core.export.atomic import atomic_output, check_output
from tore_core.export.movie import movie
from tore_core.export.npz_writer import NpzWriter
from tore_core.export.video_plan import VideoSettings

# Makes the frames in order, each passed through the given function on a worker thread.
FrameSource = Callable[[Callable[[np.ndarray], Any]], Iterator[Any]]
VIDEO_FORMATS = {".mp4": "H.264 video", ".mkv": "Lossless video", ".npz": "NumPy arrays", "": "Folder of PNGs"}
_IN_EXPORT = re.compile(r"frame_\d+\.png|times\.csv")
_VIDEO_LEVELS = np.rint(np.linspace(16, 235, 256)).astype(np.uint8)  # the range that players assume


def video_format(path: Path) -> str:
    """The key of `VIDEO_FORMATS` that `path` asks for."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_FORMATS:
        return suffix
    if path.is_dir():
        return ""
    raise WriteError(f"A video cannot be written as {path.name}: end the name in .mp4, .mkv or .npz, or name a folder.")


def times_path(video: Path) -> Path:
    return video.with_name(f"{video.name}.times.csv")


def check_video_output(path: Path, force: bool = False, inputs: Iterable[Path | None] = ()) -> None:
    format, inputs = video_format(path), list(inputs)
    if format or not path.is_dir():
        check_output(path, force, inputs)
        if format in (".mp4", ".mkv"):
            check_output(times_path(path), force, inputs)
    elif not all(_IN_EXPORT.fullmatch(file.name) and file.is_file() for file in path.iterdir()):
        raise WriteError(f"The folder {path} holds other files: choose a new or empty one for the frames.")
    else:
        for file in path.iterdir():
            check_output(file, force, inputs)


def write_frames(
    path: Path, frames: FrameSource, times: np.ndarray, shape: tuple[int, int], settings: VideoSettings, force: bool
) -> None:
    format = video_format(path)
    if not format:
        _write_folder(path, frames, times)
        return
    with atomic_output(path, force) as partial:
        if format == ".npz":
            _write_arrays(partial, frames, times, shape)
        else:
            _write_times(times_path(partial), times)
            _write_movie(partial, frames, times, shape, settings)


def _write_times(path: Path, times: np.ndarray) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        file.write("frame,t_us\n")
        file.writelines(f"{index},{t}\n" for index, t in enumerate(times))


def _write_arrays(path: Path, frames: FrameSource, times: np.ndarray, shape: tuple[int, int]) -> None:
    with closing(NpzWriter(path, compress=False)) as writer:
        writer.put("t", times)
        with writer.stream("frames", (len(times), *shape), np.dtype(np.uint8)) as append:
            for packed in frames(writer.pack):
                append(packed)


def _write_folder(path: Path, frames: FrameSource, times: np.ndarray) -> None:
    digits, folder = max(6, len(str(len(times) - 1))), path.resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".tore-partial-", dir=folder.parent) as scratch:
            partial = Path(scratch, "new")
            partial.mkdir()
            _write_times(partial / "times.csv", times)
            for index, png in enumerate(frames(_png)):
                (partial / f"frame_{index:0{digits}}.png").write_bytes(png)
            if folder.exists():
                check_video_output(path, force=True)  # files may have been put there meanwhile
                folder.rename(Path(scratch, "old"))
            partial.rename(folder)
    except OSError as error:
        raise WriteError(f"Could not write {path}: {error.strerror or error}.") from error


def _png(image: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG", compress_level=1)
    return file.getvalue()


def _write_movie(
    path: Path, frames: FrameSource, times: np.ndarray, shape: tuple[int, int], settings: VideoSettings
) -> None:
    import av

    lossless, (height, width) = video_format(path) == ".mkv", shape
    rate = Fraction(settings.playback).limit_denominator(1001)
    stamps, unit = np.arange(len(times)), 1 / rate
    if settings.timing == "real" and len(times) > 1:
        # Stamps must differ, which they do not when a rate outruns the clock.
        stamps, unit = np.maximum.accumulate(times - times[0] - stamps) + stamps, Fraction(1, 10**6)
        rate = 1 / (unit * round(stamps[-1] / (len(times) - 1)))
    with movie(path) as container:
        stream: Any
        if lossless:
            stream = container.add_stream("ffv1", rate, width=width, height=height, pix_fmt="gray")
        else:
            # A constant quantiser, since CRF lowers the quality as the frame rate rises.
            stream = container.add_stream("libx264", rate, {"preset": "veryfast", "qp": "18", "bf": "0"})
            stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.codec_context.time_base = stream.time_base = unit
        for stamp, planes in zip(stamps, frames(np.asarray if lossless else _yuv), strict=True):
            frame = av.VideoFrame.from_ndarray(planes, stream.pix_fmt)
            frame.pts, frame.time_base = int(stamp), unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _yuv(image: np.ndarray) -> np.ndarray:
    """4:2:0 planes, which ordinary players need. Their sides are even, so an odd last row or column is repeated."""
    luma = _VIDEO_LEVELS.take(np.pad(image, [(0, side % 2) for side in image.shape], "edge"))
    return np.concatenate([luma, np.full_like(luma[::2], 128)])
