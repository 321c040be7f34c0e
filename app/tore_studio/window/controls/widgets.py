"""Small widgets that the others are made of. Text given to them is never read as markup."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QLayout, QPushButton, QSizePolicy, QToolButton, QWidget

from tore_studio.drawing.theme import Theme
from tore_studio.window.controls import icons

Widget = TypeVar("Widget", bound=QWidget)
_ICON = "icon_name"


def with_properties(widget: Widget, **properties: object) -> Widget:
    """PySide's constructors take inherited properties too, but its type stubs do not say so."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    return widget


def restyle(widget: QWidget, **properties: object) -> None:
    """Set properties that the style sheet selects by."""
    if any(widget.property(name) != value for name, value in properties.items()):
        widget.style().polish(with_properties(widget, **properties))
        widget.update()


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` picks its style: `muted`, `heading` or `warning`."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


class ElidedLabel(QLabel):
    """Shortens its text rather than widening its parent."""

    def __init__(self, role: str = "", mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._mode = mode
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(
                self.rect(), self.alignment(), self.fontMetrics().elidedText(self.text(), self._mode, self.width())
            )


def tip(text: str) -> str:
    """For a tooltip, which Qt would otherwise read as HTML if it looked like it."""
    return f"<qt>{html.escape(text)}</qt>"


def menu_text(text: str) -> str:
    return text.replace("&", "&&").replace("\t", " ")


def tool(
    help: str, act: Callable[[], object] | None = None, icon: str = "", text: str = "", size: int = 16
) -> QToolButton:
    """`icon` is a Material Design name; `tint_icons` draws it. A click leaves the keys with the window."""
    button = with_properties(
        QToolButton(autoRaise=True), text=text, iconSize=QSize(size, size), focusPolicy=Qt.FocusPolicy.TabFocus
    )
    button.setToolTip(tip(help))
    button.setAccessibleName(help)
    button.setProperty(_ICON, icon)
    if act is not None:
        button.clicked.connect(lambda: act())
    return button


def button(text: str, act: Callable[[], object]) -> QPushButton:
    made = with_properties(QPushButton(text, autoDefault=False), focusPolicy=Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act())
    return made


def set_icon(button: QToolButton, name: str, theme: Theme) -> None:
    button.setProperty(_ICON, name)
    button.setIcon(icons.icon(name, color=theme.text, color_on=theme.accent, color_disabled=theme.border))


def tint_icons(root: QWidget, theme: Theme) -> None:
    for each in root.findChildren(QToolButton):
        if each.property(_ICON):
            set_icon(each, each.property(_ICON), theme)


def row(
    *items: QWidget | QLayout | int, spacing: int = 6, margins: tuple[int, int, int, int] = (0, 0, 0, 0)
) -> QBoxLayout:
    """A number stretches what comes before it or, if 0, leaves a gap that stretches."""
    return _box(QBoxLayout.Direction.LeftToRight, items, spacing, margins)


def column(
    *items: QWidget | QLayout | int, spacing: int = 6, margins: tuple[int, int, int, int] = (0, 0, 0, 0)
) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, spacing, margins)


def _box(direction: QBoxLayout.Direction, items: tuple, spacing: int, margins: tuple[int, int, int, int]) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*margins)
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        elif item:
            layout.setStretch(layout.count() - 1, item)
        else:
            layout.addStretch(1)
    return layout
