"""The buttons and fields that move the time."""

from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from tore_core.errors import ParameterError
from tore_core.units import format_clock, format_duration, parse_time
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.playback import SPEEDS
from tore_studio.viewer.player import Player
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.widgets import label, row, set_icon, tip, tool, with_properties


class Transport(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player, *extras: QWidget) -> None:
        super().__init__()
        self.viewer, self.player = viewer, player
        button = partial(tool, size=20)
        self.play = button("Play or pause (Space)", player.toggle, "play")
        self.reverse = button("Play in reverse (R)", partial(player.toggle, -1), "rewind")
        self.loop = tool("Loop (L)", lambda: player.set(loop=not player.playback.loop), "repeat")
        self.loop.setCheckable(True)
        self.reverse.setCheckable(True)
        self._frames = (
            button("Previous camera frame (,)", partial(player.step_frame, -1), "step-backward"),
            button("Next camera frame (.)", partial(player.step_frame, 1), "step-forward"),
        )
        self.speed = Menu({speed: f"{speed:g}×" for speed in SPEEDS})
        self.speed.setToolTip("Speed: [ and ]")
        self.speed.activated.connect(lambda _: player.set(speed=self.speed.value()))
        self.step = Menu({10**power: format_duration(10**power) for power in range(7)})
        self.step.setToolTip("How far the arrow keys move")
        self.step.activated.connect(self._choose_step)
        self.time = with_properties(QLineEdit(), objectName="clock", accessibleName="Time")
        self.time.setToolTip(tip("Time since the start. Type one, such as 1.25 s or 300ms (Ctrl+G)."))
        self.time.returnPressed.connect(self._typed)
        self.time.setFixedWidth(126)
        for menu in (self.speed, self.step):
            menu.setFixedWidth(84)
        self._length = label(role="muted")
        moves = row(
            self._frames[0],
            button("Step back (Left)", partial(player.step, -1), "chevron-left"),
            self.reverse,
            self.play,
            button("Step forward (Right)", partial(player.step, 1), "chevron-right"),
            self._frames[1],
            self.loop,
            spacing=0,
        )
        self.cut = tool("Cut out a range and a region, to a new file (Ctrl+Shift+X)", icon="content-cut")
        marks = row(
            tool("Set the in mark (I)", partial(player.mark, "mark_in"), "ray-start"),
            tool("Set the out mark (O)", partial(player.mark, "mark_out"), "ray-end"),
            tool("Clear the marks (X)", lambda: viewer.set(mark_in=None, mark_out=None), "ray-start-end"),
            self.cut,
            tool("Bookmark this time (B)", player.toggle_bookmark, "bookmark-outline"),
            spacing=0,
        )
        fields = self.speed, label("step", "muted"), self.step, self.time, self._length
        self.setLayout(row(moves, *fields, marks, 0, *extras, margins=(6, 3, 6, 0)))
        player.changed.connect(self._follow)
        viewer.sources_changed.connect(self._follow)
        viewer.selected.connect(self._follow)
        viewer.changed.connect(self._show_length)
        viewer.changed.connect(self._allow_frames)
        viewer.moved.connect(self._show_time)
        self._follow()

    def ask_time(self) -> None:
        self.time.setFocus()
        self.time.selectAll()

    def _follow(self) -> None:
        viewer, playback = self.viewer, self.player.playback
        set_icon(self.play, "pause" if playback.direction or playback.live else "play", viewer.theme)
        self.reverse.setChecked(playback.direction < 0)
        self.loop.setChecked(playback.loop)
        self.speed.show_value(playback.speed)
        self.step.show_value(self.player.step_length)
        self._show_length()
        self._allow_frames()
        self._show_time()

    def _allow_frames(self) -> None:
        for each in self._frames:
            each.setEnabled(bool(self.viewer.sources) and self.viewer.context().has_frames)

    def _show_length(self) -> None:
        known = self.viewer.sources and not self.player.playback.live
        self._length.setText(f"of {format_duration(self.viewer.span[1], 4)}" if known else "")

    def _show_time(self) -> None:
        if not (self.time.hasFocus() and (self.time.isModified() or self.time.hasSelectedText())):
            self.time.setText(format_clock(self.viewer.workspace.time))

    def _choose_step(self) -> None:
        self.player.step_length = self.step.value()

    def _typed(self) -> None:
        try:
            self.player.go(parse_time(self.time.text(), "s"))
        except ParameterError as error:
            self.viewer.refused.emit(str(error))
        self.time.clearFocus()
        self._show_time()
