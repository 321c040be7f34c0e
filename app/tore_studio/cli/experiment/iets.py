"""The IETS paper's Table 1: FSAE, HATS and IETS as the input of one network, on N-CARS."""

import argparse

from tore_core.experiments.classification import INPUTS, iets_table
from tore_core.experiments.report import Report
from tore_studio.cli.experiment.classification import scores_of
from tore_studio.cli.train.classify import add_network


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network(parser, "googlenet")


def run(arguments: argparse.Namespace, notes: list[str]) -> Report:
    inputs = {"": arguments.model.name} if arguments.model else INPUTS
    scores = scores_of(arguments, "n-cars", arguments.data, inputs, notes)
    return iets_table(dict(zip(inputs.values(), scores, strict=True)))
