import math
import socket
import struct
import time

import numpy as np
import pytest

import tore_core as tc
from tests.live.support import (
    FAERY,
    HEIGHT,
    WIDTH,
    assert_same,
    await_events,
    faery_bytes,
    free_port,
    has_note,
    listening,
    scene,
    serving,
    until,
)


@pytest.mark.parametrize(("format", "theirs"), [("faery", "t64_x16_y16_on8"), ("faery8", "t32_x16_y15_on1")])
def test_takes_what_faery_sends(format, theirs):
    faery = pytest.importorskip("faery")
    events = scene(5000).stored
    array = np.frombuffer(faery_bytes(events), faery.EVENTS_DTYPE).copy()
    with listening(format) as (stream, _):
        faery.events_stream_from_array(array, (WIDTH, HEIGHT)).to_udp(("127.0.0.1", stream.port), format=theirs)
        assert_same(await_events(stream, 5000).stored, events)
    assert stream.status().notes == ()


def test_jaer_addresses_and_packet_numbers():
    def packet(number, *pairs):
        return struct.pack(f">{1 + len(pairs)}I", number, *pairs)

    # A DAVIS's word has y from bit 22, x from bit 12 and ON in bit 11, with both axes mirrored; bit 31 is a frame's.
    with listening("jaer", (346, 260)) as (stream, send):
        send(packet(1, 9 << 22 | 5 << 12 | 1 << 11, 100, 1 << 31, 101), packet(2), packet(5, 259 << 22, 102))
        events = await_events(stream, 2).stored
    assert np.transpose(events.columns).tolist() == [[100, 340, 250, 1], [102, 345, 0, 0]]
    assert (stream.status().lost, stream.status().malformed) == (2, 0)
    with listening("jaer", (128, 128)) as (stream, send):
        send(struct.pack(">2I", 7 << 8 | 27 << 1, 5))  # with packet numbers switched off
        assert np.transpose(await_events(stream, 1).stored.columns).tolist() == [[5, 100, 120, 1]]


def test_spif_with_times_and_without():
    with listening("spif") as (stream, send):
        send(struct.pack("<4I", 3 << 16 | 1 << 15 | 4, 70, 5 << 16 | 6, 80))
        assert np.transpose(await_events(stream, 2).stored.columns).tolist() == [[70, 3, 4, 1], [80, 5, 6, 0]]
        assert not has_note(stream, "stamped")
    with listening("spif") as (stream, send):
        before = time.time() * 1e6
        send(struct.pack("<2I", 1 << 31 | 3 << 16 | 1 << 15 | 4, 1 << 31 | 5 << 16 | 6))
        events = await_events(stream, 2).stored
        assert np.transpose(events.columns[1:]).tolist() == [[3, 4, 1], [5, 6, 0]]
        assert before - 1e5 < events.t[0] < time.time() * 1e6
        assert has_note(stream, "stamped as they arrive")


@pytest.mark.parametrize("format", ["faery", "faery8", "jaer", "spif"])
def test_what_is_served_comes_back_through_rubbish(format):
    recording, random = scene(3000, start=2**32 - 50_000), np.random.default_rng(1)  # 32 bits wrap half way
    with listening(format) as (stream, send):
        send(*(random.bytes(length) for length in (1, 5, 1040, 1044, 1300, 1303)))
        with serving(recording, f"udp://127.0.0.1:{stream.port}?format={format}", speed=math.inf):
            assert_same(await_events(stream, 3000).stored, recording.stored)
        assert stream.status().malformed == 6


def test_packets_that_overtake_are_put_in_order():
    recording = tc.from_arrays(t=np.arange(400), x=np.arange(400) % 64, y=[1] * 400, p=[0] * 400, width=64, height=48)
    with listening() as (stream, send):
        send(b"".join(faery_bytes(recording.stored[at : at + 100]) for at in (0, 200, 100, 300)))
        assert_same(await_events(stream, 400).stored, recording.stored)
        assert has_note(stream, "out of time order, sorted: 100")


def test_a_wrong_size_is_noted_and_silence_is_told():
    with listening() as (stream, send):
        assert stream.status().sentence.startswith("Waiting for events")
        send(np.array([(1, 64, 0, 1), (2, 63, 47, 1), (3, 0, 48, 0)], FAERY).tobytes())
        assert await_events(stream, 1).stored.t.tolist() == [2]
        assert has_note(stream, "outside the 64×48 sensor, dropped: 2")
        until(lambda: stream.status().state == "silent")
    assert stream.status().state == "closed"


def test_waits_for_a_port_in_use_and_listens_on_loopback():
    port = free_port()
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", port))
        stream = tc.connect(f"udp://:{port}?size=64x48")
        until(lambda: "Waiting for the use of" in stream.status().sentence)
    with stream:
        until(lambda: stream.status().sentence == f"Waiting for events from UDP on 127.0.0.1:{port}.")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("drive.raw", "not a stream's URL"),
        ("ftp://127.0.0.1:1", "not a stream's URL"),
        ("dv://[::1", "not a stream's URL"),
        ("dv:///a%00b", "not a stream's URL"),
        ("dv://", "needs a port"),
        ("dv://127.0.0.1", "needs a port"),
        ("dv://127.0.0.1:70000", "needs a port"),
        ("dv://a..b:1", "no valid host"),
        ("dv://127.0.0.1:1?frames=x", "needs a port"),
        ("dv://127.0.0.1:1?size=1x1", "unknown option 'size'"),
        ("udp://127.0.0.1:1", "needs the sensor's size"),
        ("udp://127.0.0.1:1?size=big", "a width and a height"),
        ("udp://127.0.0.1:1?size=9x9&format=evt", "unknown format"),
        ("camera://?driver=other", "unknown driver"),
    ],
)
def test_a_bad_url_is_refused_at_once(url, words):
    with pytest.raises(tc.ToreError, match=words):
        tc.connect(url)
