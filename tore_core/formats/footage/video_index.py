"""Which of a video's packets holds each frame, and when it is shown."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

from tore_core.errors import ReadError

_IN_DECODING_ORDER = ("avi", "asf")  # their times say nothing of the order in which frames are shown


class Mark(NamedTuple):
    """What tells a key frame's packet from the others, after a seek."""

    place: int | None  # its time, or its position in the file where times are not to be trusted
    size: int


@dataclass(frozen=True, eq=False)
class VideoIndex:
    """Packets are numbered in the file's order, and frames in the order in which they are shown."""

    t: np.ndarray  # of each frame, in µs since the first
    frame_of: np.ndarray  # for each packet; -1 for one that is not shown
    keys: np.ndarray  # the packets at which decoding can start
    key_frames: np.ndarray  # the first frame that each of them gives
    key_stamps: list[int]  # to seek to
    marks: dict[Mark, int]  # the number of each key
    timed: bool  # whether marks are times
    notes: tuple[str, ...]


def open_container(file: BinaryIO) -> Any:
    """Of an open file, and with no protocols, so that neither a name nor a playlist can lead FFmpeg anywhere else."""
    return av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace")


@contextmanager
def open_video(path: Path) -> Iterator[Any]:
    with path.open("rb", buffering=0) as file, open_container(file) as container:
        yield container


def video_stream(container: Any) -> Any:
    """The main one, and not a cover picture."""
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise ValueError("no video")
    return stream


def packets(container: Any) -> Iterator[Any]:
    """Up to the end, or to where the file is cut off."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(video_stream(container)) if packet.size)


def decoded(stream: Any, packet: Any, number: int = 0) -> list[Any]:
    """Each frame's `pts` is the number of its packet. None gives those that the decoder still holds."""
    if packet is not None:
        packet.pts = packet.dts = number
    try:
        return [frame for frame in stream.codec_context.decode(packet) if frame.pts is not None]
    except av.FFmpegError:
        return []


def index_video(path: Path) -> VideoIndex:
    """It reads the file once, and decodes it only if the container does not give the frames' order."""
    with open_video(path) as container:
        stream = video_stream(container)
        rows = [(p.pts, p.dts, p.pos, p.size, p.is_keyframe, p.is_discard) for p in packets(container)]
        if not rows:
            raise ValueError("no frames")
        pts, dts, positions, sizes, is_key, hidden = zip(*rows, strict=True)
        unit, period = float(stream.time_base) * 1e6, 1e6 / float(stream.guessed_rate or 25)
        untold = container.format.name in _IN_DECODING_ORDER and stream.codec_context.has_b_frames
        timed = not untold and _in_step(pts, is_key)
        stated = 0 if container.format.name in _IN_DECODING_ORDER else stream.frames  # theirs count dropped ones
    keys = np.flatnonzero(is_key) if any(is_key) else np.zeros(1, np.int64)
    if timed:
        order = [n for n in np.argsort(pts).tolist() if not hidden[n] and n >= keys[0] and pts[n] >= pts[keys[0]]]
        stamps = [pts[n] for n in order]
    else:
        order = _decoding_order(path)
        stamps = sorted({dts[n] for n in order} - {None})
    if not order:
        raise ValueError("no frames")
    in_order = timed or (len(stamps) == len(order) and _in_step(dts, is_key))
    t = (np.array(stamps) - stamps[0]) * unit if in_order else np.arange(len(order)) * period
    frame_of = np.full(len(rows), -1)
    frame_of[order] = np.arange(len(order))
    if timed:
        key_frames = np.searchsorted(stamps, [pts[n] for n in keys])
    else:
        keys = np.union1d([0], keys[frame_of[keys] >= 0])
        key_frames = np.maximum.accumulate(np.r_[0, frame_of[keys[1:]]])
    marks: dict[Mark, int] = {}
    for number, n in enumerate(keys.tolist()):
        mark = Mark((pts if timed else positions)[n], sizes[n])
        marks[mark] = -1 if mark in marks else number
    marks = {mark: number for mark, number in marks.items() if number >= 0 and mark.place is not None}
    key_stamps = [(pts[n] if timed else dts[n]) or 0 for n in keys]
    cut = (f"{path.name} holds {len(order):,} of the {stated:,} frames that it states.",) * (stated > len(rows))
    return VideoIndex(np.rint(t).astype(np.int64), frame_of, keys, key_frames, key_stamps, marks, timed, cut)


def _in_step(stamps: tuple, is_key: tuple) -> bool:
    """Not so for a bare stream, nor for files joined end to end."""
    of_keys = [stamp for stamp, key in zip(stamps, is_key, strict=True) if key]
    return None not in stamps and len(set(stamps)) == len(stamps) and of_keys == sorted(of_keys)


def _decoding_order(path: Path) -> list[int]:
    with open_video(path) as container:
        stream = video_stream(container)
        stream.thread_type = "AUTO"
        order = [frame.pts for n, packet in enumerate(packets(container)) for frame in decoded(stream, packet, n)]
        return list(dict.fromkeys(order + [frame.pts for frame in decoded(stream, None)]))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, ValueError) as error:
        raise ReadError(f"{path.name} cannot be read as a video: choose a file such as an .mp4.") from error
    except OSError as error:
        raise ReadError(f"Could not read {path}: {error.strerror or error}.") from error
