"""Works out what a table's columns mean, from their names or their values."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

import numpy as np

from tore_core.formats.options import AmbiguousError
from tore_core.formats.reading import Reading
from tore_core.formats.tables.conventions.polarities import are_polarities
from tore_core.formats.tables.conventions.strays import usual_range
from tore_core.recording.recording import MAX_SIDE
from tore_core.recording.sensors import SIZES

_ROLES = {
    "t": r"t|ts|tt|times?|time ?stamps?|stamps?",
    "x": r"xs?|cols?|columns?|x ?(addr|pos|coord)\w*",
    "y": r"ys?|rows?|y ?(addr|pos|coord)\w*",
    "p": r"ps?|pols?|polarit(y|ies)|on|sign|is ?increase",
    "label": r"labels?|signal noise|is signal",
}
_UNITS = {"s": r"s|secs?|seconds?", "ms": r"ms|msec|milli\w*", "us": r"us|usec|micro\w*", "ns": r"ns|nsec|nano\w*"}
_FILLER = r"\b(events?|evs?|pixels?|px|position|in|float|int)\b"
_SWAP = str.maketrans("xy", "yx")
_PAIR = re.compile(r"(?i)(.*?)(xy|yx|coord(?:inate)?)s?((?:[\W_].*)?)")


def _words(name: str) -> str:
    name = re.sub("(?<=[a-z])(?=[A-Z][a-z]|[TXYP]$)", " ", name).lower()  # timeUs
    name = re.sub(r"^(t|time|timestamp)([mun]s)$", r"\1 \2", name)
    words = re.sub(r"[\W_]+", " ", re.sub("[µμ]|[?\ufffd]+(?=s)", "u", name))  # a µ that was lost is not seconds
    return " ".join(re.sub(_FILLER, "", words).split())


@lru_cache
def role(name: str) -> str | None:
    """`t`, `x`, `y`, `p` or `label`, for names such as `Timestamp (µs)` and `events_x`."""
    words = _words(name)
    rest = "|".join((*_UNITS.values(), r"\d+|on|off"))
    return next((key for key, form in _ROLES.items() if re.fullmatch(rf"({form})( ({rest}))*", words)), None)


@lru_cache
def named_unit(name: str) -> str | None:
    words = _words(name).split()
    words = words[1:] or words
    return next((unit for unit, form in _UNITS.items() if any(re.fullmatch(form, word) for word in words)), None)


def by_name(names: Sequence[str]) -> dict[str, int] | None:
    """Each role's position among the names, if the four are there."""
    roles = named_roles(names)
    return roles if roles.keys() >= set("txyp") else None


def named_roles(names: Sequence[str]) -> dict[str, int]:
    roles = _plain_roles(names)
    return roles if roles.keys() >= set("txyp") else dict(next(iter(role_groups(tuple(names)).values()), roles))


