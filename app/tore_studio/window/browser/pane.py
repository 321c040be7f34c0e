"""The browser: a data set's name, the search and filters, its samples, and a model's results on them."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QProgressBar, QStackedWidget, QToolButton, QWidget

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.predictions import NOT_YET
from tore_core.datasets.catalogue.problems import BITS, IS_BAD, IS_ODD, KINDS
from tore_core.datasets.catalogue.query import KEPT, LABELLED, LEFT_OUT, MISTAKEN, PROBLEMS, SOUND, UNLABELLED, Query
from tore_core.recording.notes import printable
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.window.browser import wording
from tore_studio.window.browser.gallery import Gallery
from tore_studio.window.browser.matrix import Matrix
from tore_studio.window.browser.table import COLUMNS, Table
from tore_studio.window.controls.form import Menu
from tore_studio.window.controls.widgets import ElidedLabel, column, label, row, set_icon, tip, tool, with_properties
from tore_studio.window.dialogs.base import Dialog

_MATRIX_HELP = "A row for each true class, and a column for each answer. Click a cell to list it."


class BrowserPane(QFrame):
    """`buttons` is the row beside the data set's name."""

    view_changed = Signal(bool)  # to the table

    def __init__(self, browser: Browser, export: Callable[[], object], save_table: Callable[[], object]) -> None:
        super().__init__()
        with_properties(self, objectName="card", minimumWidth=270)
        self.browser, attempt = browser, browser.viewer.attempt
        self.name, self.counts = ElidedLabel("heading", Qt.TextElideMode.ElideMiddle), ElidedLabel("muted")
        self.progress = with_properties(QProgressBar(textVisible=False, maximum=1000), objectName="reading")
        self.search = QLineEdit(placeholderText="Search names, classes and notes", clearButtonEnabled=True)
        self.search.keys = ()  # type: ignore[attr-defined]  # so that Up and Down go through the samples
        self._typing = QTimer(self, singleShot=True, interval=150)
        self._typing.timeout.connect(self._search)
        self.search.textChanged.connect(lambda: self._typing.start())
        self.search.returnPressed.connect(self._take_first)
        self.menus = {field: Menu({"": ""}) for field in ("label", "split", "only")}
        for (field, menu), name in zip(self.menus.items(), ("Class", "Split", "Show only"), strict=True):
            menu.setAccessibleName(name)
            menu.activated.connect(lambda _, field=field, menu=menu: self._choose(field, menu.value()))
        self._offered: dict[str, dict[str, str]] = {}
        self.gallery, self.table, self.matrix = Gallery(browser), Table(browser), Matrix(browser)
        self.nothing = with_properties(label("No sample fits.", "muted"), alignment=Qt.AlignmentFlag.AlignCenter)
        self.views = QStackedWidget()
        for view in (self.gallery, self.table, self.nothing):
            self.views.addWidget(view)
        self.as_table = False
        self.switch = tool("Show a table, or thumbnails", self.toggle_view, "table")
        self.predict = tool(
            "Classify every sample, with your model or the shipped one for digits",
            lambda: browser.predict(not browser.predicting),
            text="Classify",
        )
        self.predict.setCheckable(True)
        self.problems = tool("List only the samples with problems", self._toggle_problems)
        self.problems.setCheckable(True)
        self.counts.setMinimumHeight(self.problems.sizeHint().height())  # nothing moves when that appears
        self.order = _with_menu(tool("Sort", icon="sort"), self._fill_orders)
        saving = {"The samples' tensors…": export, "The list, as CSV…": save_table}
        self.save = _with_menu(
            tool("Export", icon="export-variant"),
            lambda menu: [menu.addAction(words, partial(attempt, act)) for words, act in saving.items()],
        )
        help = "Set K, τ and τ′ to suit the listed samples, or τ⁻ and τ⁺ if an IETS panel is selected"
        self.suggester = tool(help, partial(attempt, browser.suggest), text="Suggest K, τ")
        close = tool("Close the data set", browser.close, "close")
        self.buttons = row(self.suggester, self.predict, self.save, close, spacing=0)
        self.score, self.current = ElidedLabel("heading"), ElidedLabel("muted")
        self.trouble = label(wrap=True)
        self.results = QWidget()
        self.enlarge = tool("Show it large, in a window of its own", self._show_large, "arrow-expand", size=13)
        self.fold = tool("Show or hide the confusion matrix", self._fold, "chevron-down")
        self.results.setLayout(
            column(row(self.score, 1, self.enlarge, self.fold, spacing=0), self.matrix, spacing=2, margins=(3, 2, 3, 0))
        )
        top = column(
            row(self.name, 1, self.buttons),
            row(self.counts, 1, self.problems),
            row(self.search, 1, self.order, self.switch, spacing=2),
            row(*(each for menu in self.menus.values() for each in (menu, 1)), spacing=4),
            spacing=4,
            margins=(3, 0, 3, 0),
        )
        foot = column(self.trouble, self.current, spacing=2, margins=(3, 0, 3, 0))
        self.setLayout(column(top, self.progress, self.views, 1, foot, self.results, spacing=4, margins=(6, 5, 5, 6)))
        self.hide()
        browser.opened.connect(self._begin)
        for signal in (browser.listed, browser.updated, browser.moved, browser.viewer.themed):
            signal.connect(self._refresh)

    def toggle_view(self) -> None:
        self.as_table = not self.as_table
        set_icon(self.switch, "view-grid" if self.as_table else "table", self.browser.viewer.theme)
        self._refresh()
        self.view_changed.emit(self.as_table)
        (self.table if self.as_table else self.gallery).show_current()

    def find_sample(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _show_large(self) -> None:
        matrix, words = Matrix(self.browser, large=True), label(_MATRIX_HELP, "muted")
        dialog = Dialog(self.window(), "Confusion matrix", words, matrix, 1)
        for signal in (self.browser.updated, self.browser.listed):
            signal.connect(matrix.count)
        self.browser.opened.connect(dialog.reject)
        side = min(self.window().height() - 40, 240 + 36 * len(self.matrix.confusion.classes))
        dialog.resize(side + 60, side)
        matrix.count()
        dialog.show()

    def _choose(self, field: str, value: str) -> None:
        """Any choice but a split's leaves the matrix's cell."""
        self.browser.ask(**{field: value} | ({} if field == "split" else {"answer": ""}))

    def _fold(self) -> None:
        self.matrix.setVisible(self.matrix.isHidden())
        set_icon(self.fold, "chevron-up" if self.matrix.isHidden() else "chevron-down", self.browser.viewer.theme)

    def _search(self) -> None:
        self._typing.stop()
        if self.search.text() != self.browser.query.text:
            self.browser.ask(text=self.search.text())

    def _take_first(self) -> None:
        self._search()
        self.browser.viewer.attempt(self.browser.go_to, 0)
        self.search.clearFocus()

    def _toggle_problems(self) -> None:
        if self.browser.query.only == PROBLEMS:
            self.browser.ask(only="", order="name", descending=False)
        else:
            self.browser.ask(**asdict(Query(only=PROBLEMS, order="health")))

    def _fill_orders(self, menu: QMenu) -> None:
        browser, group = self.browser, QActionGroup(menu)
        for section, (order, (title, _)) in enumerate(COLUMNS.items()):
            if not self.table.isColumnHidden(section):
                action = group.addAction(menu.addAction(title, partial(browser.ask, order=order)))
                action.setCheckable(True)
                action.setChecked(order == browser.query.order)
        menu.addSeparator()
        reverse = menu.addAction("In reverse", partial(browser.ask, descending=not browser.query.descending))
        reverse.setCheckable(True)
        reverse.setChecked(browser.query.descending)

    def _begin(self) -> None:
        if (catalogue := self.browser.catalogue) is not None:
            self.name.setText(printable(catalogue.root.name))
            self.name.setToolTip(tip(str(catalogue.root)))
            self._refresh()
        self.setVisible(catalogue is not None)

    def _refresh(self) -> None:
        browser, query = self.browser, self.browser.query
        if (catalogue := browser.catalogue) is None:
            return
        if self.search.text() != query.text and not self._typing.isActive():
            self.search.setText(query.text)
        self._offer_kinds(catalogue)
        for field, words, names in (("label", "classes", catalogue.classes), ("split", "splits", catalogue.splits)):
            self._offer(field, {"": f"All {words}"} | {name: printable(name) for name in names})
            self.menus[field].setVisible(bool(names))
        for field, menu in self.menus.items():
            if not menu.view().isVisible():
                menu.show_value(getattr(query, field))
        self.views.setCurrentIndex(int(self.as_table) if len(browser.rows) else 2)
        self._show_counts(catalogue)
        self._show_current(catalogue)
        self._show_results()

    def _offer_kinds(self, catalogue: Catalogue) -> None:
        flags, only = catalogue.review.flags, self.browser.query.only
        flags = flags[flags > 0]
        counts = {kind: np.count_nonzero(flags & BITS[kind]) for kind in KINDS}
        choices = {"": "Any state", SOUND: "No problems", PROBLEMS: "Any problem"}
        choices |= {kind: f"{KINDS[kind]} ({count:,})" for kind, count in counts.items() if count or kind == only}
        choices |= {LABELLED: "Labelled", UNLABELLED: "Not labelled"}
        choices |= {MISTAKEN: "Misclassified"} if self.browser.predicting and catalogue.classes else {}
        if (left := np.count_nonzero(catalogue.left_out)) or only in (LEFT_OUT, KEPT):
            choices |= {LEFT_OUT: f"Left out ({left:,})", KEPT: "Not left out"}
        self._offer("only", choices)

    def _offer(self, field: str, choices: dict[str, str]) -> None:
        if choices != self._offered.get(field) and not self.menus[field].view().isVisible():
            self._offered[field] = choices
            self.menus[field].offer(choices)

    def _show_counts(self, catalogue: Catalogue) -> None:
        browser, total, flags = self.browser, len(catalogue), catalogue.review.flags
        done, work = np.count_nonzero(catalogue.measures["read"]), total
        words = f"{len(browser.rows):,} of " * (len(browser.rows) < total) + f"{total:,} sample{'s' * (total > 1)}"
        if browser.query.answer:
            words += f" · predicted {printable(browser.query.answer)}"
        elif done < total:
            words += f" · {done * 100 // total}% read"
        elif labelled := np.count_nonzero(catalogue.measures["labels"]):
            words += f" · {labelled:,} labelled"
        elif len(catalogue.classes) > 1 and len(browser.rows) == total:
            words += f" · {len(catalogue.classes):,} classes"
        self.counts.setText(words)
        if browser.predictions:
            done, work = done + np.count_nonzero(browser.predictions.answers != NOT_YET), 2 * total
        self.progress.setValue(int(1000 * done // work) if done < work else 0)
        count, theme = np.count_nonzero(flags & (IS_BAD | IS_ODD)), browser.viewer.theme
        self.problems.setText(f"{count:,} with problems" if count != 1 else "1 with a problem")
        self.problems.setVisible(bool(count) or browser.query.only == PROBLEMS)
        self.problems.setChecked(browser.query.only == PROBLEMS)
        _tint(self.problems, wording.health(int(flags.max()), theme)[1].name())

    def _show_current(self, catalogue: Catalogue) -> None:
        browser = self.browser
        _, facts, *problems = ("", "") if browser.current is None else wording.lines(browser, browser.current)
        self.current.setText(facts)
        self.current.setToolTip("" if browser.current is None else wording.tooltip(browser, browser.current))
        self.trouble.setText(text if len(text := " ".join(problems)) < 200 else f"{text[:200]}…")
        self.trouble.setVisible(bool(problems))
        _tint(
            self.trouble,
            wording.health(int(catalogue.review.flags[browser.current or 0]), browser.viewer.theme)[1].name(),
        )

    def _show_results(self) -> None:
        browser, predictions = self.browser, self.browser.predictions
        self.predict.setChecked(browser.predicting)
        self.results.setVisible(bool(predictions and predictions.catalogue.classes))
        if predictions:
            self.matrix.count()
            classes, labels, counts = confusion = self.matrix.confusion
            judged = int(counts[[name in labels for name in classes]].sum()) if classes else 0
            words = (
                f"{confusion.right / judged:.1%} of {judged:,} right"
                if judged
                else "no class in common" * bool(counts.sum())
            )
            self.score.setText(printable(f"{predictions.model.path.name}: {words or 'running'}"))
            self.score.setToolTip(tip(_MATRIX_HELP))


def _with_menu(button: QToolButton, fill: Callable[[QMenu], object]) -> QToolButton:
    menu = QMenu(button)
    menu.aboutToShow.connect(menu.clear)
    menu.aboutToShow.connect(partial(fill, menu))
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button


def _tint(widget: QWidget, colour: str) -> None:
    if widget.styleSheet() != (sheet := f"{type(widget).__name__} {{ color: {colour}; }}"):
        widget.setStyleSheet(sheet)
