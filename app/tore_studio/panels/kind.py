"""A kind of panel: its controls, and how it works out what to show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tore_core.parameters import Choice, Parameter, resolve
from tore_core.pipeline.specs import Spec
from tore_core.representations.base import Representation
from tore_core.tasks.pose.settings import PEOPLE
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.panels.content import Content
from tore_studio.panels.context import PanelContext
from tore_studio.panels.overlays import OVERLAID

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
        "signed": "Blue, black, orange",
        "diverging": "Green, black, pink",
        "signed-light": "Blue, white, red",
    },
)


@dataclass(frozen=True)
class Kind:
    name: str
    title: str
    help: str
    specs: Callable[[PanelContext], Sequence[Spec]]  # of all that it shows
    build: Callable[..., Content]  # from the context and an evaluation of each spec
    parameters: tuple[Parameter, ...] = ()  # these decide the numbers, and can be linked between panels
    options: tuple[Parameter, ...] = ()  # these are each panel's own
    spatial: bool = False  # drawn in 3D
    representation: type[Representation] | None = None  # whose array it shows
    rules: Callable[[Mapping[str, Any]], object] | None = None  # between parameters; raises ParameterError
    quick: Choice | None = None  # offered in the panel's title bar
    twin: str | None = None  # the kind that shows the same thing in the other of 2D and 3D
    array: Callable[[PanelContext], Spec] | None = None  # what copied code gives, if not the first spec's array
    named_by: tuple[Parameter, ...] = ()  # always in the title
    titled: Callable[[Workspace, Panel], str] | None = None  # in place of `title`, for one panel
    unused: Callable[[Mapping[str, Any]], Sequence[Parameter]] = lambda _: ()  # controls with no effect at these values

    @property
    def controls(self) -> tuple[Parameter, ...]:
        return self.parameters + self.options + (() if self.spatial else OVERLAID)

    @property
    def linkable(self) -> tuple[Parameter, ...]:
        """Those that move together in linked panels."""
        return self.parameters + (PEOPLE,) * (PEOPLE in self.controls)

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The value of every control."""
        values = resolve(self.controls, given)
        if self.rules is not None:
            declared = self.representation.parameters if self.representation else self.parameters
            self.rules({each.name: values[each.name] for each in declared})
        return values

    def array_spec(self, context: PanelContext) -> Spec:
        if self.representation is not None:
            return context.representation(self.representation)
        return self.array(context) if self.array else self.specs(context)[0]
