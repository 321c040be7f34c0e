"""The workspace: everything the user has chosen, as one immutable value."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from tore_core.live.sources.table import is_url
from tore_core.pipeline.specs import DEMO, FilterSpec
from tore_core.recording.alignment import Alignment
from tore_studio.document.figure import FigureSettings, InFigure

ARRAYS = "arrays:"  # begins the location of a recording that a script holds
SHIPPED = "shipped:"  # begins the name of a model that comes with the program, in place of a path
MAX_INPUTS = 4
MAX_TABS = 24
LANE_HEIGHTS = 14, 600  # pixels

# The bounds are checked when a file is read.
Time = Annotated[int, Meta(gt=-(2**61), lt=2**61)]
Place = Annotated[int, Meta(ge=0, le=8192)]
Side = Annotated[int, Meta(ge=1, le=8192)]
Share = Annotated[float, Meta(ge=0, le=1)]
Weight = Annotated[float, Meta(gt=0, le=1e6)]
Angle = Annotated[float, Meta(ge=-360, le=360)]
Box = tuple[Place, Place, Side, Side]  # left, top, width and height, in sensor pixels, before any filter
Chain = tuple[FilterSpec, ...]  # with those that are switched off
Fit = Literal["free", "rows", "off"]  # to suit the sensor the window may move panels, or only resize them, or neither


@dataclass(frozen=True)
class Input:
    """A recording, and all that the user has chosen for it alone."""

    location: str  # a path, a stream's URL, DEMO or ARRAYS
    options: dict[str, Any] = field(default_factory=dict)  # for reading it
    id: int = 0
    start: Time | None = None  # the workspace's time of its first event; None until its clock has been aligned
    offset: Time = 0  # µs added to the workspace's time for this recording
    filters: Chain = ()
    region: Box | None = None
    masks: tuple[Box, ...] = ()  # left out before looking for a person
    camera: Place | None = None  # which of the workspace's cameras took it, if they are not in the inputs' order
    name: str = ""  # of its stream, if its file has several
    measured: Alignment | None = None  # against the first recording; it counts while the clocks still differ by that


def is_stream(input: Input) -> bool:
    return is_url(input.location)


def is_file(input: Input) -> bool:
    return not (input.location.startswith((DEMO, ARRAYS)) or is_stream(input))


@dataclass(frozen=True)
class Orbit:
    """Where a 3D view is seen from. Both angles are 0 from the front, in degrees."""

    azimuth: Angle = -50.0
    elevation: Angle = 20.0
    zoom: Weight = 1.0

    def turned(self, azimuth: float, elevation: float) -> "Orbit":
        return Orbit(
            (self.azimuth + azimuth + 180) % 360 - 180, min(max(self.elevation + elevation, -90), 90), self.zoom
        )


VIEWS = {"Front": Orbit(0, 0), "Side": Orbit(-90, 0), "Top": Orbit(0, 90)}


@dataclass(frozen=True)
class Zoom:
    """The part of the sensor that every 2D panel shows: its centre as a share of the width and height."""

    factor: Weight = 1.0
    x: Share = 0.5
    y: Share = 0.5

    def bounded(self) -> "Zoom":
        factor = min(max(self.factor, 1.0), 256.0)
        half = 0.5 / factor
        return Zoom(factor, min(max(self.x, half), 1 - half), min(max(self.y, half), 1 - half))

    def about(self, x: float, y: float, ratio: float) -> "Zoom":
        """Zoomed by `ratio`, with the point `x, y` staying where it is on screen."""
        factor = Zoom(self.factor * ratio).bounded().factor
        shrink = self.factor / factor
        return Zoom(factor, x + (self.x - x) * shrink, y + (self.y - y) * shrink).bounded()


@dataclass(frozen=True)
class Panel:
    id: int
    kind: str
    values: dict[str, Any] = field(default_factory=dict)  # of the kind's parameters and options
    input: int = 0  # an id
    shift: Time = 0  # µs added to the workspace's time for this panel
    label: str = ""  # in place of the usual title
    filters: Chain | None = None  # its own, in place of its recording's
    before_denoising: bool = False  # it leaves out the denoising filters, and so shows what they are given
    linked: bool = True  # its parameters move with those of other linked panels
    own: tuple[str, ...] = ()  # but for these
    row: int = 0
    width: Weight = 1.0  # weights; a row's height is that of its first panel
    height: Weight = 1.0
    under: bool = False  # it lies under the panel before it, in one column of their row
    part: Weight = 1.0  # of that column's height
    floating: bool = False
    orbit: Orbit | None = None  # None: the kind's own view
    enlarged: Place | None = None  # the one layer shown
    compare: int | None = None  # the id of a panel to wipe against or subtract
    difference: bool = False
    wipe: Share = 0.5
    figure: InFigure = field(default_factory=InFigure)

    def shares(self, name: str) -> bool:
        return self.linked and name not in self.own


@dataclass(frozen=True)
class Tab:
    """A layout. While it is shown, its panels are the workspace's."""

    name: str
    preset: str = ""  # what fills it, unless it is the user's own
    panels: tuple[Panel, ...] | None = None  # None while it is shown, and until it first is
    maximised: int | None = None
    fit: Fit = "free"
    opened_from: str = ""  # the name of the tab that closing it goes back to
    tries_denoising: bool = False  # showing it gave the first recording a denoising filter


