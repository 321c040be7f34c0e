"""Prophesee's, iniVation's and other cameras, through neuromorphic-drivers."""

from typing import Any

import neuromorphic_drivers as drivers
import numpy as np

from tore_core.formats.aedat4 import EVENT
from tore_core.formats.extras import Extras
from tore_core.live.camera import Camera, explain
from tore_core.live.feed import POLL_SECONDS, Feed
from tore_core.live.runs import unpacked
from tore_core.recording.source import STANDARD_GRAVITY

_KINDS = {"INIVATION_DAVIS346": ("FRME", "IMUS", "TRIG"), "INIVATION_DVXPLORER": ("IMUS", "TRIG")}


def discover() -> list[Camera]:
    return [
        Camera(one.name.value, one.serial or "", "neuromorphic", one.error and explain(one.name.value, one.error))
        for one in drivers.list_devices()
    ]


def capture(camera: Camera, feed: Feed) -> None:
    with drivers.open(serial=camera.serial or None, iterator_timeout=POLL_SECONDS) as device:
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
