"""Works out the pictures of one frame. The window, figures and clips all use it."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage

from tore_core.errors import ToreError
from tore_core.units import format_bytes
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.picture import Picture, body, places
from tore_studio.drawing.shading import filled_share, shade
from tore_studio.drawing.theme import Theme
from tore_studio.panels import editing
from tore_studio.panels.comparison import compare
from tore_studio.panels.content import Content, Layers, Message, Scene
from tore_studio.panels.context import Background, Context, Source
from tore_studio.panels.kind import OVERLAYS
from tore_studio.panels.overlays import overlay
from tore_studio.panels.table import kind_named
from tore_studio.panels.toolbox import Toolbox
from tore_studio.viewer.memo import Memo


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    sources: Sequence[Source]
    sizes: Mapping[int, tuple[float, float, float]]  # for each visible panel: width, height and pixels to a point
    theme: Theme
    probes: tuple[tuple[int, int], ...] = ()  # pixels to describe


@dataclass(frozen=True, eq=False)
class Worked:
    content: Content
    caveats: list[str] = field(default_factory=list)
    settled: bool = True
    seconds: float = 0.0


class Composer:
    """Make it on the UI thread; one thread then uses it. With no `background` it is exact, and raises on bad input."""

    def __init__(self, toolbox: Toolbox, background: Background | None = None) -> None:
        self._toolbox, self._background = toolbox, background
        self._memo, self._drawer = Memo(), Drawer()
        self._drawing: dict[int, Future[QImage]] = {}

    def compose(self, request: Request) -> dict[int, Picture]:
        pictures: dict[int, Picture] = {}
        self._drawing = {}
        shown = [
            panel
            for panel in request.workspace.panels
            if panel.id in request.sizes and panel.input < len(request.sources)
        ]
        for panel in sorted(shown, key=lambda panel: not kind_named(panel.kind).spatial):  # OpenGL gets a head start
            with self._explaining(pictures, panel.id):
                pictures[panel.id] = self._picture(request, panel)
        for id, drawing in self._drawing.items():
            with self._explaining(pictures, id):
                pictures[id] = replace(pictures[id], image=drawing.result())
        self._memo.sweep()
        return pictures

    def contents(self, request: Request, ids: Sequence[int]) -> dict[int, Content]:
        return {
            panel.id: self._content(request, panel).content for panel in request.workspace.panels if panel.id in ids
        }

    def forget(self, drawing_only: bool = False) -> None:
        self._memo.clear(lambda key: not drawing_only or key[0] in ("shaded", "drawn"))

    def close(self) -> None:
        self.forget()
        self._drawer.close()

    @contextmanager
    def _explaining(self, pictures: dict[int, Picture], id: int) -> Iterator[None]:
        try:
            yield
        except (ToreError, MemoryError) as error:
            if self._background is None:
                raise
            pictures[id] = Picture(Message(text=str(error) if isinstance(error, ToreError) else _NO_MEMORY))

    def _picture(self, request: Request, panel: Panel) -> Picture:
        workspace = request.workspace
        worked = self._content(request, panel)
        content, caveats = worked.content, list(worked.caveats)
        width, height, scale = request.sizes[panel.id]
        rect, picture = QRectF(0, 0, width, height), Picture(content)
        if isinstance(content, Layers):
            context = self._context(request, panel)
            wanted = content.on_sensor and any(panel.values[each.name] for each in OVERLAYS)
            picture = replace(
                self._flat(content, panel, rect, scale * workspace.zoom.factor),
                overlay=overlay(context) if wanted else None,
                readings={pixel: content.read(*pixel) for pixel in request.probes},
            )
            caveats += context.caveats
        elif isinstance(content, Scene):
            picture = self._spatial(content, panel, rect, scale, request.theme)
        statistics = self._memo.get(("statistics", content), lambda: _statistics(content, worked.seconds))
        return replace(picture, time=workspace.time, caveats=" · ".join(dict.fromkeys(caveats)), statistics=statistics)

    def _content(self, request: Request, panel: Panel) -> Worked:
        workspace, first = request.workspace, self._work(request, panel)
        other = workspace.panel(panel.compare)
        if other is None or other.input >= len(request.sources):
            return first
        second = self._work(request, other)
        pair = (
            first.content,
            second.content,
            panel.difference,
            (editing.title(workspace, panel), editing.title(workspace, other)),
        )
        content = self._memo.get(("compared", *pair), lambda: compare(*pair))
        return replace(first, content=content, caveats=first.caveats + second.caveats)

    def _context(self, request: Request, panel: Panel) -> Context:
        def share(key: Hashable, work: Callable[[], Any]) -> Any:
            return self._memo.get(("shared", key), work)

        return Context(request.workspace, request.sources, panel, self._toolbox, self._background, share)

    def _work(self, request: Request, panel: Panel) -> Worked:
        workspace, kind, context = request.workspace, kind_named(panel.kind), self._context(request, panel)

        def work() -> Worked:
            began = time.perf_counter()
            content = kind.build(context)
            if panel.values.get("colours", "auto") != "auto":
                content = replace(content, colours=panel.values["colours"])
            return Worked(
                content, context.caveats, context.settled, time.perf_counter() - began + context.model_seconds
            )

        own = [panel.values[each.name] for each in kind.parameters + kind.options]
        denoising = workspace.denoising_of(panel) if panel.uses_scores else None
        around = workspace.inputs, workspace.masks, workspace.models, workspace.cameras, workspace.channels, denoising
        where = workspace.region if kind.spatial else None
        key = (
            "content",
            kind.name,
            panel.input,
            panel.denoised,
            panel.shift,
            context.t,
            *request.sources,
            repr((own, around, where)),
        )
        return self._memo.get(key, work, keep=lambda worked: worked.settled)

    def _flat(self, layers: Layers, panel: Panel, rect: QRectF, scale: float) -> Picture:
        count = layers.grid[0] * layers.grid[1]
        enlarged = panel.enlarged if panel.enlarged is not None and panel.enlarged < count else None
        on_screen = places(rect, layers, enlarged)[0].width() * scale
        step = max(1, int(layers.values.shape[3] / on_screen + 0.3))

        def shaded(each: Layers) -> Any:
            return self._memo.get(("shaded", each, step, enlarged), lambda: shade(each, step, enlarged))

        against = None if layers.against is None else shaded(layers.against)
        return Picture(layers, pixels=shaded(layers), against=against, step=step, enlarged=enlarged)

    def _spatial(self, scene: Scene, panel: Panel, rect: QRectF, scale: float, theme: Theme) -> Picture:
        orbit = panel.orbit or scene.view
        if scene.points is not None or scene.heights is not None:
            camera, key = (
                Camera(scene.size, orbit, body(rect, scene)),
                (scene, orbit, rect.width(), rect.height(), scale, theme),
            )
            self._drawing[panel.id] = self._memo.get(
                ("drawn", *key), lambda: self._drawer.draw(scene, camera, scale, theme)
            )
        return Picture(scene, orbit=orbit)


_NO_MEMORY = "There is not enough memory for this panel: choose smaller parameters."


def _statistics(content: Content, seconds: float) -> str:
    timing = f"{seconds * 1e3:.1f} ms"
    if content.tensor is None:
        return timing
    shape, filled = "×".join(map(str, content.tensor.shape)), filled_share(content.tensor, content.empty)
    return f"{shape} · {format_bytes(content.tensor.nbytes)} · {filled:.0%} filled · {timing}"