@dataclass(frozen=True)
class Bookmark:
    time: Time


@dataclass(frozen=True)
class LaneChoice:
    """For a lane of the timeline. None leaves it to suit the recording."""

    shown: bool | None = None
    height: Annotated[int, Meta(ge=LANE_HEIGHTS[0], le=LANE_HEIGHTS[1])] | None = None


@dataclass(frozen=True)
class Workspace:
    """Its times are microseconds since the start of the recording that was opened first."""

    inputs: tuple[Input, ...] = ()
    panels: tuple[Panel, ...] = ()  # of the tab that is shown
    maximised: int | None = None
    time: Time = 0
    mark_in: Time | None = None
    mark_out: Time | None = None
    step: str | None = None  # as it is typed; None leaves it to suit the recording
    bookmarks: tuple[Bookmark, ...] = ()
    zoom: Zoom = field(default_factory=Zoom)
    pixel: tuple[Place, Place] | None = None  # the one being inspected, on the sensor
    models: dict[str, str] = field(default_factory=dict)  # task → the user's ONNX file
    cameras: str | None = None  # a rig's calibration, or a file of projection matrices
    lanes: dict[str, LaneChoice] = field(default_factory=dict)  # by the lane's name
    figure: FigureSettings = field(default_factory=FigureSettings)
    tabs: tuple[Tab, ...] = ()  # none where no window is involved
    tab: str = ""  # the name of the one that is shown

    @property
    def shown_tab(self) -> Tab:
        return next((each for each in self.tabs if each.name == self.tab), Tab("", fit="off"))

    @property
    def every_panel(self) -> list[Panel]:
        """Those of the hidden tabs, and then the shown ones."""
        return [*(panel for tab in self.tabs for panel in tab.panels or ()), *self.panels]

    def panel(self, id: int | None) -> Panel | None:
        return next((panel for panel in self.panels if panel.id == id), None)

    def input(self, id: int) -> Input:
        return next(input for input in self.inputs if input.id == id)

    def name_of(self, input: Input) -> str:
        """What sets it apart from the other recordings."""
        if input.name and sum(each.name == input.name for each in self.inputs) == 1:
            return input.name
        return f"recording {self.inputs.index(input) + 1}" + f" ({input.name})" * bool(input.name)

    @property
    def is_rig(self) -> bool:
        """Whether its recordings are several streams of one file."""
        streams = {str(each.options.get("stream")) for each in self.inputs}
        return len(streams) == len(self.inputs) > 1 and len({each.location for each in self.inputs}) == 1

    def with_input(self, id: int, **fields: Any) -> "Workspace":
        return replace(self, inputs=tuple(replace(each, **fields) if each.id == id else each for each in self.inputs))

    @property
    def rows(self) -> list[list[Panel]]:
        """The docked panels, top to bottom and left to right."""
        docked = [panel for panel in self.panels if not panel.floating]
        return [[panel for panel in docked if panel.row == row] for row in sorted({panel.row for panel in docked})]

    @property
    def shown_rows(self) -> list[list[Panel]]:
        """The same, or only the maximised panel."""
        maximised = self.panel(self.maximised)
        return [[maximised]] if maximised is not None and not maximised.floating else self.rows
