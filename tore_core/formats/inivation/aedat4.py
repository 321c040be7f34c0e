"""AEDAT 4, from iniVation's DV: a header, then compressed FlatBuffers packets of several streams."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO
from xml.etree import ElementTree

import lz4.frame
import numpy as np
import zstandard

from tore_core.formats.extras import placed
from tore_core.formats.inivation.flatbuffer import Table
from tore_core.formats.joined import read_parts, seek_header
from tore_core.formats.reading import BLOCK_BYTES, MAX_HEADER_BYTES, MAX_PACKET_BYTES, Reading
from tore_core.threads import split

MAGIC = b"#!AER-DAT4.0\r\n"
EVENT = np.dtype({"names": list("txyp"), "formats": ["<i8", "<u2", "<u2", "u1"], "itemsize": 16})
# A trigger's type → its channel (the input, or the camera's own generator) and edge. Other types mark frames.
TRIGGERS = {1: (0, 1), 2: (0, 0), 3: (0, 1), 4: (1, 1), 5: (1, 0)}


@dataclass(frozen=True)
class _Stream:
    number: int
    kind: str
    facts: dict[str, str]


def read(reading: Reading) -> Iterator[float]:
    return read_parts(reading, _read_part)


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    start = file.tell()
    magic, length = struct.unpack("<14sI", file.read(18))
    if magic != MAGIC or length > min(MAX_HEADER_BYTES, reading.bytes - file.tell()):
        raise ValueError("no header")
    header = Table(file.read(length), 0)
    compression, table_position = header.number(0, "<i"), start + header.number(1, "<q", -1)
    kinds = _choose(reading, header.array(2, "u1").tobytes())
    # A recording that was never closed has no table at its end.
    end = table_position if file.tell() <= table_position <= reading.bytes else reading.bytes
    for packets in _batches(reading, file, end, kinds):
        parts = split(partial(_inflate_all, packets, compression), len(packets))
        for (kind, _), data in zip(packets, (data for part in parts for data in part), strict=True):
            if data is None:
                reading.notes.count("Damaged packets, left out: {}.")
            else:
                DECODERS[kind](reading, Table(data, 4))
        yield file.tell() / reading.bytes
    if table_position > end == file.tell():
        reading.cut_off(0)
    elif file.tell() == table_position:
        file.seek(table_position + _table_length(file, compression))
        reading.notes.count("Bytes after the recording's end, left unread: {}.", seek_header(file, MAGIC))
    elif unread := seek_header(file, MAGIC):
        reading.cut_off(unread)


def _table_length(file: BinaryIO, compression: int) -> int:
    """Of the table of packets that begins here. It holds nothing that the packets do not."""
    start = file.tell()
    length = seek_header(file, MAGIC)
    file.seek(start)
    if not compression:
        return min(4 + int.from_bytes(file.read(4), "little"), length)
    inflater = zstandard.ZstdDecompressor().decompressobj() if compression > 2 else lz4.frame.LZ4FrameDecompressor()
    with suppress(RuntimeError, zstandard.ZstdError):
        while not inflater.eof and (data := file.read(4096)):  # little at a time, as any data may inflate hugely
            inflater.decompress(data)
        return min(file.tell() - start - len(inflater.unused_data or b""), length)
    return 0


def list_streams(root: ElementTree.Element) -> list[_Stream]:
    """Those that a header describes, by number."""
    streams = []
    for node in (node for node in root.iterfind("node/node") if node.get("name", "").isdecimal()):
        facts = {attribute.get("key", ""): attribute.text or "" for attribute in node.iter("attr")}
        streams.append(_Stream(int(node.attrib["name"]), facts.get("typeIdentifier", ""), facts))
    return sorted(streams, key=lambda stream: stream.number)


def _choose(reading: Reading, description: bytes) -> dict[int, str]:
    """The streams to read, by number: the chosen events, and the first of each other kind from the same camera."""
    root = ElementTree.fromstring(description)
    streams = list_streams(root)
    cameras = [stream for stream in streams if stream.kind == "EVTS"]
    names = [" ".join(filter(None, map(one.facts.get, ("source", "originalOutputName")))) for one in cameras]
    chosen = cameras[reading.choose_stream(names)]
    if "sizeX" in chosen.facts:
        reading.state_size((int(chosen.facts["sizeX"]), int(chosen.facts["sizeY"])))
    reading.details |= {key: value for key, value in chosen.facts.items() if not key.startswith(("type", "size"))}
    if chosen.facts.get("originalModuleName") == "tore" and not reading.in_later_part:
        reading.clock.trusted = True
    if chosen.facts.get("originalModuleName", "").lower() == "jaer":
        reading.notes.add("jAER writes y = 0 at the bottom, so y was flipped.")
        reading.stored_mirrored(y=True)
        for setting in root.iterfind("node[@name='jAERConfigSnapshot']/attr"):
            reading.details[setting.get("key", "")] = setting.text or ""
    kinds = {chosen.number: chosen.kind}
    for stream in () if reading.events_only else streams:
        ours = len(cameras) == 1 or stream.facts.get("source") == chosen.facts.get("source")
        if ours and stream.kind in DECODERS and stream.kind not in kinds.values():
            kinds[stream.number] = stream.kind
    return kinds


def _batches(reading: Reading, file: BinaryIO, end: int, kinds: dict[int, str]) -> Iterator[list[tuple[str, bytes]]]:
    packets: list[tuple[str, bytes]] = []
    position = began = file.tell()
    while position < end:
        number, length = struct.unpack("<iI", file.read(8).ljust(8, b"\xff"))
        if not 0 < length <= min(end - position - 8, MAX_PACKET_BYTES):
            file.seek(position)
            break
        if number in kinds:
            packets.append((kinds[number], file.read(length)))
        position = file.seek(position + 8 + length)
        if position - began >= BLOCK_BYTES or len(packets) >= 512:
            yield packets
            packets, began = [], position
    yield packets


def _inflate_all(packets: list[tuple[str, bytes]], compression: int, first: int, last: int) -> list[bytes | None]:
    zstd = zstandard.ZstdDecompressor() if compression > 2 else None
    inflated: list[bytes | None] = []
    for _, data in packets[first:last]:
        try:
            inflated.append(inflate(data, zstd) if compression else data)
        except (RuntimeError, zstandard.ZstdError):
            inflated.append(None)
    return inflated


def inflate(data: bytes, zstd: zstandard.ZstdDecompressor | None) -> bytes:
    stated = zstandard.frame_content_size(data) if zstd else lz4.frame.get_frame_info(data)["content_size"]
    if stated > MAX_PACKET_BYTES:
        raise RuntimeError("absurd size")
    return zstd.decompress(data, MAX_PACKET_BYTES) if zstd else lz4.frame.decompress(data)


def _events(reading: Reading, packet: Table) -> None:
    events = packet.array(0, EVENT)
    reading.add(events["t"], events["x"], events["y"], events["p"] != 0)


def _frame(reading: Reading, frame: Table) -> None:
    t, opened, closed, exposure = (frame.number(slot, "<q") for slot in (0, 3, 4, 11))
    if 0 < opened < closed:  # early files give both ends; later ones the start and the length
        t, exposure = opened, closed - opened
    opencv_type = frame.number(5, "<b")
    width, height, left, top = (frame.number(slot, "<H") for slot in range(6, 10))
    dtype, channels = {0: "u1", 2: "<u2", 5: "<f4"}.get(opencv_type & 7), (opencv_type >> 3) + 1
    pixels = frame.array(10, "u1")
    if not dtype or channels not in (1, 3, 4) or len(pixels) != width * height * channels * np.dtype(dtype).itemsize:
        reading.notes.count("Frames in an unknown pixel format, left out: {}.")
        return
    image = pixels.view(dtype).reshape(height, width, channels)[..., 2::-1]  # from BGR
    if reading.size and not reading.options["size"]:
        if left + width > reading.size[0] or top + height > reading.size[1]:
            reading.notes.count("Frames larger than the event sensor, left out: {}.")
            return
        image = placed(image, reading.size, left, top)
    reading.extras.add_frame(t + exposure // 2, image, exposure)


def _imu(reading: Reading, packet: Table) -> None:
    t, _, *axes = packet.columns(0, ["<i8"] + ["<f4"] * 7)
    reading.extras.add_imu(t, np.column_stack(axes[:3]), np.column_stack(axes[3:]))


def _triggers(reading: Reading, packet: Table) -> None:
    t, types = packet.columns(0, ["<i8", "i1"])
    if found := [(time, *TRIGGERS[kind]) for time, kind in zip(t, types.tolist(), strict=True) if kind in TRIGGERS]:
        reading.extras.add_triggers(*zip(*found, strict=True))


DECODERS = {"EVTS": _events, "FRME": _frame, "IMUS": _imu, "TRIG": _triggers}
