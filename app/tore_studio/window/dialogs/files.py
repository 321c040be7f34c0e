"""A recording's details and reading options, and the question that an ambiguous table raises."""

from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QRadioButton, QWidget

from tore_core.errors import ToreError
from tore_core.formats.options import OPTIONS, TABLE_OPTIONS, AmbiguousError
from tore_core.formats.registry import BY_NAME
from tore_core.parameters import Choice
from tore_core.recording.recording import Recording
from tore_core.units import format_duration
from tore_studio.document.workspace import is_file
from tore_studio.viewer.model import ViewerModel
from tore_studio.viewer.opening.opener import Opener
from tore_studio.window.controls.form import Settings
from tore_studio.window.controls.widgets import column, label, menu_text, row
from tore_studio.window.dialogs.base import Dialog, text_box
from tore_studio.wording import for_window

_TABLES = ("text", "npy", "npz", "mat", "hdf5")


def show_details(parent: QWidget, viewer: ViewerModel, opener: Opener) -> None:
    if not viewer.sources:
        return
    recording, input = viewer.source.recording, viewer.input
    facts = text_box(_facts(recording), height=300)
    facts.setMinimumWidth(440)
    if not is_file(input):
        Dialog(parent, "Details", facts).open()
        return
    streams = {str(number): name for number, name in enumerate(recording.source.streams)}
    options = [
        Choice(each.name, each.label, None, each.help, streams) if each.name == "stream" else each
        for each in OPTIONS
        if (each.name != "stream" or len(streams) > 1)
        and (each.name not in TABLE_OPTIONS or recording.source.format in _TABLES)
    ]
    form = Settings(options, input.options | ({"stream": str(recording.source.stream)} if len(streams) > 1 else {}))
    form.setMinimumWidth(260)

    def read_again() -> None:
        opener.read_again(
            input.id, {each.name: form.values[each.name] for each in options if form.values[each.name] != each.default}
        )

    body = row(facts, 1, column(label("Reading options", "heading"), form, 0), spacing=16)
    Dialog(parent, "Details", body, verb="Read again", act=read_again).open()


def ask_reading(parent: QWidget, error: AmbiguousError, retry: Callable[[dict[str, Any]], object]) -> None:
    choices = [QRadioButton(menu_text(description)) for description, _ in error.candidates]
    choices[0].setChecked(True)

    def settle() -> None:
        retry(
            next(options for choice, (_, options) in zip(choices, error.candidates, strict=True) if choice.isChecked())
        )

    body = label("This file can be read in more than one way. It begins:"), text_box(error.preview, fixed_width=True)
    Dialog(parent, "How should this file be read?", *body, *choices, verb="Open", act=settle).open()


def ask_options(parent: QWidget, error: ToreError, retry: Callable[[dict[str, Any]], object]) -> None:
    """For a file that would not open."""
    form = Settings(OPTIONS)

    def try_again() -> None:
        retry({each.name: form.values[each.name] for each in OPTIONS if form.values[each.name] != each.default})

    Dialog(parent, "Reading options", label(for_window(str(error)), wrap=True), form, verb="Open", act=try_again).open()


def _facts(recording: Recording) -> str:
    source = recording.source
    counts = {
        "camera frames": len(recording.frames),
        "triggers": len(recording.triggers),
        "IMU samples": len(recording.imu),
    }
    lines = [
        str(source.path or source.name),
        BY_NAME[source.format].title if source.format in BY_NAME else source.format.capitalize(),
        f"{recording.width}×{recording.height} pixels",
        f"{len(recording):,} events in {format_duration(recording.end - recording.start)}",
        f"From {recording.start} to {recording.end} µs on its own clock",
        *(f"{count:,} {name}" for name, count in counts.items() if count),
    ]
    for heading, entries in (
        ("Notes", [for_window(note) for note in recording.notes]),
        ("Header", [f"{name}: {value}" for name, value in source.details.items()]),
    ):
        lines += ["", heading, *(f"• {entry}" for entry in entries)] if entries else []
    return "\n".join(lines)
