import math
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import HEIGHT, WIDTH, assert_same, await_events, free_port, has_note, scene, serving, until
from tore_core.formats.inivation import aedat4_packets as packets
from tore_core.formats.writing import write
from tore_core.recording.source import Imu, Triggers

HEADER = packets.header(["EVTS"], (WIDTH, HEIGHT), "NONE")


def framed(packet):
    return struct.pack("<ii", 0, len(packet)) + packet


@contextmanager
def own_server():
    """A stream, and a function that gives the next connection it makes."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with tc.connect(f"dv://127.0.0.1:{server.getsockname()[1]}") as stream:
            yield stream, lambda: server.accept()[0]


@pytest.mark.parametrize(("unix", "compression"), [(False, "NONE"), (False, "ZSTD"), (True, "LZ4")])
def test_takes_events_and_frames_from_dv_processing(tmp_path, unix, compression):
    pytest.importorskip("dv_processing")
    if unix and not hasattr(socket, "AF_UNIX"):
        pytest.skip("no Unix sockets")
    recording = scene(frames=3, start=1_700_000_000_000_000)
    write(recording, tmp_path / "scene.npz")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        places = [f"{folder}/{name}" if unix else str(free_port()) for name in "ef"]
        command = [
            sys.executable,
            Path(__file__).with_name("dv_writer.py"),
            tmp_path / "scene.npz",
            *places,
            compression,
        ]
        url = f"dv://{'' if unix else '127.0.0.1:'}{places[0]}?frames={places[1]}"
        with tc.connect(url) as stream, subprocess.Popen(command, stdin=subprocess.PIPE):
            await_events(stream, len(recording))
            until(lambda: len(stream.snapshot().frames) == 3)
            snapshot = stream.snapshot()
    assert_same(snapshot.stored, recording.stored)
    assert (snapshot.width, snapshot.height, snapshot.complete) == (WIDTH, HEIGHT, False)
    assert snapshot.origin == stream.origin == recording.start
    assert np.array_equal(list(snapshot.frames), list(recording.frames))
    assert snapshot.frames.t.tolist() == recording.frames.t.tolist()
    assert snapshot.frames.exposure.tolist() == [100] * 3


READER = """
import os, sys, time, numpy as np, dv_processing as dv
events, frames = (dv.io.NetworkReader("127.0.0.1", int(port)) for port in sys.argv[2:])
batches, images, deadline = [], [], time.monotonic() + 30
while (sum(map(len, batches)) < 20000 or len(images) < 2) and time.monotonic() < deadline:
    if (batch := events.getNextEventBatch()) is not None:
        batches.append(batch.numpy().copy())
    if (frame := frames.getNextFrame()) is not None:
        images.append(frame.image.copy())
    time.sleep(0.001)
