"""Every layer of the TORE volume."""

import math

from tore_core.parameters import Switch
from tore_core.pipeline.evaluation import Evaluation
from tore_core.representations.tore import K, Tore, log_scale
from tore_core.units import format_duration
from tore_studio.panels import ticks
from tore_studio.panels.content import Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS
from tore_studio.panels.representation import kind_for

FIT = Switch(
    "fit_colours",
    "Fit the colours to the recording",
    True,
    "In a recording much shorter than τ, spend no colours on ages that cannot occur. The values stay as they are.",
)
_DARK = 0.25  # the share of the colour map that parts the oldest event from none


def build(context: PanelContext, found: Evaluation) -> Layers:
    tore, volume, t = found.node, found.value, found.t
    oldest, dark = _fitted(tore, t) if context.values[FIT.name] else (tore.tau, 0.0)
    scale = log_scale(oldest, tore.tau_prime, tore.scale)
    marks = [(dark + place * (1 - dark), text) for place, text in ticks.ages(oldest, tore.tau_prime)]

    def describe(x: int, y: int) -> list[str]:
        pairs = zip(tore.ages(t, x, y).ravel(), volume[:, :, y, x].ravel(), strict=True)
        return [f"{age_words(age)} · value {value:.4f}" for age, value in pairs]

    return Layers(
        values=volume,
        tensor=volume,
        labels=layer_labels(tore.k),
        low=scale.high + (scale.high - scale.low) * dark / (1 - dark),  # recent activity is bright
        high=scale.low,
        empty=tore.empty,
        colours="inferno",
        ticks=marks + [(0.0, "none")] * bool(dark),
        bar_title="age",
        caption=f"τ = {format_duration(tore.tau)} · τ′ = {format_duration(tore.tau_prime)}",
        describe=describe,
    )


def _fitted(tore: Tore, t: int) -> tuple[int, float]:
    """The oldest age on the colour bar, and its place. They follow the recording's length, so the bar holds still.

    Past the end, as beside a longer recording, the ages go on growing.
    """
    recording = tore.recording
    longest = max(max(recording.end, t) - recording.start, 10 * tore.tau_prime)
    oldest = next(age for power in range(20) for factor in (1, 2, 5) if (age := factor * 10**power) >= longest)
    gains = math.log(oldest / tore.tau_prime) < (1 - _DARK) * math.log(tore.tau / tore.tau_prime)
    return (oldest, _DARK) if gains and recording.complete and not recording.live else (tore.tau, 0.0)


def layer_labels(k: int) -> list[str]:
    return [f"{polarity}  k = {slot + 1}" for polarity in ("ON", "OFF") for slot in range(k)]


def age_words(age: float) -> str:
    return "none within τ" if math.isinf(age) else f"age {format_duration(age)}"


KIND = kind_for(Tore, build, named_by=(K,), options=(COLOURS, FIT))
