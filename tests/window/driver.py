"""Works the window as a user would, and reads back its pixels."""

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLabel

from tore_studio.window.shell.main_window import MainWindow

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def rgb(image):
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits(), int).reshape(image.height(), image.width(), 4)[..., :3]


class Driver:
    def __init__(self, qtbot, **options):
        self.qtbot, self.window = qtbot, MainWindow(**options)
        self.assembly, self.viewer, self.errors = self.window.assembly, self.window.viewer, []
        self.viewer.failed.connect(self.errors.append)
        self.window.setWindowState(Qt.WindowState.WindowNoState)
        self.window.setGeometry(0, 0, 1366, 768)
        self.window.show()
        self.activate()

    @property
    def workspace(self):
        return self.viewer.workspace

    @property
    def notice(self):
        return self.window.notices.text.text() if self.window.notices.showing else ""

    @property
    def dialog(self):
        return next(each for each in self.window.findChildren(QDialog) if each.isVisible())

    @property
    def question(self):
        return " ".join(each.text() for each in self.dialog.findChildren(QLabel))

    def answer(self, words):
        next(each for each in self.dialog.buttons.buttons() if each.text().replace("&", "") == words).click()

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)  # a cold Numba cache on a busy machine

    def settle(self):
        for _ in range(2):
            self.qtbot.wait(5)
            self.until(lambda: self.window.idle)

    def open(self, *locations):
        self.viewer.attempt(self.window.opener.open, [str(each) for each in locations])
        self.settle()

    def go(self, time):
        self.window.player.go(time)
        self.settle()

    def keys(self, *sequences):
        self.activate()
        for sequence in sequences:
            QTest.keySequence(self.window, QKeySequence(sequence))
        self.settle()

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def choose(self, menu, value):
        menu.show_value(value)
        menu.activated.emit(menu.currentIndex())
        self.settle()

    def trigger(self, words):
        next(each for each in self.window.actions() if each.text().replace("&", "").startswith(words)).trigger()
        self.settle()

    def click(self, widget, point=None):
        QTest.mouseClick(widget, LEFT, NONE, point or QPoint())
        self.settle()

    def drag(self, widget, start, end, modifier=NONE):
        QTest.mousePress(widget, LEFT, modifier, start)
        for point in ((start + end) / 2, end):
            places = QPointF(point), QPointF(widget.mapToGlobal(point))
            move = QMouseEvent(QMouseEvent.Type.MouseMove, *places, Qt.MouseButton.NoButton, LEFT, modifier)
            QApplication.sendEvent(widget, move)
        QTest.mouseRelease(widget, LEFT, modifier, end)
        self.settle()

    def scroll(self, widget, point, notches):
        event = QWheelEvent(
            QPointF(point),
            QPointF(point),
            QPoint(),
            QPoint(0, 120 * notches),
            Qt.MouseButton.NoButton,
            NONE,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        QApplication.sendEvent(widget, event)
        self.settle()

    def panel(self, kind, index=0):
        return [panel for panel in self.workspace.panels if panel.kind == kind][index]

    def frame(self, kind, index=0):
        return self.window.board.frames[self.panel(kind, index).id]

    def canvas(self, kind, index=0):
        return self.frame(kind, index).canvas

    def content(self, kind, index=0):
        return self.canvas(kind, index).picture.content

    def only(self, kind, **values):
        self.viewer.set(panels=())
        self.window.panel_actions.add(kind, values)
        self.settle()

    def pixels(self, widget):
        return rgb(widget.grab().toImage())

    def point(self, kind, x, y, layer=0, index=0):
        """Where the middle of a sensor pixel is drawn."""
        return self.canvas(kind, index).lenses()[layer].to_screen(x + 0.5, y + 0.5).toPoint()

    def colour(self, kind, x, y, layer=0, index=0):
        point = self.point(kind, x, y, layer, index)
        return self.pixels(self.canvas(kind, index))[point.y(), point.x()]

    def count(self, widget, colour, within=12):
        wanted = [int(colour[index : index + 2], 16) for index in (1, 3, 5)]
        return int((np.abs(self.pixels(widget) - wanted).max(2) <= within).sum())

    def export(self, path, **values):
        dialog = self.dialog
        for name, value in values.items():
            dialog.form.edited.emit(name, value)
        dialog.path.setText(str(path))
        dialog.confirm()
