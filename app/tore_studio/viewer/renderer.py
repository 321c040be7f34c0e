"""Keeps the visible panels' pictures up to date, without the UI thread ever waiting."""

import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from tore_core.errors import ToreError
from tore_core.pipeline.latest import LatestResults
from tore_core.units import format_clock
from tore_studio.document import chains
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.picture import Picture
from tore_studio.panels.table import kind_named
from tore_studio.viewer.composer import Composer, Frame, Request
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.worker import LatestWorker

Sizes = Mapping[int, tuple[float, float, float]]
_PATIENCE = 0.1  # seconds that playback gives the denoised panels to keep in step


class _Lane:
    """A thread that composes some of the panels."""

    def __init__(self, worker: LatestWorker, composer: Composer) -> None:
        self.worker, self.composer = worker, composer
        self.frame = Frame()
        self.panels: Sizes = {}  # those last asked for
        self.busy_since = 0.0
        self.was_late = False  # with its last frame, so the next is not waited for

    @property
    def late(self) -> bool:
        return not self.worker.idle and (self.was_late or time.monotonic() - self.busy_since > _PATIENCE)


class Renderer(QObject):
    """Panels behind a slow filter have a thread of their own, so the others never wait for them."""

    delivered = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.viewer = viewer
        self.sizes: Callable[[], Sizes] = self._usual_sizes  # a window puts its visible panels' here
        self.pictures: dict[int, Picture] = {}
        self.playing = False
        self.starting = True  # until every panel has had a picture
        self._first_few, self._left_out = 1, True
        self._models, self._drawer = viewer.new_worker("models"), Drawer()
        self.lanes = self._plain, self._denoised = [
            _Lane(
                viewer.new_worker(name),
                Composer(replace(viewer.evaluator, latest=LatestResults(self._run_model)), self._drawer),
            )
            for name in ("frames", "denoised-frames")
        ]
        self._soon = QTimer(self, singleShot=True, interval=0)  # several changes in one turn make one request
        self._soon.timeout.connect(self.request_now)
        self._overdue = QTimer(self, singleShot=True, interval=round(1200 * _PATIENCE))
        self._overdue.timeout.connect(self._deliver)
        for signal in (
            viewer.changed,
            viewer.moved,
            viewer.sources_changed,
            viewer.hovered,
            viewer.themed,
            viewer.selected,
        ):
            signal.connect(self.request)

    @property
    def idle(self) -> bool:
        return all(lane.worker.idle for lane in self.lanes) and self._models.idle and not self._soon.isActive()

    @property
    def ready(self) -> bool:
        """Whether playback may go on to its next frame. It leaves the denoised panels behind only for others' sake."""
        left_behind = self._denoised.late and bool(self._plain.panels)
        return self._plain.worker.idle and (self._denoised.worker.idle or left_behind)

    @property
    def frames(self) -> list[Frame]:
        return [lane.frame for lane in self.lanes]

    def request(self) -> None:
        self._soon.start()

    def set_playing(self, playing: bool) -> None:
        if playing != self.playing:
            self.playing = playing
            self.request()

    def request_now(self) -> None:
        self._soon.stop()
        viewer, workspace, sizes = self.viewer, self.viewer.workspace, self.sizes()
        if self._left_out and viewer.sources:
            sizes = self._quickest(sizes)
        probes = tuple(pixel for pixel in (viewer.hover, workspace.pixel) if pixel is not None)
        described = viewer.selection.id if viewer.selection else None
        slow = {panel.id for panel in workspace.panels if chains.is_slow(workspace, panel)}
        slow |= {panel.id for panel in workspace.panels if panel.compare in slow}
        for lane in self.lanes:
            own = lane.panels = {id: size for id, size in sizes.items() if (id in slow) == (lane is self._denoised)}
            if own or lane.frame.pictures or lane is self._plain or not lane.worker.idle:
                lane.busy_since = time.monotonic() if lane.worker.idle else lane.busy_since
                request = Request(workspace, viewer.sources, own, viewer.theme, probes, self.playing, described)
                lane.worker.submit("frame", partial(lane.composer.compose, request), partial(self._receive, lane))

    def close(self) -> None:
        self._soon.stop()
        self._overdue.stop()
        for lane in self.lanes:
            lane.worker.close(lane.composer.cache.clear)
        self._models.close()
        self._drawer.close()

    def _quickest(self, sizes: Sizes) -> Sizes:
        """A new install compiles each kernel as it is first used, so the first frames bring a few panels each."""
        kinds = {each.id: kind_named(each.kind) for each in self.viewer.workspace.panels if each.id in sizes}
        order = sorted(kinds, key=lambda id: (kinds[id].spatial, kinds[id].name != "events"))
        flat = sum(not kind.spatial for kind in kinds.values())
        count = min(self._first_few, flat) if self._first_few // 2 < flat else len(order)
        self._left_out = count < len(order)
        return {id: sizes[id] for id in order[:count]}

    def _usual_sizes(self) -> Sizes:
        return {panel.id: (640, 480, 1) for panel in self.viewer.workspace.panels}

    def _run_model(self, key: Hashable, work: Callable[[], object]) -> None:
        self._models.submit(key, work, lambda _: self.request())

    def _receive(self, lane: _Lane, frame: Frame) -> None:
        now = time.monotonic()
        lane.frame, lane.was_late, lane.busy_since = frame, now - lane.busy_since > _PATIENCE, now
        for picture in frame.pictures.values():
            if picture.error is not None and not isinstance(picture.error, ToreError | MemoryError):
                self.viewer.failed.emit(picture.error)
        if self._left_out and frame.pictures:
            self._first_few *= 2
            self.request()
        elif not self._left_out and lane is self._plain and len(frame.pictures) >= len(lane.panels):
            self.starting = False
        self._deliver()

    def _deliver(self) -> None:
        slow = self._denoised.frame.pictures
        if self._denoised.late:
            slow = {id: _marked(picture, self.viewer.workspace.time) for id, picture in slow.items()}
        elif not self._denoised.worker.idle:
            self._overdue.start()
            # A panel that has just been switched to denoising does not blink.
            slow = {id: each for id, each in self.pictures.items() if id in self._denoised.panels} | slow
        self.pictures = slow | self._plain.frame.pictures
        self.delivered.emit()


def _marked(picture: Picture, now: int) -> Picture:
    if picture.time == now:
        return picture
    return replace(picture, caveats=" · ".join(filter(None, [picture.caveats, f"at {format_clock(picture.time)}"])))
