"""The manual, read from the pages that are installed with the program."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextLength,
    QTextTable,
)
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QTextBrowser, QWidget

from tore_studio.window.controls.widgets import button, column, row, with_properties

FOLDER = Path(str(files("tore_studio.resources"))).with_name("docs")  # beside it in a checkout and a wheel alike
_FIRST = ("tutorial", "window", "timeline", "glossary")
_PICTURE_WIDTH = 720


@cache
def pages() -> dict[str, str]:
    """Each page's title by its name."""
    titles = {each.stem: _text(each.stem).partition("\n")[0].lstrip("# ") for each in FOLDER.glob("*.md")}
    order = [name for name in _FIRST if name in titles] + sorted(titles.keys() - _FIRST, key=titles.__getitem__)
    return {name: titles[name] for name in order}


def show_page(window: QWidget, name: str, search: str = "") -> None:
    manual = window.findChild(Manual) or Manual(window)
    manual.search.setText(search)
    manual.go(name)
    manual.show()
    manual.raise_()
    manual.activateWindow()


class Manual(QWidget):
    """A window of its own, so that the tutorial can be followed beside it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Manual – TORE Studio")
        self._titles, self._visited = pages(), list[tuple[str, int]]()
        self.name = ""
        self.search = QLineEdit(placeholderText="Search; Enter finds the next", clearButtonEnabled=True)
        self.contents = with_properties(QListWidget(), wordWrap=True, spacing=2, maximumWidth=230)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.addItems(list(self._titles.values()))
        self.page = with_properties(QTextBrowser(openLinks=False), objectName="manual")
        self.back = button("Back", self._go_back)
        self.search.setMaximumWidth(230)
        sides = column(self.search, self.contents, 1, self.back), self.page, 1
        self.setLayout(row(*sides, margins=(8, 8, 8, 8)))
        self.resize(self.screen().availableSize().boundedTo(QSize(1040, 820)))
        self.contents.currentRowChanged.connect(
            lambda index: self.go(list(self._titles)[index]) if index >= 0 else None
        )
        self.page.anchorClicked.connect(self.follow)
        self.search.textChanged.connect(self._narrow)
        self.search.returnPressed.connect(self._find_next)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        QShortcut(QKeySequence.StandardKey.Cancel, self, self.close)

    def go(self, name: str, anchor: str = "") -> None:
        if self.name and (name != self.name or anchor):
            self._visited.append((self.name, self.page.verticalScrollBar().value()))
        self._show(name)
        document = self.page.document()
        for block in map(document.findBlockByNumber, range(document.blockCount() * bool(anchor))):
            if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
                self.page.setTextCursor(QTextCursor(block))
                self.page.verticalScrollBar().setValue(round(document.documentLayout().blockBoundingRect(block).top()))
                return
        self._find_here()

    def follow(self, link: QUrl) -> None:
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        elif (name := Path(link.path()).stem or self.name) in self._titles:
            self.go(name, link.fragment())

    def _go_back(self) -> None:
        name, place = self._visited.pop()
        self._show(name)
        self.page.verticalScrollBar().setValue(place)

    def _show(self, name: str) -> None:
        self.name = name
        self.back.setEnabled(bool(self._visited))
        self.contents.blockSignals(True)
        self.contents.setCurrentRow(list(self._titles).index(name))
        self.contents.blockSignals(False)
        self.page.setMarkdown(_text(name).replace("```\n\n|", "```\n\n&nbsp;\n\n|"))  # or Qt spoils the first cell
        _lay_out(self.page)

    def _narrow(self, words: str) -> None:
        for index, name in enumerate(self._titles):
            self.contents.setRowHidden(index, words.casefold() not in words_of(name))

    def _find_here(self) -> bool:
        return bool(self.search.text()) and self.page.find(self.search.text())

    def _find_next(self) -> None:
        """On this page, or else on the next one that has it."""
        names, now = list(self._titles), self.contents.currentRow()
        later = [index % len(names) for index in range(now + 1, now + 1 + len(names))]
        listed = [index for index in later if not self.contents.isRowHidden(index)]
        if self.search.text() and not self._find_here() and listed:
            self.go(names[listed[0]])


def anchor_of(heading: str) -> str:
    """As GitHub makes them."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


@cache
def words_of(name: str) -> str:
    """A page as it is searched."""
    return " ".join(_text(name).casefold().split())


def _text(name: str) -> str:
    return (FOLDER / f"{name}.md").read_text("utf-8")


def _lay_out(page: QTextBrowser) -> None:
    """Qt's Markdown leaves pictures at their full size, and tables and headings without room."""
    document = page.document()
    document.setDocumentMargin(18)
    (whole := QTextCursor(document)).beginEditBlock()
    for block in map(document.findBlockByNumber, range(document.blockCount())):
        cursor, form = QTextCursor(block), block.blockFormat()
        if form.headingLevel():
            form.setTopMargin(18)
            form.setBottomMargin(6)
        elif language := _language(block):
            form.setBackground(QApplication.palette().base())
            form.setNonBreakableLines(False)
            form.setBottomMargin(10 * (_language(block.next()) != language))
        elif not cursor.currentTable():
            form.setBottomMargin(10)
        cursor.setBlockFormat(form)
        for each in block.textFormats():
            if each.format.isImageFormat():
                cursor.setPosition(block.position() + each.start)
                cursor.setPosition(cursor.position() + each.length, QTextCursor.MoveMode.KeepAnchor)
                picture = each.format.toImageFormat()
                picture.setWidth(_add_picture(document, picture.name(), page.devicePixelRatio()))
                cursor.setCharFormat(picture)
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            style = table.format()
            style.setCellPadding(4)
            style.setBorderBrush(QColor(128, 128, 128, 90))
            style.setWidth(QTextLength(QTextLength.Type.PercentageLength, 100))
            style.setTopMargin(6)
            style.setBottomMargin(6)
            table.setFormat(style)
    whole.endEditBlock()
    document.documentLayout().blockBoundingRect(document.lastBlock())  # so that the scroll bar knows its range


def _language(block: QTextBlock) -> str:
    """Of a line of code; nothing for other text."""
    form = block.blockFormat()
    fence = form.stringProperty(QTextFormat.Property.BlockCodeFence)
    return fence and fence + form.stringProperty(QTextFormat.Property.BlockCodeLanguage)


def _add_picture(document: QTextDocument, name: str, ratio: float) -> int:
    """Gives its width. It is shrunk here, as the painter would do that coarsely."""
    image = QImage(str(FOLDER / name))
    width = min(image.width(), _PICTURE_WIDTH)
    shrunk = image.scaledToWidth(round(width * ratio), Qt.TransformationMode.SmoothTransformation)
    document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), shrunk)
    return width
