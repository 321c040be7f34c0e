"""Cameras, through whichever driver knows them. The drivers are the `camera` extra."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import quote, unquote

from tore_core.errors import ReadError, ToreError
from tore_core.live.address import Address
from tore_core.live.feed import Feed, Receiver
from tore_core.recording.notes import printable

# Each has a module here with `discover(network, known)` and `capture(camera, feed)`.
# A camera that both know goes to the first.
DRIVERS = {"dv": ("dv_processing", "camera_dv"), "neuromorphic": ("neuromorphic_drivers", "camera_neuromorphic")}
_DRIVER_ERRORS = (RuntimeError, ValueError, OSError, ImportError)
_SEARCH_SECONDS = 0.8


@dataclass(frozen=True)
class Camera:
    name: str
    serial: str  # empty if it could not be read
    driver: str
    problem: str | None = None  # why it cannot be opened, in a sentence
    network: bool = False

    @property
    def url(self) -> str:
        return f"camera://{quote(self.serial, safe='')}?driver={self.driver}" + "&network=yes" * self.network

    def __str__(self) -> str:
        return printable(f"{self.name} {self.serial}".strip())


def list_cameras(driver: str | None = None, network: bool = False) -> list[Camera]:
    """The cameras on USB and, only with `network`, those that answer a search of the local network.

    It may take a second. With no driver installed it raises a ToreError.
    """
    cameras: list[Camera] = []
    for name in _installed(driver):
        known = {camera.serial for camera in cameras}
        with suppress(*_DRIVER_ERRORS):  # as on a computer with no USB
            found = import_module(f"tore_core.live.sources.{DRIVERS[name][1]}").discover(network, cameras)
            cameras += [camera for camera in found if camera.serial not in known]
    return cameras


def explain(name: str, error: object) -> str:
    """A driver's complaint as a sentence that says what to do."""
    text = printable(" ".join(str(error).split()))[:200].rstrip(".")
    if any(word in text.lower() for word in ("access", "permission")):
        return (
            f"You have no permission to use {name}: on Linux, run neuromorphic-drivers-install-udev-rules, "
            "then plug the camera in again."
        )
    if "busy" in text.lower():
        return f"{name} is in use: close the other program that has it open."
    return f"Could not read {name}: {text}."


def receivers(address: Address) -> list[Receiver]:
    address.allow("driver", "network")
    driver = address.choice("driver", tuple(DRIVERS)) if "driver" in address.options else None
    network = address.choice("network", ("no", "yes")) == "yes"
    _installed(driver)
    return [Receiver("the camera", partial(_receive, [unquote(address.place)], driver, network))]


def _installed(driver: str | None) -> list[str]:
    names = [name for name, (package, _) in DRIVERS.items() if driver in (None, name) and find_spec(package)]
    if not names:
        raise ToreError("USB cameras need their drivers: run pip install 'tore-studio[camera]'.")
    return names


def _receive(serial: list[str], driver: str | None, network: bool, feed: Feed) -> None:
    """`serial` is set to that of the first camera opened, so that no other takes its place in the recording."""
    found = [camera for camera in list_cameras(driver, network) if not serial[0] or camera.serial in (serial[0], "")]
    camera = next((camera for camera in found if not camera.problem), None)
    if camera is None:
        wanted = f"camera with the serial number {serial[0]}" if serial[0] else "camera"
        feed.waiting = found[0].problem if found else f"No {wanted} is plugged in."
        feed.stopped.wait(_SEARCH_SECONDS)
        return
    try:
        serial[0] = camera.serial
        import_module(f"tore_core.live.sources.{DRIVERS[camera.driver][1]}").capture(camera, feed)
    except _DRIVER_ERRORS as error:
        raise ReadError(explain(str(camera), error)) from error
    if not feed.stopped.is_set():
        raise ReadError(f"{camera} has stopped; waiting for it to come back.")
