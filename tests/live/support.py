"""Streams on loopback for the tests."""

import socket
import threading
import time
from contextlib import contextmanager

import numpy as np

import tore_core as tc
from tore_core.live import Server
from tore_core.live.capture import Capture
from tore_core.live.feed import Feed
from tore_core.live.runs import warm_up
from tore_core.recording.events import Events
from tore_core.recording.source import Source

WIDTH, HEIGHT = 64, 48
FAERY = np.dtype([("t", "<u8"), ("x", "<u2"), ("y", "<u2"), ("on", "u1")])


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def scene(count=20_000, duration=100_000, start=1_000, frames=0, seed=0, size=(WIDTH, HEIGHT)):
    random = np.random.default_rng(seed)
    extras = {}
    if frames:
        images = random.integers(0, 256, (frames, size[1], size[0]), np.uint8)
        extras = {"frames": images, "frame_t": start + np.arange(1, frames + 1) * (duration // (frames + 1))}
    t, x, y, p = (random.integers(0, limit, count) for limit in (duration, *size, 2))
    return tc.from_arrays(t=start + np.sort(t), x=x, y=y, p=p, width=size[0], height=size[1], **extras)


def assert_same(found, expected, names="txyp"):
    for name in names:
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)


def faery_bytes(events):
    return np.rec.fromarrays(events.columns, FAERY).tobytes()


def has_note(stream, words):
    return any(words in note for note in stream.status().notes)


def await_events(stream, count):
    until(lambda: (snapshot := stream.snapshot()) is not None and snapshot.dropped + len(snapshot) >= count)
    return stream.snapshot()


@contextmanager
def listening(format="faery", size=(WIDTH, HEIGHT), **options):
    """A stream that is ready, and a function that sends it datagrams."""
    port = free_port()
    url = f"udp://127.0.0.1:{port}?format={format}&size={size[0]}x{size[1]}"
    with tc.connect(url, **options) as stream, socket.socket(type=socket.SOCK_DGRAM) as sender:
        until(lambda: stream.status().state != "starting", 120)
        stream.port = port
        yield stream, lambda *packets: [sender.sendto(packet, ("127.0.0.1", port)) for packet in packets]


@contextmanager
def serving(recording, url, **options):
    with Server(recording, url, **options) as server:
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server
        finally:
            server.stopped.set()
            thread.join()


def snapshots(recording, step, memory=1_000_000):
    """A snapshot after every `step` events, through the real capture but with no socket."""
    warm_up()
    feed = Feed()
    capture = Capture(feed, Source(), memory)
    thread = threading.Thread(target=capture.run)
    thread.start()
    feed.begin("the test", (recording.width, recording.height))
    try:
        for first in range(0, len(recording), step):
            events = Events.join([recording.stored[first : first + step]])
            expected = recording.position(int(events.t[-1]))  # those with the last time are held back
            feed.add_events(events)
            until(lambda n=expected: (one := capture.snapshot) is not None and len(one) + one.dropped >= n)
            yield capture.snapshot
    finally:
        feed.inbox.close()
        thread.join()
