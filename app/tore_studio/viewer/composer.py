"""Works out the pictures of one frame. The window, figures and clips all use it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage

from tore_core.errors import ToreError
from tore_core.pipeline.evaluation import RUNNING, Evaluation
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.specs import MapSpec, Spec
from tore_core.recording.cache import Cache
from tore_core.units import format_bytes, format_clock
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.picture import Picture, body, places
from tore_studio.drawing.shading import filled_share, shade
from tore_studio.drawing.theme import Theme
from tore_studio.panels import editing, overlays
from tore_studio.panels.comparison import compare
from tore_studio.panels.content import Content, Layers, Message, Overlay, Scene
from tore_studio.panels.context import PanelContext, Sources
from tore_studio.panels.labels import marks as label_marks
from tore_studio.panels.table import kind_named
from tore_studio.wording import for_window


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    sources: Sources
    sizes: Mapping[int, tuple[float, float, float]]  # for each visible panel: width, height and pixels to a point
    theme: Theme
    probes: tuple[tuple[int, int], ...] = ()  # sensor pixels to describe
    playing: bool = False
    described: int | None = None  # the panel whose statistics are wanted


@dataclass
class Frame:
    pictures: dict[int, Picture] = field(default_factory=dict)
    needs: list[tuple[Spec, int]] = field(default_factory=list)  # what was evaluated, and for which time
    unfinished: list[tuple[Spec, int]] = field(default_factory=list)  # those of them that are not exact
    look_ahead: int = 0  # µs that the panels' filters read past a time


class Composer:
    """One thread uses it. With an evaluator that waits it is exact, and raises; otherwise a panel shows its error."""

    def __init__(self, evaluator: Evaluator, drawer: Drawer) -> None:
        self.cache = Cache()  # of the last frame
        self._evaluator, self._drawer = replace(evaluator, values=self.cache), drawer
        self._exact = evaluator.latest is None
        self._frame, self._caveats = Frame(), list[str]()
        self._drawing: dict[int, Future[QImage]] = {}

    def compose(self, request: Request) -> Frame:
        self._begin(request)
        pictures = self._frame.pictures
        shown = [panel for panel in request.workspace.panels if panel.id in request.sizes and request.sources]
        for panel in sorted(shown, key=lambda panel: not kind_named(panel.kind).spatial):  # 3D gets a head start
            with self._explaining(panel.id):
                pictures[panel.id] = self._picture(request, panel)
        for id, drawing in self._drawing.items():
            with self._explaining(id):
                pictures[id] = replace(pictures[id], image=drawing.result())
        self.cache.sweep()
        if self._evaluator.latest is not None:
            self._evaluator.latest.sweep()
        return self._frame

    def contents(self, request: Request, ids: Sequence[int]) -> dict[int, Content]:
        self._begin(request)
        return {panel.id: self._content(request, panel)[0] for panel in request.workspace.panels if panel.id in ids}

    def unshaded(self, request: Request, panel: Panel) -> Picture:
        """With no pixels, for a request that gives no sizes."""
        self._begin(request)
        return self._picture(request, panel)

    def _begin(self, request: Request) -> None:
        recordings = {source.spec: source.recording for source in request.sources.values()}
        self._evaluator, self._frame, self._drawing = replace(self._evaluator, sources=recordings), Frame(), {}

    @contextmanager
    def _explaining(self, id: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a plugin's may be of any kind, and the other panels must go on
            if self._exact:
                raise
            self._frame.pictures[id] = Picture(Message(text=_sentence(error)), error=error)

    def _evaluate(self, context: PanelContext, spec: Spec) -> Evaluation:
        found = self._evaluator.evaluate(spec, context.t, (context.panel.input, context.panel.shift))
        what = "map" if isinstance(spec, MapSpec) else "model"
        behind = f"{what} at {format_clock(found.t - context.t + context.workspace.time)}"
        self._caveats += [behind if each is RUNNING and found.t != context.t else each.words for each in found.caveats]
        self._frame.needs.append((spec, context.t))
        self._frame.unfinished += [(spec, context.t)] * bool(found.caveats)
        for events, _ in spec.reads():
            self._frame.look_ahead = max(self._frame.look_ahead, self._evaluator.node(events).reach.ahead)
        return found

    def _picture(self, request: Request, panel: Panel) -> Picture:
        self._caveats = []
        content, seconds = self._content(request, panel)
        width, height, scale = request.sizes.get(panel.id, (0, 0, 0))
        rect, picture = QRectF(0, 0, width, height), Picture(content)
        if isinstance(content, Layers):
            picture = self._flat(content, panel, rect, scale * request.workspace.zoom.factor) if scale else picture
            context = self._context(request, panel)
            placement = context.placement if content.on_sensor else None
            probes = filter(None, map(placement.from_sensor.pixel, request.probes)) if placement else request.probes
            picture = replace(picture, placement=placement, readings={pixel: content.read(*pixel) for pixel in probes})
            if content.on_sensor:
                picture = self._overlaid(picture, context, content.extent)
        elif isinstance(content, Scene):
            picture = self._spatial(content, panel, rect, scale, request.theme)
        # One model's time will do.
        caveats = {words.split(" at ")[0]: words for words in (*self._caveats, content.caveat) if words}
        statistics = (
            self.cache.get(("statistics", content), lambda: _statistics(content, seconds))
            if panel.id == request.described
            else ""
        )
        return replace(
            picture, time=request.workspace.time, caveats=" · ".join(caveats.values()), statistics=statistics
        )

    def _context(self, request: Request, panel: Panel) -> PanelContext:
        return PanelContext(request.workspace, request.sources, panel, self._exact, request.playing)

    def _content(self, request: Request, panel: Panel) -> tuple[Content, float]:
        """With the seconds that it took."""
        workspace, (first, seconds) = request.workspace, self._own_content(self._context(request, panel))
        if (other := workspace.panel(panel.compare)) is None:
            return first, seconds
        second, _ = self._own_content(self._context(request, other))
        titles = tuple(editing.title(workspace, replace(each, compare=None)) for each in (panel, other))
        pair: tuple = first, second, panel.difference, titles
        return self.cache.get(("compared", *pair), lambda: compare(*pair)), seconds

    def _own_content(self, context: PanelContext) -> tuple[Content, float]:
        kind = kind_named(context.panel.kind)
        evaluations = [self._evaluate(context, spec) for spec in kind.specs(context)]

        def build() -> tuple[Content, float]:
            began = time.perf_counter()
            content = kind.build(context, *evaluations)
            if context.values.get("colours", "auto") != "auto":
                content = replace(content, colours=context.values["colours"])
            return content, time.perf_counter() - began + sum(each.seconds for each in evaluations)

        controls = (context.values[each.name] for each in kind.parameters + kind.options)
        return self.cache.get(("content", kind.name, *controls, *evaluations), build)

    def _overlaid(self, picture: Picture, context: PanelContext, size: tuple[int, int]) -> Picture:
        """In the window an overlay that fails says so in a caveat, and leaves the picture under it alone."""
        own = getattr(picture.content, "overlay", None)
        drawn: list[Overlay] = [own] if own else []
        try:
            for layer in overlays.layers(context):
                if (value := self._evaluate(context, layer.spec).value) is not None:
                    value = self._guided(value, layer.guide) if layer.guide else value
                    draw = partial(layer.draw, value)
                    drawn.append(self.cache.get(("overlay", layer.key, value), draw) if layer.key else draw())
            drawn += overlays.annotations(context, size)
            drawn += filter(None, [context.values["labels"] and label_marks.overlay(context)])
        except Exception as error:
            if self._exact:
                raise
            self._caveats.append(_sentence(error))
            picture = replace(picture, error=error)
        overlay = sum(drawn, Overlay())
        readings = {
            pixel: [" · ".join([each, *(read(*pixel) for read in overlay.readers)]) for each in words]
            for pixel, words in picture.readings.items()
        }
        return replace(picture, overlay=overlay if drawn else None, readings=readings)

    def _guided(self, value: Any, guide: overlays.Guide) -> Any:
        """The guide's own panel tells of its caveats and errors."""
        caveats = list(self._caveats)
        try:
            other = self._evaluate(guide.context, guide.spec).value
        except ToreError:
            other = None
        self._caveats = caveats
        return value if other is None else guide.agree(value, other)

    def _flat(self, layers: Layers, panel: Panel, rect: QRectF, scale: float) -> Picture:
        count = layers.grid[0] * layers.grid[1]
        enlarged = panel.enlarged if panel.enlarged is not None and panel.enlarged < count else None
        on_screen = places(rect, layers, enlarged)[0].width() * scale
        step = max(1, int(layers.values.shape[3] / on_screen + 0.3))

        def shaded(each: Layers) -> Any:
            return self.cache.get(("shaded", each, step, enlarged), lambda: shade(each, step, enlarged))

        against = None if layers.against is None else shaded(layers.against)
        return Picture(layers, pixels=shaded(layers), against=against, step=step, enlarged=enlarged)

    def _spatial(self, scene: Scene, panel: Panel, rect: QRectF, scale: float, theme: Theme) -> Picture:
        orbit = panel.orbit or scene.view
        if scale and (scene.points is not None or scene.heights is not None):
            camera, key = (
                Camera(scene.size, orbit, body(rect, scene)),
                (scene, orbit, rect.width(), rect.height(), scale, theme),
            )
            self._drawing[panel.id] = self.cache.get(
                ("drawn", *key), lambda: self._drawer.draw(scene, camera, scale, theme)
            )
        return Picture(scene, orbit=orbit)


def _sentence(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this panel: choose smaller parameters."
    if isinstance(error, ToreError):
        return for_window(str(error))
    return f"This failed unexpectedly ({type(error).__name__}: {error})."


def _statistics(content: Content, seconds: float) -> str:
    timing = f"Computed in {seconds * 1e3:.1f} ms"
    if content.tensor is None:
        return timing
    shape, filled = "×".join(map(str, content.tensor.shape)), filled_share(content.tensor, content.empty)
    return f"Array {shape} · {format_bytes(content.tensor.nbytes)} · {filled:.0%} filled\n{timing}"
