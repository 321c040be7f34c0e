"""A PyTorch network to an ONNX file with its card, and back."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from tore_core.atomic import atomic_output, check_output
from tore_core.errors import ModelError, WriteError
from tore_core.inference.card import Card, card_path
from tore_core.inference.runner import Model


def check_model_output(path: Path, force: bool = False, inputs: tuple[Path | None, ...] = ()) -> None:
    """Call it before training, so that no run is lost to a name that cannot be written."""
    if path.suffix.lower() != ".onnx":
        raise WriteError(f"A model's name must end in .onnx, unlike {path.name}.")
    check_output(path, force, inputs)
    check_output(card_path(path), force)


def export_model(
    network: torch.nn.Module,
    example: torch.Tensor,
    card: Card,
    path: Path,
    force: bool = False,
    outputs: tuple[str, ...] = ("output",),
    score: Callable[[Path], dict[str, Any]] | None = None,
    fold_constants: bool = True,
) -> None:
    """Write `path` and its card, once onnxruntime agrees with PyTorch on `example`.

    Axes that are None in the card's shapes are free. `score` gets the written model, and returns its card's scores.
    """
    check_model_output(path, force)
    network.eval()
    free = {
        name: {axis: f"{name}_{axis}" for axis, length in enumerate(shape) if length is None}
        for name, shape in (("input", card.input_shape), (outputs[0], card.output_shape))
    }
    with atomic_output(path, force) as scratch, torch.no_grad():
        with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but needs only `onnx`
            torch.onnx.export(
                network,
                (example,),
                str(scratch),
                input_names=["input"],
                output_names=list(outputs),
                dynamic_axes=free,
                opset_version=17,
                do_constant_folding=fold_constants,
                dynamo=False,
            )
        card.write(scratch)
        expected = network(example)
        expected = (expected[0] if isinstance(expected, tuple) else expected).numpy()
        error = np.abs(Model(scratch).run(example.numpy()) - expected).max()
        if not error <= 1e-3 * max(1, np.abs(expected).max()):
            raise ModelError(f"The exported model differs from the trained one by {error:.3g}, so it was not written.")
        if score is not None:
            replace(card, scores=score(scratch)).write(scratch)


def load_weights(network: torch.nn.Module, path: Path) -> None:
    """Fill `network` from an ONNX file that was exported from one like it with `fold_constants=False`."""
    Model(path)  # explains a missing or damaged file
    graph = onnx.load(path, load_external_data=False).graph
    stored = {weight.name: weight for weight in graph.initializer}
    for node in graph.node:  # equal weights are stored once
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    for name, weight in network.state_dict().items():
        if not weight.is_floating_point():
            continue
        found = tuple(stored[name].dims) if name in stored else "nothing"
        if found != tuple(weight.shape):
            raise ModelError(
                f"{path.name} is another network: expected {name} of {tuple(weight.shape)}, found {found}."
            )
        weight.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
