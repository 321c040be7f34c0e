"""An exported model's weights, back in its PyTorch network."""

from pathlib import Path

import onnx
import torch

from tore_core.errors import ModelError
from tore_core.inference.runner import Model


def load_weights(network: torch.nn.Module, path: Path) -> None:
    """`path` must have been exported from a network of the same kind, with no constants folded."""
    graph = onnx.load(Model(path).path, load_external_data=False).graph
    stored = {weight.name: weight for weight in graph.initializer}
    for node in graph.node:  # the exporter keeps one copy of equal weights
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    for name, weight in network.state_dict().items():
        if not weight.is_floating_point():
            continue
        if name not in stored or tuple(stored[name].dims) != weight.shape:
            raise ModelError(f"{path.name} cannot be trained further: expected a model from tore train.")
        weight.copy_(torch.tensor(onnx.numpy_helper.to_array(stored[name])))
