"""The colours of the window and of exported figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    field: str
    border: str
    text: str
    muted: str
    accent: str
    warning: str
    on: str  # orange and blue stay apart for colour-blind eyes, and nothing else may have them
    off: str


THEMES = {
    "dark": Theme(
        "#0f1115", "#191c22", "#262a33", "#333945", "#e4e7ec", "#939cab", "#bb9af7", "#ff8fa3", "#ffb02e", "#3fa7ff"
    ),
    "light": Theme(
        "#e9ebef", "#ffffff", "#f1f3f6", "#cdd2db", "#1b1f27", "#5b6472", "#7b3fd0", "#c2255c", "#d97a00", "#1474d4"
    ),
}
