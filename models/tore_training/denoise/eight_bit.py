"""Writes dense layers as an ONNX model that multiplies bytes, which is two or three times as quick as floats."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tore_core.atomic import atomic_output
from tore_core.errors import ModelError
from tore_core.inference.card import Card
from tore_core.inference.runner import Model

Layer = tuple[np.ndarray, np.ndarray]  # weights as outputs × inputs, and biases
TOLERANCE = 0.02  # of the mean change that rounding makes to a score


def export_layers(
    layers: Sequence[Layer],
    examples: np.ndarray,
    card: Card,
    path: Path,
    force: bool = False,
) -> None:
    """A ReLU follows each layer but the last, which has a sigmoid. `examples`, all below 128, set the ranges."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def node(kind: str, *inputs: str | np.ndarray | np.generic, name: str = "", **attributes: Any) -> str:
        names = []
        for each in inputs:
            if not isinstance(each, str):
                constants.append(numpy_helper.from_array(np.asarray(each), f"constant_{len(constants)}"))
            names.append(each if isinstance(each, str) else constants[-1].name)
        nodes.append(helper.make_node(kind, names, [name or f"{kind}_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    whole = np.float32(1), np.uint8(0)
    values, units = examples.astype(np.float32), np.ones(examples.shape[1], np.float32)
    # As 1×1 convolutions over a column of events, since onnxruntime rounds their sums far quicker than a Gemm's.
    flow = node("Transpose", node("Reshape", "input", np.array([1, -1, 1, len(units)])), perm=[0, 3, 1, 2])
    mean = values.mean(0)
    for index, (weight, bias) in enumerate(layers[:-1]):
        values = np.maximum(values @ weight.T + bias, 0)
        before, units = units, np.maximum(values.max(0), 0.1) / np.float32(255)  # each output gets a byte's whole range
        weight, bias = weight * before / units[:, None], bias / units
        # Without VNNI, x86 adds two products in 16 bits, so one of the factors must do with seven.
        steps = np.maximum(abs(weight).max(1), 1e-4) / np.float32(63 if index else 127)
        rounded = np.rint(weight / steps[:, None]).astype(np.int8)
        bias = bias + (weight - rounded * steps[:, None]) @ mean  # undoes rounding's drift
        mean = values.mean(0) / units
        terms = rounded[..., None, None], steps, np.zeros(len(steps), np.int8)
        flow = node("QLinearConv", flow, *whole, *terms, *whole, np.rint(bias / steps).astype(np.int32))
    flow = node("Reshape", node("Transpose", flow, perm=[0, 2, 3, 1]), np.array([-1, len(units)]))
    weight, bias = layers[-1]
    logits = node("Gemm", node("Cast", flow, to=TensorProto.FLOAT), (weight * units).T, bias)
    node("Sigmoid", logits, name="output")
    ports = (
        [helper.make_tensor_value_info(name, kind, ["events", length])]
        for name, kind, length in (("input", TensorProto.UINT8, examples.shape[1]), ("output", TensorProto.FLOAT, 1))
    )
    graph = helper.make_graph(nodes, card.name, next(ports), next(ports), constants)
    with atomic_output(path, force) as scratch:
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), scratch)
        card.write(scratch)
        expected = (1 + np.tanh((values @ weight.T + bias) / 2)) / 2
        if not (error := np.abs(Model(scratch).run(examples) - expected).mean()) <= TOLERANCE:
            raise ModelError(f"The exported model differs from the trained one by {error:.3g}, so it was not written.")
