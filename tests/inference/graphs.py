"""Builds small ONNX graphs, with or without a card."""

import json

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")


class Builder:
    def __init__(self, dtype=np.float32):
        self.nodes, self.weights, self.dtype = [], [], np.dtype(dtype)

    def __call__(self, kind, *inputs, **attributes):
        """Arrays and numbers among the inputs become weights."""
        names = [each if isinstance(each, str) else self.weight(each) for each in inputs]
        self.nodes.append(onnx.helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def weight(self, values):
        values = np.asarray(values)
        values = values.astype(self.dtype) if values.dtype.kind == "f" else values
        self.weights.append(onnx.numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def save(self, path, inputs, outputs, card=None, metadata=None):
        """`inputs` has shapes by name, and `outputs` a node, or a node and a shape."""
        make, kind = onnx.helper, onnx.helper.np_dtype_to_tensor_dtype(self.dtype)
        outputs = {name: (each, None) if isinstance(each, str) else each for name, each in outputs.items()}
        ends = [make.make_node("Identity", [node], [name]) for name, (node, _) in outputs.items()]
        graph = make.make_graph(
            self.nodes + ends,
            "test",
            [make.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
            [make.make_tensor_value_info(name, kind, shape) for name, (_, shape) in outputs.items()],
            self.weights,
        )
        model = make.make_model(graph, opset_imports=[make.make_opsetid("", 17)], ir_version=8)
        make.set_model_props(model, metadata or {})
        onnx.save(model, path)
        if card is not None:
            path.with_suffix(".json").write_text(json.dumps(card), "utf-8")
        return path


VOXELS = {
    "version": 2,
    "task": "reconstruct",
    "representation": "voxel_grid",
    "parameters": {"bins": 3, "window": 2_000},
    "input_shape": [1, 3, None, None],
    "output_shape": [1, 1, None, None],
}
MIX = np.array([0.5, -0.25, 1.0], np.float32)


def leaky(path, keep=0.9, dtype=np.float32, **card):
    """`memory = keep × memory + the mixed bins`, and the image is its sigmoid. With `card=None` it has none."""
    node = Builder(dtype)
    memory = node("Add", node("Mul", "memory", keep), node("Conv", "voxels", MIX.reshape(1, 3, 1, 1)))
    inputs = {"voxels": [1, 3, "h", "w"], "memory": [1, 1, "h", "w"]}
    outputs = {"memory_out": (memory, [1, 1, "h", "w"]), "image": (node("Sigmoid", memory), [1, 1, "h", "w"])}
    stored = VOXELS | {"state": {"memory": "memory_out"}, "step": 2_000} | card
    return node.save(path, inputs, outputs, card.get("card", stored))


def leaky_loop(grids, keep=0.9):
    """The same as a plain loop: the image after each voxel grid."""
    memory, images = 0.0, []
    for grid in grids:
        memory = keep * memory + np.tensordot(MIX, grid, 1)
        images.append(1 / (1 + np.exp(-memory)))
    return images


def firenet(path, weights, card=None):
    """FireNet or FireNet+, from the arrays of a published checkpoint."""
    node = Builder()
    parts = ("head.conv2d", "G1", "R1", "G2", "R2")
    if "G1.out_gate.bias" not in weights:
        parts = (
            "head.conv.conv2d",
            "head.recurrent_block",
            "resblocks.0.conv",
            "resblocks.0.recurrent_block",
            "resblocks.1",
        )

    def conv(x, name):
        kernel = weights[f"{name}.weight"]
        return node("Conv", x, kernel, weights[f"{name}.bias"], pads=[kernel.shape[-1] // 2] * 4)

    def gru(x, state, name):
        both = node("Concat", x, state, axis=1)
        update, reset = (node("Sigmoid", conv(both, f"{name}.{gate}_gate")) for gate in ("update", "reset"))
        new = node("Tanh", conv(node("Concat", x, node("Mul", state, reset), axis=1), f"{name}.out_gate"))
        return node("Add", state, node("Mul", update, node("Sub", new, state)))

    def residual(x, name):
        return node("Relu", node("Add", conv(node("Relu", conv(x, f"{name}.conv1")), f"{name}.conv2"), x))

    first = gru(node("Relu", conv("voxels", parts[0])), "state1", parts[1])
    second = gru(residual(first, parts[2]), "state2", parts[3])
    image, state = conv(residual(second, parts[4]), "pred.conv2d"), [1, 16, "height", "width"]
    inputs = {"voxels": [1, 5, "height", "width"], "state1": state, "state2": state}
    return node.save(path, inputs, {"image": image, "next1": (first, state), "next2": (second, state)}, card)
