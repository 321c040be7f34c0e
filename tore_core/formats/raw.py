"""Prophesee RAW: a header, then EVT2, EVT2.1 or EVT3 words."""

import os
import re
from collections.abc import Iterator

import numpy as np

from tore_core.formats.evt import Decoder
from tore_core.formats.prophesee import read_header
from tore_core.formats.reading import Reading

_VERSIONS = {"2": "2", "20": "2", "21": "21", "3": "3", "30": "3"}
_EVT2_KINDS = (0, 1, 8, 10, 14, 15)


def read(reading: Reading) -> Iterator[float]:
    with reading.path.open("rb") as file:
        facts = read_header(reading, file)
        if not facts:
            raise reading.refusal("has no Prophesee header, so it is not an event recording: choose another file")
        sample = np.frombuffer(data := file.read(4096), "<u4", len(data) // 8 * 2)
        file.seek(-len(data), os.SEEK_CUR)
        stated = facts.get("format", "").split(";")[0] or facts.get("evt", "")
        version = _VERSIONS.get(re.sub(r"evt|\.", "", stated.lower())) if stated else _guess_version(reading, sample)
        if not version:
            raise reading.refusal(f"is in the encoding {stated[:40]!r}; only EVT2, EVT2.1 and EVT3 can be read")
        reading.variant = f"evt{version}"
        swapped = version == "21" and _halves_are_swapped(reading, facts, sample)
        decoder = Decoder(reading, version)
        for words, fraction in reading.blocks(file, decoder.dtype):
            decoder.feed(words << 32 | words >> 32 if swapped else words)
            yield fraction
    biases = reading.path.with_suffix(".bias")
    if not reading.events_only and biases.is_file() and biases.stat().st_size < 1 << 16:
        lines = re.findall(r"(?m)^\s*(-?\d+)\s*%\s*(\w+)", biases.read_text(errors="replace"))
        reading.details |= {name: value for value, name in lines}


def _guess_version(reading: Reading, words: np.ndarray) -> str:
    """Early headers name no encoding. EVT2 leaves most word types unused, and EVT3 fills them."""
    version = "2" if np.isin(words >> 28, _EVT2_KINDS).all() else "3"
    reading.notes.add(f"The header names no encoding: EVT{version} is inferred from the data.")
    return version


def _halves_are_swapped(reading: Reading, facts: dict[str, str], words: np.ndarray) -> bool:
    """Some cameras send the upper half of an EVT2.1 word first, and early headers do not say so."""
    if stated := re.search("legacy|little", facts.get("endianness", "") + facts.get("format", "")):
        return stated[0] == "legacy"
    first, second = words[::2], words[1::2]
    as_upper = [
        np.isin(upper >> 28, _EVT2_KINDS).sum() + np.sum((upper >> 28 == 8) & (lower == 0))
        for upper, lower in ((first, second), (second, first))
    ]
    if as_upper[0] > as_upper[1]:
        reading.notes.add("The header states no word order: the legacy one is inferred from the data.")
    return bool(as_upper[0] > as_upper[1])
