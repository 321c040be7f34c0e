"""What the commands that train pose, lifting and classification models share."""

import argparse
from typing import Any

from tore_core.parameters import Integer, Number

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
