"""Writes ROS 1 bags, version 2.0: plain chunks, each followed by its index, and then the list of them."""

import struct
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from tore_core.formats.ros.topics import Parts, Topic, in_time_order, topics_of
from tore_core.formats.selection import Export

CHUNK_BYTES = 768 << 10  # as rosbag's

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = (bytes([op]) for op in range(2, 8))
_BAG_HEADER_BYTES = 4096  # fixed, as it is written again at the end
_uint32, _uint64 = struct.Struct("<I").pack, struct.Struct("<Q").pack


def write(export: Export, path: Path) -> None:
    write_several({"": export}, path)


def write_several(exports: Mapping[str, Export], path: Path) -> None:
    topics = topics_of(exports, ros2=False)
    connections = [_connection(number, topic) for number, topic in enumerate(topics)]
    with path.open("wb") as file:
        file.write(_MAGIC + _bag_header(0, 0, 0))
        chunk, listing = _Chunk(b"".join(connections)), []  # `rosbag reindex` finds the connections in the chunks
        for t, number, parts in in_time_order(topics):
            if chunk.size >= CHUNK_BYTES:
                listing.append(chunk.write(file))
                chunk = _Chunk()
            chunk.add(struct.pack("<II", *divmod(t, 10**9)), number, parts)
        listing.append(chunk.write(file))
        position = file.tell()
        file.writelines(connections + listing)
        file.seek(len(_MAGIC))
        file.write(_bag_header(position, len(connections), len(listing)))


class _Chunk:
    def __init__(self, opening: bytes = b"") -> None:
        self.size = len(opening)
        self._parts: Parts = [opening]
        self._index: dict[int, list[bytes]] = defaultdict(list)  # by connection: each message's time and place
        self._first = self._last = b""

    def add(self, time: bytes, connection: int, parts: Parts) -> None:
        length = sum(map(len, parts))
        header = _header(length, op=_MESSAGE, conn=_uint32(connection), time=time)
        self._index[connection].append(time + _uint32(self.size))
        self._parts += [header, *parts]
        self.size += len(header) + length
        self._first, self._last = self._first or time, time

    def write(self, file: BinaryIO) -> bytes:
        """Returns the record that lists it."""
        position = file.tell()
        file.writelines([_header(self.size, op=_CHUNK, compression=b"none", size=_uint32(self.size)), *self._parts])
        for number, entries in self._index.items():
            fields = {"ver": _uint32(1), "conn": _uint32(number), "count": _uint32(len(entries))}
            file.write(_record(b"".join(entries), op=_INDEX, **fields))
        counts = b"".join(_uint32(number) + _uint32(len(entries)) for number, entries in self._index.items())
        fields = {"chunk_pos": _uint64(position), "start_time": self._first, "end_time": self._last}
        return _record(counts, op=_CHUNK_INFO, ver=_uint32(1), **fields, count=_uint32(len(self._index)))


def _bag_header(index: int, connections: int, chunks: int) -> bytes:
    fields = {
        "op": _BAG,
        "index_pos": _uint64(index),
        "conn_count": _uint32(connections),
        "chunk_count": _uint32(chunks),
    }
    return _record(b" " * (_BAG_HEADER_BYTES - len(_fields(**fields))), **fields)


def _connection(number: int, topic: Topic) -> bytes:
    name, kind = topic.name.encode(), topic.type
    facts = {"type": kind.name, "md5sum": kind.md5, "message_definition": kind.definition(ros2=False)}
    data = _fields(topic=name, **{key: text.encode() for key, text in facts.items()})
    return _record(data, op=_CONNECTION, conn=_uint32(number), topic=name)


def _record(data: bytes, **fields: bytes) -> bytes:
    return _header(len(data), **fields) + data


def _header(length: int, **fields: bytes) -> bytes:
    """All that comes before a record's data, which has this `length`."""
    header = _fields(**fields)
    return _uint32(len(header)) + header + _uint32(length)


def _fields(**fields: bytes) -> bytes:
    return b"".join(
        _uint32(len(name) + 1 + len(value)) + name.encode() + b"=" + value for name, value in fields.items()
    )
