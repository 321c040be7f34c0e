"""`tc.align`: by the triggers, by the event rates, or by whichever can tell."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tore_core.analysis.clocks.by_triggers import match_triggers
from tore_core.errors import ParameterError
from tore_core.parameters import Choice, check_time
from tore_core.recording.alignment import Alignment, AlignmentError, AmbiguousAlignmentError
from tore_core.recording.rate_matching import match_rates
from tore_core.recording.recording import Recording, check_recording

BY = Choice(
    "by",
    "Align by",
    "auto",
    "auto takes the triggers if they tell, and otherwise the event rates",
    {"auto": "Triggers, or else event rates", "triggers": "Triggers", "rates": "Event rates"},
)
_RATES_ERROR = 2_000  # µs by which the rates may miss the pulse that they are to pick
_LEAST_PERIOD = 10 * _RATES_ERROR


def align(
    first: Recording,
    other: Recording,
    by: str = BY.default,
    *,
    near: int | None = None,
    progress: Callable[[float], object] = lambda fraction: None,
) -> Alignment:
    """The offset of `other`'s clock from `first`'s. It raises an AlignmentError rather than guess.

    Where triggers match at several offsets, the one nearest to `near` is taken. `progress` may raise to cancel.
    """
    first, other, by = check_recording(first, "Aligning"), check_recording(other, "Aligning"), BY.check(by)
    if by == "rates":
        if near is not None:
            raise ParameterError("A nearby offset chooses among trigger pulses: leave it out, or align by triggers.")
        return match_rates(first, other, progress)
    try:
        return match_triggers(first, other, None if near is None else check_time(near), progress)
    except AlignmentError as error:
        if by == "triggers":
            raise
        doubt = error
    periodic = isinstance(doubt, AmbiguousAlignmentError)
    try:
        rough = match_rates(first, other, progress)
    except AlignmentError:
        if periodic:
            raise doubt from None
        raise
    if periodic:
        with suppress(AlignmentError):
            exact = match_triggers(first, other, rough.offset, progress, least_spacing=_LEAST_PERIOD)
            if abs(exact.offset - rough.offset) <= 2 * _RATES_ERROR:
                return replace(exact, confidence=rough.confidence, evidence="the event rates chose among the pulses")
    return rough
