"""Times and counts as people write them."""

import re
from decimal import Decimal

from tore_core.errors import ParameterError

_MICROSECONDS = {"us": 1, "µs": 1, "μs": 1, "ms": 1_000, "s": 1_000_000, "min": 60_000_000, "h": 3_600_000_000}
_TIME = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,2})?)([a-zµμ]*)")


def parse_time(text: str, default_unit: str | None = None) -> int:
    """Microseconds from `150us`, `12 ms` or `1.250 000 s`. A bare number other than 0 needs `default_unit`."""
    match = _TIME.fullmatch("".join(text.lower().split()))
    if match:
        number = Decimal(match[1])
        unit = match[2] or default_unit or ("us" if number == 0 else "")
        if unit in _MICROSECONDS and abs(number * _MICROSECONDS[unit]) < 2**61:
            return round(number * _MICROSECONDS[unit])
    raise ParameterError(f"{text!r} is not a time: write a number with a unit, such as 150us, 12ms or 1.5s.")


def format_duration(microseconds: float, digits: int = 12) -> str:
    """`150 µs`, `12 ms`, `1.5 s`: exact unless fewer significant `digits` are asked for."""
    value = float(f"{microseconds:.{digits}g}")
    unit = "s" if abs(value) >= 1e6 else "ms" if abs(value) >= 1e3 else "µs"
    return f"{value / _MICROSECONDS[unit]:.12g} {unit}"


def format_clock(microseconds: int) -> str:
    """`1.250 000 s`, with every digit."""
    seconds, rest = divmod(abs(microseconds), 1_000_000)
    return f"{'-' if microseconds < 0 else ''}{seconds}.{rest // 1000:03d} {rest % 1000:03d} s"


def format_count(count: float) -> str:
    """`412`, `41.2 k`, `41.2 M`."""
    rounded = float(f"{count:.3g}")
    for size, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g} {prefix}"
    return f"{rounded:g}"


def format_hz(hz: float) -> str:
    """`4.98 Hz`, `100 Hz`, `2.4 kHz`."""
    rounded = float(f"{hz:.3g}")
    return f"{rounded / 1e3:g} kHz" if rounded >= 1e3 else f"{rounded:g} Hz"


def format_bytes(count: int) -> str:
    """`412 B`, `2.88 MB`."""
    return format_count(count) + ("B" if count >= 1000 else " B")


def format_share(share: float) -> str:
    """`62%`, `3.1%`, `0.04%`: never 0% or 100% unless it is."""
    if 0 < share < 1e-4 or 0.995 <= share < 1:
        return "<0.01%" if share < 0.5 else ">99%"
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.{2 if share >= 0.01 else 1}g}%"
