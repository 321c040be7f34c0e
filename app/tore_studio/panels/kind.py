"""A kind of panel: its controls, and how it works out what to show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tore_core.parameters import Choice, Parameter, Switch, resolve
from tore_core.representations.base import Representation
from tore_studio.panels.content import Content
from tore_studio.panels.context import Context

COLOURS = Choice(
    "colours",
    "Colours",
    "auto",
    "The colour map. All are perceptually uniform.",
    {
        "auto": "Automatic",
        "inferno": "Inferno",
        "magma": "Magma",
        "viridis": "Viridis",
        "cividis": "Cividis",
        "grey": "Grey",
        "ink": "Ink on white",
        "signed": "Blue, black, yellow",
        "signed-light": "Blue, white, red",
    },
)
SKELETON = Switch("skeleton", "Skeleton", False, "The pose of one person. Fainter joints are less certain.")
TRAILS = Switch("trails", "Trails", False, "Where the hands and feet have just been.")
HEAT_MAPS = Switch("heat_maps", "Heat maps", False, "The pose network's belief in each joint's place.")
CLASSES = Switch("classes", "Class", False, "The likeliest class, averaged over the last 225 ms.")
OVERLAYS = (SKELETON, TRAILS, HEAT_MAPS, CLASSES)


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    help: str
    build: Callable[[Context], Content]
    parameters: tuple[Parameter, ...] = ()  # these decide the numbers, and can be linked between panels
    options: tuple[Parameter, ...] = ()  # these are each panel's own
    spatial: bool = False  # drawn in 3D
    representation: type[Representation] | None = None  # whose array it shows
    rules: Callable[[Mapping[str, Any]], object] | None = None  # between parameters; raises ParameterError
    quick: Choice | None = None  # offered in the panel's title bar
    twin: str | None = None  # the kind that shows the same thing in the other of 2D and 3D
    named_by: tuple[Parameter, ...] = ()  # always in the title

    @property
    def controls(self) -> tuple[Parameter, ...]:
        return self.parameters + self.options + (() if self.spatial else OVERLAYS)

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The value of every control."""
        values = resolve(self.controls, given)
        if self.rules is not None:
            self.rules(self.numbers(values))
        return values

    def numbers(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of its representation or, if it has none, its parameters."""
        declared = self.representation.parameters if self.representation else self.parameters
        return {parameter.name: values[parameter.name] for parameter in declared}
