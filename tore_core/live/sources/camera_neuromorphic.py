"""Prophesee's, iniVation's and other cameras, through neuromorphic-drivers.

Its `list_devices`, and its `open` with no configuration, also search the local network for Ethernet cameras. Opening
with one model's configuration looks for that model alone.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import neuromorphic_drivers as drivers
import numpy as np

from tore_core.formats.extras import Extras
from tore_core.formats.inivation.aedat4 import EVENT
from tore_core.live.feed import POLL_SECONDS, Feed
from tore_core.live.runs import unpacked
from tore_core.live.sources.camera import Camera, explain
from tore_core.recording.source import STANDARD_GRAVITY

_USB_MODELS = ("INIVATION_DAVIS346", "INIVATION_DVXPLORER", "PROPHESEE_EVK3_HD", "PROPHESEE_EVK4", "CENTURYARKS_VGA")
_ABSENT = re.compile(r"\bno .*found|not found", re.IGNORECASE)
_KINDS = {"INIVATION_DAVIS346": ("FRME", "IMUS", "TRIG"), "INIVATION_DVXPLORER": ("IMUS", "TRIG")}


def discover(network: bool, known: list[Camera]) -> list[Camera]:
    """`known` are iniVation's cameras that dv-processing has found, which need not be opened here."""
    if network:
        return [
            _camera(one.name, one.serial, one.error, one.connection is drivers.Connection.ETHERNET)
            for one in drivers.list_devices()
        ]
    models = [drivers.Name[name] for name in _USB_MODELS if not (known and name.startswith("INIVATION"))]
    return [camera for model in models for camera in _plugged_in(model)]


def _plugged_in(model: Any) -> Iterator[Camera]:
    """Each is held open until the last is found, as the driver passes over those that are in use."""
    serials: set[str] = set()
    with ExitStack() as held:
        try:
            while (serial := held.enter_context(_open(model)).serial()) not in serials:
                serials.add(serial)
                yield _camera(model, serial, None)
        except RuntimeError as error:
            if not (serials or _ABSENT.search(str(error))):
                yield _camera(model, None, str(error))


def _camera(model: Any, serial: str | None, error: str | None, network: bool = False) -> Camera:
    return Camera(model.value, serial or "", "neuromorphic", error and explain(model.value, error), network)


def _open(model: Any, serial: str | None = None) -> Any:
    configuration = getattr(drivers, model.name.lower()).Configuration()
    return drivers.open(configuration=configuration, serial=serial, iterator_timeout=POLL_SECONDS)


def capture(camera: Camera, feed: Feed) -> None:
    with _open(drivers.Name(camera.name), camera.serial or None) as device:
        size = int(device.properties().width), int(device.properties().height)
        feed.begin(str(camera), size, _KINDS.get(device.name().name, ["TRIG"]))
        for _, packet in device:
            if packet is not None:
                if (events := packet.polarity_events) is not None:
                    feed.add_events(*unpacked([events.astype(EVENT)], size))  # t, x, y and on, by position
                if (overflows := packet.polarity_events_overflow_indices) is not None:
                    feed.count_lost(len(overflows))
                _read_extras(packet, feed)
            if feed.stopped.is_set():
                return


def _read_extras(packet: Any, feed: Feed) -> None:
    frames, samples = getattr(packet, "frames", None), getattr(packet, "imu_events", None)
    triggers = packet.trigger_events
    if not frames and samples is None and triggers is None:
        return
    extras = Extras(feed.notes)
    for frame in frames or ():
        opened, closed = frame.exposure_start_t, frame.exposure_end_t
        opened, closed = (frame.start_t, frame.start_t) if None in (opened, closed) else (opened, closed)
        extras.add_frame(opened + (closed - opened) // 2, frame.pixels, closed - opened)
    if samples is not None:
        acceleration, rotation = (
            np.column_stack([samples[f"{sensor}_{axis}"] for axis in "xyz"])
            for sensor in ("accelerometer", "gyroscope")
        )
        extras.add_imu(samples["t"], acceleration / STANDARD_GRAVITY, np.degrees(rotation))
    if triggers is not None:  # its last field is the edge, under a name that depends on the camera
        extras.add_triggers(triggers["t"], triggers["id"], triggers[triggers.dtype.names[-1]] != 0)
    feed.add_extras(extras)
