"""Writes a reconstruction model's 8-bit twin: `python -m tore_training.reconstruct.quantising MODEL PHOTOS`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from tore_core.atomic import atomic_output
from tore_core.digests import file_digest
from tore_core.errors import ModelError
from tore_core.inference.card import Card, read_card, twin_path
from tore_core.representations.tore import Tore
from tore_core.representations.tore_sums import LEVELS, ZERO, ToreSums
from tore_core.tasks.reconstruct.eight_bit import RECENCY_LEVELS, levels
from tore_training.reconstruct.events.clips import simulate_clip
from tore_training.reconstruct.examples import picture_source
from tore_training.reconstruct.recipe import photos_in

_WEIGHT_LEVELS = 63  # with more, sums of two products overflow on a CPU without VNNI
# These are cheap, and their rounding would show.
_IN_FLOAT = ("/from_fields/Conv", "/coarse/Conv", "/detail/Conv", "/context.0/Conv", "/context.1/Conv")
_CLIPS, _SIDE, _PATCHES = 24, 128, 8000
_FIELDS = "/from_fields/Conv_output_0"  # where the Poisson solver's result joins the rest
_KEPT = 99.99  # per cent of a tensor's values that its range holds


def write_twin(model: Path, photos: list, clips: int = _CLIPS) -> Path:
    """The ranges of its layers are measured on scenes that are simulated from `photos`."""
    card, proto = read_card(model), onnx.load(model)
    graph = proto.graph
    _take_bytes(graph, card)
    _fold(graph, next(node for node in graph.node if node.name == "/gradients/Conv"))
    _prune(graph)
    entries = [_FIELDS, *(_informed(graph, node) for node in graph.node if node.name.startswith("/context."))]
    trunk = _trunk(graph, entries)
    rounded = [node.output[0] for node in trunk if [each.op_type for each in _users(graph, node)] != ["Relu"]]
    rounded += entries
    _round(graph, trunk, rounded, _activations(proto, ["layers", *rounded], _examples(card, photos, clips)))
    shape, options = (1, None, None, card.input_shape[1]), {"twin_of": file_digest(model)}
    notes = f"The 8-bit twin of {model.name}. It takes bytes, with the layers last, and is not run by itself."
    with atomic_output(twin_path(model), force=True) as scratch:
        onnx.save(proto, scratch)
        replace(card, name=f"{card.name}, 8-bit", input_shape=shape, options=options, scores={}, notes=notes).write(
            scratch
        )
    return twin_path(model)


def _examples(card: Card, photos: list, clips: int) -> Iterator[np.ndarray]:
    random, pictures = np.random.default_rng(0), picture_source(photos)
    for _ in range(clips):
        clip = simulate_clip(pictures(random), random, _SIDE)
        source = (ToreSums if card.representation == ToreSums.name else Tore)(clip.recording, **card.parameters)
        yield from (levels(source, int(t))[None] for t in random.choice(clip.times[3:], 2))


def _users(graph: onnx.GraphProto, node: onnx.NodeProto) -> list[onnx.NodeProto]:
    return [each for each in graph.node if node.output[0] in each.input]


def _constant(graph: onnx.GraphProto, name: str, value: np.ndarray | np.generic) -> str:
    graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def _take_bytes(graph: onnx.GraphProto, card: Card) -> None:
    """Replace all that comes before the first convolution."""
    first = next((node for node in graph.node if node.op_type == "Conv"), None)
    if first is None or first.name not in ("/stem/Conv", "/down.0/shrink/Conv"):
        raise ModelError(f"{card.name} is another network: choose one that `tore train reconstruct` wrote.")
    step, zero = (1 / LEVELS, ZERO) if card.representation == ToreSums.name else (1 / RECENCY_LEVELS, 0)
    terms = _constant(graph, "layers.step", np.float32(step)), _constant(graph, "layers.zero", np.uint8(zero))
    first.input[0] = "layers"
    graph.node.insert(0, helper.make_node("DequantizeLinear", ["planes", *terms], ["layers"]))
    graph.node.insert(0, helper.make_node("Transpose", ["bytes"], ["planes"], perm=[0, 3, 1, 2]))
    graph.input[0].CopyFrom(
        helper.make_tensor_value_info("bytes", TensorProto.UINT8, [1, "height", "width", card.input_shape[1]])
    )
    _prune(graph)


def _prune(graph: onnx.GraphProto) -> None:
    needed = {graph.output[0].name}
    for node in reversed(list(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            needed.update(node.input)
    for weight in [each for each in graph.initializer if each.name not in needed]:
        graph.initializer.remove(weight)


def _informed(graph: onnx.GraphProto, context: onnx.NodeProto) -> str:
    """The features once the whole picture's context has been added to them."""
    (added,) = _users(graph, context)
    return _users(graph, added)[0].output[0]


