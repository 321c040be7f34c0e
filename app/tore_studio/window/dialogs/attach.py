"""File ▸ Attach frames…: a separate camera's pictures beside the events, while they are aligned in time and space."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QSlider, QWidget
from shiboken6 import isValid

from tore_core.errors import ToreError
from tore_core.filters.attach import settings as named
from tore_core.formats.footage.places import IMAGE_SUFFIXES, LIST_SUFFIXES, VIDEO_SUFFIXES, pictures_at
from tore_core.units import format_clock
from tore_studio.viewer.attaching import Attachment, Motion, Preview
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.choosers import choose_file
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.point_picker import PointPicker
from tore_studio.window.controls.widgets import button, column, label, row, tip
from tore_studio.window.dialogs.base import Dialog
from tore_studio.window.dialogs.motion_strip import MotionStrip
from tore_studio.wording import for_window

_COLUMNS = (
    (named.FILE, named.TIMES, named.TIME_UNIT, named.RATE, named.FIT),
    (named.ALIGN, named.OFFSET, named.CHANNEL, named.EDGE, named.FIRST_TRIGGER),
    (named.CALIBRATION, named.CAMERA, named.FRAME_CAMERA, named.DEPTH, named.PICTURES),
)
_CLICKING = "Click four places in the frame, and the same ones among the events. Drag to move, scroll to zoom."
_DRAGGING = "Drag the frames' change (the line) onto the event rate. Shift is finer, and ← and → move it by 1 ms."


def ask_frames(window: QWidget, viewer: ViewerModel, folder: Callable[[], Path], index: int | None = None) -> None:
    """A recording that has some attached goes straight to aligning them."""
    attachment = Attachment(viewer, index)

    def align(path: Path) -> None:
        AttachDialog(window, attachment, pictures_at(path), folder).open()

    if attachment.values["file"]:
        align(Path(attachment.values["file"]))
    else:
        kinds = {
            "A video, or any image of a folder": VIDEO_SUFFIXES + IMAGE_SUFFIXES,
            "A list of images": LIST_SUFFIXES,
        }
        choose_file(window, "Attach frames", folder(), kinds, align)


class AttachDialog(Dialog):
    def __init__(self, parent: QWidget, attachment: Attachment, path: Path, folder: Callable[[], Path]) -> None:
        self._attachment, self._viewer, theme = attachment, attachment.viewer, attachment.viewer.theme
        self.forms = [Settings(each, attachment.values | {"file": str(path)}) for each in _COLUMNS]
        self.frame, self.events = PointPicker("Frame", theme), PointPicker("Events", theme)
        self.blend, self.strip = PointPicker("Both", theme, editable=False), MotionStrip(theme)
        self.scrubber, self.mix = QSlider(Qt.Orientation.Horizontal), QSlider(Qt.Orientation.Horizontal)
        self.clearing, self.status = button("Clear the points", self._clear), label(role="muted", wrap=True)
        self._when, self._hint = label(), label(_CLICKING, "muted")
        self.preview = Preview()
        self._index: int | None = None  # None until the frame nearest the playhead is known
        self._job: Job | None = None
        self._stale, self._typing = threading.Event(), False  # set once the curves in hand are not wanted
        views = zip(("Frame", "Events", "Both"), (self.frame, self.events, self.blend), strict=True)
        super().__init__(
            parent,
            "Attach frames",
            row(*(column(label(title, "heading"), view, spacing=2) for title, view in views), spacing=8),
            1,
            row(self._hint, 0, self.clearing, label("Frame"), self.mix, label("Events")),
            row(self._when, self.scrubber, 1),
            column(self.strip, label(_DRAGGING, "muted"), spacing=0),
            row(self.forms[0], 1, self.forms[1], 1, self.forms[2], 1, spacing=20),
            self.status,
            verb="Attach",
            act=self._attach,
        )
        self.resize(1120, 700)
        self._when.setMinimumWidth(240)
        self.status.setMinimumHeight(2 * self.status.fontMetrics().height())
        self.problem.setMinimumHeight(self.status.minimumHeight())  # they take turns, so the pictures stay put
        self.forms[2].controls[named.DEPTH.name].setPlaceholderText("far away")
        self.mix.setFixedWidth(120)
        self.mix.setValue(50)
        for slider, words in ((self.mix, "How strongly the events show"), (self.scrubber, "Which frame is shown")):
            slider.setToolTip(tip(words))
            slider.setAccessibleName(words)
        for view, place in ((self.frame, slice(2)), (self.events, slice(2, 4))):
            view.points = [pair[place] for pair in attachment.values["points"]]
            view.moved.connect(self._refresh)
            view.removed.connect(self._remove)
        for form in self.forms:
            form.folder = folder
            form.edited.connect(self._edited)
        for field in self.findChildren(QLineEdit):
            field.returnPressed.connect(partial(setattr, self, "_typing", True))
        self.strip.dragged.connect(partial(self.forms[1].edited.emit, "offset"))
        self.scrubber.valueChanged.connect(self._scrub)
        self.mix.valueChanged.connect(self._show_blend)
        self._viewer.sources_changed.connect(self._refresh)
        self.finished.connect(self._stop)
        self._edited("align", self.values["align"])

    @property
    def values(self) -> dict[str, Any]:
        pairs = [(*there, *here) for there, here in zip(self.frame.points, self.events.points, strict=False)]
        chosen = {name: value for form in self.forms for name, value in form.values.items()}
        return chosen | {"points": tuple(pairs) if len(pairs) >= 4 else ()}

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a field shows the result, and does not close the dialog."""
        typed, self._typing = self._typing, False
        if not typed:
            super().keyPressEvent(event)

    def show_problem(self, sentence: str) -> None:
        self.status.hide()
        super().show_problem(sentence)

    def _edited(self, name: str, value: Any) -> None:
        if name == "align":
            self._stop_matching()
            if value == "motion":
                self._match()
            elif self.isVisible():  # an offset belongs to the way of aligning that it corrected
                self.forms[1].edited.emit("offset", 0)
        self._refresh()

    def _match(self) -> None:
        job = self._job = self._attachment.matching(self.values)
        job.advanced.connect(self._show_progress)
        job.succeeded.connect(self._matched)
        job.failed.connect(self._unmatched)
        job.cancelled.connect(self._unmatched)
        self._show_progress(0)
        self._viewer.run(job, handled=True)

    def _show_progress(self, fraction: float) -> None:
        self._say(f"Matching the frames' change against the event rate: {fraction:.0%}")

    def _matched(self, offset: int) -> None:
        """It is kept as an offset, so that it is not worked out again."""
        if self.sender() is self._job:
            self.forms[1].edited.emit("align", "start")
            self.forms[1].edited.emit("offset", offset)

    def _unmatched(self, error: ToreError | None = None) -> None:
        if self.sender() is self._job:
            self._job = None
            self.show_problem(str(error or "Matching was cancelled: choose how to align the frames."))

    def _stop_matching(self) -> None:
        if self._job in self._viewer.jobs and self._job is not None:
            self._job.cancel()
        self._job = None

    def _stop(self) -> None:
        self._stop_matching()
        self._stale.set()
        self._viewer.sources_changed.disconnect(self._refresh)

    def _scrub(self, index: int) -> None:
        self._index = index
        self._refresh()

    def _remove(self, number: int) -> None:
        for view in (self.frame, self.events):
            del view.points[number : number + 1]
        self._refresh()

    def _clear(self) -> None:
        self.frame.points, self.events.points = [], []
        self._refresh()

    def _refresh(self) -> None:
        values, counts = self.values, (len(self.frame.points), len(self.events.points))
        self.strip.show_offset(values["offset"])
        self.clearing.setEnabled(any(counts))
        self._hint.setText(_next_click(*counts))
        self.update()
        self._stale.set()
        self._stale = stale = threading.Event()
        if values["align"] != "motion":
            work = partial(self._attachment.preview, self._viewer.evaluator, values, self._index)
            self._viewer.analysis.submit("attaching", work, partial(_deliver, self, self._receive, values, stale))

    def _receive(self, values: dict[str, Any], stale: threading.Event, preview: Preview) -> None:
        self.preview = preview
        if self._index is None and preview.t is not None:
            self._index = preview.index
        self.scrubber.blockSignals(True)
        self.scrubber.setMaximum(max(preview.count - 1, 0))
        self.scrubber.setValue(preview.index if self._index is None else self._index)
        self.scrubber.blockSignals(False)
        when = "" if preview.t is None else f", at {format_clock(preview.t)}"
        self._when.setText(f"Frame {preview.index + 1:,} of {preview.count:,}{when}" if preview.count else "")
        self.frame.show_picture(preview.frame)
        self.events.show_picture(self._coloured())
        self.strip.show_time(preview.t)
        self._show_blend()
        if stale.is_set():
            return
        if preview.problem:
            self.show_problem(preview.problem)
        else:
            self._say(for_window(" ".join(preview.notes)))
        if preview.t is None:
            self.strip.show_motion(Motion())
        elif not self.strip.dragging:
            wanted = partial(_stop_if, stale)
            work = partial(self._attachment.motion, self._viewer.evaluator, values, preview.index, wanted)
            self._viewer.analysis.submit("motion", work, partial(_deliver, self, self._show_motion, stale))

    def _show_motion(self, stale: threading.Event, motion: Motion | ToreError) -> None:
        if isinstance(motion, Motion) and not stale.is_set() and not self.strip.dragging:
            self.strip.show_motion(motion)

    def _say(self, words: str) -> None:
        self.problem.hide()
        self.status.setText(words)
        self.status.show()

    def _coloured(self) -> np.ndarray | None:
        if self.preview.events is None:
            return None
        colours = [QColor(each).getRgbF()[:3] for each in (self._viewer.theme.on, self._viewer.theme.off)]  # type: ignore[index]
        return np.tensordot(self.preview.events, np.array(colours, np.float32), (0, 0))

    def _show_blend(self) -> None:
        """Half way, both are at their full strength."""
        placed, events, coloured = self.preview.placed, self.preview.events, self._coloured()
        if placed is None or events is None or coloured is None:
            self.blend.show_picture(None)
            return
        share = self.mix.value() / self.mix.maximum()
        under, over = min(2 - 2 * share, 1), min(2 * share, 1)
        self.blend.show_picture(np.atleast_3d(placed) * under * (1 - over * events.max(0)[..., None]) + over * coloured)

    def _attach(self) -> None:
        counts = len(self.frame.points), len(self.events.points)
        if any(counts) and (min(counts) < 4 or counts[0] != counts[1]):
            raise ToreError(f"{_next_click(*counts)} Or clear the points.")
        if self.values["align"] == "motion":
            raise ToreError("The motion is not matched yet: wait for it, or align the frames in another way.")
        self._attachment.apply(self.values)


def _next_click(in_frame: int, in_events: int) -> str:
    if in_frame != in_events:
        where = "among the events" if in_frame > in_events else "in the frame"
        return f"Click place {min(in_frame, in_events) + 1} {where}."
    if 0 < in_frame < 4:
        return f"Click place {in_frame + 1} of 4 in both pictures, far from the others."
    return "Drag a point or nudge it with the arrow keys; a right click removes a pair." if in_frame else _CLICKING


def _stop_if(stale: threading.Event, _: float) -> None:
    if stale.is_set():
        raise ToreError("Newer curves are wanted.")


def _deliver(dialog: AttachDialog, receive: Callable[..., None], *results: Any) -> None:
    if isValid(dialog):  # it may have been closed since
        receive(*results)
