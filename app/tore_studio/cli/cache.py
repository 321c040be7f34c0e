"""`tore cache`: where large recordings are kept, and how much room they take."""

import argparse

from tore_core.formats.cache import entries as cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete all of it but the recordings that are open")


def run(arguments: argparse.Namespace) -> None:
    if arguments.clear:
        print(f"Freed       {cache.clear() / 1e9:.2f} GB")
    print(f"Folder      {cache.folder()}")
    print(f"Recordings  {len(cache.entries())}")
    print(f"In use      {cache.size() / 1e9:.2f} GB of {cache.cap() / 1e9:g} GB")
