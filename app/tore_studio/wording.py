"""The engine's advice names options as a command takes them. In the window it names their controls."""

import re
from collections.abc import Iterable

from tore_core.formats.options import OPTIONS
from tore_core.parameters import Choice, Parameter

_NO_FILE = r"(?!(?:(?!\. )[^,:;])*\.[A-Za-z])"  # words that run on to an extension are a file's name
_FLAG = re.compile(
    rf"(?:\b(add|give its|check) |(?<!\S)){_NO_FILE}--([a-z]+(?:[-_][a-z]+)*)(?![\w-])(?: (\w+(?:\.\w+)?))?"
)
_KEYWORD = re.compile(rf"((?<=: )give|\b(?:give|as|or|and|With){_NO_FILE}) ([a-z_]+)=(\S*?)(?=[.,]?(?: |$))")
_EXAMPLE = re.compile(r",(?: as in (?:--stream |file=|calibration=)\S+?| or with --stream)(?=\. |\.?$)")
_ELSEWHERE = {  # options whose work is done by no control of the same name
    ", or replace it with --force": "",
    "with --zero": "with “Count times from zero”",
    "(--cameras)": "with Models ▸ Load cameras",
    " (--channels)": "",
    ": tore pose --follow keeps their numbers for longer": "",
    "The command tore card suggests one.": "Models ▸ Load model suggests one.",
    "make events from it with `tore simulate`": "open its events first, and add it with File ▸ Attach frames",
}


def for_window(sentence: str) -> str:
    for old, new in _ELSEWHERE.items():
        sentence = sentence.replace(old, new)
    return _KEYWORD.sub(_filter_control, _FLAG.sub(_reading_control, _EXAMPLE.sub("", sentence)))


def names_reading_option(sentence: str) -> bool:
    return any(_named(OPTIONS, match[2]) for match in _FLAG.finditer(sentence))


def _reading_control(match: re.Match[str]) -> str:
    if (option := _named(OPTIONS, match[2])) is None:
        return match[0]
    verb, word = {None: "", "check": "check "}.get(match[1], "set "), match[3]
    if isinstance(option, Choice) and word in option.choices:
        return f"{verb}“{option.label}: {option.choices[word]}”"
    return f"{verb}“{option.label}”" + f" {word}" * bool(word)


def _filter_control(match: re.Match[str]) -> str:
    from tore_core.filters.attach.settings import IN_SPACE, IN_TIME
    from tore_core.filters.undistort import UndistortFilter

    if (parameter := _named((*IN_TIME, *IN_SPACE, *UndistortFilter.parameters), match[2])) is None:
        return match[0]
    value = parameter.choices.get(match[3], "") if isinstance(parameter, Choice) else match[3]
    return f"{match[1]} “{parameter.label}{f': {value}' * bool(value)}”"


def _named(parameters: Iterable[Parameter], name: str) -> Parameter | None:
    return next((each for each in parameters if each.name == name.replace("-", "_")), None)
