"""Python and commands that reproduce a spec's array."""

from collections.abc import Mapping
from typing import Any

import msgspec

from tore_core.pipeline import specs
from tore_core.pipeline.settings_text import command_line, format_filter, format_pairs
from tore_core.pipeline.specs import DEMO, SourceSpec, Spec
from tore_core.representations.table import find
from tore_core.tasks.table import TASKS


def as_python(spec: Spec, t: int) -> str:
    """It leaves the result in `array`."""
    script = _Script()
    array = script.array(spec, "t")
    return "\n".join([*sorted(script.imports, reverse=True), "", *script.lines, f"t = {t}", f"array = {array}", ""])


def as_command(spec: Spec, elapsed: int, output: str) -> str:
    """`elapsed` counts from the start of the first recording that the spec reads."""
    if isinstance(spec, specs.RepresentationSpec):
        unused = "window" if spec.values.get("count") else ""
        settings = format_pairs(find(spec.name).parameters, {k: v for k, v in spec.values.items() if k != unused})
        words = ["tensor", *input_words(spec.events), "-r", spec.name, *(w for each in settings for w in ("-p", each))]
        words.append(f"--at={elapsed}us")
    elif isinstance(spec, specs.WindowSpec):
        words = ["convert", *input_words(spec.events), f"--start={elapsed - spec.duration}us", f"--end={elapsed}us"]
    else:
        words = ["tensor", "--spec", specs.to_json(_unstamped(msgspec.to_builtins(spec)))]
        words.append(f"--at={elapsed}us")
    simulated = any(events.source.location == DEMO for events, _ in spec.reads())
    return "tore simulate -o demo.npz && " * simulated + command_line(["tore", *words, "-o", output])


class _Script:
    def __init__(self) -> None:
        self.imports = {"import tore_core as tc"}
        self.lines: list[str] = []
        self._names: dict[Spec, str] = {}

    def array(self, spec: Spec, t: str) -> str:
        match spec:
            case specs.DifferenceSpec(first, second, shift):
                self.imports.add("import numpy as np")
                later = f"{t} {'-' if shift < 0 else '+'} {abs(shift)}" if shift else t
                return f"{self.array(first, t)}\narray = array - np.reshape({self.array(second, later)}, array.shape)"
            case specs.WindowSpec():
                return f"{self.node(spec.events)}.events({t} - {spec.duration}, {t})"
            case specs.FrameSpec():
                frames = f"{self.node(spec.events)}.frames"
                return f"{frames}.levels({frames}.nearest({t}))"
            case specs.ModelInputSpec():
                return f"{self.node(spec.model)}.result({t}).input"
        return f"{self.node(spec)}.at({t})"

    def node(self, spec: Spec) -> str:
        if isinstance(spec, specs.EventsSpec):
            return self._recording(spec)
        parts = [self.node(part) for part in spec.parts]
        if isinstance(spec, specs.ModelSpec):
            inputs = parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
            return _call(f"tc.{TASKS[spec.task].class_name}", inputs, spec.files | spec.values)
        assert isinstance(spec, specs.RepresentationSpec | specs.MapSpec)
        kind = spec.builder if isinstance(spec, specs.MapSpec) else find(spec.name)
        owner = "tc" if kind.__module__.startswith("tore_core.") else kind.__module__
        self.imports |= set() if owner == "tc" else {f"import {owner}"}
        return _call(f"{owner}.{kind.__name__}", parts[0], spec.values)

    def _recording(self, spec: specs.EventsSpec) -> str:
        if spec not in self._names:
            name = self._names[spec] = f"recording_{len(self._names) + 1}" if self._names else "recording"
            if simulated := spec.source.location == DEMO:
                self.imports.add("from tore_core.simulate.demo import demo")
            opened = "demo()" if simulated else _call("tc.open", repr(spec.source.location), spec.source.options)
            filtered = (_call("tc.filter", f"{name}, {each.name!r}", each.keywords) for each in spec.filters)
            self.lines += [f"{name} = {expression}" for expression in (opened, *filtered)]
        return self._names[spec]


def _call(function: str, first: str, keywords: Mapping[str, Any]) -> str:
    """Values go through `repr`, so a file's name stays a string whatever it holds."""
    arguments = [first, *(f"{key}={value!r}" for key, value in keywords.items() if value is not None)]
    return f"{function}({', '.join(arguments)})"


def input_words(events: specs.EventsSpec) -> list[str]:
    words = [_file(events.source.location)]
    for name, value in events.source.options.items():
        flag = "--" + name.replace("_", "-")
        text = "x".join(map(str, value)) if isinstance(value, tuple | list) else value
        words += [flag] if value is True else [] if value is None or value is False else [f"{flag}={text}"]
    return words + [f"--filter={format_filter(each)}" for each in events.filters]


def _unstamped(plain: Any) -> Any:
    """For another process, which reads the files as they then are."""
    if isinstance(plain, list | tuple):
        return [_unstamped(each) for each in plain]
    if not isinstance(plain, dict):
        return plain
    if plain.get("kind") == "source":
        return SourceSpec(_file(plain["location"]), plain.get("options", {}))
    return {key: _unstamped(value) for key, value in plain.items()}


def _file(location: str) -> str:
    return "demo.npz" if location == DEMO else location
