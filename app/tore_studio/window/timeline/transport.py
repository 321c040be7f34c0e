"""The buttons and fields that move the time."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from tore_core.errors import ParameterError
from tore_core.export.moments import STEP, EventStep
from tore_core.units import format_clock, format_duration, parse_time
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.viewer.timeline.playback import PACES, SPEEDS
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.widgets import label, row, set_icon, tip, tool, with_properties

_SPEEDS = {speed: f"{speed:g}×" for speed in SPEEDS}
_PACES: dict[float, str] = {pace: f"{pace} step{'s' * (pace > 1)}/s" for pace in PACES}
_STEPS = (*(10**power for power in range(7)), *(EventStep(10**power) for power in (0, 2, 3, 4, 5)))
_STEP_HELP = (
    "How far the arrow keys move. Type any time or number of events, such as 2.5 ms or 5000 events. With events, "
    "playing goes a step at a time too."
)
_MARKS = "The marks bound playback and exports. Shift+drag on the timeline sets both."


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
        self.speed, self._speeds = Menu(_SPEEDS), _SPEEDS
        self.speed.setToolTip("Speed: [ and ]")
        self.speed.activated.connect(self._choose_speed)
        self.step = Menu({each: STEP.format(each) for each in _STEPS})
        self._step_field = with_properties(QLineEdit(), accessibleName="Step")
        self.step.setLineEdit(self._step_field)
        self.step.setCompleter(None)  # type: ignore[arg-type]
        self.step.setInsertPolicy(Menu.InsertPolicy.NoInsert)
        self.step.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.step.setToolTip(tip(_STEP_HELP))
        self.step.activated.connect(self._choose_step)
        self._step_field.editingFinished.connect(self._choose_step)
        self.time = with_properties(QLineEdit(), objectName="clock", accessibleName="Time")
        self.time.setToolTip(tip("Time since the start. Type one, such as 1.25 s or 300ms (Ctrl+G)."))
        self.time.returnPressed.connect(self._typed)
        self.time.setFixedWidth(126)
        self.speed.setFixedWidth(92)
        self.step.setFixedWidth(112)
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
        self._clear = tool("Clear the marks (X)", lambda: viewer.set(mark_in=None, mark_out=None), text="Clear")
        marks = row(
            tool(f"Set the in mark at the playhead (I). {_MARKS}", partial(player.mark, "mark_in"), text="Mark in"),
            tool(f"Set the out mark at the playhead (O). {_MARKS}", partial(player.mark, "mark_out"), text="Mark out"),
            self._clear,
            self.cut,
            tool("Bookmark this time (B)", player.toggle_bookmark, "bookmark-outline"),
            spacing=0,
        )
        self._step_label = label("step", "muted")
        fields = self.speed, self._step_label, self.step, self.time, self._length
        self.setLayout(row(moves, *fields, marks, 0, *extras, margins=(6, 3, 6, 0)))
        self.setMinimumWidth(910)  # without its two labels
        player.changed.connect(self._follow)
        viewer.sources_changed.connect(self._follow)
        viewer.selected.connect(self._follow)
        viewer.changed.connect(self._show_length)
        viewer.changed.connect(self._allow_frames)
        viewer.moved.connect(self._show_time)
        self._follow()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for each in (self._step_label, self._length):
            each.setVisible(self.width() > 1040)

    def ask_time(self) -> None:
        self.time.setFocus()
        self.time.selectAll()

    def _follow(self) -> None:
        viewer, playback = self.viewer, self.player.playback
        set_icon(self.play, "pause" if playback.direction or playback.live else "play", viewer.theme)
        self.reverse.setChecked(playback.direction < 0)
        self.loop.setChecked(playback.loop)
        if (speeds := _PACES if self.player.step_events else _SPEEDS) is not self._speeds:
            self._speeds = speeds
            self.speed.offer(speeds)
        self.speed.show_value(playback.pace if self.player.step_events else playback.speed)
        if not self._step_field.isModified():
            self.step.show_value(self.player.step_size)
            self.step.setEditText(STEP.format(self.player.step_size))
        self._show_length()
        self._allow_frames()
        self._show_time()

    def _allow_frames(self) -> None:
        for each in self._frames:
            each.setEnabled(bool(self.viewer.sources) and self.viewer.context().has_frames)

    def _show_length(self) -> None:
        self._clear.setEnabled((self.viewer.workspace.mark_in, self.viewer.workspace.mark_out) != (None, None))
        known = self.viewer.sources and not self.player.playback.live
        self._length.setText(f"of {format_duration(self.viewer.span[1], 4)}" if known else "")

    def _show_time(self) -> None:
        if not (self.time.hasFocus() and (self.time.isModified() or self.time.hasSelectedText())):
            self.time.setText(format_clock(self.viewer.workspace.time))

    def _choose_speed(self) -> None:
        self.player.set(**{"pace" if self.player.step_events else "speed": self.speed.value()})

    def _choose_step(self) -> None:
        self._step_field.setModified(False)
        self.viewer.attempt(self.player.set_step, self.step.currentText())
        self._follow()
        self.step.clearFocus()

    def _typed(self) -> None:
        try:
            self.player.go(parse_time(self.time.text(), "s"))
        except ParameterError as error:
            self.viewer.refused.emit(str(error))
        self.time.clearFocus()
        self._show_time()
