"""MATLAB files of any version: columns, structs or matrices of events, as ASL-DVS, AedatTools and others save them."""

import posixpath
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

import numpy as np

from tore_core.formats.archives import Beginning
from tore_core.formats.reading import Reading
from tore_core.formats.tables import containers
from tore_core.formats.tables.containers import Arrays, Stream, nearby, whole
from tore_core.recording.sensors import size_by_name


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file, ExitStack() as stack:
        if file.read(10) == b"MATLAB 7.3":
            from tore_core.formats.tables import hdf5

            arrays = hdf5.datasets(stack.enter_context(hdf5.open_file(reading)), across=True)
        else:
            from scipy.io import loadmat

            reading.ends_at(end := _end_of_variables(file, reading.bytes))
            variables = loadmat(file if end >= reading.bytes else Beginning(file, end), struct_as_record=False)
            arrays = dict(_flatten("", variables))
        streams = containers.find_streams(arrays)
        if any(stream.name == "TD" for stream in streams) and any(stream.name == "EM" for stream in streams):
            reading.notes.loss("EM holds exposure measurements, not events, and is left out.")
            streams = [stream for stream in streams if stream.name != "EM"]
        streams = [one for stream in streams for one in _by_camera(arrays, stream)]
        stream = containers.choose(reading, arrays, streams)
        known = {}
        if stream.group.endswith("data/polarity"):
            known = _aedat_tools(reading, arrays, stream)
        elif {"x", "y", "ts", "pol"} == arrays.keys() and whole(arrays["y"]).max(initial=0) < 180:
            reading.notes.add("The variables are those of ASL-DVS, which has y = 0 at the bottom, so y was flipped.")
            reading.state_size((240, 180), told_by="the layout of ASL-DVS")
            reading.stored_mirrored(y=True)
            known = {"origin": 0}
        yield from containers.read_stream(reading, arrays, stream, **known)


def _end_of_variables(file: BinaryIO, length: int) -> int:
    """From version 5 on, each has a tag with its type, which is a matrix or a compressed one, and its length."""
    file.seek(126)
    if not (order := {b"IM": "<", b"MI": ">"}.get(file.read(2))):
        return length
    end = file.tell()
    while len(tag := file.read(8)) == 8 and (fields := struct.unpack(order + "II", tag))[0] in (14, 15):
        end = file.seek(end + 8 + fields[1])
    return end


def _flatten(path: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Every array by its path through the structs. Vectors lose their axis of length one."""
    if isinstance(value, dict) or hasattr(value, "_fieldnames"):
        for name, member in (value if isinstance(value, dict) else vars(value)).items():
            if not name.startswith("_"):
                yield from _flatten(posixpath.join(path, name), member)
    elif isinstance(value, np.ndarray):
        if value.dtype == object and value.size == 1 and hasattr(value.item(), "_fieldnames"):
            yield from _flatten(path, value.item())
        else:
            yield path, value.reshape(-1) if value.ndim == 2 and 1 in value.shape else value


def _by_camera(arrays: dict[str, Any], stream: Stream) -> Iterator[Stream]:
    """DHP19's importer keeps four cameras in one struct, with a column that tells them apart."""
    if (column := arrays.get(posixpath.join(stream.group, "cam"))) is None or column.shape != arrays[
        stream.paths[0]
    ].shape:
        yield stream
        return
    for camera in np.unique(cameras := whole(column))[:16]:
        name = f"camera {camera:g}"
        paths = tuple(posixpath.join(stream.group, name, posixpath.basename(path)) for path in stream.paths)
        arrays |= {new: whole(arrays[old])[cameras == camera] for old, new in zip(stream.paths, paths, strict=True)}
        yield Stream(name, stream.group, paths)


def _aedat_tools(reading: Reading, arrays: Arrays, stream: Stream) -> dict[str, Any]:
    """Its importer keeps the addresses as the file had them, so those of AEDAT 1 and 2 are still jAER's."""
    source, size, version = (
        nearby(arrays, stream, f"info/{name}") for name in ("source", "deviceAddressSpace", "fileFormat")
    )
    chip = "" if source is None else "".join(chr(one) if one.dtype.kind == "u" else str(one) for one in whole(source))
    if size is not None and size.size == 2:
        reading.state_size(whole(size))
    elif named := size_by_name(chip):
        reading.state_size(named, told_by=f"the camera's name, {chip}")
    from_jaer = version is not None and version.size == 1 and whole(version).item() < 3
    if from_jaer:
        reading.notes.add("AedatTools kept the addresses of AEDAT 2, so they were flipped as jAER flips them.")
        reading.stored_mirrored(x=True, y=True)
        reading.invert ^= reading.size == (128, 128)
    taken = []
    if not reading.events_only:
        taken = _frames(reading, arrays, stream, from_jaer)
        if (t := nearby(arrays, stream, "imu6/timeStamp")) is not None:
            axes = [nearby(arrays, stream, f"imu6/{kind}{axis}") for kind in ("accel", "gyro") for axis in "XYZ"]
            if all(axis is not None and axis.shape == t.shape for axis in axes):
                reading.extras.add_imu(whole(t), *np.hsplit(np.column_stack(list(map(whole, axes))), 2))
            else:
                reading.notes.count("IMU samples that lack an axis, left out: {}.", t.size)
    return {"unit": "us", "taken": taken}


def _frames(reading: Reading, arrays: Arrays, stream: Stream, from_jaer: bool) -> list[Any]:
    """Returns the arrays that were read."""
    cells = nearby(arrays, stream, "frame/samples")
    opened, closed = (
        nearby(arrays, stream, f"frame/timeStampExposure{end}", f"frame/exp{end}", f"frame/timeStamp{end}")
        for end in ("Start", "End")
    )
    exposed = opened is not None and closed is not None
    if not exposed:
        opened = closed = nearby(arrays, stream, "frame/timeStamp")
    if cells is None or opened is None:
        return []
    for image, start, end in zip(_images(cells), map(int, whole(opened)), map(int, whole(closed)), strict=False):
        if from_jaer:  # ten bits, and unlike the events not mirrored in x
            image = image[:, ::-1].clip(0, 1023).astype(np.uint16) << 6
        reading.extras.add_frame((start + end) // 2, image, end - start if exposed else -1)
    return [cells]


def _images(samples: Any) -> Iterator[np.ndarray]:
    """From AedatTools' cells, or from aedat4tomat's one array, whose last axis counts them."""
    if samples.dtype == object:
        for cell in whole(samples):
            yield cell if isinstance(cell, np.ndarray) else samples.dataset.file[cell][()].T
    elif len(samples.shape) == 2:
        yield whole(samples)
    elif isinstance(samples, np.ndarray):
        yield from np.moveaxis(samples, -1, 0)
    else:  # version 7.3 reverses the axes
        yield from (image.T for image in samples.dataset)
