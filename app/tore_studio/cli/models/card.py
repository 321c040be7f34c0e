"""`tore card MODEL`: a card for a network that has none."""

import argparse
import sys
from pathlib import Path

from tore_core.inference.card import card_path, save_card
from tore_core.inference.graph import Graph
from tore_core.recording.notes import printable
from tore_core.tasks.custom.suggesting import SUGGESTED, describe, suggest
from tore_studio.cli.arguments.options import print_notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx file")
    parser.add_argument("--task", choices=SUGGESTED, help="what it is for; by default that is guessed from its output")
    parser.add_argument("--write", action="store_true", help="save the card beside the model, in place of printing it")
    parser.add_argument("--force", action="store_true", help="replace the card if there is one")


def run(arguments: argparse.Namespace) -> None:
    card, notes = suggest(arguments.model, arguments.task)
    if arguments.write:
        save_card(card, arguments.model, arguments.force)
        notes.append(f"The card is {card_path(arguments.model)}.")
    else:
        print(card.draft(), end="", flush=True)
    print(*map(printable, describe(Graph(arguments.model))), sep="\n", file=sys.stderr)
    print_notes(map(printable, notes))
