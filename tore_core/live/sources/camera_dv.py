"""iniVation's cameras, through dv-processing."""

from datetime import timedelta
from typing import Any

import dv_processing as dv
import numpy as np

from tore_core.formats.extras import Extras, placed
from tore_core.formats.inivation.aedat4 import TRIGGERS
from tore_core.live.feed import Feed
from tore_core.live.runs import unpacked
from tore_core.live.sources.camera import Camera
from tore_core.recording.sensors import Size

_PACKET_INTERVAL = timedelta(milliseconds=2)
_IDLE_SECONDS = 0.001


def discover(network: bool, known: list[Camera]) -> list[Camera]:
    """dv-processing searches only USB."""
    return [Camera(found.cameraModel.name, found.serialNumber, "dv") for found in dv.io.camera.discover()]


def capture(camera: Camera, feed: Feed) -> None:
    device = dv.io.camera.open(camera.serial)
    device.setTimeInterval(_PACKET_INTERVAL)
    width, height = device.getEventResolution()
    offered = {
        "FRME": device.isFrameStreamAvailable(),
        "IMUS": device.isImuStreamAvailable(),
        "TRIG": device.isTriggerStreamAvailable(),
    }
    kinds = [kind for kind, present in offered.items() if present]
    feed.begin(str(camera), (width, height), kinds)
    while device.isRunning() and not feed.stopped.is_set():
        events = device.getNextEventBatch()
        if events is not None and len(events):
            feed.add_events(*unpacked([events.numpy()], (width, height)))  # laid out as in AEDAT 4
        if not _read_extras(device, kinds, (width, height), feed) and events is None:
            feed.stopped.wait(_IDLE_SECONDS)


def _read_extras(device: Any, kinds: list[str], size: Size, feed: Feed) -> bool:
    frame = device.getNextFrame() if "FRME" in kinds else None
    samples = device.getNextImuBatch() if "IMUS" in kinds else None
    triggers = device.getNextTriggerBatch() if "TRIG" in kinds else None
    if frame is None and not samples and not triggers:
        return False
    extras = Extras(feed.notes)
    if frame is not None:
        exposure = frame.exposure // timedelta(microseconds=1)
        image = placed(np.atleast_3d(frame.image)[..., 2::-1], size, frame.positionX, frame.positionY)  # from BGR
        extras.add_frame(frame.timestamp + exposure // 2, image, exposure)
    if samples:
        extras.add_imu(
            [one.timestamp for one in samples],
            [(one.accelerometerX, one.accelerometerY, one.accelerometerZ) for one in samples],
            [(one.gyroscopeX, one.gyroscopeY, one.gyroscopeZ) for one in samples],
        )
    edges = [(one.timestamp, *TRIGGERS[one.type.value]) for one in triggers or () if one.type.value in TRIGGERS]
    if edges:
        extras.add_triggers(*zip(*edges, strict=True))
    feed.add_extras(extras)
    return True
