"""`NAME:KEY=VALUE,…`, as the commands take filters and views."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters import table as filters
from tore_core.parameters import Duration, Parameter, find
from tore_core.pipeline.specs import FilterSpec


def command_line(words: list[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def split_named(text: str) -> tuple[str, dict[str, str]]:
    """A comma belongs to a value unless `KEY=` follows it; `,,` always does."""
    name, _, rest = text.partition(":")
    texts = [each.replace("\0", ",") for each in re.split(r",(?=\s*[\w-]+\s*=)", rest.replace(",,", "\0"))]
    return name.strip().lower().replace("-", "_"), split_pairs(texts if rest else [])


def split_pairs(texts: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for key, equals, value in (text.partition("=") for text in texts):
        if not equals:
            raise ParameterError(f"Write a parameter as KEY=VALUE, not {key!r}.")
        pairs[key.strip().lower().replace("-", "_")] = value
    return pairs


def format_pairs(parameters: Iterable[Parameter], values: Mapping[str, Any]) -> list[str]:
    """With nothing rounded."""

    def text(parameter: Parameter, value: Any) -> str:
        if isinstance(parameter, Duration):
            return f"{value}us"
        return repr(value) if isinstance(value, float) else parameter.format(value)

    return [f"{each.name}={text(each, values[each.name])}" for each in parameters if values.get(each.name) is not None]


def parse_filter(text: str) -> FilterSpec:
    name, texts = split_named(text)
    parameters = filters.find(name).parameters
    return FilterSpec.of(name, {key: find(parameters, key).parse(value) for key, value in texts.items()})


def format_filter(spec: FilterSpec) -> str:
    pairs = format_pairs(filters.find(spec.name).parameters, spec.keywords)
    return f"{spec.name}:{','.join(pair.replace(',', ',,') for pair in pairs)}".removesuffix(":")
