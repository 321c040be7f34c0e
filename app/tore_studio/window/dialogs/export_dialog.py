"""The dialog that every export uses: its settings, what they amount to, and where it goes."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tore_core.errors import ToreError, WriteError
from tore_core.parameters import Parameter, Switch
from tore_studio.viewer.cutting import RANGE, REGION
from tore_studio.viewer.exports import Export, Values
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.choosers import choose_output
from tore_studio.window.controls.form import Menu, Settings
from tore_studio.window.controls.memory import Memory
from tore_studio.window.controls.widgets import button, column, label, row, with_properties
from tore_studio.window.dialogs.base import Dialog
from tore_studio.window.dialogs.cut_picker import CutPicker
from tore_studio.window.dialogs.previews import PreviewRow
from tore_studio.wording import for_window


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, viewer: ViewerModel, export: Export, stem: Path) -> None:
        title, kinds = export.title or f"Export {export.what}", export.kinds
        memory = Memory(title)
        stem = memory.folder(stem.parent) / stem.name
        form, summary, replace = (
            Settings(export.parameters, _starting_values(export, memory)),
            label(role="muted", wrap=True),
            QCheckBox("Replace it"),
        )
        kind = Menu({key: f"{name} ({_suffix(key)})" if _suffix(key) else name for key, name in kinds.items()})
        if (last := memory.text("format", kind.value())) in kinds:
            kind.show_value(last)
        path = with_properties(QLineEdit(), accessibleName="File")
        plain = {key: name for key, name in kinds.items() if key == _suffix(key)}
        browse = button("Browse…", lambda: choose_output(self, title, self._path(), plain, self._browsed, here=True))
        picker = CutPicker(export.cutting, form) if export.cutting else None
        settings = row(picker, column(form, 0), 1, spacing=14) if picker else form
        labels = label("Format"), label("Save as")
        formats = [row(labels[0], kind, 1, spacing=8)] if len(kinds) > 1 else []
        body = settings, summary, *formats, row(labels[1], path, 1, browse, spacing=8), replace
        previews = [PreviewRow(viewer, export.previews, form)] if export.previews else []
        super().__init__(parent, title, *previews, *body, verb=export.verb, act=self._start)
        for each in previews:
            self.finished.connect(each.stop)
        self.setMinimumWidth(520)
        self.viewer, self.form, self.summary, self.path, self.replace = viewer, form, summary, path, replace
        self.picker, self._kind, self._export, self._memory = picker, kind, export, memory
        self._stem, self._suggested = stem, ""
        named = [] if picker else [each.label for each in export.parameters if not isinstance(each, Switch)]
        width = max(map(self.fontMetrics().horizontalAdvance, [*named, *(each.text() for each in labels)])) + 2
        for heading in labels:
            heading.setMinimumWidth(width)
        form.align_labels(0 if picker else width)
        form.edited.connect(self._summarise)
        kind.activated.connect(self._change_kind)
        path.textChanged.connect(self._renamed)
        replace.hide()
        if picker:
            form.controls["start"].setFocus()
        self._summarise()

    def _path(self) -> Path:
        path = Path(self.path.text().strip()).expanduser()
        return path if path.suffix or not path.name else path.with_name(path.name + _suffix(self._kind.value()))

    def _suggest_name(self) -> bool:
        """A free one that suits the settings, unless the user has chosen another."""
        if self.path.text() != self._suggested:
            return False
        stem, suffix = f"{self._stem}{self._export.variant(self.form.values)}", _suffix(self._kind.value())
        names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
        self._suggested = next(name for name in names if not Path(name).exists())
        self.path.setText(self._suggested)
        return True

    def _browsed(self, path: Path) -> None:
        self.path.setText(str(path))
        self.replace.setChecked(path.exists())  # the file dialog has asked

    def _change_kind(self) -> None:
        if not self._suggest_name() and self._path().name:
            self.path.setText(str(self._path().with_suffix(_suffix(self._kind.value()))))

    def _renamed(self) -> None:
        self.replace.setChecked(False)
        self.replace.hide()
        self.problem.hide()
        suffix = Path(self.path.text().strip()).suffix.lower()
        if suffix and suffix in self._export.kinds and suffix != _suffix(self._kind.value()):
            self._kind.show_value(suffix)

    def _summarise(self) -> None:
        self._suggest_name()
        self.form.grey_out(self._export.unused(self.form.values))
        try:
            self.summary.setText(self._export.describe(self.form.values))
        except ToreError as error:
            self.summary.setText(for_window(str(error)))
        self.summary.setVisible(bool(self.summary.text()))

    def _start(self) -> None:
        path, force, viewer = self._path(), self.replace.isChecked(), self.viewer
        self._export.describe(self.form.values)
        inputs = [source.recording.source.path for source in viewer.sources.values()]
        self._export.check(path, True, inputs)
        try:
            self._export.check(path, force, inputs)
        except WriteError:
            self.replace.show()
            raise WriteError(f"{path.name} is already there: choose another name, or tick Replace it.") from None
        values = self.form.values | {"format": self._kind.value()}
        job = Job(f"{self._export.verb}ing {path.name}", self._export.plan(values, path, force), writes=True)
        then = self._export.then or (lambda _, message: viewer.told.emit(message))
        job.succeeded.connect(lambda notes: then(path, " ".join([f"Saved {path}.", *(notes or ())])))
        cancelled = self._export.cancelled or f"Cancelled: {path.name} was not written."
        job.cancelled.connect(lambda: viewer.told.emit(cancelled))
        viewer.run(job)
        self._memory.keep_folder(path.parent)
        self._memory.keep_text("format", self._kind.value())
        self._memory.keep_values(_lasting(self._export), values)


def _lasting(export: Export) -> list[Parameter]:
    """The settings that mean the same for another recording, time or panel."""
    passing = {"what", "which", "denoised", *(each.name for each in (*RANGE, *REGION) if export.cutting)}
    return [each for each in export.parameters if each.name not in passing]


def _starting_values(export: Export, memory: Memory) -> Values:
    """Last time's choices, unless they do not suit this recording."""
    usual = {each.name: each.default for each in export.parameters} | export.values
    if recalled := memory.values(_lasting(export), usual):
        with suppress(ToreError):
            export.describe(usual | recalled)
            return usual | recalled
    return usual


def _suffix(kind: str) -> str:
    return kind.partition(" ")[0]
