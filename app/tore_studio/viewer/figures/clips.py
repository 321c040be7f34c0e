"""Clips, as MP4 and GIF."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output
from tore_core.errors import ParameterError
from tore_core.export.moments import EventStep, Step, StepParameter, steps
from tore_core.export.movie import add_h264, h264_frame, movie
from tore_core.parameters import Number
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.drawing.drawer import Drawer
from tore_studio.panels.content import Scene
from tore_studio.panels.context import PanelContext, Sources
from tore_studio.viewer.figures.clip_frames import ClipFrames, Screen
from tore_studio.viewer.figures.figure import Progress
from tore_studio.viewer.figures.files import CLIPS, check_suffix, input_files, rgba

FPS = Number("fps", "Frames per second", 25.0, "How fast the clip plays.", 1, 240)
SPEED = Number("speed", "Speed", 1.0, "Seconds of recording in each second of the clip.", 1e-6, 1000)
ORBIT = Number("orbit", "Orbit (degrees)", 0.0, "How far the 3D views turn during the clip.", -3600, 3600)
EVERY = StepParameter("every", "A frame every", None, "In place of a speed: a time such as 2.5 ms, or 5000 events.")
MAX_FRAMES = 200_000
_STILL_ORBIT_SECONDS = 6


@dataclass(frozen=True)
class Clip:
    start: int  # workspace times; if they are equal, only the 3D views move
    end: int
    fps: float = FPS.default
    speed: float = SPEED.default
    orbit: float = ORBIT.default
    every: Step | None = None  # from one frame to the next, in place of the speed
    counted: int | None = None  # the id of the panel whose events are counted; by default the first

    @classmethod
    def over(cls, start: int, end: int, **given: Any) -> "Clip":
        """Unless it is given a speed, a short range lasts two seconds."""
        if end <= start:
            raise ParameterError("The clip would be empty: its start must lie before its end and the recording's.")
        if "speed" in given and "every" in given:
            raise ParameterError("A clip has a speed or a step from one frame to the next: give only one.")
        return cls(
            start, end, given.pop("fps", FPS.default), given.pop("speed", min(1.0, (end - start) / 2e6)), **given
        )

    def times(self) -> list[int]:
        """Unless it goes by events."""
        if self.start == self.end:
            return [self.start] * round(_STILL_ORBIT_SECONDS * self.fps)
        step = self.every if isinstance(self.every, int) else self.speed * 1e6 / self.fps
        count = self._allowed(math.ceil((self.end - self.start) / step))
        return [min(self.start + round((index + 1) * step), self.end) for index in range(count)]

    def times_in(self, workspace: Workspace, sources: Sources, evaluator: Evaluator, progress: Progress) -> list[int]:
        if not isinstance(self.every, EventStep) or self.start == self.end:
            return self.times()
        context = PanelContext(workspace, sources, workspace.panel(self.counted) or workspace.panels[0])
        recording = replace(evaluator, sources={each.spec: each.recording for each in sources.values()}).node(
            context.events
        )
        times = steps(recording, self.every, context.zero + self.start, context.zero + self.end, lambda _: progress(0))
        self._allowed(len(times))
        return (times - context.zero).tolist()

    def _allowed(self, count: int) -> int:
        if count > MAX_FRAMES:
            cure = "raise the speed" if self.every is None else "choose a longer step"
            raise ParameterError(f"That is {count:,} frames, and a clip holds {MAX_FRAMES:,}: {cure} or shorten it.")
        return count


@dataclass(frozen=True, eq=False)
class ClipExport:
    """Make it on the UI thread, which OpenGL needs. Any thread may then draw it, once."""

    workspace: Workspace
    sources: Sources
    screen: Screen
    only: int | None = None  # the id of the one panel to draw
    clip: Clip = field(kw_only=True)
    drawer: Drawer = field(default_factory=Drawer, kw_only=True, repr=False)

    def run(self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress = lambda _: None) -> None:
        workspace = replace(self.workspace, time=self.clip.start)
        with closing(ClipFrames(workspace, self.sources, self.screen, self.only, evaluator, self.drawer)) as frames:
            times = self.clip.times_in(self.workspace, self.sources, evaluator, progress)
            _write_clip(frames, self.clip, times, path, force, progress)


def _write_clip(frames: ClipFrames, clip: Clip, times: list[int], path: Path, force: bool, progress: Progress) -> None:
    import av

    gif = check_suffix(path, CLIPS) == ".gif"
    if frames.screen.background == "transparent":
        raise ParameterError("A clip cannot be transparent: choose a white or dark background.")
    width, height = frames.pixels
    rate = Fraction(clip.fps).limit_denominator(1001)
    with atomic_output(path, force, input_files(frames.sources)) as partial, movie(partial) as container:
        if gif:
            stream = container.add_stream("gif", rate, width=width, height=height, pix_fmt="pal8")
        else:
            stream = add_h264(container, rate, (height, width), {"crf": "16"})
        for index, workspace in enumerate(_moments(frames, clip, times)):
            progress(index / len(times))
            image = frames.image(workspace)
            if gif:
                frame = av.VideoFrame.from_ndarray(_paletted(rgba(image)[..., :3]), "pal8")
            else:
                frame = h264_frame(np.asarray(image.constBits()).reshape(height, width, 4), "bgra")
            frame.pts, frame.time_base = index, 1 / rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _moments(frames: ClipFrames, clip: Clip, times: list[int]) -> Iterator[Workspace]:
    views = (
        {id: content.view for id, content in frames.contents().items() if isinstance(content, Scene)}
        if clip.orbit
        else {}
    )
    for index, time in enumerate(times):
        workspace = replace(frames.workspace, time=time)
        for panel in frames.workspace.panels:
            if panel.id in views:  # a hair off square, where the camera would change its fit
                orbit = (panel.orbit or views[panel.id]).turned(clip.orbit * index / len(times) + 1e-6, 0)
                workspace = arrange.change(workspace, panel.id, orbit=orbit)
        yield workspace


def _paletted(rgb: np.ndarray) -> Any:
    """Indices and their ARGB palette."""
    from PIL import Image

    image = Image.fromarray(rgb).quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    palette, used = np.full((256, 4), 255, np.uint8), np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(used), 1:] = used
    return np.asarray(image), palette
