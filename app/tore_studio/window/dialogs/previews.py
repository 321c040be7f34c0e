"""A picture for each choice of a setting, side by side. A click on one chooses it."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from tore_core.errors import ToreError
from tore_studio.viewer.exports import Previews
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.widgets import row, tip, with_properties

_SIZE = QSize(208, 150)


class PreviewRow(QWidget):
    def __init__(self, viewer: ViewerModel, previews: Previews, form: Settings) -> None:
        super().__init__()
        self._viewer, self._previews, self._form = viewer, previews, form
        self._job: Job | None = None
        self._shown: list | None = None  # the settings that the pictures depend on
        self.buttons: dict[str, QToolButton] = {}
        group, choice = QButtonGroup(self), previews.choice
        for value, title in choice.choices.items():
            button = self.buttons[value] = with_properties(QToolButton(), text=title, checkable=True, iconSize=_SIZE)
            button.setFixedWidth(_SIZE.width() + 8)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.clicked.connect(lambda _, value=value: form.edited.emit(choice.name, value))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the form's menu serves the keyboard
            group.addButton(button)
        self.setLayout(row(0, *self.buttons.values(), 0))
        form.edited.connect(self._follow)
        self._follow()

    def stop(self) -> None:
        if self._job is not None:
            self._job.cancel()

    def _follow(self) -> None:
        values, previews = dict(self._form.values), self._previews
        self.buttons[values[previews.choice.name]].setChecked(True)
        if self._shown == (wanted := [values[name] for name in previews.depends_on]):
            return

        def work(job: Job) -> None:
            for value in sorted(previews.choice.choices, key=lambda each: each != values[previews.choice.name]):
                job.progress(0)
                try:
                    job.offered.emit((job, value, previews.picture(values | {previews.choice.name: value})))
                except ToreError as error:
                    job.offered.emit((job, value, error))

        self.stop()
        blank = QPixmap(_SIZE)
        blank.fill(Qt.GlobalColor.transparent)
        for value, button in self.buttons.items():
            button.setIcon(QIcon(blank))
            button.setText(f"{previews.choice.choices[value]} (working…)")
        self._shown, self._job = wanted, Job("Previewing", work)
        self._job.offered.connect(self._show)
        self._job.setParent(self._viewer)  # not among its jobs, which the window lists
        self._job.crashed.connect(self._viewer.failed)
        self._viewer.closing.connect(self._job.cancel)
        self._viewer.closing.connect(self._job.wait)
        self._job.start()

    def _show(self, offer: tuple[Job, str, np.ndarray | ToreError]) -> None:
        job, value, picture = offer
        if job is not self._job:
            return
        button, failed = self.buttons[value], isinstance(picture, ToreError)
        button.setText(self._previews.choice.choices[value] + " (no preview)" * failed)
        button.setToolTip(tip(str(picture)) if failed else "")
        if not isinstance(picture, ToreError):
            levels = np.ascontiguousarray(np.rint(255 * picture), np.uint8)
            format = QImage.Format.Format_Grayscale8 if levels.ndim == 2 else QImage.Format.Format_RGB888
            image = QImage(levels.data, levels.shape[1], levels.shape[0], levels.strides[0], format)
            smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            button.setIcon(QIcon(QPixmap.fromImage(image.scaled(_SIZE * self.devicePixelRatioF(), *smooth).copy())))
