"""Live streams on loopback, with every sender and receiver in a process of its own.

`python -m tests.benchmarks.live [dv] [udp] [delay]`; `--soak 600` instead runs ten minutes at 5 M events/s.
"""

import argparse
import json
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row
from tests.live.support import faery_bytes, free_port, scene, until
from tore_core.formats.writing import write
from tore_core.live import DEFAULT_MEMORY, Server

SIZE = 640, 480
DV_EVENTS = 30_000_000
UDP_RATES = (0.25, 0.5, 1, 2, 4, 8, 12, 16, 24, 32)  # M events/s, each for one second
SOAK_RATE = 5_000_000


@contextmanager
def child(*words):
    """This script, running one of the functions below."""
    command = [sys.executable, "-m", "tests.benchmarks.live", "--child", json.dumps(words)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def tore_record(url, path, *options):
    command = [sys.executable, "-m", "tore_studio", "record", url, "-o", str(path), "--force", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.stderr.readline()  # it is waiting
            yield process
        finally:
            process.kill()


def send_dv(path, port):
    import dv_processing as dv

    file = dv.io.MonoCameraRecording(path)
    batches = list(iter(file.getNextEventBatch, None))
    writer = dv.io.NetworkWriter("127.0.0.1", port, dv.io.Stream.EventStream(0, "events", "camera", SIZE))
    print(flush=True)
    until(writer.getClientCount)
    time.sleep(0.2)
    print(time.time(), flush=True)
    for batch in batches:
        writer.writeEvents(batch)
    sys.stdin.read()


def discard_dv(port):
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        buffer, count = bytearray(1 << 21), 0
        while count < 16 * DV_EVENTS:
            count += connection.recv_into(buffer)
    print(time.time(), flush=True)


def read_dv(port, path):
    """dv-processing's own reader and file writer."""
    import dv_processing as dv

    writer = dv.io.MonoCameraWriter(path, dv.io.MonoCameraWriter.EventOnlyConfig("camera", SIZE))
    reader, count, deadline = dv.io.NetworkReader("127.0.0.1", port), 0, time.time() + 30
    while count < DV_EVENTS and time.time() < deadline:
        if (batch := reader.getNextEventBatch()) is None:
            time.sleep(0.0005)
        else:
            writer.writeEvents(batch)
            count += len(batch)
    del writer
    print(time.time() if count == DV_EVENTS else math.inf, flush=True)


def dv_rates(folder):
    source, out = folder / "source.aedat4", folder / "out.aedat4"
    events = tc.Events.join([scene(DV_EVENTS // 30, size=SIZE).stored] * 30)
    events.t[:] = np.arange(DV_EVENTS) // 10
    write(tc.Recording(events, *SIZE), source)
    rates = {"a socket that discards the bytes": [], "dv-processing's reader and writer": [], "tore record": []}
    for _ in range(3):
        for name, found in rates.items():
            port = free_port()
            with child("send_dv", str(source), port) as sender:
                sender.stdout.readline()
                if name == "tore record":
                    with tore_record(f"dv://127.0.0.1:{port}", out, "--duration", f"{events.t[-1] - 1}us") as process:
                        ended = next(time.time() for line in process.stderr if line.startswith("Saved"))
                    assert np.array_equal(tc.open(out).stored.x, events.x[:-20])
                else:
                    with child(*(("discard_dv", port) if "socket" in name else ("read_dv", port, str(out)))) as process:
                        ended = float(process.stdout.readline())
                found.append(DV_EVENTS / (ended - float(sender.stdout.readline())))
    for name, found in rates.items():
        print_row(f"dv-processing's sender, flat out, into {name}", f"{np.median(found) / 1e6:.1f} M events/s")


def send_udp(port, rate):
    """Packets of 100 events, as faery sends them, evenly over one second."""
    count = int(rate * 1e6)
    events = tc.Events.join([scene(250_000, size=SIZE).stored] * (count // 250_000))
    events.t[:] = np.arange(count) / rate
    data = memoryview(faery_bytes(events))
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.connect(("127.0.0.1", port))
        began = time.perf_counter()
        for first in range(0, count, 1000):
            if (early := first / count - (time.perf_counter() - began)) > 0.0002:
                time.sleep(early)
            for at in range(13 * first, 13 * (first + 1000), 1300):
                sender.send(data[at : at + 1300])
    print(count / (time.perf_counter() - began), flush=True)


def count_faery(port):
    import faery

    counts = []
    stream = faery.events_stream_from_udp(SIZE, ("127.0.0.1", port))
    threading.Thread(target=lambda: counts.extend(map(len, stream)), daemon=True).start()
    time.sleep(0.3)
    print(flush=True)
    sys.stdin.readline()
    time.sleep(0.5)
    print(sum(counts), flush=True)


def udp_trial(name, rate, folder):
    """The rate that was really sent, if nothing was lost; else 0."""
    port, out = free_port(), folder / "udp.aedat4"
    url = f"udp://127.0.0.1:{port}?size={SIZE[0]}x{SIZE[1]}"
    with tore_record(url, out) if name == "tore record" else child("count_faery", port) as receiver:
        if name != "tore record":
            receiver.stdout.readline()
        with child("send_udp", port, rate) as sender:
            sent = float(sender.stdout.readline())
        if name == "tore record":
            receiver.send_signal(signal.SIGINT)
            receiver.wait(60)
            count = len(tc.open(out))
        else:
            print(file=receiver.stdin, flush=True)
            count = int(receiver.stdout.readline())
    return sent * (count == rate * 1e6)


def udp_rates(folder):
    """Each goes up the rates until it has lost events twice."""
    best = {"faery's receiver, only counting": 0, "tore record": 0}
    losses = dict.fromkeys(best, 0)
    for rate in UDP_RATES:
        for name in [name for name in best if losses[name] < 2]:
            sent = udp_trial(name, rate, folder)
            best[name], losses[name] = max(best[name], sent), losses[name] + (not sent)
    for name, rate in best.items():
        limit = "" if losses[name] else ", the sender's limit"
        print_row(f"highest UDP rate with no loss: {name}", f"{rate / 1e6:.2f} M events/s{limit}")


def serve(url):
    with Server(scene(SOAK_RATE // 5, 200_000, size=SIZE), url, loop=True) as server:
        threading.Thread(target=server.run, daemon=True).start()
        sys.stdin.read()


def watch(seconds, memory):
    """A TORE volume of the newest snapshot 60 times a second. Rows of time, delay, cost, drops and memory."""
    import psutil

    url, rows = f"dv://127.0.0.1:{free_port()}", []
    with child("serve", url), tc.connect(url, memory) as stream:
        volume = tc.Tore(first := stream.wait(60)).at(first.end)
        del first
        began = time.monotonic()
        while (now := time.monotonic()) < began + seconds:
            snapshot = stream.snapshot()
            tc.Tore(snapshot).at(snapshot.end, out=volume)
            done = time.monotonic()
            resident = psutil.Process().memory_info().rss
            rows.append((now - began, done - snapshot.arrival, done - now, snapshot.dropped, resident))
            time.sleep(max(now + 1 / 60 - time.monotonic(), 0))
        return np.array(rows).T, stream.status()


def delay(_folder):
    (_, delays, *_), _ = watch(5, DEFAULT_MEMORY)
    median, worst = np.percentile(delays[30:], [50, 99]) * 1e3
    print_row("from arrival to a TORE volume, 640×480 at 5 M events/s", f"{median:.1f} ms; 99% within {worst:.1f} ms")


def soak(seconds, memory):
    (t, _, cost, dropped, resident), status = watch(seconds, memory)
    drops = np.flatnonzero(np.diff(dropped)) + 1
    print_row(f"{seconds:g} s with a limit of {memory / 1e6:g} MB", f"{status.events / seconds / 1e6:.2f} M events/s")
    print_row("lost and malformed packets", f"{status.lost}, {status.malformed}", *status.notes)
    if len(drops) > 1:
        full = resident[drops[0] :] / 1e6
        quarters = ", ".join(f"{part.max():.0f}" for part in np.array_split(full, 4))
        print_row(
            f"peak memory of the process in each quarter after the ring filled at {t[drops[0]]:.0f} s", f"{quarters} MB"
        )
        times = ", ".join(f"{one * 1e3:.1f}" for one in (np.median(cost), np.median(cost[drops]), cost[drops].max()))
        print_row(f"a volume: the median; the median and slowest right after {len(drops)} drops", f"{times} ms")


def main():
    parts = {"dv": dv_rates, "udp": udp_rates, "delay": delay}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    parser.add_argument("--memory", type=float, default=DEFAULT_MEMORY, metavar="BYTES", help="for the soak")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        name, *words = json.loads(arguments.child)
        globals()[name](*words)
        os._exit(0)  # the peers' threads never end
    if arguments.soak:
        return soak(arguments.soak, int(arguments.memory))
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](Path(folder))
    return None


if __name__ == "__main__":
    main()
