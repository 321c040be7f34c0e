"""Writes HDF5 as DSEC publishes it: `events/{t,x,y,p}`, `t_offset` and `ms_to_idx`."""

from contextlib import closing
from pathlib import Path

import h5py
import numpy as np

from tore_core.atomic import check_room
from tore_core.formats.selection import Export
from tore_core.formats.tables.containers import LAYOUT_VERSION
from tore_core.formats.tables.h5_file import H5Output

_INDEX_BLOCK = 1 << 20  # milliseconds, so that a long pause takes no more memory


def write(export: Export, path: Path) -> None:
    export.cannot_hold("DSEC's layout", "frames", "triggers", "IMU samples", "labels")
    count, (offset, last) = export.count(), export.time_span()
    milliseconds = (last - offset) // 1000 + 1 if count else 0
    check_room(path.parent, 8 * milliseconds, "DSEC's index of milliseconds takes", "choose a shorter range")
    types = {"t": np.uint32 if last - offset < 2**32 else np.int64, "x": np.uint16, "y": np.uint16, "p": np.uint8}
    if types["t"] != np.uint32:
        export.notes.append("DSEC's uint32 times hold 71 minutes and the events last longer, so events/t is int64.")
    with closing(H5Output(path)) as output:
        file = output.file
        file.attrs.update(width=export.width, height=export.height, tore_version=LAYOUT_VERSION)
        file["t_offset"] = np.int64(offset)
        columns = {name: file.create_dataset(f"events/{name}", (count,), dtype) for name, dtype in types.items()}
        index, first, indexed = file.create_dataset("ms_to_idx", (milliseconds,), np.uint64), 0, 0
        for run in export.runs():
            t = run["t"] - offset
            for name, column in columns.items():
                column[first : first + len(t)] = t.astype(types["t"], copy=False) if name == "t" else run[name]
            indexed = _extend(index, indexed, t, first, output)
            first += len(t)


def _extend(index: h5py.Dataset, done: int, t: np.ndarray, first: int, output: H5Output) -> int:
    """Fill in the milliseconds that begin at or before the last of these times, which follow `first` events."""
    end = int(t[-1]) // 1000 + 1
    for low in range(done, end, _INDEX_BLOCK):
        high = min(low + _INDEX_BLOCK, end)
        index[low:high] = (first + t.searchsorted(np.arange(low, high) * 1000)).astype(np.uint64)
        output.check()
    output.check()
    return end
