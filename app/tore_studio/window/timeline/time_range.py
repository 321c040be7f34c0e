"""The stretch of time that every lane shows, and the time under the pointer."""

from PySide6.QtCore import QObject, Signal

from tore_studio.viewer.model import ViewerModel

_SHORTEST = 10  # µs across the whole width


class TimeRange(QObject):
    changed = Signal()
    pointed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.viewer = viewer
        self.visible = viewer.span
        self.pointer: float | None = None  # its x, which is the same in every lane
        self._whole = True  # it shows everything, and goes on doing so as a recording grows
        self._held = False
        self._inputs: list[str] = []
        for signal in (viewer.changed, viewer.sources_changed):
            signal.connect(self._follow)
        viewer.moved.connect(self._follow_playhead)

    def show(self, first: float, last: float) -> None:
        start, end = self.viewer.span
        length = round(min(max(last - first, _SHORTEST), max(end - start, 1)))
        first = round(min(max(first, start), end - length))
        self._whole = length >= end - start
        if (first, first + length) != self.visible:
            self.visible = first, first + length
            self.changed.emit()

    def show_all(self) -> None:
        self.show(*self.viewer.span)

    def zoom(self, ratio: float, about: float | None = None) -> None:
        (first, last), centre = self.visible, self.viewer.workspace.time if about is None else about
        self.show(centre + (first - centre) / ratio, centre + (last - centre) / ratio)

    def hold(self, held: bool) -> None:
        """Keep the range as it is while a recording is dragged, which changes the span."""
        self._held = held
        self._follow()

    def point_at(self, x: float | None) -> None:
        if x != self.pointer:
            self.pointer = x
            self.pointed.emit()

    def _follow(self) -> None:
        if self._inputs != (inputs := [input.location for input in self.viewer.workspace.inputs]):
            self._inputs, self._whole = inputs, True
        if not self._held:
            self.show(*(self.viewer.span if self._whole else self.visible))

    def _follow_playhead(self) -> None:
        time, (first, last) = self.viewer.workspace.time, self.visible
        if not (first <= time <= last or self._whole):
            lead = (last - first) * (0.1 if time > last else 0.9)
            self.show(time - lead, time - lead + last - first)
