"""The containers that ROS records to. Each gives its topics, and the undecoded messages of some of them.

They are read from the front, so a bag that was cut off or never indexed opens as far as it goes.
"""

import bz2
import io
import re
import sqlite3
import struct
from collections.abc import Collection, Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import lz4.frame

from tore_core.formats.reading import MAX_HEADER_BYTES, MAX_PACKET_BYTES

Message = tuple[str, bytes, float]  # its topic, its data, and the fraction of the file read
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"


class Ros1Bag:
    cdr = False
    unread = 0  # bytes after the bag's end, known once its messages have been read

    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        """Each one's message type. The index lists them; without one, the whole bag is gone through."""
        topics = {}
        with self.path.open("rb") as file, suppress(EOFError):
            if file.read(13) != b"#ROSBAG V2.0\n":
                raise ValueError("not version 2")
            fields, _ = next(_records(file))
            index, end = int.from_bytes(fields[b"index_pos"], "little"), self.path.stat().st_size
            if file.tell() < index < end:
                file.seek(index)
            for fields, data in _records(file):
                if fields[b"op"] == _CONNECTION:
                    topics[fields[b"topic"].decode()] = _fields(data)[b"type"].decode()
        return topics

    def messages(self, topics: Collection[str]) -> Generator[Message, None, None]:
        names, size = {}, self.path.stat().st_size
        with self.path.open("rb") as file:
            file.seek(13)
            for fields, data in _records(file):
                if fields[b"op"] == _CONNECTION:
                    names[fields[b"conn"]] = fields[b"topic"].decode()
                elif fields[b"op"] == _MESSAGE and names.get(fields[b"conn"]) in topics:
                    yield names[fields[b"conn"]], data, file.tell() / size


def _records(file: BinaryIO, in_chunk: bool = False) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    """Those inside chunks too."""
    while prefix := file.read(4):
        fields = _fields(_exactly(file, int.from_bytes(prefix, "little"), MAX_HEADER_BYTES))
        length = int.from_bytes(_exactly(file, 4), "little")
        if fields[b"op"] != _CHUNK or in_chunk:
            yield fields, _exactly(file, length)
        elif fields[b"compression"] != b"none":  # the records of a plain chunk simply follow
            inflater = {b"bz2": bz2.BZ2Decompressor, b"lz4": lz4.frame.LZ4FrameDecompressor}[fields[b"compression"]]()
            size = min(int.from_bytes(fields[b"size"], "little"), MAX_PACKET_BYTES)
            yield from _records(io.BytesIO(inflater.decompress(_exactly(file, length), size)), in_chunk=True)


def _exactly(file: BinaryIO, count: int, most: int = MAX_PACKET_BYTES) -> bytes:
    if count > most or len(data := file.read(count)) < count:
        raise EOFError
    return data


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(header):
        end = at + 4 + struct.unpack_from("<I", header, at)[0]
        name, _, value = header[at + 4 : end].partition(b"=")
        fields[name], at = value, end
    return fields


class SqliteBag:
    cdr = True
    unread = 0

    def __init__(self, path: Path) -> None:
        self.path = path

    def _connect(self) -> sqlite3.Connection:
        # As immutable, it needs no lock file beside it. That would miss a log left by a recorder that was killed.
        log = self.path.with_name(self.path.name + "-wal")
        mode = "mode=ro" if log.exists() and log.stat().st_size else "immutable=1"
        name = quote(bytes(self.path.resolve()), safe="")  # SQLite refuses what as_uri makes of a Windows share
        connection = sqlite3.connect(f"file:{name}?{mode}", uri=True, check_same_thread=False)
        connection.execute("PRAGMA writable_schema = ON")  # makes SQLite read a file that is shorter than it says
        return connection

    def topics(self) -> dict[str, str]:
        with closing(self._connect()) as connection:
            return dict(connection.execute("SELECT name, type FROM topics ORDER BY id"))

    def messages(self, topics: Collection[str]) -> Generator[Message, None, None]:
        size, done = self.path.stat().st_size, 0
        with closing(self._connect()) as connection:
            names = {
                number: name for number, name in connection.execute("SELECT id, name FROM topics") if name in topics
            }
            wanted = ",".join("?" * len(names))
            query = f"SELECT topic_id, length(data), iif(topic_id IN ({wanted}), data, NULL) FROM messages ORDER BY id"
            for number, length, data in connection.execute(query, list(names)):
                done += length
                if number in names:
                    yield names[number], data, min(done / size, 1)
            pages, page = (connection.execute(f"PRAGMA page_{what}").fetchone()[0] for what in ("count", "size"))
            self.unread = max(0, size - pages * page)


class McapBag:
    cdr = True
    unread = 0

    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        from mcap.reader import SeekingReader
        from mcap.records import Channel, Schema
        from mcap.stream_reader import StreamReader

        records: list = []
        with self.path.open("rb") as file:
            with suppress(Exception):  # a file that is cut off has no summary
                summary = SeekingReader(file, record_size_limit=MAX_PACKET_BYTES).get_summary()
                records = [*summary.schemas.values(), *summary.channels.values()] if summary else []
            if not records:
                file.seek(0)
                with suppress(Exception):  # `messages` meets the same damage, and has it noted
                    for record in StreamReader(file, record_size_limit=MAX_PACKET_BYTES).records:
                        records += [record] * isinstance(record, Schema | Channel)
        types = {record.id: record.name for record in records if isinstance(record, Schema)}
        channels = [record for record in records if isinstance(record, Channel)]
        self.cdr = all(channel.message_encoding != "ros1" for channel in channels)
        return {channel.topic: types.get(channel.schema_id, "") for channel in channels}

    def messages(self, topics: Collection[str]) -> Generator[Message, None, None]:
        from mcap import records
        from mcap.stream_reader import StreamReader

        names, size = {}, self.path.stat().st_size
        with self.path.open("rb") as file:
            for record in StreamReader(file, record_size_limit=MAX_PACKET_BYTES).records:
                if isinstance(record, records.Channel):
                    names[record.id] = record.topic
                elif isinstance(record, records.Message) and names.get(record.channel_id) in topics:
                    yield names[record.channel_id], record.data, file.tell() / size
            self.unread = size - file.tell()


Bag = Ros1Bag | SqliteBag | McapBag


def open_bags(path: Path) -> list[Bag]:
    """One bag, or for a ROS 2 folder's metadata, its parts in order."""
    if path.suffix == ".yaml":
        parts = [part for part in path.parent.iterdir() if part.suffix in (".db3", ".mcap")]
        parts.sort(key=lambda part: [int(number) for number in re.findall(r"\d+", part.stem)])
        return [bag for part in parts for bag in open_bags(part)]
    with path.open("rb") as file:
        kinds: dict[bytes, type[Bag]] = {b"#ROSB": Ros1Bag, b"SQLit": SqliteBag, b"\x89MCAP": McapBag}
        return [kinds[file.read(5)](path)]
