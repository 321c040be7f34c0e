"""Dresses the application in a theme."""

from dataclasses import asdict
from importlib.resources import files
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from tore_studio.drawing.theme import Theme


def wear(application: QApplication, theme: Theme) -> None:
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
    application.setPalette(palette)
    resources = files("tore_studio.resources")
    sheet = Template((resources / "theme.qss").read_text("utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(theme), folder=str(resources).replace("\\", "/")))
