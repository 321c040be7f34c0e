"""A stream's URL, taken apart."""

import socket
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tore_core.errors import ParameterError
from tore_core.live.sources.table import KINDS, is_url
from tore_core.recording.notes import printable

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Endpoint:
    """A host and port or, with no port, the path of a Unix socket."""

    host: str
    port: int | None

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def resolve(self) -> tuple[socket.AddressFamily, Any]:
        """IPv4 if the host has it, as that is what senders use for `localhost`."""
        if self.port is None:
            return socket.AF_UNIX, self.host
        family, *_, place = min(socket.getaddrinfo(self.host, self.port), key=lambda row: row[0] != socket.AF_INET)
        return family, place


@dataclass(frozen=True)
class Address:
    url: str
    scheme: str
    place: str  # between the slashes and the path, as written
    path: str
    options: dict[str, str]

    @classmethod
    def parse(cls, url: str) -> "Address":
        schemes = sorted({kind.scheme for kind in KINDS})
        try:
            parts = urlsplit(url.strip()) if isinstance(url, str) and is_url(url) else None
        except ValueError:
            parts = None
        if parts is None or parts.scheme not in schemes or printable(unquote(url.strip())) != unquote(url.strip()):
            starts = ", ".join(f"{scheme}://" for scheme in schemes)
            raise ParameterError(f"{url!r} is not a stream's URL: write one of {starts}, as in dv://{LOOPBACK}:7777.")
        options = {key.lower(): value for key, value in parse_qsl(parts.query, keep_blank_values=True)}
        return cls(url.strip(), parts.scheme, parts.netloc, unquote(parts.path), options)

    @property
    def module(self) -> ModuleType:
        return import_module(f"tore_core.live.sources.{self.scheme}")

    def refusal(self, reason: str) -> ParameterError:
        return ParameterError(f"{self.url} {reason}.")

    def allow(self, *names: str) -> None:
        for name in self.options.keys() - names:
            raise self.refusal(f"has the unknown option {name!r}: {self.scheme}:// takes {', '.join(names)}")

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        """The first of the choices is the default."""
        if (value := self.options.get(name, choices[0]).lower()) not in choices:
            raise self.refusal(f"has an unknown {name}: choose from {', '.join(choices)}")
        return value

    def endpoint(self, port: str | None = None) -> Endpoint:
        """With the URL's own port, or another on the same host. No host means loopback."""
        host, _, own = self.place.rpartition(":")
        port = own if port is None else port
        if not (port.isdecimal() and len(port) < 6 and 0 < int(port) < 1 << 16) or self.path.strip("/"):
            raise self.refusal(f"needs a port from 1 to 65535, as in {self.scheme}://{LOOPBACK}:7777")
        try:
            host.encode("idna")
        except UnicodeError:
            raise self.refusal("has no valid host name") from None
        return Endpoint(host.strip("[]") or LOOPBACK, int(port))
