"""AEDAT 3, from cAER: a text header, then packets of fixed-size records of one type each."""

import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from tore_core.formats.extras import placed
from tore_core.formats.inivation import jaer
from tore_core.formats.inivation.libcaer import add_polarity_events
from tore_core.formats.joined import read_parts, seek_header
from tore_core.formats.reading import BLOCK_BYTES, MAX_PACKET_BYTES, Reading
from tore_core.recording.sensors import size_by_name

_PACKET = struct.Struct("<HHIIIIII")  # type, source, record size, time's offset, clock wraps, capacity, count, valid
_SPECIAL, _POLARITY, _FRAME, _IMU = range(4)
_FRAME_HEAD = struct.Struct("<9I")
# A special event's type → a trigger's channel and edge.
_TRIGGERS = {2: (0, 1), 3: (0, 0), 4: (0, 1), 6: (1, 1), 7: (1, 0), 8: (1, 1), 9: (2, 1), 10: (2, 0), 11: (2, 1)}


def read(reading: Reading) -> Iterator[float]:
    return read_parts(reading, _read_part)


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    header = jaer.read_header(reading, file)
    if not header.startswith("#!AER-DAT3"):
        raise ValueError("no header")
    if reading.details.get("Format", "RAW").upper() != "RAW":
        raise reading.refusal("is compressed AEDAT 3, which cannot be read: export it from cAER as RAW")
    sources = dict(re.findall(r"(?m)^#Source (\d+): *(.*)$", header))
    source, chip = list(sources.items())[reading.choose_stream(list(sources.values()))] if sources else ("", "")
    if size := size_by_name(chip):
        reading.state_size(size, told_by=f"the camera's name, {chip}")
    if header.startswith("#!AER-DAT3.0"):
        reading.notes.add("AEDAT 3.0 has y = 0 at the bottom, so y was flipped.")
        reading.stored_mirrored(y=True)
    waiting: list[bytes] = []  # polarity packets are small, so they are decoded many at a time
    lap = yielded = 0
    while head := file.read(_PACKET.size):
        kind, origin, length, _, wraps, capacity, count, _ = _PACKET.unpack(head.ljust(_PACKET.size, b"\0"))
        if len(head) < _PACKET.size or not 8 <= length * max(capacity, 1) <= MAX_PACKET_BYTES or count > capacity:
            file.seek(-len(head), os.SEEK_CUR)
            if unread := seek_header(file, b"#!AER-DAT3"):
                reading.cut_off(unread)
            break
        data = file.read(length * capacity)
        if len(data) < length * capacity:
            reading.cut_off(len(data) % length)
        data = data[: min(count, len(data) // length) * length]
        due = file.tell() - yielded > BLOCK_BYTES
        if due or (kind == _POLARITY and wraps << 31 != lap):
            add_polarity_events(reading, b"".join(waiting), lap)
            waiting = []
        if source and origin != int(source) and len(sources) > 1:
            pass
        elif kind == _POLARITY and length == 8:
            lap = wraps << 31
            waiting.append(data)
        elif not reading.events_only and kind in _EXTRAS:
            _EXTRAS[kind](reading, data, length, wraps << 31)
        if due:
            yielded = file.tell()
            yield yielded / reading.bytes
    add_polarity_events(reading, b"".join(waiting), lap)


def _special(reading: Reading, data: bytes, length: int, lap: int) -> None:
    records = struct.iter_unpack("<II", data)
    if found := [
        (lap + t, *_TRIGGERS[kind]) for word, t in records if word & 1 and (kind := word >> 1 & 127) in _TRIGGERS
    ]:
        reading.extras.add_triggers(*zip(*found, strict=True))


def _frames(reading: Reading, data: bytes, length: int, lap: int) -> None:
    for start in range(0, len(data), length):
        facts, _, _, opened, closed, width, height, left, top = _FRAME_HEAD.unpack_from(data, start)
        if facts & 1:
            shape = (height, width, facts >> 1 & 7)
            image = np.frombuffer(data, "<u2", height * width * shape[2], start + _FRAME_HEAD.size).reshape(shape)
            image = placed(image, reading.size, left, top) if reading.size else image
            exposure = max(0, closed - opened)
            reading.extras.add_frame(lap + opened + exposure // 2, image, exposure)


def _imu(reading: Reading, data: bytes, length: int, lap: int) -> None:
    record = np.dtype({"names": ["facts", "t", "axes"], "formats": ["<u4", "<u4", ("<f4", 6)], "itemsize": length})
    samples = np.frombuffer(data, record)
    samples = samples[samples["facts"] & 1 == 1]
    reading.extras.add_imu(samples["t"].astype(np.int64) + lap, samples["axes"][:, :3], samples["axes"][:, 3:])


_EXTRAS = {_SPECIAL: _special, _FRAME: _frames, _IMU: _imu}
