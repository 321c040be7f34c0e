"""What the dialogs share. None blocks: each calls back when it is accepted."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLayout, QPlainTextEdit, QWidget

from tore_core.errors import ToreError
from tore_studio.window.controls.form import Form
from tore_studio.window.controls.widgets import column, label, with_properties
from tore_studio.wording import for_window


class Dialog(QDialog):
    """`act` runs on the main button. If it raises a ToreError, the dialog stays and shows the sentence."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        *body: QWidget | QLayout | int,
        verb: str = "",
        act: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(parent)
        with_properties(self, windowTitle=title, minimumWidth=420)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.problem = label(role="warning", wrap=True)
        self.problem.hide()
        self._act = act
        standard = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Cancel if verb else standard.Close)
        if verb:
            self.buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        self.buttons.accepted.connect(self.confirm)
        self.buttons.rejected.connect(self.reject)
        self.setLayout(column(*body, self.problem, self.buttons, spacing=10, margins=(16, 14, 16, 12)))
        for form in self.findChildren(Form):
            form.refused.connect(self.show_problem)
            form.edited.connect(self.problem.hide)

    def show_problem(self, sentence: str) -> None:
        self.problem.setText(for_window(sentence))
        self.problem.show()

    def confirm(self) -> None:
        if not all(form.finish_typing() for form in self.findChildren(Form)):
            return
        try:
            self._act()
        except ToreError as error:
            self.show_problem(str(error))
        else:
            self.accept()


def text_box(text: str, fixed_width: bool = False, height: int = 140) -> QPlainTextEdit:
    box = with_properties(QPlainTextEdit(readOnly=True, plainText=text, tabChangesFocus=True), minimumHeight=height)
    if fixed_width:
        box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        box.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
    return box
