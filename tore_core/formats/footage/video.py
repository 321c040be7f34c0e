"""A video's frames, decoded on demand. Each is the same in whatever order, and on whatever thread, it is asked for."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from tore_core.errors import ReadError
from tore_core.formats.footage.video_index import (
    Mark,
    VideoIndex,
    decoded,
    explained,
    index_video,
    open_video,
    packets,
    video_stream,
)

_RECENT_BYTES = 96 << 20  # so that stepping backwards does not decode from a key frame each time
_DECODERS = 3  # for panels at different times, or an export beside the window
_EARLIER_KEYS = 2  # a stream that refreshes a strip at a time gives nothing at once after its "key" frames
_MOST_MISSING = 30
_videos: "weakref.WeakSet[Video]" = weakref.WeakSet()
_inherited: list = []


class Video:
    """Frames are upright, grey or RGB, and uint16 if the video has more than 8 bits."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._start_afresh()
        with explained(path):
            self._written = _written(path)
            self.index = index_video(path)
            first = self._frame(0)
            with open_video(path) as container:
                stretch = float(video_stream(container).sample_aspect_ratio or 1)
        self.t, self.notes = self.index.t, self.index.notes
        self._format, self._stored_size = pixel_format(first), (first.width, first.height)
        self._turns = round(first.rotation / 90)
        self.size = (first.height, first.width) if self._turns % 2 else self._stored_size
        self.pixel_shape = 1 / stretch if self._turns % 2 else stretch  # a pixel's width over its height

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoding"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_afresh()

    def __len__(self) -> int:
        return len(self.t)

    def image(self, index: int) -> np.ndarray:
        return self._converted(index, self._stored_size, self._format)

    def thumbnail(self, index: int, side: int) -> np.ndarray:
        """Grey and square."""
        return self._converted(index, (side, side), "gray" if self._format in ("gray", "rgb24") else "gray16le")

    def _converted(self, index: int, size: tuple[int, int], format: str) -> np.ndarray:
        with self._decoding.lock, explained(self.path):
            if _written(self.path) != self._written:
                raise ReadError(f"{self.path.name} has changed since it was attached: attach it again.")
            grey = "JPEG" if format.startswith("gray") else None
            frame = self._decoding.converter.reformat(
                self._frame(index), *size, format, interpolation="AREA", dst_color_range=grey
            )
            return np.array(np.rot90(frame.to_ndarray(), self._turns), order="C")

    def _frame(self, index: int) -> Any:
        """A frame that cannot be decoded is the one before it, as in a player."""
        for shown in range(index, max(index - _MOST_MISSING, -1), -1):
            if (frame := self._decoding.frame(self.path, self.index, shown)) is not None:
                return frame
        raise ReadError(f"{self.path.name} is damaged at frame {index + 1:,}: choose a whole copy.")

    def _start_afresh(self) -> None:
        self._decoding = _Decoding()
        _videos.add(self)


class _Decoding:
    """The open decoders, each with the last frame that it gave, and the latest frames."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.converter = VideoReformatter()
        self._decoders: list[tuple[int, Iterator[tuple[int, Any]]]] = []
        self._recent: dict[int, Any] = {}
        self._missing: set[int] = set()

    def frame(self, path: Path, index: VideoIndex, wanted: int) -> Any:
        if wanted in self._recent or wanted in self._missing:
            return self._recent.get(wanted)
        key = max(int(index.key_frames.searchsorted(wanted, "right")) - 1, 0)
        near = [each for each in self._decoders if min(index.key_frames[key] - 1, wanted - 8) <= each[0] < wanted]
        if near:
            self._decoders.remove(nearest := max(near, key=lambda each: each[0]))
        fresh = (_frames_from(path, index, each) for each in range(key, max(key - _EARLIER_KEYS, 0) - 1, -1))
        for frames in chain([nearest[1]] if near else [], fresh):
            for number, frame in frames:
                self._keep(number, frame)
                if number >= wanted:
                    self._decoders = [*self._decoders[1 - _DECODERS :], (number, frames)]
                    break
            if wanted in self._recent:
                return self._recent[wanted]
        self._missing.add(wanted)
        return None

    def _keep(self, number: int, frame: Any) -> None:
        self._recent.pop(number, None)
        self._recent[number] = frame
        most = min(max(_RECENT_BYTES // sum(plane.buffer_size for plane in frame.planes), 2), 256)
        while len(self._recent) > most:
            del self._recent[next(iter(self._recent))]


def _frames_from(path: Path, index: VideoIndex, key: int) -> Iterator[tuple[int, Any]]:
    """Each frame from a key on, with its number. Some containers seek too far, and some not at all."""
    for aim in (key, key - 1, key - 3, 0):
        with open_video(path) as container:
            stream = video_stream(container)
            stream.thread_type = "AUTO"
            if (rest := _packets_from(container, index, key, max(aim, 0))) is None:
                continue
            for number, packet in chain(enumerate(rest, int(index.keys[key])), [(0, None)]):
                for frame in decoded(stream, packet, number):
                    shown = int(index.frame_of[frame.pts]) if 0 <= frame.pts < len(index.frame_of) else -1
                    if shown >= index.key_frames[key]:  # earlier ones lean on frames before the key
                        yield shown, frame
            return


def _packets_from(container: Any, index: VideoIndex, key: int, aim: int) -> Iterator[Any] | None:
    """None if seeking to the key `aim` does not lead to `key`."""
    if not aim:
        return (packet for number, packet in enumerate(packets(container)) if number >= index.keys[key])
    with suppress(av.FFmpegError):
        container.seek(index.key_stamps[aim], stream=video_stream(container))
        for packet in (rest := packets(container)):
            found = index.marks.get(Mark(packet.pts if index.timed else packet.pos, packet.size), -1)
            if found >= key:
                return chain([packet], rest) if found == key else None
    return None


def pixel_format(frame: Any) -> str:
    parts = [each for each in frame.format.components if not each.is_alpha]
    grey, deep = len(parts) == 1 and not frame.format.has_palette, parts[0].bits > 8
    return ("gray16le" if deep else "gray") if grey else ("rgb48le" if deep else "rgb24")


def _written(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _after_fork() -> None:
    """A child must neither use its parent's decoders nor free them, which would wait for threads that it lacks."""
    for video in list(_videos):
        _inherited.append(video._decoding)
        video._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
