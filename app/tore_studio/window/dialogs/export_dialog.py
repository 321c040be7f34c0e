"""The dialog that every export uses: its settings, what they amount to, and where it goes."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tore_core.errors import ToreError, WriteError
from tore_core.parameters import Parameter
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import Studio
from tore_studio.window.controls.form import Menu, Settings
from tore_studio.window.controls.parts import button, having, label, row
from tore_studio.window.dialogs.base import Dialog, choose_output

Plan = Callable[[dict[str, Any], Path, bool], Callable[[Job], Any]]  # settings, path, force → work that may give notes


class ExportDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        studio: Studio,
        what: str,
        parameters: Sequence[Parameter],
        values: Mapping[str, Any] | None,
        stem: Path,
        kinds: Mapping[str, str],
        describe: Callable[[dict[str, Any]], str],
        check: Callable[[Path, bool], None],
        plan: Plan,
    ) -> None:
        form, summary, replace = Settings(parameters, values), label(role="muted", wrap=True), QCheckBox("Replace it")
        kind = Menu({suffix: f"{name} ({suffix})" if suffix else name for suffix, name in kinds.items()})
        names = (Path(f"{stem}{f'-{number}' * (number > 1)}{kind.value()}") for number in count(1))
        path = having(QLineEdit(str(next(name for name in names if not name.exists()))), accessibleName="File")
        browse = button("Browse…", lambda: choose_output(self, f"Export {what}", self._path(), kinds, self._browsed))
        body = form, summary, row(label("Format"), kind, 1), row(path, 1, browse), replace
        super().__init__(parent, f"Export {what}", *body, verb="Export", act=self._start)
        self.setMinimumWidth(520)
        self.studio, self.form, self.summary, self.path, self.replace = studio, form, summary, path, replace
        self._kind, self._kinds, self._describe, self._check, self._plan = kind, kinds, describe, check, plan
        form.edited.connect(self._summarise)
        kind.activated.connect(self._change_kind)
        path.textChanged.connect(self._renamed)
        replace.hide()
        self._summarise()

    def _path(self) -> Path:
        path = Path(self.path.text().strip()).expanduser()
        return path if path.suffix or not path.name else path.with_name(path.name + self._kind.value())

    def _browsed(self, path: Path) -> None:
        self.path.setText(str(path))
        self.replace.setChecked(path.exists())  # the file dialog has asked

    def _change_kind(self) -> None:
        if self._path().name:
            self.path.setText(str(self._path().with_suffix(self._kind.value())))

    def _renamed(self) -> None:
        self.replace.setChecked(False)
        self.replace.hide()
        self.problem.hide()
        suffix = Path(self.path.text().strip()).suffix.lower()
        if suffix and suffix in self._kinds:
            self._kind.show_value(suffix)

    def _summarise(self) -> None:
        try:
            self.summary.setText(self._describe(self.form.values))
        except ToreError as error:
            self.summary.setText(str(error))
        self.summary.setVisible(bool(self.summary.text()))

    def _start(self) -> None:
        path, force, studio = self._path(), self.replace.isChecked(), self.studio
        self._describe(self.form.values)
        self._check(path, True)
        try:
            self._check(path, force)
        except WriteError:
            self.replace.show()
            raise WriteError(f"{path.name} is already there: choose another name, or tick Replace it.") from None
        job = Job(f"Exporting {path.name}", self._plan(dict(self.form.values), path, force), writes=True)
        job.succeeded.connect(lambda notes: studio.told.emit(" ".join([f"Saved {path}.", *(notes or ())])))
        job.cancelled.connect(lambda: studio.told.emit(f"Cancelled: {path.name} was not written."))
        studio.run(job)
