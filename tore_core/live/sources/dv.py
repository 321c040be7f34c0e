"""iniVation's network protocol: over TCP or a Unix socket, an AEDAT 4 header and then its packets.

A connection carries one stream, so frames, IMU samples and triggers each come on a port of their own.
"""

import socket
from functools import partial

from tore_core.errors import ReadError
from tore_core.live.address import Address, Endpoint
from tore_core.live.feed import POLL_SECONDS, Feed, Receiver
from tore_core.live.sources.dv_decoder import Decoder

SIDES = {"frames": "FRME", "imu": "IMUS", "triggers": "TRIG"}
_CONNECT_SECONDS = 1.0
# A sender that vanishes, as when its cable is pulled, is noticed in about five seconds.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 2, "TCP_KEEPALIVE": 2, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 3}


def endpoints(address: Address) -> dict[str, Endpoint]:
    """By the kind of stream, events first."""
    address.allow(*SIDES)
    sides = {SIDES[name]: place for name, place in address.options.items()}
    if address.place or not address.path.strip("/"):
        return {"EVTS": address.endpoint()} | {kind: address.endpoint(port) for kind, port in sides.items()}
    if not hasattr(socket, "AF_UNIX"):
        raise address.refusal("names a Unix socket, which this system lacks: use a host and port")
    return {kind: Endpoint(path, None) for kind, path in ({"EVTS": address.path} | sides).items()}


def receivers(address: Address) -> list[Receiver]:
    return [Receiver(str(end), partial(_receive, kind, end), (kind,)) for kind, end in endpoints(address).items()]


def _receive(kind: str, endpoint: Endpoint, feed: Feed) -> None:
    family, place = endpoint.resolve()
    with socket.socket(family) as connection:
        connection.settimeout(_CONNECT_SECONDS)
        connection.connect(place)
        connection.settimeout(POLL_SECONDS)
        if endpoint.port:
            if connection.getsockname() == connection.getpeername():  # retrying on loopback can connect to itself
                raise ConnectionRefusedError("nothing is listening")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name in filter(partial(hasattr, socket), _KEEP_ALIVE):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE[name])
        decoder, last_reads = Decoder(feed, kind, str(endpoint)), 8  # once stopped, for what had already arrived
        while last_reads:
            if feed.stopped.is_set():
                connection.setblocking(False)
                last_reads -= 1
            try:
                count = connection.recv_into(decoder.room)
            except (TimeoutError, BlockingIOError):
                continue
            if not count:
                decoder.end()
                raise ReadError(f"{endpoint} has stopped sending; waiting for it to come back.")
            decoder.add(count)
