"""Over the foot of the panels, so that nothing moves: a sentence about bad input or finished work, and progress."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.board.board import Board
from tore_studio.window.controls.widgets import ElidedLabel, button, column, label, restyle, row, tool, with_properties
from tore_studio.wording import for_window


class Notices(QWidget):
    def __init__(self, viewer: ViewerModel, board: Board) -> None:
        super().__init__(board)
        self._board = board
        board.resized.connect(self._place)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._act: Callable[[], object] = lambda: None
        self._offer = button("", self._accept)
        self._banner = with_properties(QFrame(), objectName="notice")
        self._banner.setLayout(
            row(self.text, 1, self._offer, tool("Dismiss (Esc)", self.dismiss, "close"), margins=(10, 3, 4, 3))
        )
        self._expiry = QTimer(self, singleShot=True)
        self._expiry.timeout.connect(self.dismiss)
        self._rows = column(self._banner, spacing=4, margins=(0, 0, 0, 0))
        self.setLayout(self._rows)
        self._jobs = 0
        self.dismiss()
        viewer.refused.connect(self.refuse)
        viewer.told.connect(self.tell)
        viewer.job_started.connect(self._track)

    @property
    def showing(self) -> bool:
        return not self._banner.isHidden()

    def refuse(self, sentence: str, offer: str = "", act: Callable[[], object] = lambda: None) -> None:
        self._show(sentence, offer, act, refusal=True)

    def tell(self, sentence: str, offer: str = "", act: Callable[[], object] = lambda: None) -> None:
        self._show(sentence, offer, act, refusal=False)
        self._expiry.start(15_000 if offer else 4_000 + 50 * len(sentence))

    def dismiss(self) -> None:
        self._banner.hide()
        self.setVisible(self._jobs > 0)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self._place()
        return super().event(event)

    def _place(self) -> None:
        width = min(self._board.width() - 24, 760)
        height = self._rows.heightForWidth(width) if self._rows.hasHeightForWidth() else self._rows.sizeHint().height()
        self.setGeometry((self._board.width() - width) // 2, self._board.height() - height - 28, width, height)
        self.raise_()

    def _accept(self) -> None:
        self.dismiss()
        self._act()

    def _show(self, sentence: str, offer: str, act: Callable[[], object], refusal: bool) -> None:
        self._expiry.stop()
        self.text.setText(for_window(sentence))
        self._offer.setText(offer)
        self._offer.setVisible(bool(offer))
        self._act = act
        restyle(self._banner, refusal=refusal)
        self._banner.show()
        self.show()

    def _track(self, job: Job) -> None:
        title, bar, strip = (
            ElidedLabel(),
            QProgressBar(textVisible=False, maximum=0),
            with_properties(QFrame(), objectName="notice"),
        )
        title.setText(f"{job.title}…")
        strip.setLayout(row(title, 3, bar, 2, button("Cancel", job.cancel), margins=(10, 3, 4, 3)))
        strip.hide()
        self._rows.addWidget(strip)
        began = time.monotonic()

        def advance(fraction: float) -> None:
            with suppress(RuntimeError):  # the strip has just gone
                bar.setMaximum(1000)
                bar.setValue(round(1000 * fraction))
                spent = time.monotonic() - began
                left = (
                    f", {math.ceil(spent * (1 - fraction) / fraction)} s left" if spent > 2 and fraction > 0.01 else ""
                )
                title.setText(f"{job.title}: {fraction:.0%}{left}")

        def appear() -> None:
            self._jobs += 1
            strip.show()
            self.show()

        def end() -> None:
            delay.stop()
            self._jobs -= not strip.isHidden()
            strip.hide()
            strip.deleteLater()
            self.setVisible(self.showing or self._jobs > 0)

        delay = QTimer(strip, singleShot=True, interval=300)  # a quick job should not flash
        delay.timeout.connect(appear)
        delay.start()
        job.advanced.connect(advance)
        job.explained.connect(title.setText)
        job.ended.connect(end)
