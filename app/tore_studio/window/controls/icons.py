"""Material Design icons. QtAwesome's own `icon` would first read and check eleven other fonts."""

from functools import cache
from pathlib import Path

import qtawesome
from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QColor, QIcon


def icon(name: str, **colours: QColor | str) -> QIcon:
    return _font(QCoreApplication.instance()).icon(f"mdi6.{name}", **colours)


@cache
def _font(application: QCoreApplication | None) -> qtawesome.IconicFont:
    """Fonts go with the application that loaded them."""
    folder = Path(qtawesome.get_fonts_info()[0])
    (font,), (names,) = (folder.glob(f"materialdesignicons6-*.{suffix}") for suffix in ("ttf", "json"))
    return qtawesome.IconicFont(("mdi6", font.name, names.name))
