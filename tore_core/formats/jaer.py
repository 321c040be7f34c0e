"""jAER's header, and which chip's addresses a file holds. AEDAT 1 and 2 store addresses as each chip sends them."""

import re
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from tore_core.formats.reading import MAX_HEADER_BYTES, Reading
from tore_core.recording.sensors import Size, size_by_name

_LINE = re.compile(rb"#[^\x00-\x08\x0e-\x1f\n]*\n")  # an address can begin with a # too
_END = re.compile(rb"(?i)#End Of ASCII Header\r?\n")
_SETTING = re.compile(r'key="([^"]*(?:IPot[\w.]*\.BitValue\w+|IPot\.\w+|Imu\w+Scale|imu\d_\w+))" value="([^"]*)"')
_DAVIS_SIZES = ((240, 180), (346, 260), (640, 480), (1024, 512))


@dataclass(frozen=True)
class Layout:
    """Both axes are stored mirrored."""

    x: tuple[int, int]  # shift and mask
    y: tuple[int, int]
    polarity_bit: int
    on: int  # that bit's value for ON
    other: int  # any of these bits marks a word that is no event
    camera: tuple[int, int] = (0, 0)


DVS128 = Layout((1, 0x7F), (8, 0x7F), 0, 0, 0xFFFF8000)
DVS128_PAIR = Layout((1, 0x7F), (8, 0x7F), 0, 0, 0xFFFF0000, camera=(15, 1))
DVS640 = Layout((1, 0x3FF), (11, 0x3FF), 0, 1, 0xFFE00000)
DAVIS = Layout((12, 0x3FF), (22, 0x1FF), 11, 1, 0x80000400)
DAVIS_RIG = Layout((12, 0x3FF), (22, 0x1FF), 11, 1, 0x80000400, camera=(0, 0xF))


def read_header(reading: Reading, file: BinaryIO) -> str:
    """The header's text. The file is left at its data."""
    lines: list[str] = []
    while (position := file.tell()) < MAX_HEADER_BYTES:
        line = file.readline(1 << 20)
        if not _LINE.fullmatch(line) or (len(line) < 9 and not line.isascii()):
            # A setting's value can hold line breaks or any other bytes, and then only an end mark tells.
            file.seek(position)
            end = _END.search(file.read(1 << 18)) if any("<preferences" in one for one in lines) else None
            file.seek(position + (end.end() if end else 0))
            break
        lines.append(line.decode(errors="replace").strip())
        if lines[-1].lower() in ("#!end-header", "#end of ascii header"):
            break
    text = "\n".join(lines)
    reading.details |= dict(re.findall(r"(?m)^#[ -]?(\w[\w -]{0,30}?)(?::|(?<=created)) (.{1,200})$", text))
    reading.details |= dict(_SETTING.findall(text))
    return text


def find_layout(reading: Reading, addresses: np.ndarray) -> tuple[Layout, Size]:
    """And the size, which the addresses are mirrored in: from the chip's name, or else from the first addresses."""
    chip = reading.details.get("AEChip", "").rpartition(".")[2]
    if re.search(r"(?i)cochlea|^das\d|dynap", chip):
        raise reading.refusal(f"is from {chip}, which is not a camera: choose a camera's recording")
    size = size_by_name(chip)
    events = addresses[addresses & DAVIS.other == 0]
    if re.search(r"(?i)(dvs|tmpdiff)128(?!0)", chip) or (not size and np.mean(addresses < 1 << 16) > 0.9):
        layout, size = DVS128_PAIR if "stereo" in chip.lower() else DVS128, (128, 128)
    elif chip == "DVS640" or (not size and np.mean(addresses < 1 << 21) > 0.9 and (events & 0x3F0).any()):
        layout, size = DVS640, (640, 480)
    elif "davis" not in chip.lower() and np.count_nonzero(events & 0x3F0) > len(events) / 2:
        raise reading.refusal(f"has addresses of {chip or 'a chip'} that cannot be read: save it from jAER as AEDAT 4")
    else:
        numbered = np.count_nonzero(events & 0xF) > len(events) / 20 and not (events & 0x3F0).any()
        layout = DAVIS_RIG if numbered or "multi" in chip.lower() else DAVIS
    if not re.search(r"(?i)davis|sbret|(dvs|tmpdiff)(128|640)(?!0)", chip):
        family = {DVS128: "DVS128", DVS640: "DVS640"}.get(layout, "DAVIS")
        reading.notes.add(f"The header names no known chip: its addresses were read as those of a {family}.")
    size = size or reading.options["size"] or reading.learnt.get("chip_size") or davis_size(events)
    reading.state_size(size, told_by=f"the camera's name, {chip}" if size_by_name(chip) else "its addresses")
    return layout, size


def davis_size(events: np.ndarray) -> Size:
    """The smallest that holds all but a stray few of the addresses."""
    x, y = events >> DAVIS.x[0] & DAVIS.x[1], events >> DAVIS.y[0] & DAVIS.y[1]
    return next(size for size in _DAVIS_SIZES if np.count_nonzero((x >= size[0]) | (y >= size[1])) <= len(x) // 1000)
