"""Keeps the keys with the window, unless the user has given them to a control."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

_KEY, _CONTROL = Qt.Key, Qt.KeyboardModifier.ControlModifier
_NAVIGATION = {_KEY.Key_Left, _KEY.Key_Right, _KEY.Key_Home, _KEY.Key_End, _KEY.Key_PageUp, _KEY.Key_PageDown}
_NAVIGATION |= {_KEY.Key_Up, _KEY.Key_Down}


class Focus(QObject):
    """Qt hands the focus to some button when a field lets go of it or is deleted. Space would then press that."""

    def __init__(self, home: QWidget) -> None:
        super().__init__(home)
        self.home = home
        self._tabbing = False
        self._tabbed_to: QWidget | None = None
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._changed)
        home.setFocus()

    @property
    def at_home(self) -> bool:
        return self.home.window().focusWidget() in (None, self.home)

    def claims(self, event: QKeyEvent) -> bool:
        """Sees every key before the shortcuts do. True if the focused control is worked by this one."""
        self._tabbing = event.key() in (_KEY.Key_Tab, _KEY.Key_Backtab)
        focused = self.home.window().focusWidget()
        keys = {_KEY.Key_Space} if isinstance(focused, QAbstractButton) else getattr(focused, "keys", _NAVIGATION)
        if event.key() in (_KEY.Key_PageUp, _KEY.Key_PageDown) and event.modifiers() & _CONTROL:
            return False  # the next sample
        return not self.at_home and event.key() in keys

    def _changed(self, _: QWidget | None, new: QWidget | None) -> None:
        window, tabbing, self._tabbing = self.home.window(), self._tabbing, False
        if tabbing:
            self._tabbed_to = new
        elif new is None:
            if window.isActiveWindow() and window.focusWidget() is None:
                self.home.setFocus()
        elif new.window() is window and new.focusPolicy() == Qt.FocusPolicy.TabFocus and new is not self._tabbed_to:
            self.home.setFocus()
