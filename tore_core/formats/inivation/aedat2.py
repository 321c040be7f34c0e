"""AEDAT 1 and 2, from jAER: a text header, then a big-endian address and time for each event or sample."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numba import njit

from tore_core.formats import header_search
from tore_core.formats.inivation import jaer
from tore_core.formats.inivation.davis import FrameCollector, ImuCollector
from tore_core.formats.joined import read_parts
from tore_core.formats.reading import Reading, Reread
from tore_core.recording.events import Events
from tore_core.recording.sensors import size_by_name

_RECORDS = {version: np.dtype([("address", f">u{2 * version}"), ("t", ">u4")]) for version in (1, 2)}
_FALLING = 2  # a DAVIS trigger's lowest bits; 3 is a rising edge and 4 a pulse


def read(reading: Reading) -> Iterator[float]:
    reading.clock.has_32_bits = True
    return read_parts(reading, _read_part)


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    header = jaer.read_header(reading, file)
    if reading.in_later_part and not header.startswith(("#!AER-DAT1", "#!AER-DAT2")):
        raise reading.refusal("goes on in another format")
    jaer.apply_own_lines(reading)
    start = file.tell()
    sample = file.read(3 << 16)
    sample = sample[: header_search.AEDAT.find(np.frombuffer(bytearray(sample), np.uint8))]
    version = int(header[9]) if header.startswith(("#!AER-DAT1", "#!AER-DAT2")) else _guess_version(reading, sample)
    reading.variant = f"aedat{version}"
    record = _RECORDS[version]
    addresses = np.frombuffer(sample, record, len(sample) // record.itemsize)["address"].astype(np.uint32)
    if not len(addresses):
        file.seek(start + len(sample))
        return
    layout, size = jaer.find_layout(reading, header, addresses)
    if reading.in_later_part and bool(layout.noise) != reading.clock.labelled:
        raise reading.refusal("has labels in only some of its parts")
    camera = _choose_camera(reading, layout, addresses)
    davis = layout.polarity_bit == jaer.DAVIS.polarity_bit
    unsure = davis and not (reading.options["size"] or size_by_name(reading.details.get("AEChip", "")))
    collectors: list[Any] = []
    if layout in (jaer.DAVIS, jaer.DVXPLORER):
        collectors = [FrameCollector(reading, size), ImuCollector(reading)]
    last = (size[0] - 1, size[1] - 1) if layout.mirrored else (0, 0)
    fields = (*layout.x, *layout.y, layout.polarity_bit, layout.on, layout.other, *layout.camera, camera, *last)
    file.seek(start)
    for records, fraction in reading.blocks(file, record, find_end=header_search.AEDAT.find):
        records = records.astype(_RECORDS[2], copy=False)
        addresses, t = records["address"], records["t"]
        if unsure and (needed := jaer.davis_size(addresses[addresses & layout.other == 0], size, reading.total)) > size:
            raise Reread(chip_size=needed)
        room = Events.empty(len(t)) if layout.noise else reading.reserve(len(t))
        count = _unpack(records.view("<u4"), fields, *room.columns)
        if layout.noise:
            reading.add(*room[:count].columns, addresses[addresses & layout.other == 0] & layout.noise == 0)
        else:
            reading.commit(count)
        if count < len(t) and not reading.events_only:
            others = np.flatnonzero(addresses & layout.other)
            addresses, t = addresses[others].astype(np.uint32), t[others].astype(np.int64)
            pulses = addresses >> 31 == 0 if davis else slice(None)
            rising = addresses[pulses] & 7 != _FALLING if davis else np.ones(len(t))
            reading.extras.add_triggers(t[pulses], np.zeros_like(rising), rising)
            for collector in collectors:
                collector.feed(addresses, t)
        yield fraction
    for collector in collectors:
        collector.finish()


def _guess_version(reading: Reading, sample: bytes) -> int:
    """The earliest files have no header. With the right record length, their times creep upwards."""
    for version, record in _RECORDS.items():
        steps = np.diff(np.frombuffer(sample, record, len(sample) // record.itemsize)["t"].astype(np.int64))
        if steps.any() and np.mean((steps >= 0) & (steps < 1_000_000)) > 0.95:
            reading.notes.add(f"The file states no version: AEDAT {version} is inferred from its times.")
            return version
    raise reading.refusal("is neither AEDAT nor Prophesee's contrast events: choose another file")


def _choose_camera(reading: Reading, layout: jaer.Layout, addresses: np.ndarray) -> int:
    shift, mask = layout.camera
    if not mask:
        return 0
    shares = np.bincount(addresses[addresses & layout.other == 0] >> shift & mask)
    count = np.flatnonzero(shares > shares.sum() // 1000).max(initial=1) + 1  # a few stray words are no camera
    if (addresses >> 31).any():
        reading.notes.loss("The frames and IMU samples of a rig of cameras are left out.")
    return reading.choose_stream([f"camera {index}" for index in range(count)])


@njit(nogil=True, cache=True)
def _unpack(words: np.ndarray, fields: tuple, t: np.ndarray, x: np.ndarray, y: np.ndarray, p: np.ndarray) -> Any:
    x_shift, x_mask, y_shift, y_mask, polarity_bit, on, other, camera_shift, camera_mask, camera, last_x, last_y = (
        fields
    )
    sign = -1 if last_x or last_y else 1
    addresses, count = np.empty(len(words) // 2, np.uint32), np.uint64(0)
    for index in range(len(addresses)):
        addresses[count] = address = _big_endian(words[2 * index])
        t[count] = _big_endian(words[2 * index + 1])
        count += np.uint64(address & (other | camera_mask << camera_shift) == camera << camera_shift)
    for index in range(np.int64(count)):  # apart from the sifting, so that it is vectorised
        address = np.int64(addresses[index])
        x[index] = last_x + sign * (address >> x_shift & x_mask)
        y[index] = last_y + sign * (address >> y_shift & y_mask)
        p[index] = address >> polarity_bit & 1 == on
    return np.int64(count)


@njit(forceinline=True)
def _big_endian(word: np.uint32) -> Any:
    return np.int64(np.uint32(word << 24 | (word & 0xFF00) << 8 | word >> 8 & 0xFF00 | word >> 24))
