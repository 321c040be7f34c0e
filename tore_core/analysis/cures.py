"""Which cures a recording has had already, and how much of a light's flicker its filter took out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tore_core.analysis.lights import Light, find_lights
from tore_core.analysis.spectra import spectrum
from tore_core.filters.denoise.denoised import Thresholded
from tore_core.filters.flicker.period import SPAN
from tore_core.recording.filtered import Filtered
from tore_core.recording.recording import Recording

_HARMONICS = np.arange(1, 5)  # a lamp's pulses put as much into these as into the fundamental
_SAME = 0.02


def unfiltered(recording: Recording) -> Recording:
    return list(_stages(recording))[-1]


def cures_in(recording: Recording) -> dict[str, Thresholded]:
    """What each filter that judges events gave, by its name."""
    return {each.denoiser.method: each for each in _stages(recording) if isinstance(each, Thresholded)}


def after_filter(lights: list[Light], filtered: Thresholded) -> list[Light]:
    """Lights seen after the flicker filter, with the share that it `removed` and the frequency that they had before.

    What it leaves of a lamp can be strongest at a harmonic. A light that it was not set to is given back as it is.
    """
    before, given = find_lights(filtered.parent) if lights else [], filtered.denoiser.values["frequency"]
    traced: dict[float, Light] = {}
    for light in lights:
        hz = next((each.hz for each in before if _is_harmonic(light.hz, each.hz)), light.hz)
        if given and not _is_harmonic(hz, given):
            traced.setdefault(hz, light)
        elif hz not in traced:
            had, has = (_strength(each, hz, light.t) for each in (filtered.parent, filtered))
            traced[hz] = replace(light, hz=hz, removed=1 - has / had if had > has else 0.0)
    return list(traced.values())


def _stages(recording: Recording) -> Iterator[Recording]:
    yield recording
    if isinstance(recording, Filtered):
        yield from _stages(recording.parent)


def _is_harmonic(hz: float, base: float) -> bool:
    return abs(hz / (max(round(hz / base), 1) * base) - 1) < _SAME and hz < 8.5 * base


def _strength(recording: Recording, hz: float, t: int) -> float:
    lines = spectrum(recording, None, t - SPAN // 2, t + SPAN // 2)
    return float(np.linalg.norm([lines.at(each) for each in hz * _HARMONICS]))
