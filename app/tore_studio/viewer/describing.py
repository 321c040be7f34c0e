"""Settings and filters in the words of the window's controls, for summaries and captions."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tore_core.filters.table import find
from tore_core.parameters import Choice, Parameter, Switch
from tore_core.pipeline.specs import FilterSpec, enabled
from tore_studio.document import chains
from tore_studio.document.workspace import Chain


def setting(parameter: Parameter, value: object) -> str:
    if isinstance(parameter, Choice):
        return parameter.choices.get(str(value), "")
    return f"{parameter.label} = {parameter.format(value)}" if value is not None else ""


def representation(title: str, parameters: Iterable[Parameter], values: Mapping[str, Any], chain: Chain) -> str:
    """A switch that is off is not mentioned, nor is a window that a count of events replaces."""
    unused = "window" if values.get("count") else "count"
    said = [
        each.label * values[each.name] if isinstance(each, Switch) else setting(each, values[each.name])
        for each in parameters
        if each.name in values and each.name != unused
    ]
    return joined([title, *filter(None, said)]) + after(chain)


def after(chain: Chain) -> str:
    """To end a sentence about events with. Attached frames change none."""
    *rest, last = [filter_title(each) for each in chains.for_any_recording(enabled(chain))] or [""]
    return f", after the filter{'s' * bool(rest)} {', '.join(rest)}{' and ' * bool(rest)}{last}" * bool(last)


def filter_title(spec: FilterSpec) -> str:
    return Path(network).name if (network := chains.network_of(spec)) else find(spec.name).title


def joined(parts: list[str]) -> str:
    return ", ".join([parts[0], *(each[0].lower() + each[1:] if each[1:2].islower() else each for each in parts[1:])])
