"""The Labels menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.labels.published.finding import SUFFIXES
from tore_studio.viewer.labelling.early_keys import when_open
from tore_studio.window.controls.choosers import choose_folder

Command = tuple[str, str, Callable[[], object]]
_ARROWS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


class LabelCommands:
    def __init__(self, window: Any) -> None:
        self.window, self.tab = window, window.sidebar.labels_tab
        self.editor = self.tab.editor

    def bookmark(self) -> None:
        self._when_open(self.editor.toggle_bookmark)

    def making(self) -> list[Command]:
        editor = self.editor
        return [
            self._shown("Start or end a &segment", "S", editor.mark_segment),
            self._shown("Label the &whole recording", "Shift+S", editor.label_whole),
            self._shown(
                "Leave the sample &out, or take it back", "Shift+Delete|Shift+Backspace", editor.toggle_left_out
            ),
            self._shown("Draw &boxes, or stop", "W", editor.toggle_drawing),
            self._shown("Add a box in the middle", "Shift+W", editor.place_box),
            self._shown("Correct the next &joint", "J", self.tab.next_joint),
            self._shown("Correct the previous joint", "Shift+J", partial(self.tab.next_joint, -1)),
        ]

    def selecting(self) -> list[Command]:
        player = self.window.player
        return [
            self._shown("&Next label", "E", partial(self.tab.select_next, 1)),
            self._shown("&Previous label", "Q", partial(self.tab.select_next, -1)),
            ("Next keyframe", "Shift+PgDown", partial(player.step_key, 1)),
            ("Previous keyframe", "Shift+PgUp", partial(player.step_key, -1)),
        ]

    def editing(self) -> list[Command]:
        editor = self.editor
        return [
            self._shown("Type the label's &class or name", "C", self.tab.ask_name),
            self._shown("Add or remove a &keyframe", "K", editor.toggle_key),
            self._shown("The object &leaves the view here", "Shift+K", editor.toggle_leaving),
            self._shown("Start the segment here", "Shift+I", partial(editor.set_edge, "start")),
            self._shown("End the segment here", "Shift+O", partial(editor.set_edge, "end")),
            self._shown("&Delete the label", "Delete|Backspace", lambda: editor.remove(self._poses())),
        ]

    def classes(self) -> list[Command]:
        return [self._shown(f"Class {n}", str(n), partial(self.editor.use_class, n)) for n in range(1, 10)]

    def nudges(self, resize: bool) -> list[Command]:
        sizes = {"Left": "Narrower or shorter", "Right": "Wider or longer", "Up": "Less tall", "Down": "Taller"}
        return [
            self._shown(
                sizes[key] if resize else key,
                f"Ctrl+{'Shift+' * resize}{key}",
                partial(self._nudge, *by, resize),
            )
            for key, by in _ARROWS.items()
        ]

    def files(self) -> list[Command]:
        window = self.window
        return [
            ("Export boxes for training…", "", window.exports.boxes),
            ("Export labels as CSV…", "", window.exports.labels),
            (
                "Import labels from CSV…",
                "",
                partial(window.choose, "Import labels", {"Exported labels": (".csv",)}, self.editor.import_csv),
            ),
            (
                "Show a data set's labels from a file…",
                "",
                partial(window.choose, "Show labels", {"Labels": SUFFIXES}, self.editor.show_file),
            ),
            ("Save labels in a folder…", "", self._ask_folder),
            ("Save labels beside each recording", "", partial(self.editor.choose_folder, None)),
        ]

    def _shown(self, words: str, keys: str, act: Callable[[], object]) -> Command:
        """It brings up the tab, so that no key changes a label unseen."""

        def show_and_act() -> None:
            self.window.sidebar.show_tab(self.tab)
            act()

        return words, keys, partial(self._when_open, show_and_act)

    def _when_open(self, act: Callable[[], object]) -> None:
        def checked() -> None:
            self.window.browser.check_shown()
            act()

        when_open(self.window.viewer, self.window.opener, checked)

    def _poses(self) -> list[np.ndarray]:
        picture = self.window.renderer.pictures.get(self.editor.context.panel.id)
        return list(picture.overlay.poses) if picture and picture.overlay else []

    def _nudge(self, across: int, down: int, resize: bool) -> None:
        self.editor.nudge(across, down, resize, self.window.player.step_length, self._poses())

    def _ask_folder(self) -> None:
        use = partial(self.window.viewer.attempt, self.editor.choose_folder)
        choose_folder(self.window, "Save labels in a folder", Path.home(), use)
