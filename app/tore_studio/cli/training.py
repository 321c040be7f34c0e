"""What the commands that train pose, lifting and classification models share."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tore_core.parameters import Integer, Number
from tore_studio.cli.options import progress_bar

_OPTIONS = (
    Integer("steps", "--steps", None, "how many batches to learn from", 1, 10**9),
    Number("minutes", "--minutes", None, "finish learning within this time, with fewer steps if need be", 0.01, 10**6),
    Integer("seed", "--seed", 0, "another seed gives another model", 0, 2**32 - 1),
)


def add_budget(parser: argparse.ArgumentParser) -> None:
    for option in _OPTIONS:
        parser.add_argument(f"--{option.name}", metavar="N", help=option.help)


def budget_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that were given."""
    return {one.name: one.parse(text) for one in _OPTIONS if (text := getattr(arguments, one.name)) is not None}


@contextmanager
def reporting() -> Iterator[Callable[[float, dict[str, float]], None]]:
    with progress_bar(100, "%") as bar:

        def report(done: float, losses: dict[str, float]) -> None:
            bar.set_postfix_str(", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()), refresh=False)
            bar.update(int(100 * done) - bar.n)

        yield report