np.savez(sys.argv[1], events=np.concatenate(batches), images=images, size=events.getEventResolution())
os._exit(0)
"""


def test_dv_processing_reads_what_is_served(tmp_path):
    pytest.importorskip("dv_processing")
    recording, ports = scene(frames=2), [str(free_port()), str(free_port())]
    with serving(recording, f"dv://127.0.0.1:{ports[0]}?frames={ports[1]}"):
        subprocess.run([sys.executable, "-c", READER, tmp_path / "got.npz", *ports], check=True, timeout=60)
    got = np.load(tmp_path / "got.npz")
    for name, column in zip(("timestamp", "x", "y", "polarity"), recording.stored.columns, strict=True):
        assert np.array_equal(got["events"][name], column)
    assert np.array_equal(got["images"], list(recording.frames))
    assert got["size"].tolist() == [WIDTH, HEIGHT]


def test_serves_at_the_true_pace_with_samples_and_triggers():
    t, axes = np.array([2000, 200_000]), np.arange(6, dtype=np.float32).reshape(2, 3)
    triggers = Triggers(t, np.array([0, 1], np.uint8), np.array([True, False]))
    recording = replace(scene(duration=400_000), imu=Imu(t, axes, -axes), triggers=triggers)
    url = f"dv://127.0.0.1:{free_port()}?imu={free_port()}&triggers={free_port()}"
    with tc.connect(url) as stream:
        assert "Waiting for 127.0.0.1" in until(lambda: stream.status().state == "waiting" and stream.status().sentence)
        began = time.monotonic()
        with serving(recording, url):
            snapshot = await_events(stream, len(recording))
    assert time.monotonic() - began > 0.39
    assert_same(snapshot.stored, recording.stored)
    assert_same(snapshot.imu, recording.imu, ["t", "acceleration", "rotation"])
    assert_same(snapshot.triggers, triggers, ["t", "channel", "rising"])


def test_a_loop_runs_on_in_time():
    recording, url = scene(1000), f"dv://127.0.0.1:{free_port()}"
    with serving(recording, url, speed=20, loop=True), tc.connect(url) as stream:
        snapshot = await_events(stream, 3000)
    lap = recording.end - recording.start
    assert np.array_equal(snapshot.stored.t[:3000], np.concatenate([recording.stored.t + n * lap for n in range(3)]))
    assert not snapshot.notes


def test_gaps_keep_their_length_at_any_speed():
    recording = scene(300, duration=100_000_000)
    url = f"dv://127.0.0.1:{free_port()}"
    with serving(recording, url, speed=math.inf), tc.connect(url) as stream:
        assert_same(await_events(stream, 300).stored, recording.stored)


def test_packets_may_be_cut_anywhere():
    events = scene(60).stored
    data = HEADER + b"".join(framed(packets.event_packet(*events[at : at + 20].columns)) for at in (0, 20, 40))
    with own_server() as (stream, accept), accept() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(data), 7):
            connection.sendall(data[at : at + 7])
            time.sleep(0.0005)
        assert_same(await_events(stream, 60).stored, events)
        assert stream.snapshot() is stream.snapshot()
        assert stream.status().malformed == 0


def test_what_was_captured_stays_through_rubbish_and_a_restart():
    events = scene(500, duration=50_000).stored
    packet = framed(packets.event_packet(*events.columns))
    with own_server() as (stream, accept), accept() as connection:
        connection.sendall(HEADER + framed(b"\xff" * 40) + packet + b"this is no packet at all")
        with accept() as second:
            assert stream.status().malformed == 2
            second.sendall(HEADER + packet)
            snapshot = await_events(stream, 1000)
    assert_same(snapshot.stored[:500], events)
    assert_same(snapshot.stored[500:], events, "xyp")
    assert np.array_equal(np.diff(snapshot.stored.t[500:]), np.diff(events.t))
    assert snapshot.stored.t[500] > events.t[-1]
    assert has_note(stream, "Restarts") and has_note(stream, "connection was lost")


@pytest.mark.parametrize(
    ("greeting", "words"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak DV"),
        (HEADER.replace(b"</dv>", b"<dv/!"), "header that cannot be read"),
        (packets.header(["FRME"], (WIDTH, HEIGHT), "NONE"), "sends frames, not events"),
        (packets.header(["EVTS"], (99_999, 1), "NONE"), "out of range"),
    ],
)
def test_the_wrong_kind_of_sender_is_named(greeting, words):
    with own_server() as (stream, accept), accept() as connection:
        connection.sendall(greeting)
        until(lambda: words in stream.status().sentence)
        assert stream.snapshot() is None


def test_another_sensor_is_not_mixed_in():
    packet = framed(packets.event_packet(*scene(100).stored.columns))
    with own_server() as (stream, accept):
        with accept() as connection:
            connection.sendall(HEADER + packet)
        with accept() as connection:
            connection.sendall(packets.header(["EVTS"], (640, 480), "NONE") + packet)
            until(lambda: "changed from 64×48 to 640×480" in stream.status().sentence)
    assert len(stream.snapshot()) == 100
