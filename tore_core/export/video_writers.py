"""Grey or RGB frames to MP4, MKV, PNGs or `.npz`, each with the frames' times and source, and whole or not at all."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tore_core.atomic import atomic_output, check_output, check_room, has_room
from tore_core.errors import WriteError
from tore_core.export.movie import add_h264, add_lossless, h264_frame, movie
from tore_core.export.npz_writer import NpzWriter
from tore_core.export.video_plan import VideoSettings
from tore_core.frame_folder import TIMES, check_frame_folder, frame_folder
from tore_core.tasks.reconstruct.using import WORDS

# Makes the frames at the given times in order, each passed through the given function on a worker thread.
FrameSource = Callable[[np.ndarray, Callable[[np.ndarray], Any]], Iterator[Any]]
VIDEO_FORMATS = {".mp4": "H.264 video", ".mkv": "Lossless video", ".npz": "NumPy arrays", "": "Folder of PNGs"}
_LEAST_FRAME_BYTES = 16  # its line among the times, and its header
_TRIAL_FRAMES = 16
_TRIAL_MARGIN = 0.5  # of the size that they suggest, so that no video that fits is refused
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
    else:
        check_frame_folder(path, force, inputs)


def write_frames(
    path: Path,
    frames: FrameSource,
    times: np.ndarray,
    shape: tuple[int, ...],
    settings: VideoSettings,
    using: str,
    force: bool,
) -> None:
    format = video_format(path)
    with atomic_output(path, force) if format else frame_folder(path, force) as scratch:
        _check_room(scratch.parent, format, frames, times, shape, using)
        _write(scratch, format, frames, times, shape, settings, using)


def _write(
    path: Path,
    format: str,
    frames: FrameSource,
    times: np.ndarray,
    shape: tuple[int, ...],
    settings: VideoSettings,
    using: str,
) -> None:
    if not format:
        _write_folder(path, frames, times, using)
    elif format == ".npz":
        _write_arrays(path, frames, times, shape, using)
    else:
        _write_times(times_path(path), times, using)
        _write_movie(path, frames, times, shape, settings, using)


def _check_room(
    scratch: Path, format: str, frames: FrameSource, times: np.ndarray, shape: tuple[int, ...], using: str
) -> None:
    plain, advice = len(times) * math.prod(shape), "choose a lower rate or a shorter range"
    if format == ".npz":
        check_room(scratch, plain + times.nbytes, "The video takes", advice)
        return
    check_room(scratch, len(times) * _LEAST_FRAME_BYTES, "The video takes at least", advice)
    # Lossless frames are packed one by one, so a few tell the size of all. H.264's depend on their neighbours.
    if format != ".mp4" and len(times) > 10 * _TRIAL_FRAMES and not has_room(scratch, plain):
        few = times[len(times) // (2 * _TRIAL_FRAMES) :: len(times) // _TRIAL_FRAMES]
        if format:
            _write_movie(trial := scratch / f"trial{format}", frames, few, shape, VideoSettings(), using)
            size = trial.stat().st_size
            trial.unlink()
        else:
            size = sum(map(len, frames(few, partial(_png, using))))
        check_room(scratch, _TRIAL_MARGIN * size * len(times) / len(few), "The video would take over", advice)


def _write_times(path: Path, times: np.ndarray, using: str) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(f"frame,t_us,using={using}\n")  # in the heading alone, so that the rows stay two numbers
        file.writelines(f"{index},{t}\n" for index, t in enumerate(times))


def _write_arrays(path: Path, frames: FrameSource, times: np.ndarray, shape: tuple[int, ...], using: str) -> None:
    with closing(NpzWriter(path, compress=False)) as writer:
        writer.put("t", times)
        writer.put_text("using", using)
        with writer.stream("frames", (len(times), *shape), np.dtype(np.uint8)) as append:
            for packed in frames(times, writer.pack):
                append(packed)


def _write_folder(path: Path, frames: FrameSource, times: np.ndarray, using: str) -> None:
    digits = max(6, len(str(len(times) - 1)))
    _write_times(path / TIMES, times, using)
    for index, png in enumerate(frames(times, partial(_png, using))):
        (path / f"frame_{index:0{digits}}.png").write_bytes(png)


def _comment(using: str) -> str:
    return f"Reconstructed from {WORDS[using]} (using={using})"


def _png(using: str, image: np.ndarray) -> bytes:
    file, texts = io.BytesIO(), PngInfo()
    texts.add_text("Comment", _comment(using))
    Image.fromarray(image).save(file, "PNG", compress_level=1, pnginfo=texts)
    return file.getvalue()


def _write_movie(
    path: Path, frames: FrameSource, times: np.ndarray, shape: tuple[int, ...], settings: VideoSettings, using: str
) -> None:
    import av

    lossless = video_format(path) == ".mkv"
    rate = Fraction(settings.playback).limit_denominator(1001)
    stamps, unit = np.arange(len(times)), 1 / rate
    if settings.timing == "real" and len(times) > 1:
        # Stamps must differ, which they do not when a rate outruns the clock.
        stamps, unit = np.maximum.accumulate(times - times[0] - stamps) + stamps, Fraction(1, 10**6)
        rate = 1 / (unit * round(stamps[-1] / (len(times) - 1)))

    def pack(image: np.ndarray) -> Any:
        if lossless:
            return av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")
        return av.VideoFrame.from_ndarray(_yuv(image), "yuv420p") if image.ndim == 2 else h264_frame(image)

    with movie(path) as container:
        container.metadata["comment"] = _comment(using)
        if lossless:
            stream = add_lossless(container, rate, shape)
        else:  # a constant quantiser, since CRF lowers the quality as the frame rate rises
            stream = add_h264(container, rate, (shape[0], shape[1]), {"qp": "18", "bf": "0"})
        stream.codec_context.time_base = stream.time_base = unit
        for stamp, frame in zip(stamps, frames(times, pack), strict=True):
            frame.pts, frame.time_base = int(stamp), unit
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _yuv(image: np.ndarray) -> np.ndarray:
    """4:2:0 planes, which ordinary players need. Their sides are even, so an odd last row or column is repeated."""
    luma = _VIDEO_LEVELS.take(np.pad(image, [(0, side % 2) for side in image.shape], "edge"))
    return np.concatenate([luma, np.full_like(luma[::2], 128)])
