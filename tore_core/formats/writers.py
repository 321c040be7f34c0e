"""The table of what a recording can be written as."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from tore_core.errors import WriteError
from tore_core.parameters import Choice


@dataclass(frozen=True)
class Writer:
    """`where` is its module in this package, which has `write(export, path)`."""

    where: str
    title: str
    extensions: tuple[str, ...]
    layout: str = ""  # tells it from the usual writer of its extensions
    several: bool = False  # the module has `write_several(exports, path)` too
    event_bytes: int | None = None  # the least that an event takes; None for plain columns and frames
    clock_from_zero: bool = False  # its usual readers expect no frame, trigger or IMU sample before time 0

    @property
    def module(self) -> ModuleType:
        return import_module(f"tore_core.formats.{self.where}")


WRITERS = (
    Writer("inivation.aedat4_writer", "AEDAT 4", (".aedat4",), several=True, event_bytes=0, clock_from_zero=True),
    Writer("prophesee.raw_writer", "Prophesee RAW", (".raw",), event_bytes=2, clock_from_zero=True),
    Writer("tables.hdf5", "HDF5", (".h5", ".hdf5"), several=True),
    Writer("tables.npz", "NumPy archive", (".npz",), several=True),
    Writer("tables.text_writer", "Text table", (".csv",), event_bytes=len("0,0,0,0\n")),
    Writer("ros.ros1_writer", "ROS 1 bag", (".bag",), several=True, event_bytes=13, clock_from_zero=True),
    Writer("ros.mcap_writer", "ROS 2 bag", (".mcap",), several=True, event_bytes=16, clock_from_zero=True),
    Writer("tables.dsec", "DSEC's HDF5", (".h5", ".hdf5"), layout="dsec", event_bytes=9),
    Writer("tables.e2vid", "E2VID's text", (".txt",), event_bytes=len("0.000000 0 0 0\n")),
    Writer("inivation.aedat2_writer", "AEDAT 2 for jAER", (".aedat", ".aedat2"), event_bytes=8),
)
WRITABLE = {extension: writer for writer in WRITERS if not writer.layout for extension in writer.extensions}
SEVERAL = tuple(extension for extension, writer in WRITABLE.items() if writer.several)
LAYOUT = Choice(
    "layout",
    "The layout",
    "tore",
    "How an HDF5 file is arranged: as TORE Studio's own, or as DSEC's.",
    {"tore": "TORE Studio's"} | {writer.layout: writer.title for writer in WRITERS if writer.layout},
)


def writer_for(path: Path, streams: int = 1, layout: str = LAYOUT.default) -> Writer:
    suffix = path.suffix.lower()
    if suffix not in WRITABLE:
        raise WriteError(f"A recording cannot be written as {path.name}: end the name in {', '.join(WRITABLE)}.")
    layout = LAYOUT.check(layout)
    writer = next((each for each in WRITERS if each.layout == layout), WRITABLE[suffix])
    if suffix not in writer.extensions:
        raise WriteError(f"{writer.title} cannot be written as {path.name}: end the name in {writer.extensions[0]}.")
    if streams > 1 and writer.layout:
        raise WriteError(f"{writer.title} can hold only one stream: write each by itself.")
    if streams > 1 and not writer.several:
        raise WriteError(
            f"{path.name} can hold only one stream: end the name in {', '.join(SEVERAL)}, or write each by itself."
        )
    return writer
