"""Prophesee DAT: a header, a type and a size, then a time and a packed address per event."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numba import njit

from tore_core.formats import header_search
from tore_core.formats.joined import read_parts
from tore_core.formats.prophesee.header import read_header, time_shift
from tore_core.formats.reading import Reading

_LARGEST_NCARS_SAMPLE = (120, 100)


def read(reading: Reading) -> Iterator[float]:
    reading.clock.has_32_bits = True
    return read_parts(reading, _read_part)


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    facts = read_header(reading, file)
    if not facts:
        raise reading.refusal("has no DAT header: if it is from jAER, add --format aedat2")
    kind, size = file.read(2)
    if kind not in (0, 12) or size != 8:
        raise reading.refusal(f"holds records of type {kind}, not contrast events: open the _cd or _td file")
    # Where x, y and the polarity lie in the address: (shift, mask) each.
    early = facts["version"] in ("0", "1") if "version" in facts else _has_short_addresses(reading, file)
    layout = (0, 0x1FF, 9, 0xFF, 17, 1) if early else (0, 0x3FFF, 14, 0x3FFF, 28, 15)
    reading.expected = reading.total + (reading.bytes - file.tell()) // 8
    if "Chronocam" in facts.get("data", "") or re.search(r"obj_\d+_td", reading.path.name):
        reading.largest_crop = _LARGEST_NCARS_SAMPLE
    shift = time_shift(reading, facts)
    for records, fraction in reading.blocks(file, np.uint64, find_end=header_search.PROPHESEE.find):
        room = reading.reserve(len(records))
        in_order = _unpack(records, layout, *room.columns)
        if shift:
            np.add(room.t, shift, out=room.t)
        reading.commit(len(records), in_order)
        yield fraction


def _has_short_addresses(reading: Reading, file: BinaryIO) -> bool:
    sample = np.frombuffer(data := file.read(1 << 16), "<u8", len(data) // 8)
    file.seek(-len(data), os.SEEK_CUR)
    short = int(np.count_nonzero(sample >> 32 >= 1 << 18)) <= len(sample) // 50
    reading.notes.add(f"The header states no version: {1 if short else 2} is inferred from the addresses.")
    return short


@njit(nogil=True, cache=True)
def _unpack(records: np.ndarray, layout: tuple, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> bool:
    """Returns whether the times are in order."""
    for index in range(len(records)):
        record = np.int64(records[index])
        address = record >> 32
        t[index] = record & 0xFFFFFFFF
        x[index] = address >> layout[0] & layout[1]
        y[index] = address >> layout[2] & layout[3]
        p[index] = address >> layout[4] & layout[5] != 0
    later, falls = records[1:], False
    for index in range(len(later)):
        falls |= bool(np.uint32(later[index]) < np.uint32(records[index]))
    return not falls
