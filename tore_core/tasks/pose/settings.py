"""What can be set on a pose, apart from its model and masks."""

from tore_core.parameters import Duration, Integer

PEOPLE = Integer("people", "People", 1, "The most people to look for. With more than one, each gets a number.", 1, 16)
FOLLOW = Duration(
    "follow",
    "Follow for",
    120_000_000,
    "How long people keep their numbers, and so how far back a seek may have to look.",
    1_000_000,
    86_400_000_000,
)
