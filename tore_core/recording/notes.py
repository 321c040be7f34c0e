"""What was guessed, repaired or dropped while reading."""

import re
from typing import SupportsInt


class ReadWarning(UserWarning):
    """Something in a file was dropped or repaired."""


def printable(text: str) -> str:
    """Text from a file, without the control characters that a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


class Notes:
    """Sentences in the order they came up: `add` is for a guess, and `loss` and `count` for a loss or a repair.

    One that is counted holds `{}` where its total goes.
    """

    def __init__(self) -> None:
        self._totals: dict[str, int | None] = {}
        self._losses: set[str] = set()

    def add(self, sentence: str) -> None:
        self._totals[printable(sentence)] = None

    def loss(self, sentence: str) -> None:
        self.add(sentence)
        self._losses.add(printable(sentence))

    def count(self, sentence: str, amount: SupportsInt = 1) -> None:
        if amount:
            self._totals[sentence] = (self._totals.get(sentence) or 0) + int(amount)

    def repairs(self) -> list[str]:
        """Those that tell of a loss or a repair, rather than of a guess."""
        pairs = zip(self.sentences(), self._totals.values(), strict=True)
        return [sentence for sentence, total in pairs if total or sentence in self._losses]

    def sentences(self) -> list[str]:
        return [text if total is None else text.replace("{}", f"{total:,}", 1) for text, total in self._totals.items()]
