"""A button that saves any of a few measurements as CSV."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tore_core.export.measurements import Rows, write_csv
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel
from tore_studio.window.controls.choosers import choose_output
from tore_studio.window.controls.widgets import tool

Measure = Callable[[], Callable[[Job], Rows]]  # called at the click; what it gives runs on a job's thread


def csv_button(viewer: ViewerModel, measures: Mapping[str, Measure]) -> QToolButton:
    made = tool("Save as CSV", lambda: menu.popup(made.mapToGlobal(made.rect().bottomLeft())), "tray-arrow-down")
    menu = QMenu(made)

    def ask(name: str) -> None:
        save_csv(made, viewer, name, measures[name]())

    for name in measures:
        menu.addAction(f"Save the {name} as CSV…").triggered.connect(partial(lambda name, *_: ask(name), name))
    return made


def save_csv(parent: QWidget, viewer: ViewerModel, name: str, rows: Callable[[Job], Rows]) -> None:
    """Asks where."""
    source = viewer.source.recording.source.path

    def save(path: Path) -> None:
        job = Job(f"Saving the {name}", lambda job: write_csv(rows(job), path, True, [source]), writes=True)
        job.succeeded.connect(lambda _: viewer.told.emit(f"Saved {path.name}."))
        viewer.run(job)

    stem = f"{source.stem}-" if source else ""
    suggested = (source.parent if source else Path.home()) / f"{stem}{name.replace(' ', '-')}.csv"
    choose_output(parent.window(), f"Save the {name}", suggested, {".csv": "CSV"}, save)
