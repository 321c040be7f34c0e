"""A figure's one font: measuring it, and breaking text into lines."""

from dataclasses import dataclass
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontDatabase, QFontMetricsF

from tore_core.errors import ParameterError

SIZE = 11  # as in the window, so that strokes and axes keep their proportion to the text
LINE = 14
BASELINE = 10.5  # below the top of a line
_FAMILIES = {
    "sans": ("Arial", "Helvetica", "Liberation Sans", "Nimbus Sans", "Noto Sans", "DejaVu Sans"),
    "serif": ("Times New Roman", "Times", "Liberation Serif", "Nimbus Roman", "Noto Serif", "DejaVu Serif"),
}


@dataclass(frozen=True)
class Text:
    x: float
    y: float  # the top left corner of its line
    words: str
    bold: bool = False
    muted: bool = False
    turned: bool = False  # it reads upwards from that corner


class Lettering:
    def __init__(self, name: str) -> None:
        self.plain = QFont(_family(name))
        self.plain.setPixelSize(SIZE)
        self.plain.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # so its widths hold at any scale
        self.plain.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        self.bold = QFont(self.plain)
        self.bold.setBold(True)
        self._metrics = QFontMetricsF(self.plain)
        self.width = cache(self._metrics.horizontalAdvance)
        self.bold_width = cache(QFontMetricsF(self.bold).horizontalAdvance)

    def shortened(self, text: str, width: float) -> str:
        return text if self.width(text) <= width else self._metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)

    def lines(self, text: str, width: float, indent: float = 0) -> list[str]:
        """It breaks after a comma where it can, so that a parameter stays with its value."""
        lines = [""]
        for part in " ".join(text.split()).replace(", ", ",\n").splitlines():
            for piece in [part] if self.width(part) <= width - indent * (lines == [""]) else part.split():
                longer = f"{lines[-1]} {piece}".lstrip()
                if self.width(longer) <= width - indent * (len(lines) == 1) or not (lines[-1] or indent):
                    lines[-1] = longer
                else:
                    lines.append(piece)
        return [self.shortened(line, width) for line in lines] if text else []

    def caption(self, letter: str, text: str, width: float, centred: bool = False) -> list[list[Text]]:
        """Line by line, from the origin."""
        indent = self.bold_width(letter) + self.width(" ") if letter else 0
        found = []
        for number, line in enumerate(self.lines(text, width, indent) or [""] * bool(letter)):
            inset, y = indent * (not number), number * LINE
            left = (width - inset - self.width(line)) / 2 * centred
            found.append([Text(left, y, letter, bold=True)] * bool(inset) + [Text(left + inset, y, line)] * bool(line))
        return found


def _family(name: str) -> str:
    installed = {family.lower(): family for family in QFontDatabase.families()}
    for family in _FAMILIES.get(name.lower(), (name,)):
        if family.lower() in installed:
            return installed[family.lower()]
    if name.lower() in _FAMILIES:
        return QFont().family()
    raise ParameterError(f"There is no font {name!r} here: give sans, serif or the name of an installed one.")
