"""Cuts the bytes of one DV connection into packets, and decodes them."""

import struct
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import numpy as np
import zstandard

from tore_core.errors import ReadError
from tore_core.formats.extras import Extras
from tore_core.formats.inivation import aedat4
from tore_core.formats.inivation.aedat4_packets import STREAMS
from tore_core.formats.inivation.flatbuffer import Table
from tore_core.formats.reading import MAX_HEADER_BYTES, MAX_PACKET_BYTES
from tore_core.live.feed import Feed
from tore_core.live.runs import unpacked

_BUFFER_BYTES = 1 << 21
_DAMAGE = (ValueError, IndexError, KeyError, OverflowError, RuntimeError, struct.error, zstandard.ZstdError)


class Decoder:
    def __init__(self, feed: Feed, kind: str, sender: str) -> None:
        self._feed, self._kind, self._sender = feed, kind, sender
        self._buffer = memoryview(bytearray(_BUFFER_BYTES))
        self._unread = 0  # bytes at its start
        self._streams: dict[int, str] | None = None  # known once the header is in
        self._compression = 0
        self._zstd: zstandard.ZstdDecompressor | None = None

    @property
    def room(self) -> memoryview:
        """Where to receive the next bytes."""
        if self._unread == len(self._buffer):
            self._buffer = memoryview(bytearray(self._buffer) * 2)
        return self._buffer[self._unread :]

    def add(self, count: int) -> None:
        """Raises a ReadError if the place of the next packet is lost, which only a new connection mends."""
        data = self._buffer[: self._unread + count]
        used = self._header(data) if self._streams is None else 0
        if self._streams is not None:
            used += self._packets(data[used:], self._streams)
        self._unread = len(data) - used
        if used:
            data[: self._unread] = data[used:]

    def end(self) -> None:
        if self._unread:
            self._feed.count_malformed()

    def _header(self, data: memoryview) -> int:
        if len(data) < 12:
            return 0
        length, identifier = struct.unpack_from("<I4x4s", data)
        if identifier != b"IOHE" or length > MAX_HEADER_BYTES:
            raise self._rubbish("does not speak DV's protocol: check the port")
        if len(data) < 4 + length:
            return 0
        try:
            header = Table(bytes(data[4 : 4 + length]), 0)
            self._compression = header.number(0, "<i")
            streams = aedat4.list_streams(ElementTree.fromstring(header.array(2, "u1").tobytes()))
            ours = next((stream for stream in streams if stream.kind == self._kind), None)
            size = (int(ours.facts["sizeX"]), int(ours.facts["sizeY"])) if ours and self._kind == "EVTS" else None
        except (*_DAMAGE, LookupError, ElementTree.ParseError):
            raise self._rubbish("sent a header that cannot be read") from None
        if ours is None:
            found = " and ".join(STREAMS.get(stream.kind, "other data") for stream in streams[:4]) or "nothing"
            raise ReadError(f"{self._sender} sends {found}, not {STREAMS[self._kind]}: check the port.")
        if size:
            self._feed.begin(self._sender, size)
        self._streams = {stream.number: "" for stream in streams} | {ours.number: ours.kind}
        self._zstd = zstandard.ZstdDecompressor() if self._compression > 2 else None
        return 4 + length

    def _packets(self, data: memoryview, streams: dict[int, str]) -> int:
        feed, position, records = self._feed, 0, []
        try:
            while len(data) - position >= 8:
                number, length = struct.unpack_from("<iI", data, position)
                if not 0 < length <= MAX_PACKET_BYTES or (number not in streams and len(streams) > 1):
                    raise self._rubbish("sent something that is no packet; connecting again")
                if len(data) - position - 8 < length:
                    if number not in streams and number:  # waiting for the rest of rubbish could take for ever
                        raise self._rubbish("sent something that is no packet; connecting again")
                    break
                if streams.get(number, self._kind):
                    records += self._decode(data[position + 8 : position + 8 + length])
                position += 8 + length
        finally:
            if records and feed.size:
                feed.add_events(*unpacked(records, feed.size))
        return position

    def _decode(self, packet: Any) -> list[np.ndarray]:
        """Returns its records if it holds events, and hands anything else to the feed."""
        feed = self._feed
        try:
            packet = aedat4.inflate(packet, self._zstd) if self._compression else packet
            if packet[8:12] != self._kind.encode():
                raise ValueError("another kind of packet")
            if self._kind == "EVTS":
                return [Table(packet, 4).array(0, "V16")]
            reading: Any = SimpleNamespace(
                notes=feed.notes, size=feed.size, options={"size": None}, extras=Extras(feed.notes)
            )
            aedat4.DECODERS[self._kind](reading, Table(packet, 4))
        except _DAMAGE:
            feed.count_malformed()
            return []
        feed.add_extras(reading.extras)
        return []

    def _rubbish(self, reason: str) -> ReadError:
        self._feed.count_malformed()
        return ReadError(f"{self._sender} {reason}.")
