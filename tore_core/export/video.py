"""Reconstructed video, in constant memory."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.export.video_picture import Composer, Extras
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.export.video_writers import check_video_output, video_format, write_frames
from tore_core.inference.card import card_path
from tore_core.tasks.reconstruct.reconstruction import Reconstruction
from tore_core.tasks.table import TASKS
from tore_core.threads import CORES

_PIXELS_AT_ONCE = 2_000_000  # each frame being worked on holds the network's activations
_LONGEST_STEP = 20_000  # µs of events that are marked on a frame


def export_video(
    reconstruction: Reconstruction,
    path: str | PathLike[str],
    settings: VideoSettings | None = None,
    *,
    force: bool = False,
    progress: Callable[[float], object] | None = None,
    pose: Any = None,
) -> list[str]:
    """Write the frames that `plan_video` lists, in the format that `path` names, and return the notes.

    Levels are the reconstruction's, with no stretching. `progress` is given the fraction done, and may raise to cancel.
    `pose` is the `Pose` whose skeleton the settings ask for, if not that of the shipped model.
    """
    path, settings, recording = Path(path), settings or VideoSettings(), reconstruction.recording
    model = [reconstruction.model.path, card_path(reconstruction.model.path)] if reconstruction.model else []
    check_video_output(path, force, [recording.source.path, *model])
    times, notes = plan_video(recording, settings)
    colour = len(reconstruction.shape) == 3
    composer = Composer(recording, settings, reconstruction.using, colour, video_format(path))
    shape, camera_frame = composer.shape, recording.frames.levels if colour else recording.frames.grey
    step = int(np.clip(np.ptp(times) / max(len(times) - 1, 1) or _LONGEST_STEP, 1, _LONGEST_STEP))
    pose = pose or (TASKS["pose"].load()(recording) if settings.skeleton else None)
    if video_format(path) == ".mp4" and (shape[0] % 2 or shape[1] % 2):
        notes.append("H.264 needs even sides, so the last row or column is repeated.")
    notes += reconstruction.source.notes(times)
    # Whole frames side by side use the cores better than one frame's layers split among them.
    workers = max(1, min(CORES, _PIXELS_AT_ONCE // (recording.width * recording.height)))
    workers = 1 if reconstruction.steps else workers  # steps follow one another
    own = reconstruction.with_threads(CORES // workers)

    if own.steps:
        own.steps.run_to(int(times[0]), progress)

    def extras(t: int) -> Extras:
        seen = pose.result(t) if pose and settings.skeleton else None
        return Extras(
            camera_frame(recording.frames.nearest(t)) if settings.side_by_side else None,
            recording.events(t - step, t) if settings.events else None,
            seen,
        )

    def picture(t: int, given: Any, more: Extras, pack: Callable[[np.ndarray], Any]) -> Any:
        return pack(composer.compose(t, own.infer(given), more))

    def frames(wanted: np.ndarray, pack: Callable[[np.ndarray], Any]) -> Iterator[Any]:
        waiting: deque[Future] = deque()
        for done in range(-workers, len(wanted)):
            if done + workers < len(wanted):
                t = int(wanted[done + workers])
                waiting.append(pool.submit(picture, t, own.gather(t), extras(t), pack))
            if done >= 0:
                yield waiting.popleft().result()
                if progress:
                    progress((done + 1) / len(times) if wanted is times else 0.0)

    with ThreadPoolExecutor(workers, thread_name_prefix="tore-video") as pool:
        write_frames(path, frames, times, shape, settings, reconstruction.using, force)
    return notes
