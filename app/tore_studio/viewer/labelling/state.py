"""What the user is doing with labels. The labels themselves are in their file."""

from dataclasses import dataclass, field

from tore_studio.panels.labels.opened import OpenLabels


@dataclass(frozen=True)
class Labelling:
    active: bool = False  # the mouse edits labels, as it does while their tab is on show
    drawing: bool = False  # a drag on a panel draws a box
    owner: OpenLabels | None = None  # whose label is selected
    selected: str | None = None
    joint: int | None = None  # selected in place of a label, at whatever time
    classes: dict[type, tuple[str, ...]] = field(default_factory=dict)  # of each kind, in the order of their keys
    current: dict[type, str] = field(default_factory=dict)  # the class that the next of each kind gets
    held: bool = False  # the next box lasts for the whole recording
    folder: str = ""  # where the user was last told that labels are saved
