"""The table of sources. Naming one imports no kernel and no driver."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """`scheme` names a module of this package that has `receivers(address)`."""

    scheme: str
    title: str
    help: str
    example: str


KINDS = (
    Kind("camera", "USB camera", "An iniVation or Prophesee camera plugged into this computer.", "camera://"),
    Kind(
        "dv",
        "DV over the network",
        "The TCP output of DV, dv-processing or another TORE Studio. For frames, add their port: ?frames=7778.",
        "dv://127.0.0.1:7777",
    ),
    Kind("dv", "DV on a Unix socket", "The socket output of DV or dv-processing.", "dv:///tmp/dv-runtime.sock"),
    Kind(
        "udp",
        "faery over UDP",
        "Listens for faery's 13-byte events; format=faery8 is for its 8-byte ones.",
        "udp://127.0.0.1:7777?format=faery&size=346x260",
    ),
    Kind(
        "udp",
        "jAER over UDP",
        "Listens for jAER's unicast output, at its default settings.",
        "udp://127.0.0.1:8991?format=jaer&size=346x260",
    ),
    Kind(
        "udp",
        "SPIF over UDP",
        "Listens for SpiNNaker's 32-bit events, as AEStream sends them. Those with no time are stamped on arrival.",
        "udp://127.0.0.1:3333?format=spif&size=640x480",
    ),
)


def is_url(text: str) -> bool:
    """Whether it is meant as a stream and not as a file, even if its scheme is unknown."""
    return bool(re.match(r"\s*[a-zA-Z][\w+.-]+://", text))
