"""A chain of filters by itself: as Python gives it, in a file of its own, and the share that each filter keeps."""

import os
from collections.abc import Iterable, Mapping
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any

import msgspec

from tore_core.errors import ParameterError, ReadError
from tore_core.filters.base import Filter
from tore_core.filters.shares import Share, kept_share
from tore_core.filters.table import apply_filter, find
from tore_core.parameters import File
from tore_core.parameters import find as find_parameter
from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.saved_files import ChangePath, SavedFile
from tore_core.pipeline.settings_text import parse_filter
from tore_core.pipeline.specs import EventsSpec, FilterSpec, enabled
from tore_core.recording.recording import Recording, check_recording

SUFFIX = ".json"
MOST_FILTERS = 64
_FILE = SavedFile("tore-filters", 1, "chain of filters")

Step = FilterSpec | str | os.PathLike | tuple[str, Mapping[str, Any]]


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    """People edit these files, and a misspelt key must not leave a filter at its defaults."""

    name: str
    values: dict[str, Any] = {}
    files: dict[str, str] = {}
    enabled: bool = True


def filter(recording: Recording, name: str | os.PathLike | type[Filter], **values: Any) -> Recording:
    """The recording after a filter, or after those of a saved chain. Events are filtered as they are read.

    It has the same `start` and `end`.
    """
    if isinstance(name, type) or not _is_file(name):
        return apply_filter(recording, name, **values)  # type: ignore[arg-type]
    if values:
        raise ParameterError(f"A saved chain has its own values: leave out {next(iter(values))}.")
    for each in enabled(load_filters(name)):
        recording = apply_filter(recording, each.name, **each.keywords)
    return check_recording(recording, "A filter")


def as_chain(given: Step | Iterable[Step] | None) -> tuple[FilterSpec, ...]:
    """From one step or several: texts as `--filter` takes them, names with dicts, and saved chains."""
    match given:
        case None:
            return ()
        case FilterSpec():
            return (given,)
        case str() | os.PathLike():
            return load_filters(given) if _is_file(given) else (parse_filter(os.fspath(given)),)
        case (str(name), Mapping() as values):
            return (FilterSpec.of(name, values),)
        case Iterable() if not isinstance(given, Mapping | bytes):
            return tuple(spec for each in given for spec in as_chain(each))
    raise ParameterError(f'A filter is a text such as "flip:axis=x", or a name and a dict, not {given!r}.')


def save_filters(path: str | os.PathLike, filters: Step | Iterable[Step], force: bool = False) -> None:
    """Write a chain that `--filters` and `filter` take."""
    chain = as_chain(filters)
    if Path(path).suffix.lower() != SUFFIX:
        raise ParameterError(f"A chain of filters is saved as JSON: end its name in {SUFFIX}.")
    if len(chain) > MOST_FILTERS:
        raise ParameterError(f"A saved chain has up to {MOST_FILTERS} filters, not {len(chain)}.")
    _FILE.save(Path(path), lambda relative: {"filters": [each.with_paths(relative) for each in chain]}, force)


def load_filters(path: str | os.PathLike) -> tuple[FilterSpec, ...]:
    """With those that are switched off."""

    def convert(stored: dict[str, Any], found: ChangePath) -> tuple[FilterSpec, ...]:
        if len(chain := msgspec.convert(stored.get("filters"), list[_Stored])) > MOST_FILTERS:
            raise ValueError(f"it has more than {MOST_FILTERS} filters")
        try:
            return tuple(_checked(each, found) for each in chain)
        except ParameterError as error:
            raise ReadError(f"In {Path(path).name}: {error}") from error

    return _FILE.load(Path(path), convert)


def filter_shares(evaluator: Evaluator, events: EventsSpec) -> list[Share]:
    """What each filter keeps of the events that reach it. It never waits for a slow one."""
    stages = (EventsSpec(events.source, events.filters[:count]) for count in range(len(events.filters) + 1))
    return list(starmap(kept_share, pairwise(map(evaluator.node, stages))))


def _checked(stored: _Stored, found: ChangePath) -> FilterSpec:
    """A value may also be written as in `--filter`, such as "2ms"."""
    values, parameters = stored.values | stored.files, find(stored.name).parameters
    for key, value in values.items():
        if isinstance(value, str) and value:
            parameter = find_parameter(parameters, key)
            values[key] = found(value) if isinstance(parameter, File) else parameter.parse(value)
    return FilterSpec.of(stored.name, values, stored.enabled)


def _is_file(name: Any) -> bool:
    """No filter's name has a dot, and in `mask:file=a.json` the name ends at the colon."""
    if not isinstance(name, str):
        return isinstance(name, os.PathLike)
    return name.lower().endswith(SUFFIX) and "=" not in name.partition(":")[2]
