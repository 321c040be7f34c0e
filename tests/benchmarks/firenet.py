"""A network of FireNet's shape (Scheerlinck et al. 2020: 38 k weights, all at full resolution), with random weights."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def firenet(height, width, threads):
    """A function that makes one frame in onnxruntime, carrying its two recurrent states along."""
    random, nodes, weights = np.random.default_rng(0), [], []

    def node(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def conv(x, inputs, outputs=16, size=3):
        for shape in ((outputs, inputs, size, size), (outputs,)):
            weights.append(numpy_helper.from_array(random.normal(0, 0.05, shape).astype("f4"), f"w{len(weights)}"))
        return node("Conv", x, weights[-2].name, weights[-1].name, pads=[size // 2] * 4)

    def gated(x, state):
        both = node("Concat", x, state, axis=1)
        update, reset = (node("Sigmoid", conv(both, 32)) for _ in range(2))
        new = node("Tanh", conv(node("Concat", x, node("Mul", state, reset), axis=1), 32))
        return node("Add", state, node("Mul", update, node("Sub", new, state)))

    def residual(x):
        return node("Relu", node("Add", conv(node("Relu", conv(x, 16)), 16), x))

    def declare(name, channels):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, height, width])

    first = gated(node("Relu", conv("voxels", 5)), "first")
    second = gated(residual(first), "second")
    image = conv(residual(second), 16, 1, 1)
    channels = {"voxels": 5, "first": 16, "second": 16}
    inputs = [declare(*entry) for entry in channels.items()]
    graph = helper.make_graph(
        nodes, "firenet", inputs, list(map(declare, (image, first, second), (1, 16, 16))), weights
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    feed = {name: random.random((1, count, height, width), np.float32) for name, count in channels.items()}

    def frame():
        _, feed["first"], feed["second"] = session.run(None, feed)

    return frame
