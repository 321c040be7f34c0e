"""What each dialog was last confirmed with, so that it starts from that again.

Only departures from what it offered are kept, so whatever the user left alone goes on following the recording.
"""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
from PySide6.QtCore import QSettings

from tore_core.errors import ToreError
from tore_core.parameters import Parameter


def config_folder() -> Path:
    return Path(os.environ.get("TORE_CONFIG_DIR") or platformdirs.user_config_dir("tore-studio", False))


class Memory:
    def __init__(self, dialog: str) -> None:
        self._dialog = dialog
        self._offered: dict[str, str] = {}

    def _file(self) -> QSettings:
        """Not kept, so that it is never left to a collection on another thread."""
        file = QSettings(str(config_folder() / "dialogs.ini"), QSettings.Format.IniFormat)
        file.beginGroup(self._dialog)
        return file

    def text(self, name: str, usual: str) -> str:
        self._offered[name] = usual
        return kept if isinstance(kept := self._file().value(name), str) else usual

    def keep_text(self, name: str, text: str) -> None:
        file = self._file()
        if text == self._offered.get(name):
            file.remove(name)
        else:
            file.setValue(name, text)
        file.sync()

    def folder(self, usual: Path) -> Path:
        kept = self.text("folder", str(usual))
        return Path(kept) if os.access(kept, os.X_OK) else usual

    def keep_folder(self, folder: Path) -> None:
        self.keep_text("folder", str(folder.absolute()))

    def values(self, parameters: Iterable[Parameter], usual: Mapping[str, Any]) -> dict[str, Any]:
        """Those that were changed last time, and are still allowed."""
        recalled = {}
        for each in parameters:
            offered = _as_text(each, usual.get(each.name, each.default))
            if (text := self.text(f"values/{each.name}", offered)) != offered:
                with suppress(ToreError):
                    recalled[each.name] = None if each.default is None and not text else each.parse(text)
        return recalled

    def keep_values(self, parameters: Iterable[Parameter], values: Mapping[str, Any]) -> None:
        for each in parameters:
            self.keep_text(f"values/{each.name}", _as_text(each, values[each.name]))


def _as_text(parameter: Parameter, value: Any) -> str:
    return "" if value is None else parameter.format(value)