def _plain_roles(names: Sequence[str]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for index, name in enumerate(names):
        found = role(name)
        if found and (found not in roles or re.match("row|col", _words(names[roles[found]]))):  # it numbers the rows
            roles[found] = index
    return roles


@lru_cache
def role_groups(names: tuple[str, ...]) -> dict[str, dict[str, int]]:
    """Each full set of roles, by the words that its names share, as `left` in `left_x` or `x_left`."""
    plain = _plain_roles(names)
    groups: dict[str, dict[str, int]] = {"": plain}
    for index, name in enumerate(names):
        words = _words(name).split()[:16]
        for cut in range(1, len(words)):
            head, tail = " ".join(words[:cut]), " ".join(words[cut:])
            for shared, own in ((head, tail), (tail, head)):
                if found := role(own):
                    groups.setdefault(shared, {}).setdefault(found, index)
    if plain.keys() >= set("txyp"):  # `x_1` is a plain name too
        groups = {shared: one for shared, one in groups.items() if not shared or one.get("x") != plain["x"]}
    elif not plain.keys() & set("xy"):  # as in t, dvs_x, dvs_y, dvs_p
        groups = {shared: plain | one if len(one) > 2 else one for shared, one in groups.items()}
    return {shared: one for shared, one in groups.items() if one.keys() >= set("txyp")}


def unpaired(name: str) -> list[str]:
    """The names of the two columns in an array such as `events_xy`; none for any other."""
    if not (match := _PAIR.fullmatch(name)) or re.match("(?i)[xy][\\W_]?$", match[1][-2:]):
        return []
    return [f"{match[1]}_{axis}{match[3]}".lstrip("_") for axis in ("yx" if match[2].lower() == "yx" else "xy")]


def ask(reading: Reading, columns: Sequence[np.ndarray], doubt: str, option: str, readings: dict[str, str]) -> Any:
    """`readings` are the option's plausible values, each with a description."""
    rows = zip(*(column[:12] for column in columns), strict=True)
    preview = "\n".join("\t".join(f"{value:.16g}" for value in row) for row in rows)
    flags = " or ".join(f"--{option.replace('_', '-')} {value}" for value in readings)
    candidates = tuple((description, {option: value}) for value, description in readings.items())
    raise AmbiguousError(f"In {reading.path.name}, {doubt}: choose with {flags}.", preview, candidates)


def find_roles(reading: Reading, columns: Sequence[np.ndarray], names: Sequence[str]) -> dict[str, int]:
    if order := reading.options["columns"]:
        if len(order) > len(columns):
            raise reading.refusal(f"has {len(columns)} columns, fewer than --columns {order} names")
        label = named_roles(names).get("label", len(columns))
        labelled = label < len(columns) and order[label : label + 1] in ("", "_")
        return {name: order.index(name) for name in "txyp" if name in order} | ({"label": label} if labelled else {})
    if roles := by_name(names):
        return roles
    orders, named = [], named_roles(names)
    if 4 <= len(columns) <= 8:
        orders = _plausible_orders(reading, columns, named) or (
            _plausible_orders(reading, columns, {}) if named else []
        )
    if not orders and (orders := _without_polarity(reading, columns, named)):
        readings = {
            order: f"Columns {', '.join(order).replace('_', 'skipped')}, with every event ON" for order in orders
        }
        ask(reading, columns, "no column holds a polarity, so every event would be ON", "columns", readings)
    if not orders:
        raise reading.refusal("has no columns that look like t, x, y and polarity: if it has, name them with --columns")
    if len(orders) > 1:
        readings = {order: "Columns " + ", ".join(order).replace("_", "skipped") for order in orders[:6]}
        ask(reading, columns, "the columns can be read in more than one order", "columns", readings)
    reading.notes.add(f"The columns are not named: they were read as {', '.join(orders[0])}.")
    return {name: orders[0].index(name) for name in "txyp"}


def _without_polarity(reading: Reading, columns: Sequence[np.ndarray], named: dict[str, int]) -> list[str]:
    if named.keys() >= set("txy"):
        places = {named[name]: name for name in "txy"}
        return ["".join(places.get(index, "_") for index in range(max(places) + 1))]
    if len(columns) != 3:
        return []
    found = _plausible_orders(reading, [*columns, np.ones(len(columns[0]))], named | {"p": 3})
    orders = {form[:3] for order in found for form in (order, order.translate(_SWAP))}
    return sorted(orders, key=lambda order: (-usual_range(columns[order.index("x")])[1], order))  # wide ones first


def _has_fractions(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and bool((values > np.floor(values)).any())


def _plausible_orders(reading: Reading, columns: Sequence[np.ndarray], named: dict[str, int]) -> list[str]:
    """Those that agree with the roles that a header has `named`."""
    placed = named.keys() >= set("xy")
    columns = [np.ascontiguousarray(column) for column in columns]  # they are gone through several times
    ranges = [usual_range(column) for column in columns]
    polarities = [index for index, span in enumerate(ranges) if are_polarities(columns[index], *span)]
    side = MAX_SIDE * (reading.options["pixel_steps"] or 1)
    places = [index for index, (low, high) in enumerate(ranges) if low > -side / 8 and high < side]
    rising = [np.count_nonzero(one[1:4096] < one[:-1][:4095]) * 10 < max(len(one[1:4096]), 1) for one in columns]
    counters = [index for index, one in enumerate(columns) if len(columns) > 4 and (np.diff(one[:4096]) == 1).all()]
    scored = {}
    for t, x, y, p in permutations((index for index in range(len(columns)) if index not in counters[:1]), 4):
        if named and any(named.get(name, index) != index for name, index in zip("txyp", (t, x, y, p), strict=True)):
            continue
        if x in places and y in places and (x < y or placed) and p in polarities:
            order = "".join({t: "t", x: "x", y: "y", p: "p"}.get(index, "_") for index in range(len(columns)))
            # Time rises, and is often too large or too fine for a pixel; a polarity changes; x and y are neighbours.
            timelike = t not in polarities and (rising[t], t not in places or _has_fractions(columns[t][:4096]))
            varied = sum(ranges[index][0] < ranges[index][1] for index in (t, x, y, p))
            scored[order.rstrip("_")] = (timelike or (False, False), varied, x not in polarities, y == x + 1)
    best = [order for order, score in scored.items() if score == max(scored.values())]
    if len(best) != 1 or placed:
        return best
    swapped = best[0].translate(_SWAP)
    width, height = (int(ranges[best[0].index(name)][1]) + 1 for name in "xy")
    if size := reading.size:
        fits, fits_swapped = (a <= size[0] + 1 and b <= size[1] + 1 for a, b in ((width, height), (height, width)))
        return [swapped] if fits_swapped and not fits else best
    upright = width < height and any(0 <= height - a <= 1 and 0 <= width - b <= 1 for a, b in SIZES)
    return [*best, swapped] if upright else best
