"""The `%` header that Prophesee's RAW and DAT files share."""

import re
from typing import BinaryIO

from tore_core.formats.reading import MAX_HEADER_BYTES, Reading
from tore_core.recording.sensors import size_by_name

# Data can begin with a % too, so a header line must look like text.
_LINE = re.compile(rb"%(?:[ \t][^\x00-\x08\x0e-\x1f\n]*|[ -~]{4,}\r?|\r?)\n")
_SYSTEMS = {"gen3": (21, 22, 23, 24, 25, 28, 29, 33, 34, 35, 40, 41), "gen4": (26, 27, 30, 31, 32, 39, 46, 48, 49, 50)}


def read_header(reading: Reading, file: BinaryIO) -> dict[str, str]:
    """The header's facts by lower-case name. The file is left at its data, and the size is stated."""
    facts, start = {}, file.tell()
    while (position := file.tell()) < start + MAX_HEADER_BYTES:
        line = file.readline(4096)
        if not _LINE.fullmatch(line) or (len(line) < 6 and not line.isascii()):
            file.seek(position)
            break
        name, _, value = line[1:].decode(errors="replace").strip().partition(" ")
        if name == "end":
            break
        facts[name.lower()] = value.strip()
    reading.details |= facts
    state_size(reading, facts)
    if not reading.in_later_part:
        reading.clock.start_at(_origin(facts))
    return facts


def time_shift(reading: Reading, facts: dict[str, str]) -> int:
    """What puts the times under this header on the clock of the file's first."""
    return _origin(facts) - reading.clock.origin


def _origin(facts: dict[str, str]) -> int:
    """`t0` is faery's addition, for times that the format cannot hold."""
    return int(facts["t0"]) if re.fullmatch(r"-?\d{1,18}", facts.get("t0", "")) else 0


def state_size(reading: Reading, facts: dict[str, str]) -> None:
    sides = {side: facts[side] for side in ("width", "height") if side in facts}
    if geometry := re.fullmatch(r"(-?\d+) ?[x,] ?(-?\d+)", facts.get("geometry", "")):
        sides = {"width": geometry[1], "height": geometry[2]}
    sides |= dict(re.findall(r"(width|height)=(-?\d+)", facts.get("format", "")))
    if len(sides) == 2:
        reading.state_size((int(sides["width"]), int(sides["height"])))
        return
    names = [facts.get("sensor_name", ""), facts.get("plugin_name", "")]
    names += [f"gen{facts[key]}" for key in ("sensor_generation", "generation") if key in facts]
    names += [name for name, systems in _SYSTEMS.items() if facts.get("system_id", "") in map(str, systems)]
    for name in names:
        if size := size_by_name(name):
            reading.state_size(size, told_by=f"the camera's name, {name}")
            return
