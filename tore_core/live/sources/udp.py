"""Listens for datagrams of events. They state no sensor size, so the URL does."""

import selectors
import socket
import struct
import sys
from contextlib import suppress
from time import monotonic_ns, sleep, time_ns

import numpy as np

from tore_core.formats.inivation import jaer
from tore_core.formats.options import OPTIONS
from tore_core.live.address import LOOPBACK, Address
from tore_core.live.feed import POLL_SECONDS, Feed, Receiver
from tore_core.live.sources import datagrams
from tore_core.live.sources.datagrams import FORMATS, MALFORMED, MISSING, OUTSIDE, PACKETS, SEQUENCE, STAMPED
from tore_core.parameters import find
from tore_core.recording.events import Events
from tore_core.recording.sensors import Size

CHIPS = {"davis": jaer.DAVIS, "dvs128": jaer.DVS128, "dvs640": jaer.DVS640}
_ROOM = 1 << 18
_BUFFER_BYTES = (1 << 26, 1 << 22)  # Linux grants what it can of the first; macOS refuses it
_GATHER_SECONDS = 0.001  # waking for each datagram would cost more than reading it
_SO_MEMINFO = 55  # Linux; its ninth number counts the datagrams that found the buffer full


def settings(address: Address, size: Size | None = None) -> tuple[str, Size, jaer.Layout]:
    """The format, the sensor's size and, for jAER, how its chip lays out addresses."""
    address.allow("format", "size", "chip")
    format = address.choice("format", FORMATS)
    if "size" in address.options:
        size = find(OPTIONS, "size").check(address.options["size"])
    if size is None:
        raise address.refusal("needs the sensor's size, as in udp://127.0.0.1:7777?format=faery&size=346x260")
    usual = "dvs128" if size == (128, 128) else "davis"
    return format, size, CHIPS[address.choice("chip", tuple(dict.fromkeys([usual, *CHIPS])))]


def receivers(address: Address) -> list[Receiver]:
    listener = _Listener(address)
    return [Receiver(f"the use of {listener.endpoint}", listener.run, prepare=listener.prepare)]


class _Listener:
    def __init__(self, address: Address) -> None:
        self.endpoint = address.endpoint()
        self._format, self._size, chip = settings(address)
        self._layout = (*self._size, *chip.x, *chip.y, chip.polarity_bit, chip.on, chip.other)
        self._epoch = time_ns() - monotonic_ns()
        self._socket: socket.socket | None = None

    def prepare(self) -> None:
        """Bind at once, so that what is sent right after connecting is kept."""
        if self.endpoint.host in (LOOPBACK, "localhost", "0.0.0.0"):  # no name to look up
            with suppress(OSError):
                self._socket = self._bind()

    def _bind(self) -> socket.socket:
        family, place = self.endpoint.resolve()
        listening = socket.socket(family, socket.SOCK_DGRAM)
        try:
            for size in _BUFFER_BYTES:
                with suppress(OSError):
                    listening.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
                    break
            listening.setblocking(False)
            listening.bind(place)
        except OSError:
            listening.close()
            raise
        return listening

    def run(self, feed: Feed) -> None:
        listening, self._socket = self._socket or self._bind(), None
        data, room = np.empty(datagrams.MOST_BYTES, np.uint8), Events.empty(_ROOM).columns
        counts, format = np.zeros(SEQUENCE + 1, np.int64), FORMATS.index(self._format)
        counts[SEQUENCE] = -1
        with listening, selectors.DefaultSelector() as selector:
            selector.register(listening, selectors.EVENT_READ)
            datagrams.drain(-1, format, self._layout, 0, data, room, counts)  # loads the kernel
            feed.may_reorder = True
            feed.begin(f"UDP on {self.endpoint}", self._size)
            lost, last_rounds = 0, 64  # once stopped, for what had already arrived
            while last_rounds:
                now = (self._epoch + monotonic_ns()) // 1000
                events = Events(*datagrams.drain(listening.fileno(), format, self._layout, now, data, room, counts))
                packets = int(counts[PACKETS])
                feed.add_events(events, int(counts[OUTSIDE]))
                if counts[MALFORMED]:
                    feed.count_malformed(int(counts[MALFORMED]))
                if counts[STAMPED]:
                    feed.notes.add("The stream has no times, so its events are stamped as they arrive.")
                counts[:MISSING] = 0
                if (missing := max(int(counts[MISSING]), _overflows(listening))) != lost:
                    feed.count_lost(missing - lost)
                    lost = missing
                if feed.stopped.is_set():
                    last_rounds = last_rounds - 1 if packets else 0
                elif not packets:
                    selector.select(POLL_SECONDS)
                elif packets < 32:
                    sleep(_GATHER_SECONDS)


def _overflows(listening: socket.socket) -> int:
    if sys.platform == "linux":
        with suppress(OSError, struct.error):
            return struct.unpack("9I", listening.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, 36))[8]
    return 0
