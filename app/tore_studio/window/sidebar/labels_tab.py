"""The tools that make labels, their list, the selected one's class, and where they are saved."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QCompleter, QLineEdit, QMenu, QToolButton, QWidget

from tore_core.errors import ParameterError, ToreError
from tore_core.labels.items import Bookmark, Segment, Track
from tore_studio.viewer.labelling.editor import LabelEditor
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.player import Player
from tore_studio.window.controls.widgets import (
    ElidedLabel,
    column,
    label,
    menu_text,
    row,
    tip,
    tool,
    with_properties,
)
from tore_studio.window.sidebar.label_list import LabelList

_WELCOME = "Drag along the Labels lane below to label a segment. For a box, click Box and drag on a panel."
_DRAWING = "Drag on a panel to draw a box. Esc puts the tool away."
_TRACKING = "Go to another time and drag the box there: it moves evenly in between."
_JOINTS = "Drag a joint of the skeleton. J goes to the next, Ctrl+arrows move it, and Delete marks it as hidden."
_MOST_LISTED = 30
_FIELD_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Backspace, Qt.Key.Key_Shift, Qt.Key.Key_CapsLock


class LabelsTab(QWidget):
    def __init__(self, viewer: ViewerModel, player: Player) -> None:
        super().__init__()
        self.viewer, self.player, self.editor = viewer, player, (editor := LabelEditor(viewer))
        self.segment = self._tool(
            "Start a segment here, or end it (S)", editor.mark_segment, "arrow-expand-horizontal", "Segment"
        )
        self.box = self._tool("Draw boxes on the panels (W)", editor.toggle_drawing, "vector-rectangle", "Box")
        self.joints = self._tool("Correct the joints of a pose (J)", self._toggle_joints, "human", "Joints")
        self.bookmark = self._tool("Bookmark this time (B)", editor.toggle_bookmark, "bookmark-outline", "Bookmark")
        self._tools = self.segment, self.box, self.joints, self.bookmark
        for each in self._tools:
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            each.setCheckable(each is not self.bookmark)
            each.setMinimumWidth(64)
        self.list = LabelList(editor)
        self.list.chosen.connect(self.go_to)
        self.list.doubleClicked.connect(self.ask_name)
        self.hint, self.problem = label(role="muted", wrap=True), label(role="warning", wrap=True)

        self._called, self.name = label(), with_properties(QLineEdit(maxLength=200), accessibleName="Class")
        self._names = QStringListModel(self)
        self.name.setCompleter(QCompleter(self._names, self, completionMode=QCompleter.CompletionMode.InlineCompletion))
        self.identity = with_properties(QLineEdit(maxLength=9), accessibleName="Identity", maximumWidth=40)
        self.identity.setToolTip(tip("The object's identity: the same number wherever it is the same object"))
        self._typing_for: tuple[object, str | None] = None, None
        self._offered = False  # the field has the keys only in case a word is typed
        self.name.installEventFilter(self)
        for field in (self.name, self.identity):
            field.editingFinished.connect(self._typed)
            field.returnPressed.connect(field.clearFocus)
        self.classes = tool("The classes so far, with the digit that chooses each", icon="chevron-down")
        self.classes.setMenu(QMenu(self))
        self.classes.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.classes.menu().aboutToShow.connect(self._list_classes)
        self.delete = self._tool("Delete the label (Delete)", editor.remove, "trash-can-outline")
        self._number = label("#", "muted")
        self._naming = QWidget()
        self._naming.setLayout(
            row(self._called, self.name, 1, self.classes, self._number, self.identity, self.delete, spacing=4)
        )

        self.key = self._tool(
            "Fix the box's place at this time, or stop fixing it (K)", editor.toggle_key, text="Keyframe"
        )
        self.leaves = self._tool(
            "The object is out of view from now until its next keyframe (Shift+K)",
            editor.toggle_leaving,
            text="Out of view",
        )
        self.held = with_properties(QCheckBox("Throughout the recording"), focusPolicy=Qt.FocusPolicy.TabFocus)
        self.held.setToolTip(tip("The box is also there before its first keyframe and after its last"))
        self.held.clicked.connect(lambda held: viewer.attempt(partial(editor.change, held=held)))
        back = self._tool("The previous keyframe (Shift+PgUp)", partial(player.step_key, -1), "chevron-left")
        on = self._tool("The next keyframe (Shift+PgDown)", partial(player.step_key, 1), "chevron-right")
        for each in (self.key, self.leaves):
            each.setCheckable(True)
        self._keys = QWidget()
        self._keys.setLayout(column(row(back, self.key, on, self.leaves, 0, spacing=2), self.held, spacing=2))

        self.saved = ElidedLabel("muted", Qt.TextElideMode.ElideMiddle)
        self.files = tool("Where labels are saved, and their exports", text="Files…")
        self.files.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        parts = row(*self._tools, spacing=2), self.problem, self.list, 1, self._naming, self._keys, self.hint
        self.setLayout(column(*parts, row(self.saved, 1, self.files), spacing=4, margins=(10, 6, 10, 0)))
        for signal in (viewer.changed, viewer.selected, viewer.sources_changed, viewer.labelled, viewer.themed):
            signal.connect(self._follow)
        viewer.moved.connect(self._follow_time)

    def showEvent(self, event: QShowEvent) -> None:
        self.editor.set(active=True)
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self._typed()
        if not event.spontaneous():
            self.editor.set(active=False, drawing=False, selected=None, joint=None)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.MouseButtonPress, QEvent.Type.InputMethod):
            self._offered = False
        elif self._offered and isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            commanding = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if commanding or not (event.text().isalpha() or event.key() in _FIELD_KEYS):
                self.name.clearFocus()
                return True
            self._offered = not event.text()
        return False

    def go_to(self, id: str) -> None:
        self.editor.select(id)
        self.player.go(self.editor.time_of(id))

    def select_next(self, direction: int) -> None:
        """From the selected label or, with none, from now."""
        editor = self.editor
        if not (ids := editor.in_order()):
            raise ToreError("There are no labels yet.")
        earlier = sum(editor.all.items[id].span[0] < editor.context.t for id in ids)
        index = ids.index(editor.selected) + direction if editor.selected else earlier - (direction < 0)
        self.go_to(ids[index % len(ids)])

    def ask_name(self) -> None:
        if isinstance(self.editor.label, Segment | Track | Bookmark):
            self._follow()
            self.window().activateWindow()  # a floating panel may have had the keys
            self.name.setFocus()
            self.name.selectAll()
            self._offered = False

    def offer_name(self) -> None:
        """For a new label. If it took the last class, a letter begins another, and other keys act as ever."""
        self.ask_name()
        self._offered = bool(self.name.text())

    def next_joint(self, direction: int = 1) -> None:
        """It shows the skeleton, where the selected panel has none."""
        panel = self.editor.context.panel
        self.editor.context.source.labels.editable  # noqa: B018 - says why not
        if "skeleton" not in panel.values:
            raise ToreError("Joints are corrected on a 2D panel: select one first.")
        self.viewer.set_value(panel.id, "skeleton", True)
        self.editor.set(drawing=False)
        self.editor.next_joint(direction)

    def _toggle_joints(self) -> None:
        self.next_joint() if self.viewer.labelling.joint is None else self.editor.select(None)

    def _tool(self, help: str, act: Callable[[], object], icon: str = "", text: str = "") -> QToolButton:
        return tool(help, partial(self._use, act), icon, text)

    def _use(self, act: Callable[[], object]) -> None:
        self._typed()
        self.viewer.attempt(act)
        self._follow()

    def _typed(self) -> None:
        """For the label that the fields were showing, though another may be selected by now."""
        (owner, id), fields = self._typing_for, dict[str, Any]()
        for name, field in (("name", self.name), ("identity", self.identity)):
            if field.isModified():
                fields[name] = field.text()
                field.setModified(False)
        if fields:
            self.viewer.attempt(self._save_typed, owner, id, fields)

    def _save_typed(self, owner: Any, id: str, fields: dict[str, Any]) -> None:
        if "identity" in fields:
            if not fields["identity"].strip().isdecimal():
                raise ParameterError("An identity is a whole number, such as 3.")
            fields["identity"] = int(fields["identity"])
        self.editor.retitle(owner, id, **fields)

    def _list_classes(self) -> None:
        (menu := self.classes.menu()).clear()
        for number, name in enumerate(self.editor.classes(type(self.editor.label))[:_MOST_LISTED], 1):
            text = menu_text(name) + f"\t{number}" * (number < 10)
            menu.addAction(text, partial(self.viewer.attempt, self.editor.use_class, number))
        if menu.isEmpty():
            menu.addAction("None yet: type one").setEnabled(False)

    def _follow(self) -> None:
        viewer, editor = self.viewer, self.editor
        opened = viewer.source.labels if viewer.sources and self.isVisible() else None
        if self._typing_for != (showing := (opened, editor.selected if opened else None)):
            self._typed()
            self._typing_for = showing
            self.name.clearFocus()
        if not self.isVisible():
            return
        state, chosen, problem = viewer.labelling, editor.label, opened.problem if opened else ""
        labels = opened.editable if opened and not problem else None
        self.list.follow()
        for each in self._tools:
            each.setEnabled(labels is not None or each is self.bookmark)
        self.segment.setChecked(viewer.workspace.mark_in is not None and viewer.workspace.mark_out is None)
        self.segment.setText("End it" if self.segment.isChecked() else "Segment")
        self.box.setChecked(state.drawing)
        self.joints.setChecked(state.joint is not None)
        self.problem.setText(problem or " ".join(labels.notes if labels is not None else ()))
        self.problem.setVisible(bool(self.problem.text()))
        self._show_selection()
        hint = _DRAWING * state.drawing or _WELCOME * (labels is not None and not editor.all.items)
        hint = _TRACKING if isinstance(chosen, Track) and len(chosen.keys) == 1 and not chosen.held else hint
        self.hint.setText(hint if state.joint is None else _JOINTS)
        self.hint.setVisible(bool(self.hint.text()))
        self.saved.setText("")
        if labels is not None:
            theirs = labels.published.file
            where = "beside the recording" if labels.is_beside else "in the labels folder"
            self.saved.setText(
                f"Saved {where}" if labels.path.exists() else f"From {theirs.name}" if theirs else "Saved as you go"
            )
            self.saved.setToolTip(
                tip(
                    f"Each edit is saved at once, in {labels.path}."
                    + f" The data set's own labels are from {theirs}, which is never changed." * bool(theirs)
                )
            )

    def _show_selection(self) -> None:
        chosen = self.editor.label
        named, classed, track = (
            isinstance(chosen, kind) for kind in (Segment | Track | Bookmark, Segment | Track, Track)
        )
        self._naming.setVisible(chosen is not None)
        for widgets, shown in (
            ((self.name,), named),
            ((self.classes,), classed),
            ((self._number, self.identity, self._keys), track),
        ):
            for each in widgets:
                each.setVisible(shown)
        self._called.setText("Class" if classed else "Name" if named else "A corrected pose")
        self.name.setPlaceholderText("type one" if self.name.isVisible() else "")
        self._names.setStringList(list(self.editor.classes(type(chosen))) if classed else [])
        for field, value in (
            (self.name, getattr(chosen, "name", "")),
            (self.identity, getattr(chosen, "identity", "")),
        ):
            if not field.isModified() and field.text() != str(value):
                field.setText(str(value))
        self.held.setChecked(getattr(chosen, "held", False))
        self._follow_time()

    def _follow_time(self) -> None:
        if self.isVisible() and isinstance(track := self.editor.label, Track):
            key = track.keys.get(self.editor.context.t)
            self.key.setChecked(key is not None)
            self.leaves.setChecked(key is not None and key.leaves)
