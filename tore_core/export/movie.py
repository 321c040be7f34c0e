"""Opens a video file for writing, and states its colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

_BT709, _LIMITED_RANGE, _FULL_RANGE = 1, 1, 2  # FFmpeg's numbers


@contextmanager
def movie(path: Path) -> Iterator[Any]:
    """A PyAV container. FFmpeg's errors become OSErrors, which `atomic_output` puts in a sentence."""
    import av

    options = {"movflags": "+faststart"} if path.suffix.lower() == ".mp4" else {}
    try:
        # An absolute path cannot be taken for the name of one of FFmpeg's protocols.
        with av.open(str(path.absolute()), "w", options=options) as container:
            yield container
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error


def add_h264(container: Any, rate: Fraction, shape: tuple[int, int], quality: dict[str, str]) -> Any:
    """A 4:2:0 stream for pictures of `shape`, made even. It is tagged BT.709: untagged, players guess by its size."""
    height, width = (side + side % 2 for side in shape)
    options = {"preset": "veryfast", **quality}
    stream = container.add_stream("libx264", rate, options, width=width, height=height, pix_fmt="yuv420p")
    context = stream.codec_context
    context.colorspace = context.color_primaries = context.color_trc = _BT709
    context.color_range = _LIMITED_RANGE
    return stream


def add_lossless(container: Any, rate: Fraction, shape: tuple[int, ...]) -> Any:
    """For grey pictures, or RGB ones if `shape` has a third axis."""
    stream = container.add_stream(
        "ffv1", rate, width=shape[1], height=shape[0], pix_fmt="gray" if len(shape) == 2 else "bgr0"
    )
    stream.codec_context.color_range = _FULL_RANGE
    return stream


def h264_frame(pixels: np.ndarray, format: str = "rgb24") -> Any:
    """A colour picture as `add_h264` states it. Left to itself, the encoder would convert by BT.601."""
    import av

    if pixels.shape[0] % 2 or pixels.shape[1] % 2:
        pixels = np.pad(pixels, [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
    frame = av.VideoFrame.from_ndarray(pixels, format)
    return frame.reformat(format="yuv420p", dst_colorspace="ITU709", src_color_range="JPEG", dst_color_range="MPEG")