def _trunk(graph: onnx.GraphProto, entries: list[str]) -> list[onnx.NodeProto]:
    """The convolutions, and what joins them. The Poisson solver and the picture's last steps stay as they are."""
    trunk, made = [], set(entries)
    for node in graph.node:
        data = node.input if node.op_type == "Add" else node.input[:1]
        joins = node.op_type in ("Add", "Relu", "Resize") and made.issuperset(data)
        if joins or (node.op_type == "Conv" and node.name not in _IN_FLOAT):
            trunk.append(node)
            made.add(node.output[0])
    return trunk


def _fold(graph: onnx.GraphProto, conv: onnx.NodeProto) -> None:
    """Make a 3×3 convolution give 2×2 pixels at a time. Integer kernels are slow with fewer than 16 outputs."""
    kernel, bias = (_weights(graph)[name] for name in conv.input[1:])
    shifted = [np.pad(kernel, [(0, 0), (0, 0), (y, 1 - y), (x, 1 - x)]) for y in (0, 1) for x in (0, 1)]
    folded = np.stack(shifted, 1).reshape(-1, *shifted[0].shape[1:]), bias.repeat(4)
    inputs = [_constant(graph, f"{name}.folded", value) for name, value in zip(conv.input[1:], folded, strict=True)]
    output, blocks, place = conv.output[0], f"{conv.output[0]}.blocks", list(graph.node).index(conv)
    conv.CopyFrom(helper.make_node("Conv", [conv.input[0], *inputs], [blocks], conv.name, pads=[1] * 4, strides=[2, 2]))
    graph.node.insert(place + 1, helper.make_node("DepthToSpace", [blocks], [output], blocksize=2, mode="CRD"))


