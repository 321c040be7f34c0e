"""What was guessed, repaired or dropped while reading."""


class Notes:
    """Sentences in the order they came up. One that is counted holds `{}` where its total goes."""

    def __init__(self) -> None:
        self._totals: dict[str, int | None] = {}

    def add(self, sentence: str) -> None:
        self._totals[sentence] = None

    def count(self, sentence: str, amount: int = 1) -> None:
        if amount:
            self._totals[sentence] = (self._totals.get(sentence) or 0) + int(amount)

    def sentences(self) -> list[str]:
        return [text if total is None else text.replace("{}", f"{total:,}", 1) for text, total in self._totals.items()]
