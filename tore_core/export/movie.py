"""Opens a video file for writing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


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
