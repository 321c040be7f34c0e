"""Reconstructed video, in constant memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.export.video_writers import check_video_output, video_format, write_frames
from tore_core.inference.card import card_path
from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.reconstruction import Reconstruction
from tore_core.threads import CORES
from tore_core.units import format_clock

_PIXELS_AT_ONCE = 2_000_000  # each frame being worked on holds the network's activations


def export_video(
    reconstruction: Reconstruction,
    path: str | PathLike[str],
    settings: VideoSettings | None = None,
    *,
    force: bool = False,
    progress: Callable[[float], object] | None = None,
) -> list[str]:
    """Write the frames that `plan_video` lists, in the format that `path` names, and return the notes.

    Levels are the reconstruction's, with no stretching. `progress` is given the fraction done, and may raise to cancel.
    """
    path, settings, recording = Path(path), settings or VideoSettings(), reconstruction.recording
    model = [reconstruction.model.path, card_path(reconstruction.model.path)] if reconstruction.model else []
    check_video_output(path, force, [recording.source.path, *model])
    times, notes = plan_video(recording, settings)
    strip = _strip_height(recording) * settings.timestamp
    shape = recording.height + strip, recording.width * (1 + settings.side_by_side), *reconstruction.shape[2:]
    camera_frame = recording.frames.levels if len(shape) == 3 else recording.frames.grey
    if video_format(path) == ".mp4" and (shape[0] % 2 or shape[1] % 2):
        notes.append("H.264 needs even sides, so the last row or column is repeated.")
    notes += reconstruction.source.notes(times)
    # Whole frames side by side use the cores better than one frame's layers split among them.
    workers = max(1, min(CORES, _PIXELS_AT_ONCE // (recording.width * recording.height)))
    own = reconstruction.with_threads(CORES // workers)

    def picture(t: int, given: Any, camera: np.ndarray | None, pack: Callable[[np.ndarray], Any]) -> Any:
        image = own.infer(given)
        image = np.rint(255 * (image if camera is None else np.hstack([image, camera]))).astype(np.uint8)
        if strip:
            stamp = _stamp(t - recording.start, shape[1], strip)
            image = np.vstack([image, stamp if image.ndim == 2 else np.dstack([stamp] * 3)])
        return pack(image)

    def frames(wanted: np.ndarray, pack: Callable[[np.ndarray], Any]) -> Iterator[Any]:
        waiting: deque[Future] = deque()
        for done in range(-workers, len(wanted)):
            if done + workers < len(wanted):
                t = int(wanted[done + workers])
                camera = camera_frame(recording.frames.nearest(t)) if settings.side_by_side else None
                waiting.append(pool.submit(picture, t, own.input_at(t), camera, pack))
            if done >= 0:
                yield waiting.popleft().result()
                if progress:
                    progress((done + 1) / len(times) if wanted is times else 0.0)

    with ThreadPoolExecutor(workers, thread_name_prefix="tore-video") as pool:
        write_frames(path, frames, times, shape, settings, force)
    return notes


def _strip_height(recording: Recording) -> int:
    return 2 * max(8, recording.height // 28)


def _stamp(elapsed: int, width: int, height: int) -> np.ndarray:
    """Each character has a cell of its own, so that the digits stand still as they change."""
    text = np.hstack([_glyph(character, height) for character in f" {format_clock(elapsed)}"])[:, :width]
    return np.pad(text, ((0, 0), (0, width - text.shape[1])))


@cache
def _glyph(character: str, height: int) -> np.ndarray:
    cell = Image.new("L", (round(height * (0.22 if character in " ." else 0.45)), height))
    font = ImageFont.load_default(0.75 * height)
    ImageDraw.Draw(cell).text((cell.width / 2, height / 2), character, 255, font, anchor="mm")
    return np.asarray(cell)
