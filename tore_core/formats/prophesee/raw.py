"""Prophesee RAW: a header, then EVT2, EVT2.1 or EVT3 words."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from tore_core.formats import header_search
from tore_core.formats.joined import read_parts
from tore_core.formats.prophesee.evt import Decoder
from tore_core.formats.prophesee.header import read_header, time_shift
from tore_core.formats.reading import Reading

_VERSIONS = {"2": "2", "20": "2", "21": "21", "3": "3", "30": "3"}
_OUR_HEADERS = (("evt", "format", "geometry"), ("evt", "format", "geometry", "t0"))
_EVT2_KINDS = (0, 1, 8, 10, 14, 15)


def read(reading: Reading) -> Iterator[float]:
    yield from read_parts(reading, _read_part)
    biases = reading.path.with_suffix(".bias")
    if not reading.events_only and biases.is_file() and biases.stat().st_size < 1 << 16:
        lines = re.findall(r"(?m)^\s*(-?\d+)\s*%\s*(\w+)", biases.read_text(errors="replace"))
        reading.details |= {name: value for value, name in lines}


def _read_part(reading: Reading, file: BinaryIO) -> Iterator[float]:
    facts = read_header(reading, file)
    sample = np.frombuffer(data := file.read(4096), "<u4", len(data) // 8 * 2)
    file.seek(-len(data), os.SEEK_CUR)
    if not (facts or reading.options["evt"] or reading.options["format"]):
        remedy = f"if it holds bare sensor words, add --evt {_likely_version(sample)}"
        raise reading.refusal(f"has no Prophesee header: {remedy}, and otherwise choose another file")
    reading.clock.trusted = tuple(facts) in _OUR_HEADERS and "EVT3;height=" in facts["format"]
    stated = reading.options["evt"] or facts.get("format", "").split(";")[0] or facts.get("evt", "")
    if not stated:
        stated = _likely_version(sample)
        reading.notes.add(f"The file names no encoding: EVT{stated} is inferred from the data.")
    if not (version := _VERSIONS.get(re.sub(r"evt|\.", "", stated.lower()))):
        raise reading.refusal(f"is in the encoding {stated[:40]!r}; only EVT2, EVT2.1 and EVT3 can be read")
    reading.variant = f"evt{version}"
    swapped = version == "21" and _halves_are_swapped(reading, facts, sample)
    decoder = Decoder(reading, version, time_shift(reading, facts))
    for words, fraction in reading.blocks(file, decoder.dtype, find_end=header_search.PROPHESEE.find):
        decoder.feed(words << 32 | words >> 32 if swapped else words)
        yield fraction


def _likely_version(words: np.ndarray) -> str:
    """EVT2 leaves most word types unused, and EVT3 fills them. In EVT2.1, half of each time word is empty."""
    unused = ~np.isin(words >> 28, _EVT2_KINDS)
    for upper, lower in ((0, 1), (1, 0)):
        beside_times = words[lower::2][words[upper::2] >> 28 == 8]
        if len(beside_times) and unused[upper::2].mean() < 0.05 and np.mean(beside_times == 0) > 0.95:
            return "2.1"
    return "2" if np.count_nonzero(unused) <= len(words) // 20 else "3"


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
