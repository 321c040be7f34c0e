"""The options that choose what a reconstruction is made from."""

import argparse
from typing import Any

from tore_core.tasks.reconstruct.using import EXPOSURE, USING


def add_using(parser: Any, default: str = USING.default) -> None:
    parser.add_argument("--using", choices=USING.choices, help=f"{USING.help} Default {default}, or the model's own.")
    parser.add_argument("--exposure", metavar="TIME", help=f"{EXPOSURE.help} Only with --using frames.")


def using_values(arguments: argparse.Namespace) -> dict[str, Any]:
    """As keywords for `tc.Reconstruction`."""
    given = ((each, getattr(arguments, each.name)) for each in (USING, EXPOSURE))
    return {each.name: each.parse(text) for each, text in given if text is not None}
