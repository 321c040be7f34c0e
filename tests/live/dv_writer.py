"""dv-processing's own sender, for a process of its own: RECORDING.npz PLACE [FRAME_PLACE] [COMPRESSION]."""

import os
import sys
import time
from datetime import timedelta

import dv_processing as dv
import numpy as np


def writer(place, stream, compression):
    stream.setCompression(getattr(dv.CompressionType, compression))
    return (
        dv.io.NetworkWriter("127.0.0.1", int(place), stream)
        if place.isdecimal()
        else dv.io.NetworkWriter(place, stream)
    )


def main(path, place, frame_place, compression):
    data = dict(np.load(path))
    size = int(data["width"]), int(data["height"])
    events = writer(place, dv.io.Stream.EventStream(0, "events", "camera", size), compression)
    frames = writer(frame_place, dv.io.Stream.FrameStream(0, "frames", "camera", size), compression)
    deadline = time.monotonic() + 60
    while not (events.getClientCount() and frames.getClientCount()) and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.1)
    rows = list(zip(*(data[name].tolist() for name in "txyp"), strict=True))
    for first in range(0, len(rows), 1000):
        store = dv.EventStore()
        for t, x, y, p in rows[first : first + 1000]:
            store.push_back(t, x, y, bool(p))
        events.writeEvents(store)
    for t, image in zip(data["frame_t"].tolist(), data["frames"], strict=True):
        frame = dv.Frame(t - 50, image)
        frame.exposure = timedelta(microseconds=100)
        frames.writeFrame(frame)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
