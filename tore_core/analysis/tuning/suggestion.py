"""The rule that turns a scene's timing into values for TORE and IETS. `tests/benchmarks/suggestions.py` checks it."""

from dataclasses import dataclass

from tore_core.analysis.cures import cures_in
from tore_core.analysis.tuning.timing import LONGEST_BURST, Timing, flicker_amid
from tore_core.recording.recording import Recording
from tore_core.representations.tore import TAU
from tore_core.units import format_duration, format_hz

PIXELS = 32  # that the slower edges travel in τ
_MISLEADING = 0.1  # the share of the events that are in step with a light


@dataclass(frozen=True)
class Suggestion:
    """Times are in microseconds."""

    k: int
    tau: int
    tau_prime: int
    tau_minus: int
    tau_plus: int
    window: int  # for IETS
    pace: int  # the median time in which an edge crosses a pixel
    reason: str
    iets_reason: str
    notes: tuple[str, ...] = ()

    @property
    def tore(self) -> dict[str, int]:
        """As keywords for `tc.Tore`."""
        return {"k": self.k, "tau": self.tau, "tau_prime": self.tau_prime}

    @property
    def iets(self) -> dict[str, int]:
        """As keywords for `tc.Iets`."""
        return {"window": self.window, "tau_minus": self.tau_minus, "tau_plus": self.tau_plus}


def suggestion_for(timing: Timing, notes: tuple[str, ...] = ()) -> Suggestion:
    quick, usual, slow = (timing.pace(share) for share in (0.25, 0.5, 0.75))
    k, tau, tau_prime = max(timing.place(0.9), 2), _rounded(PIXELS * slow), _rounded(min(quick, TAU.high / 2))
    tau_minus, tau_plus, window = _rounded(timing.interval(0.75)), _rounded(timing.interval(0.9)), _rounded(tau / 2)
    if timing.clarity:
        span = " to ".join(dict.fromkeys(map(_words, (quick, slow))))
        held = "nine in ten" if k < LONGEST_BURST else "the latest"
        reason = (
            f"Edges here cross a pixel in {span}, so τ′ = {_words(tau_prime)} is one quick crossing, "
            f"τ = {_words(tau)} is {PIXELS} slow ones, and K = {k} holds {held} of an edge's events at a pixel."
        )
    else:
        reason = (
            f"Nothing that moves stands out from noise here, so K = {k}, τ = {_words(tau)} and "
            f"τ′ = {_words(tau_prime)} only follow the event rate and the recording's length."
        )
    iets_reason = (
        f"Within a pixel's bursts, three in four intervals are at most τ⁻ = {_words(tau_minus)} and nine in ten "
        f"at most τ⁺ = {_words(tau_plus)}; an IETS window of {_words(window)} is half the suggested τ."
    )
    return Suggestion(k, tau, tau_prime, tau_minus, tau_plus, window, _rounded(usual), reason, iets_reason, notes)


def flicker_warning(recording: Recording) -> str:
    """A sentence to follow a reason, if a light's flashes will have been taken for fast edges."""
    if (light := flicker_amid(recording)) is None or light.share < _MISLEADING:
        return ""
    if "flicker" in cures_in(recording):
        return " What the filter leaves of a light's flicker counts as motion here, so the times may be too short."
    return f" A light that flickers at {format_hz(light.hz)} counts as motion here: add the flicker filter first."


def _rounded(time: float) -> int:
    """To two digits, as the sliders give them."""
    return round(min(float(f"{time:.2g}"), TAU.high))


def _words(time: float) -> str:
    return format_duration(_rounded(time))