def _weights(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    weights = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    copies = (node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights)
    return weights | {node.output[0]: weights[node.input[0]] for node in copies}  # equal weights are stored once


def _activations(proto: onnx.ModelProto, names: list[str], examples: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    probe = onnx.ModelProto()
    probe.CopyFrom(proto)
    probe.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(probe.SerializeToString(), options, providers=["CPUExecutionProvider"])
    seen = [session.run(names, {"bytes": example}) for example in examples]
    return dict(zip(names, map(np.concatenate, zip(*seen, strict=True)), strict=True))


def _round(graph: onnx.GraphProto, trunk: list[onnx.NodeProto], rounded: list[str], seen: dict) -> None:
    """Mark what is held in bytes, with pairs of nodes that onnxruntime fuses into its integer kernels."""
    weights, nodes = _weights(graph), []
    steps: dict[str, Any] = {"layers": weights["layers.step"]}
    for node in graph.node:
        name, source = node.output[0], node.input[0] if node.input else ""
        if node.op_type == "Resize" and node in trunk:
            nodes += _doubled(graph, source, name)
            continue
        if node.op_type == "Conv" and node in trunk:
            nodes += _integer_weights(graph, node, weights, steps[source], seen[source])
        nodes.append(node)
        if name in rounded:
            low, high = np.percentile(seen[name].ravel()[::7], [100 - _KEPT, _KEPT])
            steps[name] = step = np.float32((max(high, 1e-3) - min(low, 0)) / 255)
            zero = np.uint8(round(max(-low, 0) / step))
            terms = _constant(graph, f"{name}.step", step), _constant(graph, f"{name}.zero", zero)
            node.output[0] = f"{name}.exact"
            nodes.append(helper.make_node("QuantizeLinear", [f"{name}.exact", *terms], [f"{name}.bytes"]))
            nodes.append(helper.make_node("DequantizeLinear", [f"{name}.bytes", *terms], [name]))
    graph.ClearField("node")
    graph.node.extend(nodes)
    _prune(graph)


def _doubled(graph: onnx.GraphProto, source: str, name: str) -> list[onnx.NodeProto]:
    """A `Resize` that copies whole pixels and rows, where onnxruntime's would go byte by byte."""
    node, factors = helper.make_node, _constant(graph, f"{name}.factors", np.array([1, 2, 2, 1], np.int64))
    return [
        node("Transpose", [f"{source}.bytes"], [f"{name}.pixels"], perm=[0, 2, 3, 1]),
        node("Concat", [f"{name}.pixels"] * 2, [f"{name}.wide"], axis=3),
        node("Concat", [f"{name}.wide"] * 2, [f"{name}.tall"], axis=2),
        node("Shape", [f"{name}.pixels"], [f"{name}.before"]),
        node("Mul", [f"{name}.before", factors], [f"{name}.after"]),
        node("Reshape", [f"{name}.tall", f"{name}.after"], [f"{name}.doubled"]),
        node("Transpose", [f"{name}.doubled"], [f"{name}.bytes"], perm=[0, 3, 1, 2]),
        node("DequantizeLinear", [f"{name}.bytes", f"{source}.step", f"{source}.zero"], [name]),
    ]


def _integer_weights(
    graph: onnx.GraphProto, conv: onnx.NodeProto, weights: dict, input_step: np.float32, inputs: np.ndarray
) -> list[onnx.NodeProto]:
    kernel, bias = (weights[name] for name in conv.input[1:])
    step = np.maximum(np.abs(kernel).max((1, 2, 3)), 1e-4) / np.float32(_WEIGHT_LEVELS)
    bias_step = step * input_step
    rounded = _compensated(kernel / step[:, None, None, None], inputs), np.rint(bias / bias_step).astype(np.int32)
    nodes = []
    for role, whole, scale in zip(("kernel", "bias"), rounded, (step, bias_step), strict=True):
        name, parts = f"{conv.name}.{role}", {"whole": whole, "step": scale, "zero": np.zeros(len(scale), whole.dtype)}
        terms = [_constant(graph, f"{name}.{part}", value) for part, value in parts.items()]
        nodes.append(helper.make_node("DequantizeLinear", terms, [name], axis=0))
    conv.input[1:] = [node.output[0] for node in nodes]
    return nodes


def _compensated(kernel: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Round weight by weight, while those that are left make up for each error on the inputs seen, as GPTQ does."""
    windows = np.lib.stride_tricks.sliding_window_view(inputs, kernel.shape[2:], (2, 3))
    image, y, x = np.random.default_rng(0).integers(0, [len(windows), *windows.shape[2:4]], (_PATCHES, 3)).T
    patches = windows[image, :, y, x].reshape(_PATCHES, -1)
    moments = (patches.T @ patches).astype(np.float64)
    moments += np.eye(len(moments)) * (0.01 * moments.diagonal().mean() + 1e-6)
    spread, taps = np.linalg.cholesky(np.linalg.inv(moments)).T, kernel.reshape(len(kernel), -1).astype(np.float64)
    for index, row in enumerate(spread):
        error = taps[:, index] - np.rint(taps[:, index]).clip(-_WEIGHT_LEVELS, _WEIGHT_LEVELS)
        taps[:, index:] -= np.outer(error / row[index], row[index:])
    return np.rint(taps).astype(np.int8).reshape(kernel.shape)


if __name__ == "__main__":
    print(write_twin(Path(sys.argv[1]), photos_in(Path(sys.argv[2]))))
