"""The layouts' tabs, at the end of the menu bar, and what can be done to them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QMenuBar, QTabBar, QToolButton, QWidget

from tore_studio.document import arrange
from tore_studio.document.workspace import Workspace
from tore_studio.panels import presets
from tore_studio.panels.layouts import tabs
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.widgets import menu_text, row, tip, tool, with_properties
from tore_studio.window.dialogs.base import Dialog


class LayoutTabs(QWidget):
    switched = Signal(str)  # the preset of the tab that the user chose, if it has one

    def __init__(self, viewer: ViewerModel, menu_bar: QMenuBar) -> None:
        super().__init__(menu_bar)
        self.viewer, self._menu_bar = viewer, menu_bar
        self.bar = QTabBar(movable=True, expanding=False, drawBase=False, usesScrollButtons=True)
        with_properties(self.bar, objectName="layouts", accessibleName="Layouts", focusPolicy=Qt.FocusPolicy.NoFocus)
        self.bar.setElideMode(Qt.TextElideMode.ElideNone)
        self.bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.more = tool("Add, rename, close or reset a layout", icon="plus", size=14)
        self.adder = tool("Add a panel to this layout", text="Add panel")
        for each in (self.more, self.adder):
            each.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.bar, self.more, self.adder, spacing=2, margins=(0, 0, 6, 0)))
        self.bar.currentChanged.connect(lambda place: viewer.attempt(self.show_tab, self.bar.tabData(place)))
        self.bar.tabMoved.connect(lambda place, to: viewer.edit(lambda now: tabs.move(now, place, to), "tabs"))
        self.bar.tabBarDoubleClicked.connect(lambda place: self.rename() if place >= 0 else None)
        self.bar.customContextMenuRequested.connect(self._show_menu)
        viewer.changed.connect(self._follow)
        menu_bar.installEventFilter(self)
        self._follow()

    def offer(self, layouts: QMenu, panels: QMenu) -> None:
        self.more.setMenu(layouts)
        self.adder.setMenu(panels)
        self._menu_bar.setCornerWidget(self)

    def show_tab(self, name: str) -> None:
        self._switch(lambda now: tabs.show(now, name))

    def show_preset(self, name: str) -> None:
        self._switch(lambda now: tabs.show_preset(now, name))

    def step(self, direction: int) -> None:
        self.bar.setCurrentIndex((self.bar.currentIndex() + direction) % self.bar.count())

    def close_tab(self) -> None:
        name = self.viewer.workspace.tab
        self.viewer.edit(lambda now: tabs.close(now, name))
        self.viewer.told.emit(f"Closed the layout {name}. Ctrl+Z brings it back.")

    def fit(self) -> None:
        preset = presets.PRESETS.get(self.viewer.workspace.shown_tab.preset)
        self.viewer.edit(lambda now: arrange.change_tab(now, fit=preset.fit if preset else "free"))

    def rename(self) -> None:
        name = self.viewer.workspace.tab
        field = with_properties(QLineEdit(name), accessibleName="Name")
        field.selectAll()
        act = partial(self.viewer.edit, lambda now: tabs.rename(now, name, field.text()))
        Dialog(self.window(), "Rename layout", field, verb="Rename", act=act).open()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The menus keep their room, and the tabs scroll in what is left."""
        if event.type() == QEvent.Type.Resize:
            self._bound()
        return False

    def _bound(self) -> None:
        bar, metrics = self._menu_bar, self._menu_bar.fontMetrics()
        menus = sum(metrics.horizontalAdvance(each.text().replace("&", "")) + 22 for each in bar.actions())
        self.bar.setMaximumWidth(max(bar.width() - menus - self.adder.sizeHint().width() - 60, 160))

    def _switch(self, change: Callable[[Workspace], Workspace]) -> None:
        self.viewer.look(change)
        self.switched.emit(self.viewer.workspace.shown_tab.preset)

    def _show_menu(self, where: QPoint) -> None:
        if (place := self.bar.tabAt(where)) >= 0:
            self.bar.setCurrentIndex(place)
        self.more.menu().popup(self.bar.mapToGlobal(where))

    def _follow(self) -> None:
        bar, workspace = self.bar, self.viewer.workspace
        names = [tab.name for tab in workspace.tabs]
        bar.blockSignals(True)
        if names != [bar.tabData(place) for place in range(bar.count())]:
            while bar.count():
                bar.removeTab(0)
            for tab in workspace.tabs:
                place, preset = bar.addTab(menu_text(tab.name)), presets.PRESETS.get(tab.preset)
                words = f"{preset.rows.__doc__} " if preset else ""
                bar.setTabData(place, tab.name)
                bar.setTabToolTip(place, tip(f"{words}Right-click to rename, duplicate or close it."))
            if self._menu_bar.cornerWidget() is self:
                self.adjustSize()
                self._menu_bar.setCornerWidget(self)  # which places it anew
        bar.setCurrentIndex(names.index(workspace.tab) if names else -1)
        bar.blockSignals(False)
