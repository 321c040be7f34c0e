"""The event probability mask, with the events that it labels."""

import numpy as np

from tore_core.analysis.probability.mask import EventProbability
from tore_core.parameters import Switch
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import MapSpec
from tore_core.units import format_duration
from tore_studio.panels.content import Content, Dots, Layers, Message
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind

LABELS = Switch("label_events", "Label events", False, "Mark the exposure's events as likely or unlikely.")
_KEY = {"#59606b": "too dark or bright", "#2ee6a8": "likely event", "#ff4f9a": "unlikely event"}


def specs(context: PanelContext) -> list[MapSpec]:
    values = {each.name: context.values[each.name] for each in EventProbability.parameters}
    return [MapSpec(context.events, EventProbability.name, values)]


def build(context: PanelContext, found: Evaluation) -> Content:
    if found.value is None:
        return Message(text="Fitting the mask…")
    mask, (on, off) = found.node, found.value
    index = mask.recording.frames.nearest(found.t)
    y, x = np.nonzero(np.isnan(on))
    colour = np.zeros(len(x), np.uint8)
    if context.values[LABELS.name]:
        _, _, events, likely = mask.exposure(index)
        known = ~np.isnan(likely)
        x, y, colour = np.r_[x, events.x[known]], np.r_[y, events.y[known]], np.r_[colour, 2 - (likely[known] > 0.5)]

    def describe(column: int, row: int) -> list[str]:
        chances = on[row, column], off[row, column]
        return ["left out" if np.isnan(chances[0]) else "ON {:.2f}, OFF {:.2f}".format(*chances)]

    lens = "" if mask.calibrated else " · lens assumed"
    return Layers(
        values=np.nan_to_num(on - off)[None, None],
        tensor=found.value,
        empty=np.nan,
        low=-1,
        high=1,
        colours="signed",
        ticks=[(0, "OFF 1"), (1, "ON 1"), (0.5, "0"), (0.25, "0.5"), (0.75, "0.5")],
        bar_title="chance",
        caption=f"frame {index + 1} · {format_duration(int(mask.durations[index]))}{lens}",
        caveat=next(iter(mask.doubts), ""),
        dots=Dots(x.astype(np.uint16), y.astype(np.uint16), colour.astype(np.uint8), tuple(_KEY)),
        legend=[entry for number, entry in enumerate(_KEY.items()) if number in colour],
        describe=describe,
    )


KIND = Kind(
    EventProbability.name,
    EventProbability.title,
    EventProbability.help,
    specs,
    build,
    options=(LABELS, *EventProbability.parameters, COLOURS),
)
