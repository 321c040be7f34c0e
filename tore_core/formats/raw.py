"""Prophesee RAW: a header, then EVT2, EVT2.1 or EVT3 words."""

import re
from collections.abc import Iterator

import numpy as np

from tore_core.formats.evt import Decoder
from tore_core.formats.prophesee import read_header
from tore_core.formats.reading import Reading

_VERSIONS = {"2": "2", "20": "2", "21": "21", "3": "3", "30": "3"}


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file:
        facts = read_header(reading, file)
        if not facts:
            raise reading.refusal("has no Prophesee header, so it is not an event recording: choose another file")
        stated = facts.get("format", "").split(";")[0] or facts.get("evt", "")
        version = _VERSIONS.get(re.sub(r"evt|\.", "", stated.lower())) if stated else _guess(reading, file.peek())
        if not version:
            raise reading.refusal(f"is in the encoding {stated[:40]!r}; only EVT2, EVT2.1 and EVT3 can be read")
        reading.variant = f"evt{version}"
        swapped = version == "21" and "legacy" in facts.get("endianness", "") + facts.get("format", "")
        decoder = Decoder(reading, version)
        for words, fraction in reading.blocks(file, decoder.dtype):
            decoder.feed(words << 32 | words >> 32 if swapped else words)
            yield fraction
    biases = reading.path.with_suffix(".bias")
    if not reading.events_only and biases.is_file() and biases.stat().st_size < 1 << 16:
        lines = re.findall(r"(?m)^\s*(-?\d+)\s*%\s*(\w+)", biases.read_text(errors="replace"))
        reading.details |= {name: value for value, name in lines}


def _guess(reading: Reading, data: bytes) -> str:
    """Early headers name no encoding. EVT2 leaves most word types unused, and EVT3 fills them."""
    kinds = np.frombuffer(data, "<u4", len(data) // 4) >> 28
    version = "2" if np.isin(kinds, (0, 1, 8, 10, 14, 15)).all() else "3"
    reading.notes.add(f"The header names no encoding: EVT{version} is inferred from the data.")
    return version
