"""Writes Prophesee RAW, as EVT3."""

from pathlib import Path

import numpy as np
from numba import njit

from tore_core.errors import WriteError
from tore_core.formats.selection import Export

MAX_SIDE = 2048
LAP = 2**24  # µs that EVT3's clock can count
# Every lap from the first event to the last must be written out: 13 days' take 0.7 MB.
LONGEST = 2**40
_STRIDE = 0x400  # across a long gap; decoders take a larger leap for an error


def write(export: Export, path: Path) -> None:
    export.cannot_hold("RAW", "frames", "IMU samples", "labels")
    if max(export.width, export.height) > MAX_SIDE:
        raise WriteError(
            f"RAW holds at most {MAX_SIDE}×{MAX_SIDE} pixels: crop the recording, or choose another format."
        )
    triggers = export.triggers
    if unknown := np.count_nonzero(triggers.channel > 15):
        export.notes.append(f"RAW has 16 trigger channels; triggers on others, written to the last: {unknown:,}.")
    pulses = (0xA000 | triggers.channel.clip(0, 15).astype(np.uint16) << 8 | triggers.rising).astype(np.uint16)
    edges = [*export.time_span(), *triggers.t[:1], *triggers.t[-1:]]
    # OpenEB plays from the first time word, so laps before the first event would show as a blank.
    origin, start = int(min(edges)) // LAP * LAP, int(min(edges)) % LAP
    if max(edges) - origin >= LONGEST:
        raise WriteError("RAW is written for at most 12 days of events: choose a shorter range, or another format.")
    size = f"height={export.height};width={export.width}"
    header = ["evt 3.0", f"format EVT3;{size}", f"geometry {export.width}x{export.height}"]
    if origin:
        header.append(f"t0 {origin}")
        export.notes.append(
            f"RAW's clock starts within 16.8 s of zero, so {origin} µs are taken off the times and kept in the header "
            "as t0; TORE Studio and faery add them back, and other readers do not."
        )
    state, done = np.array([start >> 12, -1, -1]), 0
    with path.open("wb") as file:
        file.write("".join(f"% {line}\n" for line in (*header, "end")).encode())
        file.write((0x8000 | start >> 12).to_bytes(2, "little"))
        for run in export.runs():
            due = int(triggers.t.searchsorted(run["t"][-1], side="right"))
            places = run["t"].searchsorted(triggers.t[done:due])
            columns = (run["t"], run["y"], 0x2000 | run["p"].astype(np.uint16) << 11 | run["x"])
            between = (triggers.t[done:due], np.zeros(due - done, np.uint16), pulses[done:due])
            t, y, words = (np.insert(one, places, extra) for one, extra in zip(columns, between, strict=True))
            file.write(_encode(t - origin, y, words, state).data)
            done = due
        file.write(_encode(triggers.t[done:] - origin, np.zeros_like(pulses[done:]), pulses[done:], state).data)


@njit(nogil=True, cache=True)
def _encode(t: np.ndarray, y: np.ndarray, items: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Each item's word, after whatever words bring the time and the row up to its own. `t` must not fall."""
    high, low, row = state[0], state[1], state[2]
    words = np.empty(4 * len(t) + 3 * (max(0, (t[-1] >> 12) - high) // _STRIDE + 2) if len(t) else 0, np.uint16)
    count = 0
    for index in range(len(t)):
        while high < t[index] >> 12:
            # Decoders know a wrap by a step from the very top of the lap to zero.
            top = high | 0xFFF
            high, low = min(t[index] >> 12, high + _STRIDE, top if high < top else top + 1), -1
            words[count] = 0x8000 | high & 0xFFF
            count += 1
        if low != t[index] & 0xFFF:
            low = t[index] & 0xFFF
            words[count] = 0x6000 | low
            count += 1
        if row != y[index]:
            row = np.int64(y[index])
            words[count] = row
            count += 1
        words[count] = items[index]
        count += 1
    state[0], state[1], state[2] = high, low, row
    return words[:count]
