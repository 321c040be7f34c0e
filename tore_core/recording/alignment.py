"""How the clocks of two recordings relate."""

from tore_core.recording.recording import Recording


def shares_clock(first: Recording, other: Recording) -> bool:
    """A guess: they do if their times overlap."""
    return other.start < first.end and first.start < other.end
