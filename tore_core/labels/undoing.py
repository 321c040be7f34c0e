"""Takes an edit back without taking back what someone else has done since."""

from typing import Any

from msgspec import structs

from tore_core.labels.items import Item, Label

_ABSENT: Any = object()


def reverted(before: Label | None, after: Label | None, now: Label | None) -> Label | None:
    """`now`, less the edit that made `after` of `before`. A field, key or joint that was changed again stays."""
    try:
        return _reverted(before, after, now)
    except ValueError:  # the two do not fit together, as when a segment would end before it starts
        return now


def _reverted(before: Any, after: Any, now: Any) -> Any:
    if now == after:
        return before
    if isinstance(now, Item) and type(before) is type(after) is type(now):
        return type(now)(**_reverted(*map(structs.asdict, (before, after, now))))
    if type(before) is type(after) is type(now) is dict:
        merged = {key: _reverted(*(each.get(key, _ABSENT) for each in (before, after, now))) for key in before | now}
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    return now
