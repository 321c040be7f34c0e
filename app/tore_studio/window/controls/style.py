"""Applies a theme to the window."""

from dataclasses import asdict
from importlib.resources import files
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from tore_studio.drawing.theme import Theme

OURS = "tore_studio"  # a property of an application whose whole style we may set
# Under a style sheet a window's palette and font do not reach its children.
_INHERITED = """QWidget { color: $text; background-color: $panel; font-size: 12px; }
QWidget { selection-background-color: $accent; }
QLabel, QCheckBox, QRadioButton, QSlider, .QWidget { background-color: transparent; }
"""


def apply_theme(window: QWidget, theme: Theme) -> None:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    target = application if application.property(OURS) else window
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.field), QColor(theme.panel))
    colours = {
        theme.text: (role.WindowText, role.Text, role.ButtonText, role.ToolTipText),
        theme.field: (role.Base, role.Button, role.ToolTipBase),
        theme.accent: (role.Highlight, role.Link, role.Accent),
        theme.muted: (role.PlaceholderText,),
        theme.panel: (role.HighlightedText, role.AlternateBase),
    }
    for colour, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in colours[theme.text]:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.muted))
    target.setPalette(palette)
    resources = files("tore_studio.resources")
    sheet = Template(_INHERITED * (target is window) + (resources / "theme.qss").read_text("utf-8"))
    target.setStyleSheet(sheet.substitute(asdict(theme), folder=str(resources).replace("\\", "/")))
