"""What is remembered from one start to the next."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs
from PySide6.QtCore import QSettings

from tore_core.errors import ToreError
from tore_studio.document import arrange, storage
from tore_studio.document.workspace import Input, Workspace, is_file
from tore_studio.panels import editing, rigs
from tore_studio.panels.layouts import tabs
from tore_studio.window.controls.memory import config_folder

_MOST_RECENT = 10


class Preferences(QSettings):
    def __init__(self) -> None:
        folder = config_folder()
        super().__init__(str(folder / "settings.ini"), QSettings.Format.IniFormat)
        self.layout_file = folder / f"layout{storage.SUFFIX}"
        self.last_file = folder / f"last{storage.SUFFIX}"  # the last workspace that had a file open

    @property
    def recent(self) -> list[str]:
        return list(self.value("recent", [], list))  # type: ignore[call-overload]

    def remember(self, location: str) -> None:
        self.setValue("recent", [location, *(each for each in self.recent if each != location)][:_MOST_RECENT])

    def folder(self) -> Path:
        """Where a file dialog starts."""
        return next((Path(each).parent for each in self.recent if "://" not in each), Path.cwd())

    @property
    def recordings_folder(self) -> Path:
        """Where streams are recorded. It may not exist yet."""
        return Path(str(self.value("recordings", "")) or platformdirs.user_documents_path() / "TORE Studio recordings")

    @recordings_folder.setter
    def recordings_folder(self, folder: Path) -> None:
        self.setValue("recordings", str(folder))

    def layout(self) -> Workspace | None:
        """The layouts of last time, with no recording."""
        stored = self.stored(self.layout_file)
        if stored is None or not stored.every_panel:
            return None
        workspace = editing.with_inputs(Workspace(panels=stored.panels, tabs=stored.tabs, tab=stored.tab), ())
        return tabs.show_preset(workspace, "overview") if workspace.shown_tab.preset == "denoise" else workspace

    def keep(self, workspace: Workspace) -> None:
        """For the next start: the first recording's layouts and, if it has a file, the whole workspace."""
        if workspace.inputs:
            first = Input(workspace.inputs[0].location)
            own = editing.replacing_inputs(rigs.for_one_camera(workspace), first)
            raw = arrange.change_all(own, lambda panel: replace(panel, filters=None, shift=0))
            self.store(replace(raw, inputs=(first,), models={}, lanes={}), self.layout_file)
        if any(map(is_file, workspace.inputs)):
            self.store(workspace, self.last_file)
        self.sync()

    def stored(self, path: Path) -> Workspace | None:
        with suppress(ToreError):
            return editing.loaded(path)
        return None

    def store(self, workspace: Workspace, path: Path) -> None:
        with suppress(ToreError, OSError):  # a read-only home must not stop the window from closing
            path.parent.mkdir(parents=True, exist_ok=True)
            storage.save(workspace, path)
