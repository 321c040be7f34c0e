"""Every layer of the TORE volume."""

import math

from tore_core.pipeline.evaluation import Evaluation
from tore_core.representations.tore import K, Tore, log_scale
from tore_core.units import format_duration
from tore_studio.panels import ticks
from tore_studio.panels.content import Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.representation import kind_for


def build(context: PanelContext, found: Evaluation) -> Layers:
    tore, volume, t = found.node, found.value, found.t
    scale = log_scale(tore.tau, tore.tau_prime, tore.scale)

    def describe(x: int, y: int) -> list[str]:
        pairs = zip(tore.ages(t, x, y).ravel(), volume[:, :, y, x].ravel(), strict=True)
        return [f"{age_words(age)} · value {value:.4f}" for age, value in pairs]

    return Layers(
        values=volume,
        tensor=volume,
        labels=layer_labels(tore.k),
        low=scale.high,  # recent activity is bright
        high=scale.low,
        empty=tore.empty,
        colours="inferno",
        ticks=ticks.ages(tore.tau, tore.tau_prime),
        bar_title="age",
        caption=f"τ = {format_duration(tore.tau)} · τ′ = {format_duration(tore.tau_prime)}",
        describe=describe,
    )


def layer_labels(k: int) -> list[str]:
    return [f"{polarity}  k = {slot + 1}" for polarity in ("ON", "OFF") for slot in range(k)]


def age_words(age: float) -> str:
    return "none within τ" if math.isinf(age) else f"age {format_duration(age)}"


KIND = kind_for(Tore, build, named_by=(K,))
