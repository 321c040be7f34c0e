"""The stack of lanes over one time axis, and the menus that choose them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tore_core.errors import ParameterError
from tore_studio.document.workspace import LANE_HEIGHTS, LaneChoice
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.widgets import column, tool
from tore_studio.window.sidebar.csv_button import save_csv
from tore_studio.window.timeline.lanes.axis import Axis
from tore_studio.window.timeline.lanes.lane import LABEL_WIDTH, Lane
from tore_studio.window.timeline.lanes.table import LANES
from tore_studio.window.timeline.time_range import TimeRange

_MOST_OF_WINDOW = 0.5  # lanes that would take more of its height shrink together


class Timeline(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer, self.player, self.range = viewer, player, TimeRange(viewer)
        self.worker = worker = viewer.new_worker("curves")
        self.lanes: dict[str, Any] = {kind.name: kind(player, self.range, worker) for kind in LANES}
        self.axis = Axis(player, self.range, worker)
        self.axis.setFixedHeight(self.axis.usual_height())
        self.setLayout(column(*self.lanes.values(), self.axis, spacing=0))
        for lane in (*self.lanes.values(), self.axis):
            lane.menu_wanted.connect(partial(self._show_menu, lane))
            lane.resized.connect(partial(self._resize, lane))
        self.menu = QMenu("&Lanes", self, toolTipsVisible=True)
        self.menu.aboutToShow.connect(self._list_lanes)
        self.button = tool("Choose what the timeline shows", text="Lanes")
        self.button.setMenu(self.menu)
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for signal in (viewer.changed, viewer.selected, viewer.sources_changed, viewer.labelled, self.range.changed):
            signal.connect(self.follow)
        self.follow()

    @property
    def shown(self) -> list[Lane]:
        if not self.viewer.sources:
            return [self.lanes["rate"]]
        context = self.viewer.context()
        chosen = {lane: self._choice(lane).shown for lane in self.lanes.values() if lane.available(context)}
        return [lane for lane, shown in chosen.items() if (lane.usual(context) if shown is None else shown)]

    def choose(self, name: str, gesture: object = None, **fields: Any) -> None:
        """Set fields of a lane's `LaneChoice`."""
        choice = replace(self._choice(self.lanes[name]), **fields)
        self.viewer.set(gesture, lanes=self.viewer.workspace.lanes | {name: choice})

    def show_only(self, names: Sequence[str] | None) -> None:
        """None for the usual ones."""
        for name in names or ():
            if not isinstance(name, str) or name not in self.lanes:
                raise ParameterError(f"There is no lane {name!r}: choose from {', '.join(self.lanes)}.")
            if not self.lanes[name].available(self.viewer.context()):
                raise ParameterError(f"There is nothing to show in the lane {name}.")
        choices = {name: replace(self._choice(lane), shown=name in (names or ())) for name, lane in self.lanes.items()}
        self.viewer.set(lanes={} if names is None else choices)

    def rescored(self) -> None:
        """A slow filter has judged more events."""
        for lane in self.shown:
            lane.refresh(True, again=lane.follows_scores)

    def follow(self) -> None:
        heights = {lane: self._choice(lane).height or lane.usual_height() for lane in self.shown}
        room = _MOST_OF_WINDOW * self.window().height() if self.parent() else 1e9
        scale = min(1, room / max(sum(heights.values()), 1))
        for lane in self.lanes.values():
            if lane in heights:
                lane.setFixedHeight(max(round(heights[lane] * scale), LANE_HEIGHTS[0]))
            lane.setVisible(lane in heights)
            lane.refresh(lane in heights)
        self.axis.refresh(True)

    def _choice(self, lane: Lane) -> LaneChoice:
        return self.viewer.workspace.lanes.get(lane.name, LaneChoice())

    def _resize(self, lane: Lane, height: int) -> None:
        others = sum(each.height() for each in self.shown if each is not lane)
        most = min(LANE_HEIGHTS[1], int(_MOST_OF_WINDOW * self.window().height()) - others)
        self.choose(lane.name, ("lane", lane.name), height=max(min(height, most), LANE_HEIGHTS[0]))

    def _list_lanes(self) -> None:
        self.menu.clear()
        context, shown = self.viewer.context() if self.viewer.sources else None, self.shown
        for name, lane in self.lanes.items():
            available = context is not None and lane.available(context)
            action = self.menu.addAction(lane.title, partial(self.choose, name, shown=lane not in shown))
            action.setCheckable(True)
            action.setChecked(lane in shown)
            action.setEnabled(available)
            action.setToolTip(lane.help + " There is none to show now." * (not available))
        self.menu.addSeparator()
        self.menu.addAction("The usual lanes for this recording", partial(self.show_only, None))

    def _show_menu(self, lane: Lane, point: QPoint) -> None:
        viewer, menu = self.viewer, QMenu(lane)
        menu.aboutToHide.connect(menu.deleteLater)

        def add(words: str, act: Callable[[], object], enabled: bool = True) -> None:
            menu.addAction(words, partial(viewer.attempt, act)).setEnabled(enabled)

        lane.fill_menu(menu, QPointF(point))
        menu.addSeparator()
        if point.x() >= LABEL_WIDTH:
            time, workspace = round(lane.time_at(point.x())), viewer.workspace
            add("Set the in mark here", partial(self.player.mark, "mark_in", time))
            add("Set the out mark here", partial(self.player.mark, "mark_out", time))
            marked = (workspace.mark_in, workspace.mark_out) != (None, None)
            add("Zoom to the marks", lambda: self.range.show(*viewer.marked), marked)
            add("Clear the marks", lambda: viewer.set(mark_in=None, mark_out=None), marked)
            add("Show the whole recording", self.range.show_all)
            menu.addSeparator()
        if rows := lane.rows(lane.stretch(*viewer.marked)):
            add("Save this lane as CSV…", partial(save_csv, self, viewer, lane.title.lower(), rows))
        if lane is not self.axis:
            add("Hide this lane", partial(self.choose, lane.name, shown=False))
        menu.addMenu(self.menu)
        menu.popup(lane.mapToGlobal(point))
