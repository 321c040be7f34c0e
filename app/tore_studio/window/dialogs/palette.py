"""The command palette: type a few letters of any action, and press Enter."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QHeaderView,
    QLineEdit,
    QMenu,
    QPushButton,
    QTabWidget,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from tore_studio.window.controls.memory import Memory
from tore_studio.window.controls.widgets import column, label, with_properties
from tore_studio.window.dialogs import manual

_KEYED = re.compile(r"\((?:Ctrl\+|Shift\+)*(?:\S|F\d+|Pg\w+|Delete)\)")  # a button that names its key is in a menu too
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


@dataclass(frozen=True)
class Command:
    words: str
    place: str  # where it is found without the palette
    act: Callable[[], object]
    keys: str = ""
    help: str = ""


def commands(window: Any) -> list[Command]:
    """Read from the menus and the side bar, so that it cannot fall behind them."""
    menus = [each for top in window.menuBar().actions() for each in _in_menu(top.menu(), plain(top.text()))]
    known = {each.act for each in menus}
    return menus + list(_in_tabs(window.sidebar, known))


def matching(every: Sequence[Command], typed: str) -> list[Command]:
    """Those that hold each word: first where it begins one of the action's own, then its place's, then its help's."""
    words = [re.escape(word) for word in typed.casefold().split()]

    def distance(command: Command) -> int:
        name, place, help = (each.casefold() for each in (command.words, command.place, command.help))
        tests = (r"\A", name), (r"(?<!\w)", name), (r"(?<!\w)", place), ("", name), (r"(?<!\w)", help)
        return sum(
            next((n for n, (at, text) in enumerate(tests) if re.search(at + word, text)), 1000) for word in words
        )

    return [command for far, _, command in sorted((distance(c), n, c) for n, c in enumerate(every)) if far < 1000]


def in_manual(window: QWidget, typed: str) -> list[Command]:
    """The pages that hold those words: first where the title does, then by how often."""
    search, titles = " ".join(typed.casefold().split()), manual.pages()
    counts = {name: manual.words_of(name).count(search) for name in titles}
    found = sorted(filter(counts.get, titles), key=lambda name: (search not in titles[name].casefold(), -counts[name]))
    return [Command(titles[name], "Help ▸ Manual", partial(manual.show_page, window, name, search)) for name in found]


def plain(menu_text: str) -> str:
    return re.sub("&(.)", r"\1", menu_text)


class Palette(QDialog):
    def __init__(self, window: Any) -> None:
        super().__init__(window)
        with_properties(self, windowTitle="Find a command")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._window, self._memory = window, Memory("Find a command")
        last = self._memory.text("last", "")
        self._every = sorted(commands(window), key=lambda each: f"{each.place} {each.words}" != last)
        self.field = QLineEdit(placeholderText="Type what you want to do, such as “flicker” or “export video”")
        self.list = with_properties(QTreeWidget(columnCount=3), rootIsDecorated=False, headerHidden=True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.setColumnWidth(1, 190)
        self._nothing = label("No command and no page of the manual has those words.", "muted")
        self.setLayout(column(self.field, self.list, 1, self._nothing, margins=(10, 10, 10, 10)))
        self.resize(720, 420)
        self.field.textChanged.connect(self._fill)
        self.field.returnPressed.connect(self._run)
        self.list.itemClicked.connect(self._run)
        self._fill("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _MOVES:
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _fill(self, typed: str) -> None:
        self.shown = matching(self._every, typed) or in_manual(self._window, typed)
        self.list.clear()
        for command in self.shown:
            item = QTreeWidgetItem(self.list, [command.words, command.place, command.keys])
            for muted in (1, 2):
                item.setForeground(muted, QApplication.palette().placeholderText())
        if self.shown:
            self.list.setCurrentIndex(self.list.model().index(0, 0))
        self._nothing.setVisible(not self.shown)

    def _run(self) -> None:
        if self.shown:
            command = self.shown[self.list.currentIndex().row()]
            self._memory.keep_text("last", f"{command.place} {command.words}")
            self.accept()
            command.act()


def _in_menu(menu: QMenu, place: str) -> Iterator[Command]:
    menu.aboutToShow.emit()  # some are filled only then
    for action in menu.actions():
        words = plain(action.text())
        if isinstance(inner := action.menu(), QMenu):
            yield from _in_menu(inner, f"{place} ▸ {words}")
        elif words and action.isEnabled() and action.isVisible():
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            yield Command(words, place, action.trigger, keys, action.toolTip())


def _in_tabs(sidebar: QWidget, known: Container[object]) -> Iterator[Command]:
    def press(tabs: QTabWidget, index: int, act: Callable[[], object]) -> None:
        sidebar.show()
        tabs.setCurrentIndex(index)
        act()

    for tabs in sidebar.findChildren(QTabWidget):
        for index in range(tabs.count()):
            page, place = tabs.widget(index), f"{tabs.tabText(index)} tab"
            yield Command(f"Show the {place}", "Side bar", partial(press, tabs, index, lambda: None))
            for each in _on_page(page, place) if page else ():
                if each.act not in known:
                    yield Command(each.words, each.place, partial(press, tabs, index, each.act), help=each.help)


def _on_page(page: QWidget, place: str) -> Iterator[Command]:
    for each in page.findChildren(QAbstractButton):
        words = each.accessibleName() or plain(each.text())
        opener = next((one for one in page.findChildren(QPushButton) if one.menu() is each.window()), None)
        if not words or not each.isEnabled() or not (opener or each).isVisibleTo(page):
            continue
        if isinstance(each, QPushButton) and (each.menu() or not page.isVisible()):  # a hidden page's may be stale
            continue
        if isinstance(each, QToolButton) and (menu := each.menu() or each.findChild(QMenu)):
            yield from _in_menu(menu, f"{place} ▸ {plain(each.text()).strip('+… ')}".rstrip("▸ "))
        elif not _KEYED.search(words):
            yield Command(
                words, f"{place} ▸ {opener.accessibleName()}" if opener else place, each.click, help=each.toolTip()
            )
