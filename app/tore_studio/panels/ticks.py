"""Round numbers for axes and colour bars."""

import math
from collections.abc import Callable

from tore_core.units import format_duration
from tore_studio.panels.content import Ticks


def round_values(low: float, high: float, most: int = 5) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, from `low` to `high`."""
    if not high > low:
        return [low]
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return [index * step for index in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def linear(start: float, end: float, text: Callable[[float], str] = "{:.6g}".format, most: int = 5) -> Ticks:
    """For a scale that runs from `start` to `end`, either way."""
    values = round_values(min(start, end), max(start, end), most)
    return [((value - start) / (end - start) if end != start else 0.0, text(value)) for value in values]


def ages(oldest: int, newest: int) -> Ticks:
    """For a logarithmic scale from `oldest` at 0 to `newest` at 1. The ends come first, so they always fit."""
    decades = [10**power for power in range(13) if newest < 10**power < oldest]
    span = math.log(oldest / newest)
    return [(math.log(oldest / age) / span, format_duration(age, 3)) for age in (oldest, newest, *decades)]


def before_now(window: int) -> Ticks:
    """For a time axis that ends now, in the unit that suits the window."""
    size = 1e6 if window >= 2e6 else 1e3 if window >= 2e3 else 1
    return linear(-window, 0, lambda value: f"{value / size:.6g}".replace("-", "−"), 4)


def time_title(window: int) -> str:
    return f"t ({'s' if window >= 2e6 else 'ms' if window >= 2e3 else 'µs'})"
