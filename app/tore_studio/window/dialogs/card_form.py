"""Makes or edits a model's card, with a preview of what the model then gives."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QScrollArea, QTabWidget, QWidget

from tore_core.errors import ModelError, ToreError
from tore_core.inference.card import Card, card_path, parse_card, read_card, save_card
from tore_core.inference.graph import Graph
from tore_core.inference.runner import Model
from tore_core.tasks.custom.suggesting import describe, suggest
from tore_studio.drawing.paint import paint
from tore_studio.drawing.paint_layers import Marks
from tore_studio.drawing.picture import Picture
from tore_studio.drawing.shading import shade
from tore_studio.panels.content import RUNNING, Message
from tore_studio.panels.models.choice import users_models
from tore_studio.viewer import user_models
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.networks import card_fields
from tore_studio.window.controls.form import Form, Menu
from tore_studio.window.controls.widgets import column, label, row, with_properties
from tore_studio.window.dialogs.base import Dialog, text_box

_SHOWING = {"beside": "Side by side, to compare", "alone": "In the present layout"}
_BLANK = Card(task="reconstruct", representation="tore", input_shape=(), output_shape=())


def ask_card(parent: QWidget, viewer: ViewerModel, path: Path, editing: bool = False) -> None:
    """It starts from a suggestion or, for `editing`, from the card that is there."""

    def work(_: Job) -> tuple[Card, list[str], list[str], str | None]:
        ports = describe(Graph(path))
        if editing and card_path(path).is_file():
            try:
                return read_card(path), [], ports, None
            except ModelError:  # it is mended as text
                return _BLANK, [], ports, card_path(path).read_text("utf-8-sig", errors="replace")
        return *suggest(path), ports, None

    def show(found: tuple[Card, list[str], list[str], str | None]) -> None:
        CardForm(parent, viewer, path, *found, editing).open()

    job = Job(f"Reading {path.name}", work)
    job.succeeded.connect(show)
    viewer.run(job)


class Preview(QWidget):
    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.setMinimumSize(430, 340)
        self._viewer, self.picture = viewer, Picture(RUNNING)

    def show_picture(self, picture: Picture) -> None:
        self.picture = picture
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(self._viewer.theme.panel))
            paint(painter, QRectF(self.rect()), self.picture, Marks(), self._viewer.theme)


class CardForm(Dialog):
    def __init__(
        self,
        parent: QWidget,
        viewer: ViewerModel,
        path: Path,
        card: Card,
        notes: list[str],
        ports: list[str],
        unreadable: str | None,
        editing: bool,
    ) -> None:
        preview, tabs = Preview(viewer), with_properties(QTabWidget(), minimumWidth=370)
        fields, text, showing = QScrollArea(widgetResizable=True), text_box("", fixed_width=True), Menu(_SHOWING)
        fields.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        text.setReadOnly(False)
        text.setLineWrapMode(text.LineWrapMode.WidgetWidth)
        for page, title in (
            (fields, "Settings"),
            (text, "The card as JSON"),
            (text_box("\n".join(ports)), "Inputs and outputs"),
        ):
            tabs.addTab(page, title)
        opening = f"{path.name} has no card, the file that says what a model takes and gives. This one is a guess."
        words = label(" ".join([opening] * (not editing) + notes), "muted", wrap=True)
        where = [] if editing else [row(label("Show it"), showing, 1)]
        body = row(column(tabs, 1, *where), 4, preview, 5, spacing=12)
        verb = "Save the card" if editing else "Save the card and show"
        super().__init__(
            parent, f"The card of {path.name}", *[words] * (not editing), body, 1, verb=verb, act=self._save
        )
        self.resize(900, 540)
        self.viewer, self.path, self.card, self._editing = viewer, path, card, editing
        self.preview, self.text, self.showing, self._fields = preview, text, showing, fields
        self.form = Form(())
        self._typed_error: ToreError | None = None
        self._failure: ToreError | None = None  # of the last preview
        self._turn = 0
        text.textChanged.connect(self._typed)
        viewer.sources_changed.connect(self._first_preview)
        if unreadable is None:
            self._take(card)
        else:
            tabs.setCurrentWidget(text)
            preview.show_picture(Picture(Message(text="Mend the card to see a preview.")))
            text.setPlainText(unreadable or "{}")

    def _take(self, card: Card, typed: bool = False) -> None:
        self.card, self._typed_error = card, None
        self.problem.hide()
        parameters, values = card_fields.fields(card)
        if tuple(parameters) != self.form.parameters:
            self.form.blockSignals(True)
            self.form, page = Form(parameters, sliders=False), QWidget()
            self.form.edited.connect(self._edit)
            self.form.refused.connect(self.show_problem)
            page.setLayout(column(self.form, 0, margins=(8, 8, 8, 8)))
            if (old := self._fields.takeWidget()) is not None:
                old.deleteLater()  # one of its controls may be calling
            self._fields.setWidget(page)
        self.form.show_values(values)
        if not typed:
            self.text.blockSignals(True)
            self.text.setPlainText(card.draft())
            self.text.blockSignals(False)
        self._preview()

    def _edit(self, name: str, value: Any) -> None:
        if name != "task":
            self._take(card_fields.edited(self.card, name, value))
            return
        path = self.path
        self._submit(
            lambda: suggest(path, value).card, lambda other: self._take(card_fields.with_task(self.card, other))
        )

    def _typed(self) -> None:
        try:
            self._take(parse_card(self.text.toPlainText(), self.path), typed=True)
        except ToreError as error:
            self._typed_error = error
            self.show_problem(str(error))

    def _first_preview(self) -> None:
        if self.preview.picture.pixels is None and not (self._failure or self._typed_error):
            self._preview()

    def _preview(self) -> None:
        if not self.viewer.sources:
            self.preview.show_picture(Picture(Message(text="Open a recording to see a preview.")))
            return
        context, evaluator, path, card = self.viewer.context(), self.viewer.evaluator, self.path, self.card

        def work() -> Picture:
            layers = card_fields.preview(path, card, evaluator.node(context.before_denoising).unjudged, context.t)
            return Picture(layers, pixels=shade(layers, 1, None), overlay=layers.overlay, caveats=layers.caveat)

        self._submit(work, self.preview.show_picture)

    def _submit(self, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        turn = self._turn = self._turn + 1
        self._failure = None

        def finish(outcome: Any) -> None:
            if turn != self._turn:
                return
            if isinstance(outcome, ToreError):
                self._failure = outcome
                self.preview.show_picture(Picture(Message(text=str(outcome))))
            else:
                then(outcome)

        self.viewer.analysis.submit("card", work, finish)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a field is for seeing its effect, and does not save."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        self._turn += 1  # a preview that is still on its way has nowhere to go
        super().done(result)

    def _save(self) -> None:
        if error := self._typed_error or self._failure:
            raise error
        Model(self.path, card=self.card)
        save_card(self.card, self.path, force=self._editing)
        if self._editing and str(self.path.absolute()) in users_models(self.viewer.workspace):
            self.viewer.told.emit(f"Saved {card_path(self.path)}.")
        else:
            beside = not self._editing and self.showing.value() == "beside"
            user_models.load_model(self.viewer, self.path, compare=beside)
