"""jAER's header, and which chip's addresses a file holds. AEDAT 1 and 2 store addresses as each chip sends them."""

import re
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np

from tore_core.formats.reading import MAX_HEADER_BYTES, Reading
from tore_core.recording.intake.extent import Extent
from tore_core.recording.sensors import Size, size_by_name

_LINE = re.compile(rb"#[^\x00-\x08\x0e-\x1f\n]*\n")  # an address can begin with a # too
_END = re.compile(rb"(?i)#End Of ASCII Header\r?\n")
_SETTING = re.compile(r'key="([^"]*(?:IPot[\w.]*\.BitValue\w+|IPot\.\w+|Imu\w+Scale|imu\d_\w+))" value="([^"]*)"')
_DAVIS_SIZES = ((240, 180), (346, 260), (640, 480), (1024, 512))
_STRAY_SHARE = 0.02
# Header lines of our own: the sensor, which lies at the chip's top left, and the µs that were taken off the times.
OWN_SIZE, OWN_ORIGIN = "TORE Studio sensor size", "TORE Studio time offset"


@dataclass(frozen=True)
class Layout:
    x: tuple[int, int]  # shift and mask
    y: tuple[int, int]
    polarity_bit: int
    on: int  # that bit's value for ON
    other: int  # any of these bits marks a word that is no event
    camera: tuple[int, int] = (0, 0)
    mirrored: bool = True  # in both axes
    noise: int = 0  # this bit marks an event as noise


DVS128 = Layout((1, 0x7F), (8, 0x7F), 0, 0, 0xFFFF8000)
DVS128_PAIR = Layout((1, 0x7F), (8, 0x7F), 0, 0, 0xFFFF0000, camera=(15, 1))
DVS640 = Layout((1, 0x3FF), (11, 0x3FF), 0, 1, 0xFFE00000)
DVS1280 = Layout((1, 0x7FF), (12, 0x3FF), 0, 1, 0xFFC00000)
DAVIS = Layout((12, 0x3FF), (22, 0x1FF), 11, 1, 0x80000400)
DAVIS_RIG = Layout((12, 0x3FF), (22, 0x1FF), 11, 1, 0x80000400, camera=(0, 0xF))
DVXPLORER = replace(DAVIS, mirrored=False)
V2E_LABELLED = replace(DAVIS, other=0x80000000, noise=0x400)
CIFAR10 = replace(DVS128, x=DVS128.y, y=DVS128.x)


def read_header(reading: Reading, file: BinaryIO) -> str:
    """The header's text. The file is left at its data."""
    lines: list[str] = []
    start = file.tell()
    while (position := file.tell()) < start + MAX_HEADER_BYTES:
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


def apply_own_lines(reading: Reading) -> None:
    """What the header of a file that we wrote says."""
    if OWN_SIZE not in reading.details:
        return
    reading.state_size(map(int, reading.details[OWN_SIZE].split("x")))
    reading.clock.trusted, origin = not reading.in_later_part, int(reading.details[OWN_ORIGIN])
    if not reading.in_later_part:
        reading.clock.start_at(origin)
    elif origin != reading.clock.origin:
        raise reading.refusal("goes on with another clock")


def find_layout(reading: Reading, header: str, addresses: np.ndarray) -> tuple[Layout, Size]:
    """And the size, which the addresses are mirrored in: from the chip's name, or else from the first addresses."""
    chip = reading.details.get("AEChip", "").rpartition(".")[2]
    if re.search(r"(?i)cochlea|^das\d|dynap", chip):
        raise reading.refusal(f"is from {chip}, which is not a camera: choose a camera's recording")
    size = size_by_name(chip)
    labelled = "noise events are labeled as addressed external input events" in header  # by v2e
    events = addresses[addresses & (V2E_LABELLED if labelled else DAVIS).other == 0]
    unused = np.count_nonzero(events & 0x3F0) / max(len(events), 1)  # the share with bits that a DAVIS leaves clear
    if chip == "DVS1280x720SD":
        layout = DVS1280
    elif re.search(r"(?i)(dvs|tmpdiff)128(?!0)", chip) or (not size and np.mean(addresses < 1 << 16) > 0.9):
        layout, size = DVS128_PAIR if "stereo" in chip.lower() else DVS128, (128, 128)
    elif chip == "DVS640" or (not size and np.mean(addresses < 1 << 21) > 0.9 and unused > _STRAY_SHARE):
        layout, size = DVS640, (640, 480)
    elif "davis" not in chip.lower() and unused > 0.5:
        raise reading.refusal(f"has addresses of {chip or 'a chip'} that cannot be read: save it from jAER as AEDAT 4")
    elif labelled or "dvxplorer" in chip.lower():
        layout = V2E_LABELLED if labelled else DVXPLORER
    else:
        numbered = np.count_nonzero(events & 0xF) > len(events) / 20 and unused <= _STRAY_SHARE
        layout = DAVIS_RIG if numbered or "multi" in chip.lower() else DAVIS
    if not re.search(r"(?i)davis|sbret|dvxplorer|scidvs|dvs1280x720sd|(dvs|tmpdiff)(128|640)(?!0)", chip):
        family = {DVS128: "DVS128", DVS640: "DVS640"}.get(layout, "DAVIS")
        reading.notes.add(f"The header names no known chip: its addresses were read as those of a {family}.")
    if labelled and layout == DVS640:
        reading.notes.loss(
            "At 640×480, v2e's mark for noise is a bit of x: the labels are lost, and noise is displaced."
        )
    if size and OWN_SIZE in reading.details:
        return layout, size
    if layout == DVS128 and re.fullmatch(r"cifar10_[a-z]+_\d+", reading.path.stem):
        reading.notes.add(
            "The file is named as a sample of CIFAR10-DVS, so x and y were exchanged, as in SpikingJelly."
        )
        layout = CIFAR10
    size = size or reading.options["size"] or reading.learnt.get("chip_size") or davis_size(events)
    reading.state_size(size, told_by=f"the camera's name, {chip}" if size_by_name(chip) else "its addresses")
    return layout, size


def davis_size(events: np.ndarray, least: Size = _DAVIS_SIZES[0], total: int = 0) -> Size:
    """The smallest that holds all but a stray few of the addresses, which are the latest of `total`."""
    x, y = events >> DAVIS.x[0] & DAVIS.x[1], events >> DAVIS.y[0] & DAVIS.y[1]
    width, height = int(x.max(initial=0)) + 1, int(y.max(initial=0)) + 1
    if width <= least[0] and height <= least[1]:
        return least
    extent = Extent()
    extent.widen(x, y, (width, height), max(total, len(events)))
    extent.include(least)
    return next(size for size in _DAVIS_SIZES if extent.size[0] <= size[0] and extent.size[1] <= size[1])
